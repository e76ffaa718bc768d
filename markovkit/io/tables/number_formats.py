"""Parsing of numbers such as 0,25 or 25% or 1,234.5. One decimal mark must fit a whole column."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from markovkit.errors import InputError
from markovkit.io.tables.arrow_arrays import (
    FloatText,
    convert_to_numpy,
    convert_to_text,
    encode_distinct_texts,
)
from markovkit.io.tables.format_selection import CellError, ColumnParser, require_equal_values
from markovkit.numerics.arrays import Array

_NUMBER_PATTERN = r"[-+\u2212]?[.,]?\d[\d.,'\u00a0\u202f]*([eE][-+]?\d+|/\d+)?\s*%?"
_GROUPED_PATTERNS = {
    mark: rf"[-+]?[1-9]\d{{0,2}}([{group_mark} '\u2019\u00a0\u202f]\d{{3}})+([{mark}]\d*)?"
    for mark, group_mark in (".,", ",.")
}
_ZERO_TEXTS = ("", "-", "\u2013", "\u2014")
_MAX_FRACTION_LENGTH = 200


def is_numeric_text(text: str) -> bool:
    """Return whether `text` has the form of a number. An empty cell or a dash stands for 0."""
    return text in _ZERO_TEXTS or re.fullmatch(_NUMBER_PATTERN, text) is not None


def parse_numbers(
    texts: Sequence[str], decimal: str | None, build_error: Callable[[int, str], InputError]
) -> list[float | Fraction | None]:
    """Parse `texts` with the decimal mark that fits the most, giving None for the others.

    1/3 is a `Fraction`, and an empty text or a dash is 0.

    Args:
        texts: The cells.
        decimal: The possible marks. If None, a comma is possible only if some text has one.
        build_error: Returns the error for an ambiguous text, given its index and the reason.
    """
    marks = decimal or (".," if any("," in text for text in texts) else ".")
    candidates = [[_parse_entry(text, mark) for text in texts] for mark in marks]
    best_values = min(candidates, key=lambda values: values.count(None))
    for values in candidates:
        if None not in values and values != best_values:
            index = next(i for i, value in enumerate(values) if value != best_values[i])
            raise build_error(index, 'which can be read two ways; set "decimal" to "." or ","')
    return best_values


def _parse_entry(text: str, mark: str) -> float | Fraction | None:
    if "/" in text and len(text) < _MAX_FRACTION_LENGTH:
        with suppress(ValueError, ZeroDivisionError):
            return Fraction(text)
    value = 0.0 if text in _ZERO_TEXTS else _parse_float(text, mark)
    return value if math.isfinite(value) else None


def _parse_float(text: str, mark: str) -> float:
    """Return the value of `text` with the decimal mark `mark`, or NaN."""
    if isinstance(text, FloatText):
        return float(text)
    digits = text.rstrip("% \u00a0\u202f").replace("\u2212", "-")
    if re.fullmatch(_GROUPED_PATTERNS[mark], digits):
        digits = re.sub(rf"[^-\d{mark}]", "", digits)
    if mark == ",":
        digits = digits.translate(str.maketrans(",.", ".,"))
    try:
        return float(digits + ("e-2" if text.endswith("%") else ""))
    except ValueError:
        return math.nan


class NumberParser(ColumnParser):
    """Parses a column as floats. `decimal` is as for `parse_numbers`.

    If `allow_empty`, an empty cell is NaN.
    """

    def __init__(self, decimal: str | None, allow_empty: bool = False) -> None:
        super().__init__()
        self._decimal = decimal
        self._allow_empty = allow_empty
        self._has_comma = False

    def _list_formats(self, first_batch: pa.Array) -> list[str]:
        return ["."] if pa.types.is_primitive(first_batch.type) else list(self._decimal or ".,")

    def _parse_cells(self, cells: pa.Array, format_name: str) -> tuple[Array, Array]:
        values = self._parse_floats(cells, format_name)
        is_valid = np.isfinite(values)
        if self._allow_empty and not is_valid.all():
            is_valid |= convert_to_numpy(pc.binary_length(convert_to_text(cells)), np.int32) == 0
        return values, is_valid

    def _parse_floats(self, cells: pa.Array, mark: str) -> Array:
        is_typed = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        if not cells.null_count and (is_typed or cells.type == pa.string()):
            with suppress(pa.ArrowInvalid):  # The fast path, for plain numbers.
                if is_typed or mark == "." or not pc.match_substring(cells, ".").true_count:
                    return convert_to_numpy(cells.cast(pa.float64(), safe=False), np.float64)
        texts, codes = encode_distinct_texts(cells)
        self._has_comma |= "," in "".join(texts)
        values: Array = np.array([_parse_float(text, mark) for text in texts])[codes]
        if pa.types.is_struct(cells.type):
            is_float = cells.field("is_float")
            floats = cells.field("text").filter(is_float).cast(pa.float64())
            values[convert_to_numpy(is_float, bool)] = convert_to_numpy(floats, np.float64)
        return values

    def _build_error(self, row_index: int) -> CellError:
        return CellError(row_index, "which is not a number")

    def _select_values(self, values_by_format: dict[str, Array]) -> Array:
        if len(values_by_format) > 1 and (self._decimal or self._has_comma):
            filled = {mark: np.nan_to_num(values) for mark, values in values_by_format.items()}
            require_equal_values(filled, "decimal")
        return next(iter(values_by_format.values()))
