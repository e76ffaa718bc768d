"""Iterative refinement of an approximate solve, until a small error bound is proved.

A^-1 is nonnegative. So if A @ t >= 1 for some vector t, a residual r implies an error of at most
max|r| * t in a solve with A, and an L1 error of at most |r| . t in a solve with its transpose.
An approximation of the expected exit times, scaled up slightly, is such a t.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.linear.bicgstab import ApproximateSolver, StagnationError
from markovkit.numerics.linear.compensated_residual import CompensatedResidual
from markovkit.numerics.linear.solve_monitor import UNIT_ROUNDOFF
from markovkit.numerics.linear.split_residual import SplitResidual

# Maps (right_hand_side, transpose) to the residual of the zero vector.
type ResidualFactory = Callable[[Array, bool], CompensatedResidual | SplitResidual]

RELATIVE_TOLERANCE = 1e-11
# The tolerance is tightened by up to this factor, so that small entries have nine digits each.
_MIN_TOLERANCE_SCALE = 1e-12
_NORMWISE_TOLERANCE = 1e-13
_MAX_ROUNDS = 12


def select_norm(transpose: bool) -> Callable[[Array], float]:
    """Return the norm of a nonnegative solution: L1 for a transposed solve, else the maximum."""
    return np.ndarray.sum if transpose else np.ndarray.max


class BoundedSolution(NamedTuple):
    values: Array
    relative_error: float  # a bound, relative to the norm of `values`
    absolute_errors: Array  # a bound for each entry


class IterativeRefinement:
    """Refines the solutions of `solve_approximately`.

    Args:
        build_residual: Creates the residual, whose precision limits that of the solution.
        solve_approximately: The inner solver.
        name: The name of the method in the diagnostics.
        tolerance: The target for the relative error bound.
        is_provisional: Whether to prefer a later method if small entries remain inaccurate.
    """

    def __init__(
        self,
        build_residual: ResidualFactory,
        solve_approximately: ApproximateSolver,
        name: str,
        *,
        tolerance: float = RELATIVE_TOLERANCE,
        is_provisional: bool = False,
    ) -> None:
        self.name = name
        self.is_provisional = is_provisional
        self._build_residual = build_residual
        self._tolerance = tolerance
        self._solve_approximately = solve_approximately
        self._exit_times: Array | float = 0.0  # the latest approximation
        self._exit_time_bounds: Array | None = None

    def bound_exit_times(self, state_count: int) -> Array:
        """Return a vector t with A @ t >= 1, or raise `StagnationError`."""
        if self._exit_time_bounds is None:
            ones = np.ones(state_count)
            values, error, _ = self._solve_constant(ones, 0.1, initial_guess=0 * ones)
            return self._record_exit_times(values, error)
        return self._exit_time_bounds

    def _record_exit_times(self, exit_times: Array, error: float) -> Array:
        self._exit_times = exit_times
        self._exit_time_bounds = exit_times * (1 + 2 * error)
        return self._exit_time_bounds

    def solve(self, right_hand_side: Array, transpose: bool) -> BoundedSolution:
        """Solve for a nonnegative `right_hand_side`, or raise `StagnationError`."""
        if not transpose and right_hand_side.min() == right_hand_side.max():
            # The solution is proportional to the exit times, so it provides its own vector t.
            initial_guess = self._exit_times * right_hand_side
            values, error, _ = self._solve_constant(right_hand_side, self._tolerance, initial_guess)
            self._record_exit_times(values / right_hand_side, error)
            return BoundedSolution(values, error, absolute_errors=error * values)
        return self._solve_general(
            right_hand_side, transpose, self._tolerance, _MIN_TOLERANCE_SCALE
        )

    def solve_normwise(self, right_hand_side: Array, transpose: bool) -> BoundedSolution:
        """Solve for any signs, with no extra accuracy for small entries."""
        solution = self._solve_general(right_hand_side, transpose, _NORMWISE_TOLERANCE, 1)
        if solution.relative_error > RELATIVE_TOLERANCE:
            raise StagnationError
        return solution

    def _solve_general(
        self, right_hand_side: Array, transpose: bool, tolerance: float, min_tolerance_scale: float
    ) -> BoundedSolution:
        exit_times = self.bound_exit_times(len(right_hand_side))

        def compute_error_bound(residual_bounds: Array, solution: Array) -> float:
            if transpose:
                return float((residual_bounds * exit_times).sum() / np.abs(solution).sum())
            return float(residual_bounds.max() * exit_times.max() / np.abs(solution).max())

        return self._refine_solution(
            right_hand_side,
            transpose,
            compute_error_bound,
            tolerance,
            min_tolerance_scale,
            initial_guess=np.zeros(len(right_hand_side)),
        )

    def _solve_constant(
        self, right_hand_side: Array, tolerance: float, initial_guess: Array
    ) -> BoundedSolution:
        """Solve for a constant `right_hand_side`, whose relative residual bounds the error."""
        return self._refine_solution(
            right_hand_side,
            transpose=False,
            compute_error_bound=lambda residual, _: (residual / right_hand_side).max(),
            tolerance=tolerance,
            min_tolerance_scale=1,
            initial_guess=initial_guess,
        )

    def _refine_solution(
        self,
        right_hand_side: Array,
        transpose: bool,
        compute_error_bound: Callable[[Array, Array], float],
        tolerance: float,
        min_tolerance_scale: float,
        initial_guess: Array,
    ) -> BoundedSolution:
        """Add corrections until `compute_error_bound(residual_bounds, solution)` is small enough.

        The target is `tolerance`, scaled by a factor between `min_tolerance_scale` and 1 that
        follows the smallest nonzero entry of the solution.
        """
        residual = self._build_residual(right_hand_side, transpose)
        norm = select_norm(transpose)
        solution = best_solution = initial_guess
        if initial_guess.any():
            residual.add_correction(initial_guess)
        # The summed magnitudes of the partial sums bound the rounding error of `solution`.
        magnitudes = best_magnitudes = np.zeros(len(right_hand_side))
        best_error = np.inf
        stalled_rounds = 0
        inner_tolerance = max(tolerance / len(right_hand_side), 1e-8)
        for _ in range(_MAX_ROUNDS):
            try:
                corrections = self._solve_approximately(residual.values, transpose, inner_tolerance)
            except StagnationError:
                break
            for correction in corrections:
                residual.add_correction(correction)
                solution = solution + correction
                magnitudes = magnitudes + np.abs(solution)
            # The factor covers the rounding error of the bound itself.
            error = compute_error_bound(residual.upper_bounds, solution) * (1 + 1e-6)
            if not error < best_error / 10:
                stalled_rounds += 1
            if error < best_error:
                best_solution, best_magnitudes, best_error = solution, magnitudes, error
            min_entry = np.abs(solution[solution != 0]).min(initial=np.inf)
            min_relative_entry = min_entry / norm(np.abs(solution))
            target_error = tolerance * max(min(100 * min_relative_entry, 1), min_tolerance_scale)
            if best_error <= target_error or stalled_rounds > 1:
                break
            inner_tolerance = min(max(target_error / error / 30, 1e-10), 1e-3)
        if not best_error <= max(tolerance, 100 * RELATIVE_TOLERANCE):
            raise StagnationError
        solution_norm = norm(np.abs(best_solution))
        error = best_error + UNIT_ROUNDOFF * norm(best_magnitudes) / solution_norm
        return BoundedSolution(
            best_solution,
            relative_error=float(error / (1 - error)),
            absolute_errors=best_error * solution_norm + UNIT_ROUNDOFF * best_magnitudes,
        )
