"""Residuals with up to 78 bits, from ordinary sparse products, with a bound on their rounding.

The matrix and the vector are each split into a leading part on a coarse fixed-point grid, and a
remainder. The product of the leading parts is exact in floating point (Ozaki et al., 2012), and
the other products are 2^-25 times smaller. Entries far below the largest have no leading part,
so badly scaled systems need `CompensatedResidual`.
"""

import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.linear.solve_monitor import UNIT_ROUNDOFF

_LEADING_BITS = 25
# An upper bound on the error of one operation that underflows.
_UNDERFLOW_ERROR = 1e-300


class SplitMatrix:
    """The matrix A of a transient system without self-loops, as a leading part and a remainder."""

    def __init__(self, matrix: Sparse, exit_weights: Array) -> None:
        state_count = matrix.column_count
        ones = np.ones(state_count)
        weights = matrix.to_scipy()
        max_sum = max((weights @ ones + exit_weights).max(), (weights.T @ ones).max())
        leading_weights = _truncate_values(matrix.data, max_sum)
        leading_exit_weights = _truncate_values(exit_weights, max_sum)
        # Truncation leaves both parts nonnegative.
        self._leading = matrix.with_data(leading_weights).to_scipy()
        self._remainder = matrix.with_data(matrix.data - leading_weights).to_scipy()
        self._leading_diagonal = self._leading @ ones + leading_exit_weights
        self._remainder_diagonal = self._remainder @ ones + (exit_weights - leading_exit_weights)
        in_degrees = np.bincount(matrix.indices, minlength=state_count)
        self._rounding_counts = np.diff(matrix.indptr) + in_degrees + 8

    def multiply_vector(self, vector: Array, transpose: bool) -> tuple[Array, Array, Array]:
        """Return A @ `vector` as an exact term and a rounded term, and the latter's error bound."""
        leading = self._leading.T if transpose else self._leading
        remainder = self._remainder.T if transpose else self._remainder
        magnitudes = np.abs(vector)
        high = _truncate_values(vector, magnitudes.max())
        low = vector - high
        exact_term = self._leading_diagonal * high - leading @ high
        diagonal_terms = self._leading_diagonal * low + self._remainder_diagonal * vector
        rounded_term = diagonal_terms - (leading @ low + remainder @ vector)
        # `low` has the sign of `vector`, so the diagonal terms do not cancel.
        term_magnitudes = np.abs(diagonal_terms) + leading @ np.abs(low) + remainder @ magnitudes
        errors = self._rounding_counts * (1.01 * UNIT_ROUNDOFF * term_magnitudes + _UNDERFLOW_ERROR)
        return exact_term, rounded_term, errors


class SplitResidual:
    """The residual b - A @ x, or b - x @ A if `transpose`, where b is `right_hand_side`.

    x starts at 0, and is the exact sum of the vectors passed to `add_correction`.

    Attributes:
        values: The residual, rounded to double precision.
    """

    def __init__(self, matrix: SplitMatrix, right_hand_side: Array, transpose: bool) -> None:
        self.values = right_hand_side
        self._matrix = matrix
        self._transpose = transpose
        self._errors = np.zeros(len(right_hand_side))

    def add_correction(self, correction: Array) -> None:
        """Update the residual for x += `correction`."""
        exact_term, rounded_term, errors = self._matrix.multiply_vector(correction, self._transpose)
        difference = self.values - exact_term
        self.values = difference - rounded_term
        self._errors += errors + UNIT_ROUNDOFF * (np.abs(difference) + np.abs(self.values))

    @property
    def upper_bounds(self) -> Array:
        """An upper bound on the absolute value of each entry of the exact residual."""
        bounds: Array = (np.abs(self.values) + self._errors) * (1 + 100 * UNIT_ROUNDOFF)
        return bounds


def _truncate_values(values: Array, max_magnitude: float) -> Array:
    """Round `values` toward 0, on a grid that has `_LEADING_BITS` bits for `max_magnitude`."""
    _, exponent = np.frexp(max(max_magnitude, _UNDERFLOW_ERROR))
    grid_spacing = np.ldexp(1.0, exponent - _LEADING_BITS)
    truncated_values: Array = np.trunc(values / grid_spacing) * grid_spacing
    return truncated_values
