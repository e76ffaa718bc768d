"""Approximate solves by SuperLU, which `iterative_refinement` refines and bounds.

LU factorization subtracts, so it loses digits on a nearly decomposable chain, where GTH
elimination does not. But it needs no compiled kernel.
"""

import numpy as np
lazy from scipy.sparse import csgraph, diags_array
lazy from scipy.sparse.linalg import splu

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.linear.bicgstab import StagnationError


def estimate_lu_operations(matrix: Sparse) -> float:
    """Return the cost in multiplications, for a simple order. Minimum degree needs fewer."""
    state_count = matrix.column_count
    weights = matrix.to_scipy()
    undirected_graph = weights + weights.T
    order = csgraph.reverse_cuthill_mckee(undirected_graph, symmetric_mode=True)
    ranks = np.empty(state_count, np.int32)
    ranks[order] = np.arange(state_count)
    first_neighbors = ranks.copy()
    degrees = np.diff(undirected_graph.indptr)
    sources = np.repeat(np.arange(state_count), degrees)
    np.minimum.at(first_neighbors, sources, ranks[undirected_graph.indices])
    envelope_operations = np.square(ranks - first_neighbors, dtype=np.float64).sum()
    # Eliminating trees and paths leaves at most two states for each independent cycle.
    component_count, _ = csgraph.connected_components(undirected_graph, connection="strong")
    cycle_count = undirected_graph.nnz // 2 - state_count + component_count
    cycle_operations = state_count + (2.0 * cycle_count) ** 3 / 3
    # SuperLU's ordering takes quadratic time in the degree of a hub.
    ordering_operations = 10 * np.square(degrees, dtype=np.float64).sum()
    return float(min(envelope_operations, cycle_operations) + ordering_operations)


class SparseLu:
    """The LU factorization of A. The constructor raises `StagnationError` if a pivot is 0."""

    name = "sparse LU with iterative refinement"

    def __init__(self, matrix: Sparse, exit_weights: Array) -> None:
        system_matrix = diags_array(matrix.sum_rows() + exit_weights) - matrix.to_scipy()
        try:
            # The transpose is in CSC format, and its diagonally dominant columns need no pivoting.
            self._transposed_factors = splu(
                system_matrix.T.tocsc(),
                permc_spec="MMD_AT_PLUS_A",
                diag_pivot_thresh=0,
                options={"SymmetricMode": True},
            )
        except RuntimeError:
            raise StagnationError from None

    def solve(self, right_hand_side: Array, transpose: bool, _tolerance: float) -> list[Array]:
        """Return one term that approximately solves with A, or with A^T if `transpose`."""
        return [self._transposed_factors.solve(right_hand_side, "N" if transpose else "T")]
