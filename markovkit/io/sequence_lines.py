"""Splitting of text lines into states, and detection of a header and an id column among them."""

import csv
import re
from itertools import chain, takewhile

from markovkit.errors import InputError, listed

_ARROWS = "\u00bb\u203a\u2192\u21d2\u21e8\u2794\u279c\u27a1\u27f6\u27f9"
# Longer separators come first, so that "->" is not found as ">".
_SEPARATORS = ("-->", "==>", "->", "=>", ">>>", ">>", "\u27a1\ufe0f", *_ARROWS, *">;,|\t")
_BACKWARD_ARROW_PATTERN = r"[<\u2190\u21d0\u27f5]"
# From this many lines, distinct first items are ids even if they contain no digits.
_MIN_NAMED_ID_COUNT = 10


def is_content_line(line: str) -> bool:
    """Return False for a blank line, a comment, a Markdown fence and Excel's "sep=;"."""
    return bool(line.strip()) and not re.match(r"# |```|sep=.$", line)


def detect_separator(lines: list[str]) -> str:
    """Return the only separator that `lines` use, or a space if they use none."""
    lines = [line.strip() for line in lines]
    text = "\n".join(lines)
    if '"' in text:
        text = re.sub(r'(?<![^\s;,|>])"[^"\n]*"', "x", text)
    separators = _list_separators(text)
    if not separators and (symbol := _find_alternating_symbol(lines)):
        separators = [f" {symbol} "]
        if re.match(_BACKWARD_ARROW_PATTERN, symbol):
            raise InputError(
                f'the states are joined by "{symbol}", which points backward',
                "path",
                hint=f'to read each line from left to right, set "separator" to "{symbol}"',
            )
    if not separators:
        return " "
    # If most lines have spaces and lack the separator, it may be part of a label.
    spaced_count = sum(" " in line for line in lines if separators[0] not in line)
    is_comparison = separators == [">"] and ("<" in text or re.search(r">(?<!\S>)\S", text))
    if len(separators) > 1 or 2 * spaced_count > len(lines) or is_comparison:
        raise InputError(
            f"the states could be separated by any of {listed([*separators, ' '])}",
            "path",
            hint='set "separator"',
        )
    return separators[0]


def _list_separators(text: str) -> list[str]:
    separators = []
    for separator in _SEPARATORS:
        if separator in text:
            separators.append(separator)
            if "\t" in text:  # A tab that follows or surrounds another separator is padding.
                text = re.sub(rf"\t?{re.escape(separator)}\t", "", text)
            text = text.replace(separator, " ")
    return separators


def _find_alternating_symbol(lines: list[str]) -> str | None:
    """Return the punctuation that is every second token of every line, as in "a - b - c"."""
    symbols: set[str] = set()
    for tokens in map(str.split, lines):
        symbols.update(tokens[1::2])
        is_alternating = len(tokens) % 2 and len(symbols) <= 1
        if not is_alternating or not all(re.search(r"\w", token) for token in tokens[::2]):
            return None
    return next((symbol for symbol in symbols if re.fullmatch(r"[^\w]+", symbol)), None)


def split_line(line: str, separator: str) -> list[str]:
    if not separator:
        return list(line)
    if separator == " " and not re.fullmatch(r'\s*("[^"]+"(\s+|$))+', line):
        return line.split()
    if len(separator) == 1 and '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:  # A spreadsheet pads short rows.
        cells.pop()
    return cells


def count_title_rows(rows: list[list[str]]) -> int:
    """Return the number of leading rows with one item, if these occur in no longer row."""
    titles = [row[0] for row in takewhile(lambda row: len(row) == 1, rows)]
    if len(titles) in (0, len(rows)):
        return 0
    return len(titles) if set(titles).isdisjoint(chain.from_iterable(rows[len(titles) :])) else 0


def has_header(rows: list[list[str]]) -> bool:
    """Return whether the first row is the longest, and each of its items occurs nowhere else."""
    if len(rows) < 3 or len(rows[0]) < 2:
        return False
    names, body = set(rows[0]) - {""}, rows[1:]
    # R writes no name for the column of ids.
    if len(names) < len(rows[0]) - (not rows[0][0]) or max(map(len, body)) > len(rows[0]) + 1:
        return False
    return names.isdisjoint(chain.from_iterable(body)) and _has_recurring_states(body)


def has_id_column(rows: list[list[str]], is_below_header: bool) -> bool:
    """Return whether the first items of `rows` are distinct, and most occur nowhere else."""
    ids = {row[0] for row in rows}
    if len(ids) < len(rows) or len(rows) < (2 if is_below_header else 3):
        return False
    has_digits = all(re.search(r"\d", text) for text in ids)
    if not (is_below_header or has_digits or len(rows) >= _MIN_NAMED_ID_COUNT):
        return False
    unique_ids = ids.difference(chain.from_iterable(row[1:] for row in rows))
    return 2 * len(unique_ids) > len(ids) and _has_recurring_states(rows)


def has_final_id_column(rows: list[list[str]]) -> bool:
    if len({len(row) for row in rows}) != 1 or len({row[-1] for row in rows}) < len(rows):
        return False
    return has_id_column([row[::-1] for row in rows], is_below_header=False)


def _has_recurring_states(rows: list[list[str]]) -> bool:
    """Return whether the items after the first column occur twice on average, unlike in prose."""
    items = list(chain.from_iterable(row[1:] for row in rows))
    return 0 < 2 * len(set(items)) <= len(items)
