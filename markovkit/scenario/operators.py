"""The operators and functions of expressions, on scalars and arrays.

Results stay exact fractions while they are rational and fit in `MAX_FRACTION_BITS`. Object arrays
are evaluated element-wise. If any operand is a float array, NumPy evaluates all in float64.
"""

import ast
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import attrs
import numpy as np

from markovkit.component.option_types import Number
from markovkit.data.labeled_arrays import Vector
from markovkit.errors import InputError, quoted
from markovkit.numerics.arrays import Array

MAX_FRACTION_BITS = 4096
THRESHOLD_RELATIVE_TOLERANCE = 4e-15

# Bits of the status that NumPy passes to a floating-point error callback.
_DIVIDE_BY_ZERO_FLAG = 1
_OVERFLOW_FLAG = 2


def as_number(value: object) -> Number | Array:
    """Return `value` as a fraction, a float or an array. A boolean counts as 1 or 0."""
    if isinstance(value, Fraction | float):
        return value
    if isinstance(value, int):
        return Fraction(value)
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Vector):
        raise InputError(
            "expected a number, not a vector", hint=f'select an entry, as in v["{value.states[0]}"]'
        )
    raise InputError(f"expected a number, not the text {quoted(value)}")


@attrs.frozen
class _Operation:
    """An operation with one implementation for scalars and one for float arrays.

    Both raise `ZeroDivisionError`, `OverflowError`, or `ValueError` outside their domain.

    Attributes:
        pole_error: The exception for NumPy's divide-by-zero flag, as set by 1/0 and log(0).
        nan_error: The exception for NumPy's invalid-operation flag, as set by 0/0 and sqrt(-1).
    """

    scalar_function: Callable[..., object]
    array_function: Callable[..., object]
    pole_error: type[Exception] = ZeroDivisionError
    nan_error: type[Exception] = ValueError

    def __call__(self, *operands: object) -> object:
        dtype_kinds = {each.dtype.kind for each in operands if isinstance(each, np.ndarray)}
        if not dtype_kinds:
            return self._apply_to_scalars(*operands)
        if "O" in dtype_kinds and "f" not in dtype_kinds:
            ufunc: Callable[..., object] = np.frompyfunc(self._apply_to_scalars, len(operands), 1)
            with np.errstate(all="ignore"):
                return ufunc(*operands)
        with np.errstate(all="call", under="ignore", call=self._raise_floating_point_error):
            arrays = [np.asarray(as_number(operand), np.float64) for operand in operands]
            return self.array_function(*arrays)

    def _apply_to_scalars(self, *operands: object) -> object:
        result = self.scalar_function(*map(as_number, operands))
        if isinstance(result, Fraction) and _count_bits(result) > MAX_FRACTION_BITS:
            result = float(result)
        if isinstance(result, float) and not math.isfinite(result):
            if math.isnan(result):
                raise ValueError
            if all(math.isfinite(as_number(operand)) for operand in operands):
                raise OverflowError
        return result

    def _raise_floating_point_error(self, _: str, status_flags: int) -> None:
        if status_flags & _DIVIDE_BY_ZERO_FLAG:
            raise self.pole_error
        if status_flags & _OVERFLOW_FLAG:
            raise OverflowError
        raise self.nan_error


def _count_bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _compute_power(base: Number, exponent: Number) -> Number:
    if (
        isinstance(base, Fraction)
        and isinstance(exponent, Fraction)
        and exponent.is_integer()
        and (_count_bits(base) - 1) * abs(exponent) <= MAX_FRACTION_BITS
    ):
        return base ** int(exponent)
    if base == 0 and exponent < 0:
        raise ZeroDivisionError
    return math.pow(base, exponent)


def _compute_sqrt(value: Number) -> Number:
    if isinstance(value, Fraction):
        root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
        if root * root == value:
            return root
    return math.sqrt(value)


def _compute_exp(value: Number) -> Number:
    return math.exp(value) if value else Fraction(1)


def _compute_floor(value: Number) -> Fraction:
    return Fraction(math.floor(value))


def _snap_to_thresholds(values: Array, thresholds: Array) -> Array:
    """Round `values` to `thresholds` where they differ by rounding error, as 3 * 0.1 and 0.3 do."""
    is_close = np.isclose(values, thresholds, rtol=THRESHOLD_RELATIVE_TOLERANCE, atol=0)
    return np.where(is_close, thresholds, values)


def _compute_array_floor(values: Array) -> object:
    return np.floor(_snap_to_thresholds(values, np.rint(values)))


def _compute_array_mod(values: Array, divisors: Array) -> Array:
    if not divisors.all():
        raise ZeroDivisionError
    remainders = np.mod(values, divisors)
    nearest_multiples = np.rint(values / divisors) * divisors
    is_multiple = _snap_to_thresholds(values, nearest_multiples) == nearest_multiples
    return np.where(is_multiple, 0.0, remainders)


def _make_comparison(compare: Callable[..., object]) -> _Operation:
    def compare_arrays(left: Array, right: Array) -> object:
        return compare(_snap_to_thresholds(left, right), right)

    return _Operation(compare, compare_arrays)


def _make_equality(compare: Callable[..., object]) -> Callable[[object, object], object]:
    """Return a comparison that also accepts two strings."""
    compare_numbers = _make_comparison(compare)

    def compare_values(left: object, right: object) -> object:
        if isinstance(left, str) and isinstance(right, str):
            return compare(left, right)
        return compare_numbers(left, right)

    return compare_values


def _make_variadic(binary_operation: _Operation) -> Callable[..., object]:
    return lambda *operands: reduce(binary_operation, operands)


OPERATORS: dict[type[ast.AST], Callable[..., object]] = {
    ast.Add: _Operation(operator.add, operator.add),
    ast.Sub: _Operation(operator.sub, operator.sub),
    ast.Mult: _Operation(operator.mul, operator.mul),
    ast.Div: _Operation(operator.truediv, operator.truediv, nan_error=ZeroDivisionError),
    ast.Pow: _Operation(_compute_power, np.power),
    ast.USub: _Operation(operator.neg, operator.neg),
    ast.UAdd: _Operation(operator.pos, operator.pos),
    ast.Not: _Operation(operator.not_, np.logical_not),
    ast.Eq: _make_equality(operator.eq),
    ast.NotEq: _make_equality(operator.ne),
    ast.Lt: _make_comparison(operator.lt),
    ast.LtE: _make_comparison(operator.le),
    ast.Gt: _make_comparison(operator.gt),
    ast.GtE: _make_comparison(operator.ge),
}


class BuiltinFunction(NamedTuple):
    implementation: Callable[..., object]
    argument_count: int | None  # None means two or more.


FUNCTIONS = {
    "exp": BuiltinFunction(_Operation(_compute_exp, np.exp), 1),
    "log": BuiltinFunction(_Operation(math.log, np.log, pole_error=ValueError), 1),
    "sqrt": BuiltinFunction(_Operation(_compute_sqrt, np.sqrt), 1),
    "abs": BuiltinFunction(_Operation(abs, np.abs), 1),
    "floor": BuiltinFunction(_Operation(_compute_floor, _compute_array_floor), 1),
    "mod": BuiltinFunction(_Operation(operator.mod, _compute_array_mod), 2),
    "min": BuiltinFunction(_make_variadic(_Operation(min, np.minimum)), None),
    "max": BuiltinFunction(_make_variadic(_Operation(max, np.maximum)), None),
}
