"""Elimination of low-degree states, before an iterative method solves for the rest.

Iterative methods converge most slowly on long paths and pendant trees. Each round eliminates an
independent set of states that have few transitions, which shortens a path by a third.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csc_array, csr_array, diags_array

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.linear.bicgstab import ApproximateSolver
from markovkit.numerics.random.splitmix64 import Stream

_MAX_ROUNDS = 50
_MIN_STATES_PER_ROUND = 8


class _Round(NamedTuple):
    """One set of eliminated states. The pairs of matrices are for A and for its transpose."""

    eliminated: Array
    retained: Array
    sojourn_times: Array  # of the eliminated states
    restrictions: tuple[csr_array, csc_array]  # add their right-hand side to that of the others
    prolongations: tuple[csr_array, csc_array]  # give their solution from that of the others


class StateReduction:
    """A reduced system, whose `matrix` and `exit_weights` are those of the retained states."""

    def __init__(self, matrix: Sparse, exit_weights: Array) -> None:
        self.matrix = matrix
        self.exit_weights = exit_weights
        self._rounds: list[_Round] = []

    def eliminate_low_degree_states(self) -> None:
        """Eliminate states that cause no net fill-in, until few such states remain."""
        for round_index in range(_MAX_ROUNDS):
            matrix = self.matrix
            out_degrees = np.diff(matrix.indptr)
            in_degrees = np.bincount(matrix.indices, minlength=matrix.column_count)
            candidate_mask = out_degrees * in_degrees <= out_degrees + in_degrees
            eliminated_mask = select_independent_set(matrix, candidate_mask, seed=round_index)
            if eliminated_mask.sum() < _MIN_STATES_PER_ROUND or eliminated_mask.all():
                break
            self.eliminate_states(eliminated_mask)

    def eliminate_states(self, eliminated_mask: Array) -> None:
        """Eliminate the states in `eliminated_mask`, no two of which may be adjacent."""
        retained_mask = ~eliminated_mask
        sojourn_times = 1 / (self.matrix.sum_rows() + self.exit_weights)[eliminated_mask]
        scipy_matrix = self.matrix.to_scipy()
        retained_rows = scipy_matrix[retained_mask]
        entry_weights = retained_rows[:, eliminated_mask]
        exit_matrix = diags_array(sojourn_times) @ scipy_matrix[eliminated_mask][:, retained_mask]
        censored = retained_rows[:, retained_mask] + entry_weights @ exit_matrix
        entry_matrix = entry_weights @ diags_array(sojourn_times)
        eliminated, retained = np.flatnonzero(eliminated_mask), np.flatnonzero(retained_mask)
        self._rounds.append(
            _Round(
                eliminated,
                retained,
                sojourn_times,
                restrictions=(entry_matrix, exit_matrix.T),
                prolongations=(exit_matrix, entry_matrix.T),
            )
        )

        indirect_exit_weights = entry_matrix @ self.exit_weights[eliminated]
        self.exit_weights = self.exit_weights[retained] + indirect_exit_weights
        censored.sort_indices()
        indices = censored.indices.astype(np.int32, copy=False)
        matrix = Sparse(censored.indptr.astype(np.int64), indices, censored.data, len(retained))
        self.matrix = matrix.select_entries((matrix.row_indices != indices) & (matrix.data != 0))

    def extend_solver(self, solve_reduced: ApproximateSolver) -> ApproximateSolver:
        """Return a solver for the original system, from one for the reduced system."""

        def solve_original(
            right_hand_side: Array, transpose: bool, tolerance: float
        ) -> list[Array]:
            local_solutions = []
            for eliminated, retained, sojourn_times, restrictions, _ in self._rounds:
                eliminated_values = right_hand_side[eliminated]
                local_solutions.append(eliminated_values * sojourn_times)
                inflow = restrictions[transpose] @ eliminated_values
                right_hand_side = right_hand_side[retained] + inflow
            terms = solve_reduced(right_hand_side, transpose, tolerance)
            for eliminated, retained, _, _, prolongations in reversed(self._rounds):
                for index, reduced_term in enumerate(terms):
                    terms[index] = np.empty(len(eliminated) + len(retained))
                    terms[index][retained] = reduced_term
                    terms[index][eliminated] = prolongations[transpose] @ reduced_term
                terms[-1][eliminated] += local_solutions.pop()
            return terms

        return solve_original


def select_independent_set(
    matrix: Sparse, candidate_mask: Array, seed: int, costs: Array | int = 0
) -> Array:
    """Return a mask of nonadjacent states among `candidate_mask`.

    Of two adjacent candidates, the one with the higher of the integer `costs` is deselected. Ties
    are broken randomly.
    """
    selected_mask = candidate_mask.copy()
    conflict_mask = selected_mask[matrix.row_indices] & selected_mask[matrix.indices]
    conflicts = matrix.select_entries(conflict_mask)
    sources, targets = conflicts.row_indices, conflicts.indices
    priorities = Stream(seed).uniform(matrix.column_count) - costs
    selected_mask[np.where(priorities[sources] < priorities[targets], sources, targets)] = False
    return selected_mask
