"""Detection of the row and the column of a grid that hold state labels."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from markovkit.errors import InputError, emit_note, quoted
from markovkit.io.matrices.cell_grid import is_word
from markovkit.io.matrices.exported_labels import unescape_formula
from markovkit.io.tables.labels import is_total_label, normalize_label
from markovkit.io.tables.number_formats import parse_numbers
from markovkit.io.tables.source import Row

# The headings that pandas, Polars and R give to a column of row numbers.
_INDEX_HEADING_PATTERN = r"|index|level_0|Unnamed: 0|__index_level_0__|X|\.\.\.1"


class LabeledGrid(NamedTuple):
    """The `body` of numbers, and its labels. An axis without labels has an empty list."""

    row_labels: list[str]
    column_labels: list[str]
    body: list[Row]


def split_labels(grid: list[Row], file_name: str) -> LabeledGrid:
    grid = _move_label_column(grid)
    first_row, first_column = grid[0].cells, [row.cells[0] for row in grid]
    if not first_row[0] or is_word(first_row[0]):
        first_row = _match_integer_spelling(first_row, first_column)
        first_column = _match_integer_spelling(first_column, first_row)
    if _is_crosstab(grid, first_row, first_column):
        has_header = has_label_column = True
    else:
        has_header = _is_label_list(first_row, len(first_column))
        has_label_column = _is_label_list(first_column, len(first_row))
        if has_header != has_label_column and len(first_row) == len(first_column):
            # In a square grid, words on one axis mean that integers on the other are labels.
            other_labels = (first_column if has_header else first_row)[1:]
            if _is_index_heading(first_row[0]) and all(map(str.isdecimal, other_labels)):
                has_header = has_label_column = True
    row_labels = first_column[has_header:] if has_label_column else []
    column_labels = first_row[has_label_column:] if has_header else []
    if "" in row_labels + column_labels:
        axis_name = "column" if "" in column_labels else "row"
        raise InputError(f"a {axis_name} of {file_name} has no label")
    body = [Row(row.line_number, row.cells[has_label_column:]) for row in grid[has_header:]]
    return LabeledGrid(decode_labels(row_labels), decode_labels(column_labels), body)


def decode_labels(cells: list[str]) -> list[str]:
    return [normalize_label(unescape_formula(cell)) for cell in cells]


def is_numbering(labels: list[str]) -> bool:
    """Return whether `labels` are consecutive integers from 0 or from 1."""
    numbers = list(map(str, range(len(labels) + 1)))
    return labels in (numbers[:-1], numbers[1:])


def _move_label_column(grid: list[Row]) -> list[Row]:
    """Move the column that repeats the header to the front, and drop comments and row numbers."""
    header, *body = (row.cells for row in grid)
    text_indices = [i for i in range(len(header)) if _is_text_column(cells[i] for cells in body)]
    label_index = _find_label_column(header, body, text_indices)
    if label_index is None:
        return grid
    labels = {cells[label_index] for cells in body}
    kept_indices = [label_index]
    for index, heading in enumerate(header):
        if index == label_index:
            continue
        is_index = _is_index_heading(heading) and all(cells[index].isdecimal() for cells in body)
        if heading in labels or not (is_index or index in text_indices):
            kept_indices.append(index)
        elif not is_index:
            emit_note(f"the column {quoted(heading)} has no numbers, and was skipped")
    return [Row(line_number, [cells[i] for i in kept_indices]) for line_number, cells in grid]


def _find_label_column(
    header: list[str], body: list[list[str]], text_indices: list[int]
) -> int | None:
    """Return the index of the column that has the most headings among its cells, if any has."""
    headings = set(header) - {""}
    headings |= {heading.removesuffix(".0") for heading in headings}
    first_cells = {cells[0] for cells in body}
    ranks = {}
    for index, heading in enumerate(header):
        # Numbers can be labels only under a word, and only if that is not itself a state.
        if index in text_indices or (is_word(heading) and heading not in first_cells):
            labels = [cells[index] for cells in body if not is_total_label(cells[index])]
            match_count = len(headings.intersection(labels) - {heading})
            if match_count and (index in text_indices or match_count == len(labels)):
                ranks[index] = (match_count, not _is_index_heading(heading))
    return max(ranks, key=ranks.__getitem__, default=None)


def _is_index_heading(heading: str) -> bool:
    return re.fullmatch(_INDEX_HEADING_PATTERN, heading) is not None


def _is_text_column(cells: Iterable[str]) -> bool:
    filled_cells = filter(None, cells)
    return is_word(next(filled_cells, "")) and all(map(is_word, filled_cells))


def _match_integer_spelling(labels: list[str], other_labels: list[str]) -> list[str]:
    """Replace 1.0 by 1 if `other_labels` has that: pandas writes floats in a column with a null."""
    integers = {f"{label}.0": label for label in other_labels}
    return [integers.get(label, label) for label in labels]


def _is_crosstab(grid: list[Row], first_row: list[str], first_column: list[str]) -> bool:
    """Return whether the first row and the first column, after the corner, share labels."""
    corner, column_labels, row_labels = first_row[0], first_row[1:], first_column[1:]
    shared_labels = set(column_labels) & set(row_labels)
    if (corner and not is_word(corner)) or not shared_labels or "" in column_labels + row_labels:
        return False
    if any(map(is_word, shared_labels)):
        return True
    if set(column_labels) == set(row_labels):
        # In a symmetric matrix, the first row equals the first column too.
        return bool(corner) or not _is_distribution(column_labels)
    # Numbers that match in part: either a state lacks its row or column, or they are counts.
    has_empty_diagonal = not any(any(row.cells[i : i + 1]) for i, row in enumerate(grid))
    return not has_empty_diagonal and all(
        len(set(labels)) == len(labels) and all(map(_is_integer_or_word, labels))
        for labels in (column_labels, row_labels)
    )


def _is_distribution(cells: list[str]) -> bool:
    """Return whether `cells` are probabilities below 1 that sum to 1."""
    values = parse_numbers(
        cells, "," if "," in "".join(cells) else ".", lambda _, reason: InputError(reason)
    )
    probabilities = [float(value) for value in values if value is not None and value < 1]
    return len(probabilities) == len(cells) and abs(sum(probabilities) - 1) < 0.02


def _is_label_list(cells: list[str], other_length: int) -> bool:
    """Return whether `cells` are mostly words, or integers without which the grid is square."""
    if 2 * sum(map(is_word, cells[1:])) > len(cells[1:]):
        return True
    return other_length == len(cells) + 1 and all(map(_is_integer_or_word, cells))


def _is_integer_or_word(cell: str) -> bool:
    return cell.removeprefix("-").isdecimal() or is_word(cell)
