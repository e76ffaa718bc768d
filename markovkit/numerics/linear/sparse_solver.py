"""Solves of a large sparse system, with a proved error bound and accurate small entries."""

from contextlib import suppress

import numpy as np

from markovkit.numerics.arrays import Array, is_exact
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import propagate_labels
from markovkit.numerics.linear.aggregation import SubsystemSolverFactory
from markovkit.numerics.linear.bicgstab import StagnationError
from markovkit.numerics.linear.compensated_residual import CompensatedResidual
from markovkit.numerics.linear.iterative_refinement import (
    RELATIVE_TOLERANCE,
    IterativeRefinement,
    select_norm,
)
from markovkit.numerics.linear.method_selection import MethodFactory
from markovkit.numerics.linear.multifrontal_gth import MultifrontalGth
from markovkit.numerics.linear.solve_monitor import SolveError, SolveMonitor

# An entry smaller than this multiple of its error bound is solved for again.
_MIN_VALUE_TO_ERROR_RATIO = 1e9


class SparseSolver:
    """Solves a sparse transient system with the first method that succeeds, and reuses it."""

    def __init__(
        self,
        matrix: Sparse,
        exit_weights: Array,
        monitor: SolveMonitor,
        build_subsystem_solver: SubsystemSolverFactory,
    ) -> None:
        self._matrix = matrix.select_entries(matrix.row_indices != matrix.indices)
        self._exit_weights = exit_weights
        self._monitor = monitor
        self._build_subsystem_solver = build_subsystem_solver
        self._factory = MethodFactory(self._matrix, exit_weights, monitor, build_subsystem_solver)
        self._remaining_methods = filter(None, self._factory.generate_methods())
        self._method: MultifrontalGth | IterativeRefinement | None = None

    @property
    def overflow_state(self) -> int | None:
        """A state whose exit time exceeds the range of floats, if elimination detected one."""
        if self._factory.provisional_method is not None:
            return None
        gth = self._factory.planar_gth
        return None if gth is None else gth.overflow_state

    def solve_normwise(self, right_hand_side: Array, transpose: bool) -> Array | None:
        """Solve for any signs by iteration, or return None if the method is elimination."""
        while isinstance(method := self._select_method(), IterativeRefinement):
            try:
                solution, error, _ = method.solve_normwise(right_hand_side, transpose)
            except StagnationError:
                self._method = None
                continue
            self._record_iteration(method, error, transpose)
            return solution
        return None

    def solve(self, right_hand_sides: Array, transpose: bool) -> Array:
        """Solve with A, or A^T if `transpose`, for each nonnegative column."""
        solutions = [self._solve_column(column, transpose) for column in right_hand_sides.T]
        return np.column_stack(solutions)

    def _solve_column(self, right_hand_side: Array, transpose: bool) -> Array:
        if not right_hand_side.any():
            return right_hand_side.astype(np.int64)  # Integers combine with floats and decimals.
        while isinstance(method := self._select_method(), IterativeRefinement):
            try:
                return self._solve_by_iteration(method, right_hand_side, transpose)
            except StagnationError:
                self._method = None
        return self._solve_by_elimination(method, right_hand_side, transpose)

    def _select_method(self) -> MultifrontalGth | IterativeRefinement:
        """Return the current method, or the next one if that has failed."""
        self._method = self._method or next(self._remaining_methods, None)
        if self._method is None:
            raise SolveError(
                f"no iterative method converged on {len(self._exit_weights):,} states, and "
                "elimination has too much fill-in or probabilities outside the float range",
                hint="merge or remove some states",
            )
        return self._method

    def _solve_by_elimination(
        self, gth: MultifrontalGth, right_hand_side: Array, transpose: bool
    ) -> Array:
        solution = gth.solve(right_hand_side, transpose)
        error = gth.rounding_error_bound
        if not is_exact(solution) and error < 0.5:
            # An a posteriori bound, from a solve with the residual, is nearly always far smaller.
            residual = CompensatedResidual(
                self._matrix, self._exit_weights, right_hand_side, transpose
            )
            residual.add_correction(solution)
            norm = select_norm(transpose)
            error_norm = norm(gth.solve(residual.upper_bounds, transpose))
            error_ratio = error_norm / norm(solution) / (1 - error)
            if error_ratio < 1:
                error = float(np.fmin(error, error_ratio / (1 - error_ratio)))
        self._monitor.record_method("sparse GTH elimination")
        self._monitor.record_error(error, transpose, proved=True)
        return solution

    def _solve_by_iteration(
        self, method: IterativeRefinement, right_hand_side: Array, transpose: bool
    ) -> Array:
        solution, error, absolute_errors = method.solve(right_hand_side, transpose)
        small_mask = solution < _MIN_VALUE_TO_ERROR_RATIO * absolute_errors
        if small_mask.any():
            refined = self._refine_small_entries(
                solution, small_mask, right_hand_side, transpose, method.is_provisional
            )
            norm = select_norm(transpose)
            error += float(norm(np.abs(refined - solution)) / norm(refined) * (1 + 3 * error))
            solution = refined
        self._record_iteration(method, error, transpose)
        return solution

    def _record_iteration(self, method: IterativeRefinement, error: float, transpose: bool) -> None:
        self._monitor.record_method(method.name)
        self._monitor.record_error(error, transpose, proved=True)
        self._monitor.tolerance = max(self._monitor.tolerance, RELATIVE_TOLERANCE)

    def _refine_small_entries(
        self,
        solution: Array,
        small_mask: Array,
        right_hand_side: Array,
        transpose: bool,
        is_provisional: bool,
    ) -> Array:
        """Solve again, as a subsystem, for entries that the errors of the others dominate."""
        transposed = self._matrix.to_transpose()
        system_matrix = transposed if transpose else self._matrix
        dependency_graph = self._matrix if transpose else transposed
        # The graph determines which entries are exactly zero.
        nonzero_mask = propagate_labels(dependency_graph, right_hand_side > 0) > 0
        solution = np.maximum(solution, 0) * nonzero_mask
        small_mask = small_mask & nonzero_mask
        if small_mask.any() and is_provisional:
            raise StagnationError
        if small_mask.any() and solution[small_mask].max() < solution.max() / 100:
            inflow = (right_hand_side + system_matrix @ (solution * ~small_mask))[small_mask]
            exit_weights = (self._exit_weights + self._matrix @ (~small_mask * 1.0))[small_mask]
            submatrix = self._matrix.select_submatrix(np.flatnonzero(small_mask))
            with suppress(SolveError):
                solve_subsystem = self._build_subsystem_solver(submatrix, exit_weights)
                solution[small_mask] = solve_subsystem(inflow, transpose)
        return solution
