"""Extraction of a matrix's rectangle of cells from the rows of a text file or a sheet."""

import re
from collections import Counter

from markovkit.errors import InputError, emit_note, quoted
from markovkit.io.tables.number_formats import is_numeric_text, parse_numbers
from markovkit.io.tables.source import Row, TableSource

# Spaces also split a header such as "State 1, State 2" into numbers, so they must score higher.
_SPACE_PENALTY = 0.9
_MARKDOWN_RULE_PATTERN = r":?-{2,}:?|:-+:?|-+:|```\w*"


def select_separator(source: TableSource) -> str:
    """Return the separator that best splits the first lines into numbers."""

    def score_separator(separator: str) -> float:
        rows = source.read_rows(separator, head_only=True)
        # The first cell may be a label.
        samples = [cells[1:9] for _, cells in rows if len(cells) > 1]
        shares = [sum(map(_is_valid_number, cells)) / len(cells) for cells in samples]
        score = sum(share for share in shares if share >= 0.5)
        return score - _SPACE_PENALTY if separator == " " else score

    # In a tie the comma loses, because it may be the decimal mark.
    return max(sorted(source.separators, key="\t;|, ".find), key=score_separator)


def _is_valid_number(cell: str) -> bool:
    """Return whether `cell` has a value with either decimal mark. Unlike 1,5, 1,5,2 has none."""
    cell = cell.rstrip("],")  # The end of a printed NumPy row.
    return cell == "." or any(
        parse_numbers([cell], mark, lambda _, reason: InputError(reason)) != [None] for mark in ".,"
    )


def extract_grid(rows: list[Row], file_name: str) -> list[Row]:
    """Return the rows of the matrix and its header, all of the same length."""
    rows = _remove_title_rows(_remove_markup(rows))
    if not rows:
        raise InputError(f"{file_name} contains no matrix")
    rows = _remove_footnotes(_join_column_blocks(_remove_index_name(rows)))
    header, *body = _remove_empty_margins(rows)
    if body and len(header.cells) == len(body[-1].cells) - 1:  # R writes no corner cell.
        header.cells.insert(0, "")
    for line_number, cells in body:
        if len(cells) != len(header.cells):
            raise InputError(
                f"line {line_number:,} of {file_name} has {len(cells)} cells, "
                f"but line {header.line_number:,} has {len(header.cells)}"
            )
    return [header, *body]


def is_word(cell: str) -> bool:
    """Return whether `cell` is neither a number nor a notation for zero."""
    return cell != "." and not is_numeric_text(cell)


def _count_filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _has_number(cells: list[str]) -> bool:
    return any(cell and not is_word(cell) for cell in cells)


def _is_data_row(cells: list[str]) -> bool:
    return _has_number(cells[1:]) or not any(map(is_word, cells))


def _remove_markup(rows: list[Row]) -> list[Row]:
    """Remove Markdown's rules and fences, and the brackets of a printed NumPy array."""
    if rows and rows[0].cells[0].startswith("[["):
        rows = [
            Row(line_number, [text for cell in cells if (text := cell.strip("[], "))])
            for line_number, cells in rows
        ]
    return [
        row
        for row in rows
        if not all(re.fullmatch(_MARKDOWN_RULE_PATTERN, cell) for cell in row.cells if cell)
    ]


def _remove_title_rows(rows: list[Row]) -> list[Row]:
    """Return the rows from the header, or from the first data row if there is no header."""
    data_indices = [index for index, row in enumerate(rows) if _is_data_row(row.cells)]
    if not data_indices:
        return []
    # A title may contain a number, such as a year, but has more words than numbers.
    last_cells = rows[data_indices[-1]].cells
    max_word_count = max(sum(map(is_word, last_cells)), 1)
    start = next(i for i in data_indices if not _is_title(rows[i].cells, max_word_count))
    width = max(_count_filled(rows[index].cells) for index in data_indices if index >= start)
    for index in range(start - 1, max(start - 3, -1), -1):  # An index name may come between.
        cells = rows[index].cells
        is_comment = cells[0] == "#" or cells[0].startswith("# ")
        if _count_filled(cells) >= max(width - 1, min(width, 2)) and not is_comment:
            is_sentence = _count_filled(cells) > len(last_cells) + 1 and last_cells[0] not in cells
            return rows[start if is_sentence else index :]
        if _count_filled(cells) > 1:
            break
    return rows[start:]


def _is_title(cells: list[str], max_word_count: int) -> bool:
    word_count = sum(map(is_word, cells))
    return word_count > max_word_count and 2 * word_count > _count_filled(cells)


def _remove_index_name(rows: list[Row]) -> list[Row]:
    """Remove the row in which pandas prints the name of the index, below the header."""
    if len(rows) > 2:
        name, *other_cells = rows[1].cells
        is_below_header = not _is_data_row(rows[0].cells) or rows[2].cells[0] in rows[0].cells[1:]
        if is_below_header and is_word(name) and not any(other_cells) and name not in rows[0].cells:
            return [rows[0], *rows[2:]]
    return rows


def _join_column_blocks(rows: list[Row]) -> list[Row]:
    """Join the blocks in which R prints a wide matrix. Each has a header and every row label."""
    if len(rows) < 4:
        return rows
    block_count = Counter(row.cells[0] for row in rows if len(row.cells) > 1)[rows[-1].cells[0]]
    if block_count < 2 or len(rows) % block_count:
        return rows
    height = len(rows) // block_count
    blocks = [rows[start : start + height] for start in range(0, len(rows), height)]
    row_labels = [row.cells[0] for row in blocks[0][1:]]
    for header, *body in blocks:
        is_block = all(len(row.cells) == len(header.cells) + 1 for row in body)
        if not body or not is_block or [row.cells[0] for row in body] != row_labels:
            return rows
    for header, *body in blocks[1:]:
        blocks[0][0].cells.extend(header.cells)
        for first_row, row in zip(blocks[0][1:], body, strict=True):
            first_row.cells.extend(row.cells[1:])
    return blocks[0]


def _remove_footnotes(rows: list[Row]) -> list[Row]:
    rows = list(rows)
    while len(rows) > 2 and not _has_number(rows[-1].cells):
        line_number, cells = rows[-1]
        words = list(filter(None, cells))
        is_empty_state_row = words[0] in rows[0].cells
        if is_empty_state_row or (len(words) > 1 and len(cells) == len(rows[1].cells)):
            break
        emit_note(f"line {line_number:,}, {quoted(' '.join(words))}, was skipped as a footnote")
        rows.pop()
    return rows


def _remove_empty_margins(rows: list[Row]) -> list[Row]:
    """Remove the empty columns on the left and on the right."""
    width = max(len(row.cells) for row in rows)
    if len(rows) == width and not any(is_word(cell) for row in rows for cell in row.cells[:2]):
        return rows  # In a square matrix without labels, an empty column holds zeros.
    is_used = [any(any(row.cells[index : index + 1]) for row in rows) for index in range(width)]
    start, stop = is_used.index(True), width - is_used[::-1].index(True)
    return [Row(line_number, cells[start:stop]) for line_number, cells in rows]
