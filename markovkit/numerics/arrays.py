"""Helpers for the two kinds of number array: float64, and object arrays of exact fractions."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Called with the completed and the total amount of work.
type ProgressCallback = Callable[[int, int], None]

_CANCELLATION_TOLERANCE = 1e-14
# From this many values per row, a loop over the rows is faster than `np.add.at`.
_MIN_LOOPED_ROW_SIZE = 256


def is_exact(values: Array) -> bool:
    """Return whether `values` holds Python objects (fractions or decimals)."""
    return bool(values.dtype == object)


def make_zeros(shape: int | tuple[int, ...], exact: bool) -> Array:
    """Return an array of zeros: fractions if `exact`, else floats."""
    return np.full(shape, Fraction(0), dtype=object) if exact else np.zeros(shape)


def make_identity(size: int, exact: bool) -> Array:
    """Return the identity matrix: fractions if `exact`, else floats."""
    matrix = make_zeros((size, size), exact)
    np.fill_diagonal(matrix, Fraction(1))
    return matrix


def as_fraction(value: float | Fraction | Decimal | str | np.number) -> Fraction:
    """Return `value` as a fraction. A float is read as its shortest decimal, so 0.1 is 1/10."""
    scalar = value.item() if isinstance(value, np.generic) else value
    return Fraction(Decimal(repr(scalar))) if isinstance(scalar, float) else Fraction(scalar)


def as_number_array(values: object, exact: bool) -> Array:
    """Return `values` as an array: fractions if `exact`, else floats."""
    if not exact:
        return np.asarray(values, dtype=np.float64)
    convert_elements = np.frompyfunc(as_fraction, 1, 1)
    return np.asarray(convert_elements(np.asarray(values, dtype=object)), dtype=object)


def as_decimal_array(values: Array) -> Array:
    """Return float `values` as decimals, whose exponent range is practically unlimited."""
    decimals = np.full(values.shape, Decimal(0), object)
    nonzero_mask = values != 0
    # Unary plus rounds to the precision of the decimal context.
    decimals[nonzero_mask] = [+Decimal(value) for value in values[nonzero_mask].tolist()]
    return decimals


def subtract_with_tolerance(minuend: Array, subtrahend: Array) -> Array:
    """Return `minuend - subtrahend`, with 0 where floats differ only by rounding error."""
    difference: Array = minuend - subtrahend
    if not is_exact(difference):
        difference[np.abs(difference) < _CANCELLATION_TOLERANCE * np.abs(minuend)] = 0
    return difference


def sum_by(group_indices: Array, values: Array, group_count: int) -> Array:
    """Return the sum of each group, where `values[i]` belongs to group `group_indices[i]`."""
    shape = (group_count, *values.shape[1:])
    sums = make_zeros(shape, exact=True) if is_exact(values) else np.zeros(shape, values.dtype)
    if values.size < _MIN_LOOPED_ROW_SIZE * len(values):
        np.add.at(sums, group_indices, values)
    else:
        for group_index, row in zip(group_indices.tolist(), values, strict=True):
            sums[group_index] += row
    return sums


def multiply_matrices(left: Array, right: Array) -> Array:
    """Return `left` @ `right`, at each point if they have a trailing axis of points."""
    if left.ndim == 2:
        product: Array = left @ right
    elif left.shape[1] == 1:
        product = left * right
    else:
        product = np.einsum("ijp,jkp->ikp", left, right)
    return product


def compute_offsets(lengths: Array | Sequence[int]) -> Array:
    """Return the start offset of each consecutive segment, followed by the sum of `lengths`."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets
