"""Assembly of a sweep's table from single points and from batches of points.

A point contributes one row, or one for each row of the table that it collects. The columns are
the point's own cells (the leading cells), then those of that table, then the other collected cells.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

import numpy as np

from markovkit.component.base import SweepResult
from markovkit.component.vectorization import Tables, Unbatchable, Vectors
from markovkit.data.labeled_arrays import Table, Vector
from markovkit.errors import InputError, quoted
from markovkit.numerics.arrays import Array

type Cells = Mapping[str, object]
type _ColumnChunk = list[object] | Array


class SweepTableBuilder:
    """Accumulates a sweep's table by column. A cell that a point lacks is None.

    Args:
        exact: Whether parameter values stay fractions in the table.
    """

    def __init__(self, *, exact: bool = False) -> None:
        self._exact = exact
        self._row_count = 0
        self._chunks_by_column: dict[str, list[_ColumnChunk]] = {}

    def add_point(self, leading_cells: Cells, collected_cells: Cells) -> None:
        """Append the rows of one point."""
        row_count, cells = _arrange_columns(leading_cells, collected_cells, self._exact)
        columns = {
            name: cell.values if isinstance(cell, _NestedColumn) else [cell] * row_count
            for name, cell in cells.items()
        }
        self._append_columns(columns, row_count)

    def add_batch(self, leading_cells: Cells, collected_cells: Cells, point_count: int) -> None:
        """Append the rows of `point_count` points, or raise `Unbatchable`.

        A cell that differs between the points is an array, `Vectors` or `Tables`.
        """
        tables = build_batch_tables(leading_cells, collected_cells)
        row_count = point_count * tables.rows
        if row_count > Tables.MAX_ROWS:
            raise Unbatchable
        columns: dict[str, _ColumnChunk] = {}
        for name, column in tables.columns.items():
            cells = np.broadcast_to(column, (point_count, tables.rows)).flatten()
            columns[name] = cells.tolist() if cells.dtype == object else cells
        self._append_columns(columns, row_count)

    def add_table(self, table: Table) -> None:
        """Append the rows that another builder produced, such as one in a worker process."""
        self._append_columns(table.columns, len(table))

    def build_table(self) -> Table:
        """Return the table. A column is an array if it came from numeric arrays alone."""
        return Table(
            {name: _concatenate_chunks(chunks) for name, chunks in self._chunks_by_column.items()}
        )

    def _append_columns(self, columns: Mapping[str, _ColumnChunk], row_count: int) -> None:
        if row_count == 0:
            return
        validate_row_count(self._row_count + row_count)
        for name in columns:
            if name not in self._chunks_by_column:
                self._chunks_by_column[name] = [[None] * self._row_count] if self._row_count else []
        for name, chunks in self._chunks_by_column.items():
            cells = columns[name] if name in columns else [None] * row_count
            if not isinstance(cells, list):
                chunks.append(cells)
            elif chunks and isinstance(chunks[-1], list):
                chunks[-1].extend(cells)
            else:
                chunks.append(list(cells))
        self._row_count += row_count


def validate_row_count(row_count: int) -> None:
    if row_count > Tables.MAX_ROWS:
        raise InputError(f"a sweep's table can have at most {Tables.MAX_ROWS:,} rows", "collect")


def build_batch_tables(leading_cells: Cells, collected_cells: Cells) -> Tables:
    """Return the rows of each point of a batch, or raise `Unbatchable`."""
    try:
        row_count, cells = _arrange_columns(leading_cells, collected_cells, exact=False)
    except InputError:
        raise Unbatchable from None  # Scalar evaluation reports the error.
    if row_count == 0:
        raise Unbatchable
    return Tables(row_count, {name: _make_batch_column(cell) for name, cell in cells.items()})


def concatenate_batch_tables(parts: Sequence[Tables]) -> Tables:
    """Return, for each point of a batch, the rows of all `parts` in order."""
    column_names = parts[0].columns.keys()
    if any(part.columns.keys() != column_names for part in parts):
        raise Unbatchable
    columns = {}
    for name in column_names:
        point_count = max(len(part.columns[name]) for part in parts)
        blocks = [np.broadcast_to(part.columns[name], (point_count, part.rows)) for part in parts]
        has_one_dtype = len({block.dtype for block in blocks}) == 1
        columns[name] = np.concatenate(blocks, axis=1, dtype=None if has_one_dtype else object)
    return Tables(sum(part.rows for part in parts), columns)


def interleave_tables(parts: Sequence[tuple[Array, Table]]) -> Table:
    """Return the rows of `parts` in point order. A part has equally many rows for each index."""
    if len(parts) == 1:
        return parts[0][1]
    builder = SweepTableBuilder()
    for _, table in parts:
        builder.add_table(table)
    point_indices = [np.repeat(indices, len(table) // len(indices)) for indices, table in parts]
    order = np.argsort(np.concatenate(point_indices), kind="stable")
    return Table(
        {
            name: cells[order]
            if isinstance(cells, np.ndarray)
            else make_object_array(cells)[order].tolist()
            for name, cells in builder.build_table().columns.items()
        }
    )


def make_object_array(values: Sequence[object]) -> Array:
    """Return a 1-D array of `values`, even if they are themselves sequences."""
    return np.fromiter(values, object, len(values))


class _NestedColumn(NamedTuple):
    """A column of a collected table: a list of its cells, or an array of shape (points, rows)."""

    values: _ColumnChunk


def _arrange_columns(
    leading_cells: Cells, collected_cells: Cells, exact: bool
) -> tuple[int, dict[str, object]]:
    """Return the number of rows per point, and each column's cell or `_NestedColumn` in order."""
    columns = {name: _convert_param_value(value, exact) for name, value in leading_cells.items()}
    trailing_cells = {}
    table_name = None
    row_count = 1
    nested_columns: dict[str, _NestedColumn] = {}
    for name, cell in collected_cells.items():
        if isinstance(cell, SweepResult):
            cell = cell.table
        if not isinstance(cell, (Table, Tables)):
            trailing_cells[name] = cell
        elif table_name is None:
            table_name = name
            row_count, nested_columns = _split_table(cell)
        else:
            raise InputError("a sweep can collect only one table", "collect", name)
    for name in nested_columns:
        if name in columns or name in trailing_cells:
            raise InputError(f"two columns would be named {quoted(name)}", "collect", table_name)
    columns.update(nested_columns)
    columns.update(trailing_cells)
    return row_count, columns


def _split_table(table: Table | Tables) -> tuple[int, dict[str, _NestedColumn]]:
    if isinstance(table, Tables):
        return table.rows, {name: _NestedColumn(column) for name, column in table.columns.items()}
    return len(table), {name: _NestedColumn(table.get_column(name)) for name in table.columns}


def _convert_param_value(value: object, exact: bool) -> object:
    """Return a parameter value as a result holds it: fractions are kept only if `exact`."""
    if exact or isinstance(value, (float, int, str)):
        return value
    if isinstance(value, Fraction):
        return int(value) if value.denominator == 1 else float(value)
    if isinstance(value, Vector) and not isinstance(value, Vectors):
        return Vector(value.states, value.array.astype(float))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return make_object_array([_convert_param_value(item, exact) for item in value])
    return value


def _make_batch_column(cell: object) -> Array:
    """Return `cell` as an array that broadcasts to the shape (points, rows)."""
    if isinstance(cell, _NestedColumn):
        if isinstance(cell.values, list):
            return make_object_array(cell.values)[None, :]
        return cell.values
    if isinstance(cell, Vectors):
        return make_object_array(cell.split_points())[:, None]
    if isinstance(cell, np.ndarray):
        return cell[:, None]
    return make_object_array([cell])[:, None]


def _concatenate_chunks(chunks: Sequence[_ColumnChunk]) -> _ColumnChunk:
    if len(chunks) == 1:
        return chunks[0]
    arrays = [chunk for chunk in chunks if isinstance(chunk, np.ndarray)]
    if len(arrays) == len(chunks):
        return np.concatenate(arrays)
    cell_lists = (chunk if isinstance(chunk, list) else chunk.tolist() for chunk in chunks)
    return list(chain.from_iterable(cell_lists))
