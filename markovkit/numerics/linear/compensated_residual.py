"""Residuals in triple-double precision, with a bound on their own rounding error.

In double precision, the residual of a hitting time of 1e15 steps is entirely rounding error,
and proves no bound.
"""

import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.jit import Kernel
from markovkit.numerics.linear.solve_monitor import UNIT_ROUNDOFF

# 2^27 + 1, which splits a double into two halves whose products are exact.
_SPLIT_FACTOR = 134217729.0


class CompensatedResidual:
    """The residual b - A @ x, or b - x @ A if `transpose`, where b is `right_hand_side`.

    x starts at 0, and is the exact sum of the vectors passed to `add_correction`.
    """

    def __init__(
        self, matrix: Sparse, exit_weights: Array, right_hand_side: Array, transpose: bool
    ) -> None:
        self._matrix = matrix
        self._exit_weights = exit_weights
        self._transpose = transpose
        # Columns 0 to 2 are the high, middle and low words. Column 3 sums the rounded magnitudes.
        self._accumulators = np.zeros((len(right_hand_side), 4))
        self._accumulators[:, 0] = right_hand_side

    def add_correction(self, correction: Array) -> None:
        """Update the residual for x += `correction`."""
        matrix = self._matrix
        subtract_product = _SUBTRACT_PRODUCT.select_implementation(20 * len(matrix.data))
        subtract_product(
            matrix.indptr,
            matrix.indices,
            matrix.data,
            self._exit_weights,
            np.ascontiguousarray(correction),
            self._transpose,
            self._accumulators,
        )

    @property
    def values(self) -> Array:
        """The residual, rounded to double precision."""
        high, middle, low, _ = self._accumulators.T
        values: Array = high + middle + low
        return values

    @property
    def upper_bounds(self) -> Array:
        """An upper bound on the absolute value of each entry of the exact residual."""
        rounding_errors = 3 * UNIT_ROUNDOFF * self._accumulators[:, 3]
        bounds: Array = np.abs(self.values) * (1 + 4 * UNIT_ROUNDOFF) + rounding_errors
        return bounds


def _multiply_exactly(a: float, b: float) -> tuple[float, float]:
    """Return a * b and its rounding error (TwoProduct; Dekker, 1971)."""
    a_scaled, b_scaled = _SPLIT_FACTOR * a, _SPLIT_FACTOR * b
    a_high, b_high = a_scaled - (a_scaled - a), b_scaled - (b_scaled - b)
    a_low, b_low = a - a_high, b - b_high
    product = a * b
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    return product, error


def _add_exactly(a: float, b: float) -> tuple[float, float]:
    """Return a + b and its rounding error (TwoSum; Knuth)."""
    total = a + b
    b_rounded = total - a
    return total, (a - (total - b_rounded)) + (b - b_rounded)


def _accumulate_term(accumulators: Array, state: int, high: float, low: float) -> None:
    accumulators[state, 0], carry = _add_exactly(accumulators[state, 0], high)
    middle, carry_error = _add_exactly(accumulators[state, 1], carry)
    accumulators[state, 1], low_error = _add_exactly(middle, low)
    accumulators[state, 2] += carry_error + low_error
    accumulators[state, 3] += abs(carry_error + low_error) + abs(accumulators[state, 2])


def _subtract_product(
    indptr: Array,
    targets: Array,
    weights: Array,
    exit_weights: Array,
    vector: Array,
    transpose: bool,
    accumulators: Array,
) -> None:
    """Subtract A @ `vector`, or `vector` @ A if `transpose`, from `accumulators`."""
    for state in range(len(vector)):
        high, low = _multiply_exactly(exit_weights[state], vector[state])
        _accumulate_term(accumulators, state, -high, -low)
        for entry in range(indptr[state], indptr[state + 1]):
            target = targets[entry]
            if transpose or vector[target] != vector[state]:
                high, low = _multiply_exactly(weights[entry], vector[state])
                _accumulate_term(accumulators, state, -high, -low)
                if not transpose:
                    high, low = _multiply_exactly(weights[entry], vector[target])
                _accumulate_term(accumulators, target if transpose else state, high, low)


_SUBTRACT_PRODUCT = Kernel(_subtract_product, _multiply_exactly, _add_exactly, _accumulate_term)
