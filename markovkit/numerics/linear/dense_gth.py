"""Dense GTH elimination (Grassmann, Taksar and Heyman), which never subtracts.

Eliminating a state leaves a smaller, censored chain. A pivot is the sum of the state's outgoing
weights, never 1 minus its self-loop probability. So there is no cancellation, and every entry of
a solution has a small relative error, even for a nearly decomposable chain.

Floats are eliminated in blocks, so that matrix products do most of the work. If their range is
exceeded (two modes separated by states of probability 1e-400), the same code runs with a block
size of 1 on an extended-range type. Fractions always use a block size of 1. Zeros are skipped,
so banded matrices are cheap.

A batch of systems has a trailing axis of points on every array, and also uses a block size of 1.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from markovkit.numerics.arrays import (
    Array,
    ProgressCallback,
    as_decimal_array,
    is_exact,
    multiply_matrices,
)
from markovkit.numerics.linear.solve_monitor import UNIT_ROUNDOFF, SolveError, SolveMonitor

_BLOCK_SIZE = 256
_MAX_GAUSS_JORDAN_SIZE = 32
# Underflow loses at most 1e-308 per visit, which is negligible for exit times below this.
_MAX_EXIT_TIME = 1e100
# In nonzeros squared per state: the cost of a dense matrix of 150 states, or a long narrow band.
_MAX_EXACT_COST = 150**3


class BatchRangeError(ArithmeticError):
    """The systems of a batch in `point_mask` need an extended-range type, and a single solve."""

    def __init__(self, point_mask: Array) -> None:
        super().__init__(point_mask)
        self.point_mask = point_mask


class _Block(NamedTuple):
    """A range of states that were eliminated together."""

    states: slice
    inverse: Array  # of the diagonal block: the expected visits between its states
    sources: slice | Array  # the later rows with a transition into the block
    targets: slice | Array  # the later columns with a transition from the block


class DenseGth:
    """The GTH factorization of a dense transient system, computed in 2/3 n^3 operations."""

    def __init__(self, matrix: Array, exit_weights: Array, monitor: SolveMonitor) -> None:
        self._monitor = monitor
        self._exact = is_exact(exit_weights)
        self._inverse: Array | None = None
        is_batch = matrix.ndim > 2
        if len(matrix) <= _BLOCK_SIZE and not self._exact and not is_batch:
            # The system is one block, so there is nothing to substitute.
            self._inverse = _invert_within_range(matrix, exit_weights)
            if self._inverse is not None:
                return
        augmented = np.hstack([matrix, exit_weights[:, None]])
        if self._exact:
            state_count = len(exit_weights)
            if np.count_nonzero(augmented) ** 2 > _MAX_EXACT_COST * (state_count + 1):
                raise SolveError(
                    f"{state_count:,} states with {np.count_nonzero(matrix):,} transitions are "
                    "too many for exact arithmetic",
                    hint='remove "exact"',
                )
            self._factorize_matrix(augmented, block_size=1)
            return
        with np.errstate(all="ignore"):
            self._factorize_matrix(augmented, 1 if is_batch else _BLOCK_SIZE)
            is_in_range = self._compute_exit_times().max(axis=(0, 1)) < _MAX_EXIT_TIME
        if is_in_range.all():
            return
        if is_batch:
            raise BatchRangeError(~is_in_range)
        augmented = np.hstack([matrix, exit_weights[:, None]])
        # Long doubles reach 1e-4932 on most platforms.
        with suppress(FloatingPointError), np.errstate(all="raise"):
            self._factorize_matrix(augmented.astype(np.longdouble), block_size=1)
            self._compute_exit_times()  # Raises if a solve would exceed the range.
            return
        self._factorize_matrix(as_decimal_array(augmented), block_size=1)

    def solve(self, right_hand_sides: Array, transpose: bool) -> Array:
        """Solve with A, or A^T if `transpose`, for each column, in the dtype of the factors."""
        self._monitor.record_method("GTH elimination")
        if not self._exact:
            error_estimate = 8 * (len(right_hand_sides) + 1) * UNIT_ROUNDOFF
            self._monitor.record_error(error_estimate, transpose, proved=False)
            if self._inverse is not None:
                solution: Array = (
                    self._inverse.T if transpose else self._inverse
                ) @ right_hand_sides
                return solution
            if is_exact(self._factors):
                right_hand_sides = as_decimal_array(right_hand_sides)
            else:
                right_hand_sides = right_hand_sides.astype(self._factors.dtype, copy=False)
        if transpose:
            return self._substitute_transposed(right_hand_sides)
        return self._substitute_factors(right_hand_sides)

    def _factorize_matrix(self, augmented: Array, block_size: int) -> None:
        self._factors = augmented
        self._blocks = list(_eliminate_blocks(augmented, block_size, self._monitor.progress))

    def _compute_exit_times(self) -> Array:
        """Return the expected exit times, which show whether the dtype's range was sufficient."""
        return self._substitute_factors(np.ones_like(self._factors[:, :1]))

    def _substitute_factors(self, right_hand_sides: Array) -> Array:
        """Return A^-1 @ `right_hand_sides`, by forward and back substitution."""
        factors = self._factors
        solution = _append_zero_row(right_hand_sides)
        # A transition of the censored chain includes the whole sojourn in the earlier blocks.
        for states, inverse, sources, _ in self._blocks:
            if factors.ndim > 2:  # For a batch, row products avoid large temporary arrays.
                earlier = slice(states.start)
                solution[states] += multiply_matrices(factors[states, earlier], solution[earlier])
                solution[states] *= inverse
            else:
                solution[states] = multiply_matrices(inverse, solution[states])
                solution[sources] += multiply_matrices(factors[sources, states], solution[states])
        for states, _, _, targets in reversed(self._blocks):
            solution[states] += multiply_matrices(factors[states, targets], solution[targets])
        return solution[:-1]

    def _substitute_transposed(self, right_hand_sides: Array) -> Array:
        """Return A^-T @ `right_hand_sides`, by forward and back substitution."""
        factors = self._factors
        solution = _append_zero_row(right_hand_sides)
        for states, _, _, targets in self._blocks:
            solution[targets] += _multiply_transposed(factors[states, targets], solution[states])
        for states, inverse, sources, _ in reversed(self._blocks):
            inflow = _multiply_transposed(factors[sources, states], solution[sources])
            solution[states] = _multiply_transposed(inverse, solution[states] + inflow)
        return solution[:-1]


def _multiply_transposed(left: Array, right: Array) -> Array:
    return multiply_matrices(left.swapaxes(0, 1), right)


def _append_zero_row(values: Array) -> Array:
    """Return a copy of `values` with an extra row for the exit column of the factors."""
    return np.vstack([values, values[:1] * 0])


def _eliminate_blocks(
    augmented: Array, block_size: int, progress: ProgressCallback
) -> Iterator[_Block]:
    """Eliminate all states in place. The rows of a block become its exit probabilities.

    `augmented` is the matrix with the exit weights as its last column.
    """
    state_count = len(augmented)
    nonzero_mask = augmented != 0
    if augmented.ndim > 2:
        nonzero_mask = nonzero_mask.any(axis=2)
    # With few zeros to skip, it is faster to update each block just before its elimination.
    is_dense = np.count_nonzero(nonzero_mask) > nonzero_mask.size / 2
    is_left_looking = is_dense and (block_size > 1 or augmented.ndim > 2)
    for start in range(0, state_count, block_size):
        stop = min(start + block_size, state_count)
        states = slice(start, stop)
        sources: slice | Array = slice(stop, state_count)
        targets: slice | Array = slice(stop, state_count + 1)
        if not is_left_looking:
            sources = _build_index(nonzero_mask[stop:, states].any(axis=1), stop)
            targets = _build_index(nonzero_mask[states, stop:].any(axis=0), stop)
        elif start > 0:
            augmented[states, start:] += multiply_matrices(
                augmented[states, :start], augmented[:start, start:]
            )
            augmented[sources, states] += multiply_matrices(
                augmented[sources, :start], augmented[:start, states]
            )
        inverse = _invert_block(augmented[states, states], augmented[states, targets].sum(axis=1))
        augmented[states, targets] = multiply_matrices(inverse, augmented[states, targets])
        if not is_left_looking:
            if not isinstance(sources, slice) and not isinstance(targets, slice):
                rows: slice | Array = sources[:, None]  # Two index arrays must broadcast.
            else:
                rows = sources
            augmented[rows, targets] += multiply_matrices(
                augmented[sources, states], augmented[states, targets]
            )
            nonzero_mask[rows, targets] = True
        progress(stop, state_count)
        yield _Block(states, inverse, sources, targets)


def _build_index(mask: Array | np.bool, offset: int) -> slice | Array:
    """Return an index that covers `mask`: a slice, which is faster, if it is nearly contiguous."""
    indices = np.flatnonzero(mask) + offset
    if len(indices) and indices[-1] - indices[0] < 1.5 * len(indices):
        return slice(indices[0], indices[-1] + 1)
    return indices


@np.errstate(all="ignore")
def _invert_within_range(block: Array, exit_weights: Array) -> Array | None:
    """Return `_invert_block`'s result, or None if it needs an extended-range type."""
    inverse = _invert_block(block, exit_weights)
    return inverse if inverse.sum(axis=1).max() < _MAX_EXIT_TIME else None


def _invert_block(block: Array, exit_weights: Array) -> Array:
    """Return (I - `block`)^-1, where `exit_weights` is 1 minus each row sum.

    The diagonal of `block` is never read. A large block is inverted recursively, through the
    Schur complement of its first half.
    """
    size = len(block)
    if size == 1:
        return 1 / exit_weights[:, None]
    if size <= _MAX_GAUSS_JORDAN_SIZE:
        tableau = np.zeros((size, 2 * size + 1))
        tableau[:, :size] = block
        tableau[:, size] = exit_weights
        tableau.ravel()[size + 1 :: 2 * size + 2] = 1  # The identity, in the last `size` columns.
        for pivot, row in enumerate(tableau):
            pivot_row = row / np.add.reduce(row[pivot + 1 : size + 1])
            tableau += tableau[:, pivot, None] * pivot_row
            row[:] = pivot_row
        return tableau[:, size + 1 :]
    top, bottom = slice(size // 2), slice(size // 2, size)
    top_inverse = _invert_block(block[top, top], exit_weights[top] + block[top, bottom].sum(axis=1))
    upper_factor = top_inverse @ block[top, bottom]
    lower_factor = block[bottom, top] @ top_inverse
    schur_inverse = _invert_block(
        block[bottom, bottom] + lower_factor @ block[top, bottom],
        exit_weights[bottom] + lower_factor @ exit_weights[top],
    )
    bottom_left = schur_inverse @ lower_factor
    inverse = np.empty((size, size))
    inverse[top, top] = top_inverse + upper_factor @ bottom_left
    inverse[top, bottom] = upper_factor @ schur_inverse
    inverse[bottom, top] = bottom_left
    inverse[bottom, bottom] = schur_inverse
    return inverse
