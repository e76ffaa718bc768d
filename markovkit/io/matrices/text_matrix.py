"""A matrix in the cells of a table, with or without row and column labels."""

import re

import numpy as np

from markovkit.data.raw_matrix import RawMatrix
from markovkit.data.states import States
from markovkit.errors import InputError, emit_note, quoted
from markovkit.io.matrices.cell_grid import extract_grid, select_separator
from markovkit.io.matrices.cell_values import parse_cell_values
from markovkit.io.matrices.exported_labels import (
    ENTRY_HEADINGS,
    parse_histories,
    parse_source_heading,
)
from markovkit.io.matrices.label_detection import decode_labels, is_numbering, split_labels
from markovkit.io.matrices.totals import find_matrix_totals, is_stochastic
from markovkit.io.tables.source import Row, TableSource
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse

# The default column names of R, Polars, Excel and MATLAB, and the indices that R prints.
_GENERATED_LABEL_PATTERN = r"(?:V|X|Var|[Cc]olumn[_ ]?|\[,?)?(\d+),?\]?"


def read_text_matrix(source: TableSource, decimal: str | None) -> RawMatrix:
    separator = select_separator(source)
    # With semicolons as separators, a point may separate thousands.
    decimal = decimal or (".," if separator == ";" else None)
    rows = source.read_rows(separator)
    if rows and _is_entry_list(rows):
        matrix = _parse_entry_list(rows[1:], decimal, source.name)
    else:
        rows = extract_grid(rows, source.name)
        matrix = _parse_grid(rows, decimal, source.name)
    order = max(parse_source_heading(heading) or 1 for heading in rows[0].cells)
    if order == 1:
        return matrix
    matrix.require_square()
    states = parse_histories(matrix.rows, order, Sparse.from_matrix(matrix.storage))
    return RawMatrix(states, states, matrix.storage)


def _is_entry_list(rows: list[Row]) -> bool:
    header, *body = (row.cells for row in rows)
    if not parse_source_heading(header[0]) or header[1:] != ENTRY_HEADINGS:
        return False
    if [cells[0] for cells in body] in ([], ENTRY_HEADINGS):  # Those may be two states.
        return False
    return all(len(cells) == len(header) and all(cells) for cells in body)


def _parse_entry_list(body: list[Row], decimal: str | None, file_name: str) -> RawMatrix:
    """Parse rows of source, target and value, in which a large sparse matrix is exported."""
    sources, targets = (decode_labels([row.cells[index] for row in body]) for index in (0, 1))
    values = _parse_values([Row(number, cells[2:]) for number, cells in body], decimal, file_name)
    states = States(dict.fromkeys(sources + targets))
    shape = (len(states), len(states))
    entries = Sparse.from_entries(
        states.get_indices(sources), states.get_indices(targets), values.ravel(), shape
    )
    return RawMatrix(states, states, entries)


def _parse_grid(grid: list[Row], decimal: str | None, file_name: str) -> RawMatrix:
    row_labels, column_labels, body = split_labels(grid, file_name)
    values = _parse_values(body, decimal, file_name)
    total_row, total_column = find_matrix_totals(values, row_labels, column_labels)
    if total_column is not None:
        label = column_labels.pop(total_column) if column_labels else total_column + 1
        emit_note(f"the column {quoted(label)} holds totals, and was skipped")
        values = np.delete(values, total_column, axis=1)
    if total_row is not None:
        label = row_labels.pop(total_row) if row_labels else total_row + 1
        emit_note(f"the row {quoted(label)} holds totals, and was skipped")
        values = np.delete(values, total_row, axis=0)
    if row_labels and column_labels:
        return _align_columns(*_match_labels(row_labels, column_labels), values, file_name)
    if row_labels[:1] == ["[1,]"]:  # R prints a sparse matrix without a header.
        row_labels = _parse_generated_labels(row_labels) or row_labels
    if not row_labels and not column_labels and _has_numbering_row(values):
        values = values[1:]
    row_count, column_count = values.shape
    if row_count != column_count:
        raise InputError(
            f"{file_name} has {row_count} rows of {column_count} numbers, so it is not square"
        )
    states = _build_states(row_labels or column_labels) or States(range(row_count))
    return RawMatrix(states, states, values)


def _parse_values(body: list[Row], decimal: str | None, file_name: str) -> Array:
    if not body or not body[0].cells:
        raise InputError(f"{file_name} contains no matrix")
    width = len(body[0].cells)
    values = parse_cell_values(
        [cell for row in body for cell in row.cells],
        decimal,
        lambda index: f"line {body[index // width].line_number:,} of {file_name}",
    )
    return values.reshape(len(body), width)


def _has_numbering_row(values: Array) -> bool:
    """Return whether a header such as 1, 2, 3 stands above rows of probabilities."""
    values = values.astype(np.float64)
    is_numbered = min(values.shape) > 2 and is_numbering([f"{value:g}" for value in values[0]])
    return is_numbered and is_stochastic(values[1:])


def _build_states(labels: list[str]) -> States:
    """Return `labels` as states. The numbers from 0 are a default, which `states` may replace."""
    states = States(labels)
    return States(range(len(labels))) if states == range(len(labels)) else states


def _match_labels(row_labels: list[str], column_labels: list[str]) -> tuple[list[str], list[str]]:
    """Respell the column labels as the row labels, or replace generated labels by the others."""
    if set(row_labels) == set(column_labels):
        return row_labels, column_labels
    for convert_label in (str.casefold, _convert_to_r_name):
        label_by_key = {convert_label(label): label for label in row_labels}
        if len(label_by_key) == len(row_labels):
            column_labels = [label_by_key.get(convert_label(name), name) for name in column_labels]
    if len(row_labels) != len(column_labels) or not set(row_labels).isdisjoint(column_labels):
        return row_labels, column_labels
    row_numbers, column_numbers = map(_parse_generated_labels, (row_labels, column_labels))
    if column_numbers:
        return row_numbers or row_labels, row_numbers or row_labels
    return column_labels if row_numbers else row_labels, column_labels


def _convert_to_r_name(label: str) -> str:
    """Return the column name that R's `make.names` gives to `label`."""
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", label) else "X"
    return prefix + re.sub(r"\W", ".", label)


def _parse_generated_labels(labels: list[str]) -> list[str] | None:
    """Return the numbers in labels such as V1, V2, V3, or None if they are not such a series."""
    matches = [re.fullmatch(_GENERATED_LABEL_PATTERN, label) for label in labels]
    numbers = [match[1] if match else "" for match in matches]
    return numbers if is_numbering(numbers) else None


def _align_columns(
    row_labels: list[str], column_labels: list[str], values: Array, file_name: str
) -> RawMatrix:
    """Return the matrix with its columns in the order of its rows, if they are the same states."""
    rows, columns = _build_states(row_labels), _build_states(column_labels)
    unmatched_rows = [label for label in rows if label not in columns]
    unmatched_columns = [label for label in columns if label not in rows]
    if unmatched_rows and unmatched_columns:
        raise InputError(
            f"{file_name} has a row {quoted(unmatched_rows[0])} and a column "
            f"{quoted(unmatched_columns[0])}, but rows and columns must have the same labels"
        )
    if unmatched_rows or unmatched_columns:
        return RawMatrix(rows, columns, values)
    return RawMatrix(rows, rows, values[:, columns.get_indices(rows)])
