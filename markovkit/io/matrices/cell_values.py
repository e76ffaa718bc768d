"""Conversion of a matrix's entries from text to floats or fractions."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from markovkit.errors import InputError, quoted
from markovkit.io.tables.number_formats import parse_numbers
from markovkit.numerics.arrays import Array, as_number_array


def parse_cell_values(
    cells: Sequence[str], decimal: str | None, describe_location: Callable[[int], str]
) -> Array:
    """Return the values of `cells`: fractions if any is written as one, and otherwise floats.

    Args:
        cells: The texts. A lone point is 0, as in R's output for a sparse matrix.
        decimal: The possible decimal marks, as `parse_numbers` takes them.
        describe_location: Returns the location of a cell for an error message, given its index.
    """
    code_by_text = {text: code for code, text in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(code_by_text.__getitem__, cells), np.int64, len(cells))
    texts = ["" if text == "." else text for text in code_by_text]

    def build_error(code: int, reason: str) -> InputError:
        location = describe_location(int(np.argmax(codes == code)))
        return InputError(f"{location} has {quoted(texts[code])}, {reason}")

    numbers = parse_numbers(texts, decimal, build_error)
    if None in numbers:
        raise build_error(numbers.index(None), "which is not a number")
    is_exact = any(isinstance(number, Fraction) for number in numbers)
    values: Array = as_number_array(numbers, is_exact)[codes]
    return values
