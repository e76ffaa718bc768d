"""The entries of a probability row: decimal literals, exact sums, and the keyword `rest`.

In a batch, a number may be an array with an entry for each point.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, cast

import numpy as np

from markovkit.component.batch_partition import Unbatchable, resolve_condition
from markovkit.component.option_types import Number, ProbabilityEntry, Rest
from markovkit.errors import InputError
from markovkit.numerics.arrays import Array

# A float remainder below this is rounding error, and must not create a transition.
REMAINDER_TOLERANCE = 1e-15


class RoundedLiteral(Fraction):
    """A decimal literal, with the largest error that rounding to its digits can have caused."""

    max_rounding_error: Fraction = Fraction(0)

    @classmethod
    def from_digits(cls, digits: Decimal) -> RoundedLiteral:
        literal = cls(digits)
        if digits:
            decimal_places = -int(digits.as_tuple().exponent)
            literal.max_rounding_error = compute_max_rounding_error(decimal_places)
        return literal

    @classmethod
    def from_shortest_repr(cls, value: float) -> Number:
        """Return the literal that `repr(value)` denotes, or `value` if it is not finite."""
        return cls.from_digits(Decimal(repr(value)).normalize()) if math.isfinite(value) else value

    def __reduce__(self) -> tuple[type[RoundedLiteral], tuple[int, int], dict[str, Fraction]]:
        return RoundedLiteral, (self.numerator, self.denominator), self.__dict__


@lru_cache
def compute_max_rounding_error(decimal_places: int) -> Fraction:
    """Return half a unit in the last decimal place. Integers, such as 0 and 1, count as exact."""
    return Fraction(1, 2 * 10**decimal_places) if decimal_places > 0 else Fraction(0)


def format_number(number: Number) -> str:
    """Return `number` to 15 significant digits, even if it exceeds the float range."""
    if isinstance(number, np.ndarray):
        raise Unbatchable  # A message about one value belongs to a single point.
    if isinstance(number, Fraction | int) and abs(number) > 1e308:
        return f"{(Decimal(number.numerator) / number.denominator).normalize():.15g}"
    return f"{float(number):.15g}"


def sum_entries(entries: Iterable[ProbabilityEntry]) -> Number:
    """Return the sum of `entries` other than `rest`, without intermediate rounding."""
    values = [value for value in entries if value is not Rest.REST]
    if not all(isinstance(value, (Fraction, int)) for value in values):
        if any(isinstance(value, np.ndarray) for value in values):
            return cast(Number, _sum_at_each_point(values))
        return math.fsum(values)
    # A common denominator is much faster than reducing the fraction after each term.
    ratios = [value.as_integer_ratio() for value in values]
    common_denominator = math.lcm(*{denominator for _, denominator in ratios})
    numerators = (
        numerator * (common_denominator // denominator) for numerator, denominator in ratios
    )
    return Fraction(sum(numerators), common_denominator)


def _sum_at_each_point(values: Sequence[Any]) -> Array:
    if not any(isinstance(value, np.ndarray) and value.dtype != object for value in values):
        point_count = max(map(np.size, values))
        columns = [np.broadcast_to(value, point_count).tolist() for value in values]
        return np.fromiter(map(sum_entries, zip(*columns, strict=True)), object, point_count)
    # Compensated summation (Knuth's TwoSum) is as accurate as summing in twice the precision.
    terms = [np.asarray(value, np.float64) for value in values if isinstance(value, np.ndarray)]
    constants = [float(value) for value in values if not isinstance(value, np.ndarray)]
    total: Any = math.fsum(constants)
    compensation: Any = math.fsum([*constants, -total])
    with np.errstate(over="ignore", invalid="ignore"):
        for term in terms:
            new_total = total + term
            rounded_term = new_total - total
            error = (total - (new_total - rounded_term)) + (term - rounded_term)
            compensation = compensation + error
            total = new_total
    if not np.isfinite(total).all():
        raise Unbatchable
    sums: Array = total + compensation
    return sums


def clear_rounding_errors(remainders: Array) -> None:
    """Set the float `remainders` below `REMAINDER_TOLERANCE` to 0. Fractions are unchanged."""
    negligible_mask = np.abs(remainders.astype(np.float64)) < REMAINDER_TOLERANCE
    if remainders.dtype == object:
        candidates = remainders[negligible_mask]
        negligible_mask[negligible_mask] = [type(value) is not Fraction for value in candidates]
    remainders[negligible_mask] = Fraction(0)


def find_rest_key[K: Hashable](row: Mapping[K, object]) -> K | None:
    """Return the key of the `rest` entry in `row`, or None. A second one is an `InputError`."""
    rest_keys = [key for key, value in row.items() if value is Rest.REST]
    if len(rest_keys) > 1:
        raise InputError('only one entry can be "rest"', rest_keys[1])
    return rest_keys[0] if rest_keys else None


def fill_rest[K: Hashable](row: Mapping[K, ProbabilityEntry]) -> dict[K, Number]:
    """Return `row` with `rest` replaced by 1 minus the sum of the other entries."""
    rest_key = find_rest_key(row)
    if rest_key is None:
        return cast("dict[K, Number]", dict(row))
    remainder: Number = 1 - sum_entries(row.values())
    if isinstance(remainder, np.ndarray):
        clear_rounding_errors(remainder)
    elif isinstance(remainder, float) and abs(remainder) < REMAINDER_TOLERANCE:
        remainder = Fraction(0)
    if resolve_condition(remainder < 0):
        raise InputError(
            f"the other entries sum to {format_number(1 - remainder)}, expected at most 1", rest_key
        )
    return {key: remainder if value is Rest.REST else value for key, value in row.items()}
