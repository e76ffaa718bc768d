"""BiCGSTAB with aggregation, for nearly decomposable chains.

The transitions between weakly coupled clusters form a small coarse chain, which is solved by
elimination. They are deflated from the iteration, which then handles only the rapid mixing
within each cluster.
"""

from collections.abc import Callable

import numpy as np
lazy from scipy.sparse import csr_array

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import classes, propagate_labels
from markovkit.numerics.linear.bicgstab import Bicgstab, StagnationError
from markovkit.numerics.linear.solve_monitor import SolveMonitor

# Maps (matrix, exit_weights) to a function that solves for (right_hand_side, transpose).
type SubsystemSolverFactory = Callable[[Sparse, Array], Callable[[Array, bool], Array]]

_SMOOTHING_ITERATIONS = 40


class AggregationBicgstab(Bicgstab):
    """BiCGSTAB deflated by a coarse system with one state per cluster.

    A transition is strong if its probability is at least `coupling_threshold` times the largest
    in its row. A cluster is a closed class of the strong transitions, with the states nearest
    to it. The constructor raises `StagnationError` above `max_cluster_count` clusters.
    """

    name = "BiCGSTAB with aggregation"
    max_stalled_iterations = 60

    def __init__(
        self,
        matrix: Sparse,
        exit_weights: Array,
        monitor: SolveMonitor,
        coupling_threshold: float,
        max_cluster_count: int,
        build_coarse_solver: SubsystemSolverFactory,
    ) -> None:
        super().__init__(matrix, exit_weights, monitor)
        jump_matrix = self._jump_matrix
        exit_probabilities = exit_weights / self._diagonal
        state_count = len(exit_weights)

        strong_matrix = _select_strong_entries(jump_matrix, exit_probabilities, coupling_threshold)
        core_labels = classes(strong_matrix).closed_class_indices + 1
        clusters = propagate_labels(strong_matrix.to_transpose(), core_labels) - 1
        cluster_count = int(clusters.max()) + 1
        if cluster_count > max_cluster_count:
            raise StagnationError

        def build_cluster_matrix(values: Array) -> csr_array:
            """Return the matrix with `values[i]` in row i, in the column of i's cluster."""
            coordinates = (np.arange(state_count), clusters)
            return csr_array((values, coordinates), (state_count, cluster_count))

        # The coarse bases for solves with A (right) and its transpose (left).
        self._right_basis = build_cluster_matrix(np.ones(state_count))
        self._left_basis = build_cluster_matrix(_estimate_cluster_weights(strong_matrix, clusters))

        # A @ right_basis uses only the transitions between clusters, to avoid cancellation.
        coupling_mask = clusters[jump_matrix.row_indices] != clusters[jump_matrix.indices]
        coupling_matrix = jump_matrix.select_entries(coupling_mask)
        flows_to_clusters = coupling_matrix.to_scipy() @ self._right_basis
        outflows = build_cluster_matrix(coupling_matrix.sum_rows() + exit_probabilities)
        self._right_image = outflows - flows_to_clusters
        self._left_image = self._left_basis - self._scipy_jump_matrix.T @ self._left_basis

        coarse = (self._left_basis.T @ flows_to_clusters).tocoo()
        coarse_shape = (cluster_count, cluster_count)
        self._solve_coarse = build_coarse_solver(
            Sparse.from_entries(coarse.row, coarse.col, coarse.data, coarse_shape),
            self._left_basis.T @ exit_probabilities,
        )

    def _solve_jump_system(
        self, right_hand_side: Array, transpose: bool, tolerance: float
    ) -> list[Array]:
        apply_operator = self._build_operator(transpose)
        if transpose:
            basis, basis_image = self._left_basis, self._left_image
            restriction, restricted_operator = self._right_basis.T, self._right_image.T
        else:
            basis, basis_image = self._right_basis, self._right_image
            restriction, restricted_operator = self._left_basis.T, self._left_image.T

        def apply_deflated_operator(vector: Array) -> Array:
            coarse_component = self._solve_coarse(restricted_operator @ vector, transpose)
            image: Array = apply_operator(vector) - basis_image @ coarse_component
            return image

        coarse_right_hand_side = restriction @ right_hand_side
        coarse_solution = self._solve_coarse(coarse_right_hand_side, transpose)
        residual = right_hand_side - basis_image @ coarse_solution
        if np.abs(residual).max() < tolerance * np.abs(right_hand_side).max():
            residual *= 0
        fine_solution = self._run_iteration(apply_deflated_operator, residual, tolerance)
        coarse_residual = coarse_right_hand_side - restricted_operator @ fine_solution
        return [basis @ self._solve_coarse(coarse_residual, transpose), fine_solution]


def _select_strong_entries(
    jump_matrix: Sparse, exit_probabilities: Array, coupling_threshold: float
) -> Sparse:
    sources = jump_matrix.row_indices
    row_maxima = exit_probabilities.copy()
    np.maximum.at(row_maxima, sources, jump_matrix.data)
    return jump_matrix.select_entries(jump_matrix.data >= coupling_threshold * row_maxima[sources])


def _estimate_cluster_weights(strong_matrix: Sparse, clusters: Array) -> Array:
    """Return each state's approximate stationary probability within its cluster.

    No weight is 0, so every transition out of a cluster contributes to the coarse system.
    """
    weights = np.ones(len(clusters))
    transposed = strong_matrix.to_scipy().T
    for _ in range(_SMOOTHING_ITERATIONS):
        weights = (weights + transposed @ weights) / 2
    weights /= np.bincount(clusters, weights)[clusters]
    return weights
