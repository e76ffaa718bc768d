"""The linear system for stationary distributions, hitting times, absorption and rewards.

For a set of transient states with the transition matrix Q, A is I - Q, with each diagonal entry
computed as the sum of the state's outgoing weights. A^-1 is the fundamental matrix of expected
visits. Self-loops are never read, so Q may also hold rates, and A^-1 then holds expected times.

A batch of systems has a trailing axis of points on every array, and is solved as dense.
"""

import decimal
from collections.abc import Callable
from functools import cached_property, partial, wraps

import numpy as np

from markovkit.numerics.arrays import (
    Array,
    as_decimal_array,
    as_number_array,
    is_exact,
    subtract_with_tolerance,
    sum_by,
)
from markovkit.numerics.csr_matrix import Sparse, as_dense, get_batch_shape
from markovkit.numerics.linear.dense_gth import DenseGth
from markovkit.numerics.linear.solve_monitor import FloatOverflowError, SolveMonitor
lazy from markovkit.numerics.linear.sparse_solver import SparseSolver

# Up to this size, a dense solve takes less time than loading the sparse methods.
MAX_DENSE_STATES = 2_000
# The proportion of nonzero entries from which a matrix of any size is solved as dense.
_MAX_SPARSE_DENSITY = 0.1
_DECIMAL_CONTEXT = decimal.Context(prec=28, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


def _use_extended_range[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run `function` without floating-point warnings, and with the widest decimal exponents."""

    @wraps(function)
    @np.errstate(all="ignore")
    def run_function(*args: P.args, **kwargs: P.kwargs) -> R:
        with decimal.localcontext(_DECIMAL_CONTEXT):
            return function(*args, **kwargs)

    return run_function


class Transient:
    """The linear system A = I - Q of a set of transient states.

    Args:
        matrix: Q, the transition probabilities or rates within the set.
        exit_weights: Each state's total probability or rate of leaving the set.
        monitor: Supplies the memory limit, and records the methods and errors.
    """

    def __init__(self, matrix: Array | Sparse, exit_weights: Array, monitor: SolveMonitor) -> None:
        self.matrix = matrix
        self.exit_weights = exit_weights
        self._monitor = monitor
        self._batch_shape = exit_weights.shape[1:]

    @classmethod
    def among(
        cls, matrix: Array | Sparse, transient_mask: Array, monitor: SolveMonitor
    ) -> Transient:
        """Return the system of the states in `transient_mask`, from the whole chain's `matrix`."""
        states = np.flatnonzero(transient_mask)
        is_batch = bool(get_batch_shape(matrix))
        if is_batch or not isinstance(matrix, Sparse):
            dense = as_dense(matrix)
            exit_weights = dense[np.ix_(states, np.flatnonzero(~transient_mask))].sum(axis=1)
            if is_batch and len(states) and states[-1] - states[0] == len(states) - 1:
                block = slice(states[0], states[-1] + 1)  # A slice needs no copy.
                return cls(dense[block, block], exit_weights, monitor)
            return cls(dense[np.ix_(states, states)], exit_weights, monitor)
        sources = matrix.row_indices
        exit_mask = ~transient_mask[matrix.indices]
        exit_weights = sum_by(sources[exit_mask], matrix.data[exit_mask], len(transient_mask))
        internal = matrix.select_entries(
            ~exit_mask & transient_mask[sources] & (sources != matrix.indices)
        )
        local_indices = np.cumsum(transient_mask, dtype=np.int32) - np.int32(1)
        indptr = np.append(internal.indptr[states], len(internal.data))
        submatrix = Sparse(indptr, local_indices[internal.indices], internal.data, len(states))
        return cls(submatrix, exit_weights[states], monitor)

    @property
    @_use_extended_range
    def overflow_state(self) -> int | None:
        """A state whose exit time is so long that sparse solves need slow decimal arithmetic."""
        return None if isinstance(self._solver, DenseGth) else self._solver.overflow_state

    def totals(self, rewards: Array) -> Array:
        """Return A^-1 @ `rewards`: the expected total reward before exit, from each state.

        Each column of a two-dimensional `rewards` is a separate reward vector.
        """
        return self._solve_signed(rewards, transpose=False)

    def visits(self, start: Array) -> Array:
        """Return `start` @ A^-1: the expected number of visits to each state before exit."""
        if self._batch_shape:
            return self._solve_signed(start, transpose=True)
        return self._solve_signed(start.T, transpose=True).T

    @_use_extended_range
    def solve_normwise(self, right_hand_side: Array, transpose: bool) -> Array:
        """Return `visits` if `transpose`, else `totals`, of a nonzero vector of any signs.

        The error is small relative to the norm of the result, but not to each of its entries.
        An iterative method reaches that accuracy several times faster.
        """
        if not isinstance(self._solver, DenseGth):
            solution = self._solver.solve_normwise(right_hand_side, transpose)
            if solution is not None:
                return solution
        return self._solve_signed(right_hand_side, transpose)

    @_use_extended_range
    def compute_visit_proportions(self, start: Array) -> Array:
        """Return `visits(start)` followed by one visit outside the set, normalized to sum to 1."""
        inner_visits = self._solver.solve(start[:, None], transpose=True)
        visits = np.empty((len(start) + 1, *self._batch_shape), inner_visits.dtype)
        visits[:-1] = inner_visits[:, 0]
        visits[-1] = 1
        return self._convert_solution(visits / visits.sum(axis=0))

    @_use_extended_range
    def compute_exit_probabilities(self, start: Array, exit_matrix: Sparse) -> Array:
        """Return the mass of `start` that leaves through each column of `exit_matrix`.

        The rows of `exit_matrix` must sum to `exit_weights`.
        """
        # The visits may overflow a float, but the exit flows cannot.
        visits = self._solver.solve(start[:, None], transpose=True)[exit_matrix.row_indices, 0]
        is_decimal = is_exact(visits) and not is_exact(start)
        weights = as_decimal_array(exit_matrix.data) if is_decimal else exit_matrix.data
        flows = self._convert_solution(visits * weights)
        column_flows = sum_by(exit_matrix.indices, flows, exit_matrix.column_count)
        probabilities: Array = column_flows / column_flows.sum(axis=0) * start.sum(axis=0)
        return probabilities

    @_use_extended_range
    def _solve_signed(self, right_hand_side: Array, transpose: bool) -> Array:
        """Solve for any signs. The positive and negative parts of floats are solved separately."""
        right_hand_side = as_number_array(right_hand_side, is_exact(self.exit_weights))
        if not right_hand_side.any():
            return right_hand_side.copy()
        min_value = right_hand_side.min()
        if min_value < 0 and not is_exact(right_hand_side):
            positive_part = self._solve_signed(np.maximum(right_hand_side, 0), transpose)
            negative_part = self._solve_signed(np.maximum(-right_hand_side, 0), transpose)
            return subtract_with_tolerance(positive_part, negative_part)
        if not transpose and min_value >= 1 and self.overflow_state is not None:
            raise FloatOverflowError
        columns = right_hand_side.reshape(len(right_hand_side), -1, *self._batch_shape)
        if self._batch_shape and not (nonzero_mask := columns.any(axis=(0, 2))).all():
            solution = np.zeros(columns.shape)
            solution[:, nonzero_mask] = self._solver.solve(columns[:, nonzero_mask], transpose)
        else:
            solution = self._solver.solve(columns, transpose)
        return self._convert_solution(solution).reshape(right_hand_side.shape)

    def _convert_solution(self, solution: Array) -> Array:
        """Convert extended-range values to finite floats. Fractions are returned unchanged."""
        if is_exact(self.exit_weights):
            return solution
        solution = solution.astype(np.float64, copy=False)
        if not np.isfinite(solution).all():
            raise FloatOverflowError
        return solution

    @cached_property
    def _solver(self) -> DenseGth | SparseSolver:
        if is_sparse_candidate(self.matrix):
            return SparseSolver(
                Sparse.from_matrix(self.matrix),
                self.exit_weights,
                self._monitor,
                partial(_build_subsystem_solver, self._monitor.memory_limit),
            )
        state_count = len(self.exit_weights)
        self._monitor.require_memory(26 * state_count**2, f"solving for {state_count:,} states")
        return DenseGth(as_dense(self.matrix), self.exit_weights, self._monitor)


def is_sparse_candidate(matrix: Array | Sparse) -> bool:
    """Return whether `matrix` holds floats, and is large and sparse enough for sparse methods."""
    state_count = matrix.shape[0]
    values = matrix.data if isinstance(matrix, Sparse) else matrix
    if state_count <= MAX_DENSE_STATES or is_exact(values):
        return False
    return bool(np.count_nonzero(values) < state_count**2 * _MAX_SPARSE_DENSITY)


def _build_subsystem_solver(
    memory_limit: int, matrix: Sparse, exit_weights: Array
) -> Callable[[Array, bool], Array]:
    """Return a solver for the inner solves of an iteration, which the diagnostics omit."""
    system = Transient(matrix, exit_weights, SolveMonitor(memory_limit, lambda *_: None))

    def solve_subsystem(right_hand_side: Array, transpose: bool) -> Array:
        return system.visits(right_hand_side) if transpose else system.totals(right_hand_side)

    return solve_subsystem
