"""Terminal and HTML views of process maps, variants and continuations."""

import html
import textwrap
from collections.abc import Iterator

import markovkit as mk
from markovkit_process.map_layout import MapTransition, format_duration, render_svg, sort_activities
from markovkit_process.process_map import ProcessMapResult
from markovkit_process.suffix_prediction import ContinuationsResult
from markovkit_process.variants import VariantsResult

_MAX_TRANSITIONS = 80
_MAX_PATHS = 25
_COLUMN_WIDTH = 9


class ProcessMapView(mk.View[ProcessMapResult]):
    """Transitions grouped by source activity, with each waiting time in a suitable unit."""

    def text(self, result: ProcessMapResult, width: int) -> str | None:
        transitions = _list_transitions(result)
        headings = ["count", "share"]
        if result.mean_days is not None:
            headings += ["mean", "median"]
        available_width = max(width - _COLUMN_WIDTH * len(headings), 15)
        required_width = len("  -> ") + max(len(transition.target) for transition in transitions)
        label_width = min(available_width, required_width)
        lines = textwrap.wrap(_format_summary(result), width)
        lines.append(_format_line("", label_width, headings))
        for source in sort_activities(transitions):
            outgoing = [transition for transition in transitions if transition.source == source]
            if outgoing:
                lines.append(source[:width])
            lines.extend(
                _format_line(f"  -> {transition.target}", label_width, _format_cells(transition))
                for transition in outgoing
            )
        lines += _describe_omitted_rows(result.moves, _MAX_TRANSITIONS)
        return "\n".join(lines)

    def html(self, result: ProcessMapResult) -> str:
        transitions = _list_transitions(result)
        headings = ("from", "to", "count", "share", "mean wait", "median wait")
        rows = [
            [transition.source, transition.target, *_format_cells(transition)]
            for transition in transitions
        ]
        header = "".join(f"<th>{heading}</th>" for heading in headings[: len(rows[0])])
        body = "".join(
            "<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in row) + "</tr>"
            for row in rows
        )
        footer = "".join(_describe_omitted_rows(result.moves, _MAX_TRANSITIONS))
        return (
            f"<p>{_format_summary(result)}.</p>{render_svg(transitions)}"
            "<details><summary>Transitions</summary>"
            f"<table><tr>{header}</tr>{body}</table>{footer}</details>"
        )


class VariantsView(mk.View[VariantsResult]):
    """A table of variants, with long paths wrapped over several lines."""

    def text(self, result: VariantsResult, width: int) -> str:
        summary = f"{result.distinct:,} distinct paths; distance {result.distance:.3g}"
        format_specs = {"cases": ",.12g", "observed": ".2%", "modelled": ".2%"}
        lines = _format_path_table(result.table, format_specs, "variant", width)
        return "\n".join([summary, *lines])


class ContinuationsView(mk.View[ContinuationsResult]):
    """A table of continuations, with long paths wrapped over several lines."""

    def text(self, result: ContinuationsResult, width: int) -> str:
        format_specs = {"probability": ".3g"}
        if "days" in result.paths.columns:
            format_specs["days"] = ",.4g"
        lines = _format_path_table(result.paths, format_specs, "path", width)
        return "\n".join([*lines, f"covered: {float(result.covered):.3g}"])


def _list_transitions(result: ProcessMapResult) -> list[MapTransition]:
    return [
        MapTransition(
            source=row["from"],
            target=row["to"],
            frequency=row["count"],
            probability=float(row["probability"]),
            mean_days=row.get("mean_days"),
            median_days=row.get("median_days"),
        )
        for row in result.moves[:_MAX_TRANSITIONS]
    ]


def _format_path_table(
    table: mk.Table, format_specs: dict[str, str], path_column: str, width: int
) -> Iterator[str]:
    """Yield the lines of `table`: the numeric columns in `format_specs`, then `path_column`."""
    yield "".join(f"{name:>{_COLUMN_WIDTH}}  " for name in format_specs) + path_column
    for row in table[:_MAX_PATHS]:
        cells = (
            format(float(row[name]), format_spec).rjust(max(len(name), _COLUMN_WIDTH))
            for name, format_spec in format_specs.items()
        )
        prefix = "  ".join(cells) + "  "
        yield from textwrap.wrap(
            row[path_column],
            width,
            initial_indent=prefix,
            subsequent_indent=" " * len(prefix),
            max_lines=6,
        )
    yield from _describe_omitted_rows(table, _MAX_PATHS)


def _describe_omitted_rows(table: mk.Table, max_rows: int) -> list[str]:
    return [f"... and {len(table) - max_rows:,} rarer ones"] if len(table) > max_rows else []


def _format_summary(result: ProcessMapResult) -> str:
    counts = f"{result.cases:,} cases, {result.events:,} events"
    if result.mean_days is None or result.median_days is None:
        return counts
    mean = format_duration(result.mean_days)
    median = format_duration(result.median_days)
    return f"{counts}; a case takes {mean} (median {median})"


def _format_cells(transition: MapTransition) -> list[str]:
    cells = [f"{transition.frequency:,.12g}", f"{transition.probability:.1%}"]
    for days in (transition.mean_days, transition.median_days):
        if days is not None:
            cells.append(format_duration(days))
    return cells


def _format_line(label: str, label_width: int, cells: list[str]) -> str:
    if len(label) > label_width:
        label = label[: label_width - 3] + "..."
    return label.ljust(label_width) + "".join(f" {cell:>{_COLUMN_WIDTH - 1}}" for cell in cells)
