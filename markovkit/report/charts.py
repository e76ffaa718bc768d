"""Builds chart data from the paths and tables of a result. The templates render it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from numbers import Real
from typing import NamedTuple

import attrs
import numpy as np

from markovkit.component.base import SweepResult
from markovkit.component.result_access import get_result_fields
from markovkit.data.labeled_arrays import Table
from markovkit.data.sequences import Paths
from markovkit.data.states import format_label
from markovkit.numerics.arrays import Array
from markovkit.report.axes import Axis, build_axis

_MAX_SERIES = 8
_MAX_POINTS = 400
_MAX_CHARTS_PER_TABLE = 6
_MAX_STRIP_LENGTH = 100
_MIN_TABLE_ROWS = 3
_HISTOGRAM_BIN_COUNT = 30


@attrs.frozen
class LineChart:
    field: str
    x_axis: Axis
    y_axis: Axis
    series: dict[str, list[tuple[float, float]]]  # Coordinates are normalized to [0, 1].
    is_filled: bool = False


class Segment(NamedTuple):
    """A run of consecutive steps in one state."""

    color_index: int
    state_name: str
    length: int


@attrs.frozen
class StripChart:
    """Sample paths, each as a row of colored segments."""

    field: str
    legend: list[str]
    rows: list[list[Segment]]
    step_count: int


type Chart = LineChart | StripChart


def build_charts(result: object) -> Iterator[Chart]:
    is_sweep = isinstance(result, SweepResult)
    for field, value in get_result_fields(result).items():
        if isinstance(value, Paths) and len(value) > 0:
            yield _build_paths_chart(field, value)
        elif isinstance(value, Table) and len(value) >= _MIN_TABLE_ROWS:
            yield from islice(_build_table_charts(field, value, is_sweep), _MAX_CHARTS_PER_TABLE)


def _build_paths_chart(field: str, paths: Paths) -> Chart:
    """Return a line chart if the states are a long range of integers, or else a strip chart."""
    offsets = paths.offsets[: _MAX_SERIES + 1]
    path_codes = [paths.codes[start:stop] for start, stop in pairwise(offsets)]
    labels = paths.states.labels
    if isinstance(labels, range) and len(labels) > _MAX_SERIES:
        series = {
            f"path {index}": (np.arange(len(codes)), labels.start + codes)
            for index, codes in enumerate(path_codes)
        }
        return _build_line_chart(field, "step", "state", series)
    return _build_strip_chart(field, [codes[:_MAX_STRIP_LENGTH] for codes in path_codes], labels)


def _build_strip_chart(field: str, path_codes: list[Array], labels: Sequence[object]) -> StripChart:
    visited_codes = np.unique(np.concatenate(path_codes)).tolist()
    rows = []
    for codes in path_codes:
        boundaries = np.flatnonzero(np.diff(codes, prepend=-1, append=-1))
        runs = zip(codes[boundaries[:-1]].tolist(), np.diff(boundaries).tolist(), strict=True)
        segments = [
            Segment(visited_codes.index(code), format_label(labels[code]), length)
            for code, length in runs
        ]
        rows.append(segments)
    legend = [format_label(labels[code]) for code in visited_codes]
    return StripChart(field, legend, rows, step_count=max(map(len, path_codes)))


def _build_table_charts(field: str, table: Table, is_sweep: bool) -> Iterator[LineChart]:
    """Yield charts of the numeric columns, with the first column as the x axis."""
    x_label, *other_names = table.columns
    x = _convert_numeric_column(table.columns[x_label])
    if x is None:
        return
    if not is_sweep and (np.diff(x) <= 0).any():  # Only an increasing column is an axis.
        return
    columns = {
        name: values
        for name in other_names
        if (values := _convert_numeric_column(table.columns[name])) is not None
    }
    is_x_unique = len(np.unique(x)) == len(x)
    if x_label == "draw":
        if is_x_unique:
            yield from (_build_histogram(field, name, values) for name, values in columns.items())
    elif is_x_unique:
        yield from _build_column_charts(field, x_label, x, columns)
    elif other_names:
        group_name = other_names[0]
        group_labels = np.array([f"{group_name} {cell}" for cell in table.get_column(group_name)])
        columns.pop(group_name, None)
        yield from _build_grouped_charts(field, x_label, x, group_labels, columns)


def _build_column_charts(
    field: str, x_label: str, x: Array, columns: Mapping[str, Array]
) -> Iterator[LineChart]:
    """Yield a chart per column, or a single chart if the rows have a constant sum."""
    order = np.argsort(x)
    series = {name: (x[order], values[order]) for name, values in columns.items()}
    row_sums = np.sum(list(columns.values()), axis=0)
    if len(series) > 1 and np.allclose(row_sums, np.max(row_sums)):
        largest_names = sorted(series, key=lambda name: -columns[name].max())[:_MAX_SERIES]
        largest_series = {name: series[name] for name in series if name in largest_names}
        yield _build_line_chart(field, x_label, "", largest_series)
    else:
        for name in series:
            yield _build_line_chart(field, x_label, name, {name: series[name]})


def _build_grouped_charts(
    field: str, x_label: str, x: Array, group_labels: Array, columns: Mapping[str, Array]
) -> Iterator[LineChart]:
    """Yield a chart per column with a series per group, for a two-parameter grid or for cases."""
    groups = list(dict.fromkeys(group_labels.tolist()))
    is_full_grid = len(groups) * len(np.unique(x)) == len(x)
    if len(groups) > _MAX_SERIES or not is_full_grid:
        return
    order = np.argsort(x, kind="stable")
    rows_by_group = {group: order[group_labels[order] == group] for group in groups}
    for name, values in columns.items():
        series = {group: (x[rows], values[rows]) for group, rows in rows_by_group.items()}
        yield _build_line_chart(field, x_label, name, series)


def _convert_numeric_column(cells: Sequence[object]) -> Array | None:
    """Return `cells` as floats, or None if they are not numbers or none is finite."""
    cell_types = set(map(type, cells[:1000]))
    if bool in cell_types or not all(issubclass(cell_type, Real) for cell_type in cell_types):
        return None
    values = np.array(cells, np.float64)
    return values if np.isfinite(values).any() else None


def _build_histogram(field: str, name: str, values: Array) -> LineChart:
    counts, bin_edges = np.histogram(values[np.isfinite(values)], _HISTOGRAM_BIN_COUNT)
    outline = np.repeat(bin_edges, 2), np.pad(np.repeat(counts, 2), 1)
    return attrs.evolve(_build_line_chart(field, name, "draws", {name: outline}), is_filled=True)


def _build_line_chart(
    field: str, x_label: str, y_label: str, series: Mapping[str, tuple[Array, Array]]
) -> LineChart:
    downsampled = {name: _downsample_points(x, y) for name, (x, y) in series.items()}
    all_x = np.concatenate([x for x, _ in downsampled.values()])
    all_y = np.concatenate([y for _, y in downsampled.values()])
    starts_at_zero = 0 < all_y.min() < all_y.max() / 2
    y_minimum = 0 if starts_at_zero else all_y.min()
    x_axis = build_axis(x_label, all_x.min(), all_x.max(), is_integer=not (all_x % 1).any())
    y_axis = build_axis(y_label, y_minimum, all_y.max(), is_integer=not (all_y % 1).any())
    normalized = {
        name: list(zip(x_axis.normalize_values(x), y_axis.normalize_values(y), strict=True))
        for name, (x, y) in downsampled.items()
    }
    return LineChart(field, x_axis, y_axis, normalized)


def _downsample_points(x: Array, y: Array) -> tuple[Array, Array]:
    """Return at most `_MAX_POINTS` finite points, at evenly spaced indices."""
    finite_indices = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    positions = np.linspace(0, len(finite_indices) - 1, _MAX_POINTS).astype(int)
    indices = finite_indices[np.unique(positions)]
    return x[indices], y[indices]
