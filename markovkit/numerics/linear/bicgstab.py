"""Approximate solves by BiCGSTAB. `iterative_refinement` refines them and bounds their error."""

from collections.abc import Callable

import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import sort_reverse_topologically
from markovkit.numerics.jit import Kernel
from markovkit.numerics.linear.solve_monitor import SolveMonitor
from markovkit.numerics.random.splitmix64 import Stream

type LinearOperator = Callable[[Array], Array]
# Maps (right_hand_side, transpose, tolerance) to terms whose exact sum approximates the
# solution. The terms stay separate because a floating-point sum may lose too much precision.
type ApproximateSolver = Callable[[Array, bool, float], list[Array]]


class StagnationError(ArithmeticError):
    """An iterative method has stopped converging, or cannot converge on this system."""


def run_bicgstab(
    apply_operator: LinearOperator,
    right_hand_side: Array,
    tolerance: float,
    max_stalled_iterations: int,
    monitor: SolveMonitor,
) -> Array:
    """Iterate until the residual norm has decreased by the factor `tolerance`.

    Unlike SciPy's version, this also stops after `max_stalled_iterations` iterations without a
    tenfold decrease, and returns the best iterate. The shadow residual is random, because the
    standard choice breaks down immediately if `right_hand_side` has a single nonzero entry.

    Raises:
        StagnationError: The residual norm did not decrease a hundredfold.
    """
    scale = np.abs(right_hand_side).max()
    if scale == 0:
        return right_hand_side * 0
    residual = right_hand_side / scale
    shadow_residual = Stream(0).uniform(len(residual)) - 0.5
    direction = residual.copy()
    solution = best_solution = np.zeros(len(residual))
    rho = _compute_dot(shadow_residual, residual)
    # These are squared norms of the residual.
    initial_square = best_square = checkpoint_square = _compute_dot(residual, residual)
    stalled_count = 0
    while stalled_count < max_stalled_iterations and best_square > tolerance**2 * initial_square:
        direction_image = apply_operator(direction)
        alpha = rho / _compute_dot(shadow_residual, direction_image)
        residual -= alpha * direction_image
        residual_image = apply_operator(residual)
        image_square = max(_compute_dot(residual_image, residual_image), np.float64(1e-300))
        omega = _compute_dot(residual_image, residual) / image_square
        solution = solution + alpha * direction + omega * residual
        residual -= omega * residual_image

        residual_square = _compute_dot(residual, residual)
        stalled_count += 1
        if not residual_square < 1e40 * initial_square:  # Divergence, or NaN after a breakdown.
            break
        if residual_square < best_square:
            best_solution = solution
            best_square = residual_square
        if residual_square < checkpoint_square / 100:
            checkpoint_square = residual_square
            stalled_count = 0

        previous_rho = rho
        rho = _compute_dot(shadow_residual, residual)
        direction -= omega * direction_image
        direction *= rho / previous_rho * alpha / omega
        direction += residual
        percent_complete = np.log(best_square / initial_square) / np.log(tolerance) * 50
        monitor.progress(int(min(percent_complete, 100)), 100)
    if not best_square < 1e-4 * initial_square:
        raise StagnationError
    rescaled_solution: Array = best_solution * scale
    return rescaled_solution


def _compute_dot(x: Array, y: Array) -> np.float64:
    # `x @ y` would wake the BLAS threads, which costs more than the product.
    product: np.float64 = np.einsum("i,i", x, y)
    return product


class Bicgstab:
    """BiCGSTAB on the embedded jump chain. It converges quickly if the chain mixes rapidly."""

    name = "BiCGSTAB"
    max_stalled_iterations = 30

    def __init__(self, matrix: Sparse, exit_weights: Array, monitor: SolveMonitor) -> None:
        self._monitor = monitor
        self._diagonal = matrix.sum_rows() + exit_weights
        self._jump_matrix = matrix.with_data(matrix.data / self._diagonal[matrix.row_indices])
        self._scipy_jump_matrix = self._jump_matrix.to_scipy()

    def solve(self, right_hand_side: Array, transpose: bool, tolerance: float) -> list[Array]:
        """Return terms whose sum approximately solves with A, or with A^T if `transpose`."""
        if transpose:
            terms = self._solve_jump_system(right_hand_side, transpose, tolerance)
            return [term / self._diagonal for term in terms]
        return self._solve_jump_system(right_hand_side / self._diagonal, transpose, tolerance)

    def _solve_jump_system(
        self, right_hand_side: Array, transpose: bool, tolerance: float
    ) -> list[Array]:
        """Solve with I minus the jump matrix. Subclasses add a preconditioner here."""
        return [self._run_iteration(self._build_operator(transpose), right_hand_side, tolerance)]

    def _build_operator(self, transpose: bool) -> LinearOperator:
        matrix = self._scipy_jump_matrix.T if transpose else self._scipy_jump_matrix
        return lambda vector: vector - matrix @ vector

    def _run_iteration(
        self, apply_operator: LinearOperator, right_hand_side: Array, tolerance: float
    ) -> Array:
        return run_bicgstab(
            apply_operator, right_hand_side, tolerance, self.max_stalled_iterations, self._monitor
        )


class GaussSeidelBicgstab(Bicgstab):
    """BiCGSTAB preconditioned by symmetric Gauss-Seidel, which crosses a long path in one sweep."""

    name = "BiCGSTAB with Gauss-Seidel sweeps"
    max_stalled_iterations = 500

    def _solve_jump_system(
        self, right_hand_side: Array, transpose: bool, tolerance: float
    ) -> list[Array]:
        matrix = self._jump_matrix.to_transpose() if transpose else self._jump_matrix
        forward_order = sort_reverse_topologically(matrix)
        sweep_order = np.append(forward_order, forward_order[::-1])
        apply_operator = self._build_operator(transpose)

        def apply_preconditioner(vector: Array) -> Array:
            output = np.zeros(len(vector))
            run_sweep = _RUN_GAUSS_SEIDEL.select_implementation(len(matrix.data))
            run_sweep(matrix.indptr, matrix.indices, matrix.data, sweep_order, vector, output)
            return output

        preconditioned_solution = self._run_iteration(
            lambda vector: apply_operator(apply_preconditioner(vector)), right_hand_side, tolerance
        )
        return [apply_preconditioner(preconditioned_solution)]


def _run_gauss_seidel(
    indptr: Array,
    targets: Array,
    probabilities: Array,
    sweep_order: Array,
    right_hand_side: Array,
    solution: Array,
) -> None:
    for state in sweep_order:
        total = right_hand_side[state]
        for entry in range(indptr[state], indptr[state + 1]):
            total += probabilities[entry] * solution[targets[entry]]
        solution[state] = total


_RUN_GAUSS_SEIDEL = Kernel(_run_gauss_seidel)
