"""Converts a result to display blocks, and truncates large values."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import islice

import numpy as np

from markovkit.component.result_access import get_result_fields, unwrap_value
from markovkit.data.labeled_arrays import Matrix, Table, Vector
from markovkit.data.sequences import Sequences
from markovkit.data.states import Histories, States, format_label
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.report.blocks import Bar, BarChartBlock, Block, ListBlock, ScalarBlock, TableBlock
from markovkit.report.formatting import MAX_ITEMS, format_value, is_collection

_MAX_ROWS = 20
_MAX_COLUMNS = 12
_MAX_SPARSE_COLUMNS = 6  # A wider sparse matrix is displayed as an edge list.
_MAX_EDGES_PER_ROW = 4
_MAX_NESTED_BLOCKS = 6
_MAX_CELL_ITEMS = 12
_MAX_PATHS = 10
_MAX_PATH_LENGTH = 30


def build_blocks(result: object) -> Iterator[Block]:
    """Yield the blocks for each field of `result` that is not None."""
    fields = get_result_fields(result)
    vector_ids = {id(value) for value in fields.values() if isinstance(value, Vector)}
    for name, value in fields.items():
        # Skip a list whose only item is another field, such as a single closed class.
        is_duplicate = isinstance(value, list) and len(value) == 1 and id(value[0]) in vector_ids
        if value is not None and not is_duplicate:
            yield from _build_value_blocks(name, value)


def _build_value_blocks(label: str, value: object) -> Iterator[Block]:
    value = unwrap_value(value)
    if isinstance(value, Histories):
        yield ScalarBlock(label, f"{len(value):,} histories of {format_value(value.base)}")
    elif not is_collection(value) or isinstance(value, States) or len(value) == 0:
        yield ScalarBlock(label, format_value(value))
    elif isinstance(value, Vector):
        yield _build_vector_block(label, value)
    elif isinstance(value, Matrix):
        yield _build_matrix_block(label, value)
    elif isinstance(value, Sequences):
        yield _build_paths_block(label, value)
    elif isinstance(value, Table):
        yield _build_table_block(label, value, len(value))
    elif isinstance(value, Mapping):
        for key, item in islice(value.items(), MAX_ITEMS):
            yield from _build_value_blocks(f"{label}.{format_label(key)}", item)
        if len(value) > MAX_ITEMS:
            yield ScalarBlock(label, _describe_omitted(len(value) - MAX_ITEMS, "item"))
    else:
        yield from _build_list_blocks(label, value)


def _build_list_blocks(label: str, items: Sequence[object]) -> Iterator[Block]:
    head = [unwrap_value(item) for item in items[:MAX_ITEMS]]
    if any(isinstance(item, str) and " " in item for item in head):
        lines = [format_value(item) for item in head]
        yield ListBlock(label, lines, _describe_omitted(len(items) - MAX_ITEMS, "item"))
    elif not any(map(is_collection, head)):
        yield ScalarBlock(label, format_value(items))
    elif all(isinstance(item, dict) for item in head):
        tail = items[-_MAX_ROWS:] if len(items) > MAX_ITEMS else []
        table = Table.from_python([*head, *map(unwrap_value, tail)])
        yield _build_table_block(label, table, len(items))
    else:
        for index, item in enumerate(head[:_MAX_NESTED_BLOCKS]):
            yield from _build_value_blocks(f"{label}[{index}]", item)
        if len(items) > _MAX_NESTED_BLOCKS:
            yield ScalarBlock(label, _describe_omitted(len(items) - _MAX_NESTED_BLOCKS, "item"))


def _describe_omitted(count: int, noun: str) -> str:
    if count <= 0:
        return ""
    plural_suffix = "s" if count > 1 else ""
    return f"... and {count:,} more {noun}{plural_suffix}"


def _build_vector_block(label: str, vector: Vector) -> BarChartBlock:
    values = _clip_to_floats(vector.array)
    if len(values) > 2 * _MAX_ROWS:
        indices = np.argsort(-values, kind="stable")[:_MAX_ROWS]
        omission_note = _describe_omitted(len(values) - _MAX_ROWS, "state") + ", none larger"
    else:
        indices = np.arange(len(values))
        omission_note = ""
    finite_values = np.where(np.isfinite(values), values, 0)
    may_mix_units = len(values) <= 3 and finite_values.max() > 1  # Totals, such as cost and effect.
    has_bars = finite_values.min() >= 0 and finite_values.any() and not may_mix_units
    scale = finite_values.max() if has_bars else math.inf
    bars = [
        Bar(
            format_label(vector.states[index]),
            format_value(vector.array[index]),
            float(finite_values[index] / scale),
        )
        for index in indices.tolist()
    ]
    return BarChartBlock(label, bars, omission_note)


def _build_matrix_block(label: str, matrix: Matrix) -> TableBlock:
    if isinstance(matrix.columns, Histories) and isinstance(matrix.storage, Sparse):
        # A transition between histories is identified by the base state that it appends.
        base_states = matrix.columns.base
        appended_codes = matrix.columns.codes[:, -1]
        merged = matrix.storage.merge_columns(appended_codes, len(base_states))
        matrix = Matrix(matrix.rows, base_states, merged)
    storage = matrix.storage
    row_count = min(len(matrix), _MAX_ROWS)
    if not isinstance(storage, Sparse):
        cells = storage[:row_count, :_MAX_COLUMNS]
    elif storage.column_count <= _MAX_SPARSE_COLUMNS:
        cells = storage.select_rows(np.arange(row_count)).to_dense()
    else:
        return _build_edge_list_block(label, matrix, storage)
    magnitudes = np.nan_to_num(np.abs(_clip_to_floats(cells)), posinf=0)
    return TableBlock(
        label,
        header=["", *map(format_label, matrix.columns[:_MAX_COLUMNS])],
        rows=[
            [format_label(matrix.rows[index]), *map(format_value, row)]
            for index, row in enumerate(cells)
        ],
        is_numeric_column=[False] + [True] * cells.shape[1],
        total_column_count=len(matrix.columns) + 1,
        omission_note=_describe_omitted(len(matrix) - row_count, "row"),
        heatmap=(magnitudes / (magnitudes.max() or 1)).tolist(),
    )


def _build_edge_list_block(label: str, matrix: Matrix, storage: Sparse) -> TableBlock:
    """Return the largest entries of each row of a wide sparse matrix."""
    rows: list[list[str]] = []
    for row_index in range(len(matrix)):
        if len(rows) >= 2 * _MAX_ROWS:
            break
        column_indices, values = storage.get_row(row_index)
        largest_entries = np.argsort(-_clip_to_floats(values), kind="stable")[:_MAX_EDGES_PER_ROW]
        for rank, entry_index in enumerate(largest_entries):
            source = format_label(matrix.rows[row_index]) if rank == 0 else ""
            target = format_label(matrix.columns[column_indices[entry_index]])
            rows.append([source, target, format_value(values[entry_index])])
    return TableBlock(
        label,
        header=["from", "to", ""],
        rows=rows,
        is_numeric_column=[False, False, True],
        total_column_count=3,
        omission_note=_describe_omitted(len(storage.data) - len(rows), "transition"),
    )


def _build_paths_block(label: str, paths: Sequences) -> ListBlock:
    lines = []
    for index in range(min(len(paths), _MAX_PATHS)):
        codes = paths.codes[paths.offsets[index] : paths.offsets[index + 1]]
        names = [format_label(paths.states[code]) for code in codes[:_MAX_PATH_LENGTH].tolist()]
        prefix = "" if paths.ids is None else f"{paths.ids[index]}: "
        separator = ", " if any(" " in name for name in names) else " "
        suffix = f" ... ({len(codes):,} states)" if len(codes) > len(names) else ""
        lines.append(prefix + separator.join(names) + suffix)
    return ListBlock(label, lines, _describe_omitted(len(paths) - len(lines), "path"))


def _build_table_block(label: str, table: Table, total_row_count: int) -> TableBlock:
    """Return the head and tail of a table. `table` may lack the rows between the two."""
    head_size = _MAX_ROWS // 2
    is_truncated = total_row_count > _MAX_ROWS + 5
    records = [*table[:head_size], *table[-head_size:]] if is_truncated else list(table)
    columns: dict[str, Sequence[object]] = {}
    for name in islice(table.columns, _MAX_COLUMNS):
        columns |= _expand_column(name, [unwrap_value(record[name]) for record in records])
    rows = [
        [format_value(cell, _MAX_CELL_ITEMS) for cell in row]
        for row in zip(*columns.values(), strict=True)
    ]
    if is_truncated:
        rows.insert(head_size, ["..."] * len(columns))
    return TableBlock(
        label,
        header=list(columns),
        rows=rows,
        is_numeric_column=[any(map(_is_number, cells)) for cells in columns.values()],
        total_column_count=len(columns) + max(len(table.columns) - _MAX_COLUMNS, 0),
        omission_note=f"{total_row_count:,} rows in total" if is_truncated else "",
    )


def _expand_column(name: str, cells: Sequence[object]) -> dict[str, Sequence[object]]:
    """Split a column of short vectors into a column per state. Other columns are unchanged."""
    vectors = [cell for cell in cells if isinstance(cell, Vector) and len(cell) <= _MAX_COLUMNS]
    if len(vectors) < len(cells):
        return {name: cells}
    states = dict.fromkeys(state for vector in vectors for state in vector)
    return {f"{name}.{state}": [vector.get(state) for vector in vectors] for state in states}


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Fraction) and not isinstance(value, bool)


def _clip_to_floats(values: Array) -> Array:
    """Return floats for plotting and ranking. Fractions are clipped to the float range."""
    if values.dtype == object:
        values = np.clip(values, -1e308, 1e308)
    return np.asarray(values, float)
