"""Renders results for a terminal. User text is never interpreted as markup or control codes."""

from collections.abc import Iterable, Iterator, Sequence

import click

from markovkit.report.blocks import BarChartBlock, Block, ListBlock, ScalarBlock, TableBlock
from markovkit.report.layout import build_blocks
from markovkit.report.text_wrapping import (
    escape_control_characters,
    measure_width,
    truncate_middle,
    wrap_paragraphs,
    wrap_text,
)
from markovkit.runner.run import Results
from markovkit.runner.step_context import Diagnostics

_PARTIAL_BLOCKS = " ▏▎▍▌▋▊▉"  # From 0/8 to 7/8 of a column.
_MAX_BAR_WIDTH = 32
_MIN_COLUMN_WIDTH = 15


def render_results(results: Results, width: int, use_unicode: bool = True) -> Iterator[str]:
    """Yield lines with ANSI styles, which `click.echo` strips unless it writes to a terminal."""
    for line in wrap_text(results.title, width):
        yield click.style(line, bold=True)
    yield from wrap_paragraphs(results.about, width)
    for name, result in results.items():
        entry = results.plan.steps[name].entry
        yield ""
        yield click.style(name, bold=True, fg="cyan") + click.style(f"  {entry}", dim=True)
        view = results.plan.registry.find_view(result)
        view_text = view.text(result, width - 2) if view else None
        if view_text is not None:
            for line in view_text.split("\n"):
                yield f"  {escape_control_characters(line)}".rstrip()
        else:
            for block in build_blocks(result):
                yield from _render_block(block, width, use_unicode)
        yield from _render_diagnostics(results.diagnostics[name], width)


def _render_diagnostics(diagnostics: Diagnostics, width: int) -> Iterator[str]:
    if error := diagnostics.error:
        bound_type = "proved" if error["proved"] else "estimated"
        message = f"error at most {error['bound']:.1g} ({error['norm']}, {bound_type})"
        for line in wrap_text(message, width, "  "):
            yield click.style(line, dim=True)
    for note in diagnostics.notes:
        for line in wrap_text(f"note: {note}", width, "  ", "    "):
            yield click.style(line, fg="yellow")


def _render_block(block: Block, width: int, use_unicode: bool) -> Iterator[str]:
    if isinstance(block, ScalarBlock):
        yield from wrap_text(f"{block.label}: {block.text}", width, "  ", "    ")
        return
    yield f"  {escape_control_characters(block.label)}:"
    if isinstance(block, ListBlock):
        for line in block.lines:
            yield from wrap_text(line, width, "    ", "      ")
    elif isinstance(block, BarChartBlock):
        yield from _render_bar_chart(block, width, use_unicode)
    else:
        yield from _render_table(block, width)
    if block.omission_note:
        yield click.style(f"    {block.omission_note}", dim=True)


def _render_bar_chart(block: BarChartBlock, width: int, use_unicode: bool) -> Iterator[str]:
    labels = _align_column([bar.label for bar in block.bars], width // 2)
    values = _align_column([bar.value_text for bar in block.bars], width)
    free_width = max(width - 8 - measure_width(labels[0] + values[0]), 0)
    bar_width = min(free_width, _MAX_BAR_WIDTH)
    for label, value, bar in zip(labels, values, block.bars, strict=True):
        full_blocks, eighths = divmod(round(8 * bar_width * bar.relative_length), 8)
        if use_unicode:
            bar_text = ("█" * full_blocks + _PARTIAL_BLOCKS[eighths]).rstrip()
        else:
            bar_text = "#" * full_blocks
        styled_bar = click.style(bar_text, fg="blue") if bar_text else ""
        yield f"    {label}  {value}  {styled_bar}".rstrip()


def _render_table(block: TableBlock, width: int) -> Iterator[str]:
    columns = _fit_columns(block, width)
    for row_index, cells in enumerate(zip(*columns, strict=True)):
        line = ("    " + "  ".join(cells)).rstrip()
        yield click.style(line, dim=True) if row_index == 0 else line
    omitted_count = block.total_column_count - len(columns)
    if omitted_count > 0:
        message = f"    ... and {omitted_count:,} more column(s); --json prints all"
        yield click.style(message, dim=True)


def _fit_columns(block: TableBlock, width: int) -> list[list[str]]:
    """Return the aligned columns that fit in `width`. Columns are narrowed first, then dropped."""
    for max_column_width in range(width, _MIN_COLUMN_WIDTH - 1, -2):
        columns = _align_table(block, max_column_width)
        if _measure_table_width(columns) <= width:
            break
    while len(columns) > 1 and _measure_table_width(columns) > width:
        columns.pop()
    return columns


def _align_table(block: TableBlock, max_column_width: int) -> list[list[str]]:
    columns = []
    for index, cells in enumerate(zip(block.header, *block.rows, strict=True)):
        if block.is_numeric_column[index]:  # A header may be truncated, but never a number.
            max_width = max(max_column_width, *map(len, cells[1:]))
            columns.append(_align_column(cells, max_width, align_right=True))
        else:
            columns.append(_align_column(cells, max_column_width))
    return columns


def _measure_table_width(columns: Sequence[Sequence[str]]) -> int:
    return sum(measure_width(cells[0]) + 2 for cells in columns) + 2


def _align_column(cells: Iterable[str], max_width: int, align_right: bool = False) -> list[str]:
    """Return `cells` escaped, truncated to `max_width` and padded to equal width."""
    texts = [truncate_middle(escape_control_characters(cell), max_width) for cell in cells]
    column_width = max(map(measure_width, texts))
    aligned = []
    for text in texts:
        padding = " " * (column_width - measure_width(text))
        aligned.append(padding + text if align_right else text + padding)
    return aligned
