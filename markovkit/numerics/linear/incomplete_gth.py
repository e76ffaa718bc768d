"""BiCGSTAB preconditioned by incomplete GTH elimination, for weights of many magnitudes.

Such a chain has traps at every scale: small sets of states that it rarely leaves. Elimination
merges a trap's states, and its exits then become the largest entries of a row. Each row keeps
only its largest entries, which bounds the fill-in. A dropped entry becomes a self-loop, not an
exit, so that a trap stays as deep as it is.
"""

import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.linear.aggregation import SubsystemSolverFactory
from markovkit.numerics.linear.bicgstab import Bicgstab, StagnationError
from markovkit.numerics.linear.solve_monitor import FloatOverflowError, SolveMonitor
from markovkit.numerics.linear.state_reduction import StateReduction, select_independent_set

_MAX_ROW_LENGTH = 12
_MAX_ROUNDS = 200
_MAX_COARSE_STATES = 300
_SELECTION_PASSES = 3
# This part of the dropped weight is an exit, so that dropping cannot create a closed class.
_EXIT_FRACTION = 1e-12


class IncompleteGthBicgstab(Bicgstab):
    """BiCGSTAB on the jump chain, preconditioned by its incomplete factorization.

    The constructor raises `StagnationError` if elimination shrinks the system too slowly.
    """

    name = "BiCGSTAB with incomplete GTH elimination"
    max_stalled_iterations = 60

    def __init__(
        self,
        matrix: Sparse,
        exit_weights: Array,
        monitor: SolveMonitor,
        build_coarse_solver: SubsystemSolverFactory,
    ) -> None:
        super().__init__(matrix, exit_weights, monitor)
        reduction = StateReduction(self._jump_matrix, exit_weights / self._diagonal)
        for round_index in range(_MAX_ROUNDS):
            if len(reduction.exit_weights) <= _MAX_COARSE_STATES:
                break
            reduction.matrix, dropped_weights = _truncate_rows(reduction.matrix)
            reduction.exit_weights = reduction.exit_weights + _EXIT_FRACTION * dropped_weights
            eliminated_mask = _select_pivots(reduction.matrix, seed=round_index)
            eliminated_mask[0] &= not eliminated_mask.all()
            reduction.eliminate_states(eliminated_mask)
        else:
            raise StagnationError
        solve_coarse = build_coarse_solver(reduction.matrix, reduction.exit_weights)
        self._solve_incomplete = reduction.extend_solver(
            lambda right_hand_side, transpose, _: [solve_coarse(right_hand_side, transpose)]
        )

    def _solve_jump_system(
        self, right_hand_side: Array, transpose: bool, tolerance: float
    ) -> list[Array]:
        apply_operator = self._build_operator(transpose)

        def apply_preconditioner(vector: Array) -> Array:
            try:
                return self._solve_incomplete(vector, transpose, tolerance)[0]
            except FloatOverflowError:  # The iteration has diverged, or a pivot has underflowed.
                raise StagnationError from None

        preconditioned_solution = self._run_iteration(
            lambda vector: apply_operator(apply_preconditioner(vector)), right_hand_side, tolerance
        )
        return [apply_preconditioner(preconditioned_solution)]


def _truncate_rows(matrix: Sparse) -> tuple[Sparse, Array]:
    """Return the `_MAX_ROW_LENGTH` largest entries of each row, and the sum of its others."""
    rows = matrix.row_indices
    # The key orders entries by row, and then by descending value.
    order = np.argsort(rows - np.log2(matrix.data) / 4096, kind="stable")
    retained_mask = np.empty(len(rows), bool)
    retained_mask[order] = np.arange(len(rows)) - matrix.indptr[rows] < _MAX_ROW_LENGTH
    dropped_weights = matrix.with_data(matrix.data * ~retained_mask).sum_rows()
    return matrix.select_entries(retained_mask), dropped_weights


def _select_pivots(matrix: Sparse, seed: int) -> Array:
    """Return a mask of nonadjacent states, preferring those that cause little fill-in."""
    fill_counts = np.diff(matrix.indptr) * np.bincount(
        matrix.indices, minlength=matrix.column_count
    )
    candidate_mask = fill_counts <= np.quantile(fill_counts, 0.7)
    selected_mask = np.zeros(matrix.column_count, bool)
    sources, targets = matrix.row_indices, matrix.indices
    for _ in range(_SELECTION_PASSES):
        selected_mask |= select_independent_set(matrix, candidate_mask, seed, fill_counts)
        candidate_mask &= ~selected_mask
        candidate_mask[targets[selected_mask[sources]]] = False
        candidate_mask[sources[selected_mask[targets]]] = False
    return selected_mask
