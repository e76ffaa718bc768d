"""PageRank by power iteration, with a proved error bound.

One iteration, G, is a contraction in the L1 norm with the damping factor d. So if y is G(x) up to
a rounding error r, then y is within (d |y - x| + r) / (1 - d) of the exact ranks.
"""

import math
from collections import deque

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator, bicgstab

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_graph.link_matrix import LinkMatrix

_UNIT_ROUNDOFF = 2.0**-53 * 1.01
_MAX_ITERATIONS = 100_000
_MAX_EXTRAPOLATIONS = 20
_MIN_ITERATIONS_BEFORE_BICGSTAB = 16
# BiCGSTAB is used if the residual has shrunk by less than this rate over a window of iterations.
_SLOW_CONVERGENCE_RATE = 0.65
_RATE_WINDOW = 8


class PowerIteration:
    """Iterates the random walk on `edges` that restarts from the `teleport` distribution."""

    def __init__(self, edges: mk.Edges, damping: float, teleport: Array) -> None:
        self._links = LinkMatrix(edges, damping)
        self._damping = damping
        self._teleport = teleport
        self._workspace = np.empty(len(teleport))
        self._iteration_count = 0

    def compute_ranks(
        self, initial_ranks: Array, tolerance: float, context: mk.Context
    ) -> tuple[Array, float]:
        """Return the ranks, and a bound on their L1 error that is at most `tolerance`."""
        damping = self._damping
        rounding_bound = self._compute_rounding_bound()
        if 2 * rounding_bound > tolerance:
            raise mk.InputError(
                f"with damping {damping}, the rounding error alone may reach {rounding_bound:.1g}",
                "tolerance",
                hint=f'set "tolerance" to {3 * rounding_bound:.1g} or more',
            )
        ranks = initial_ranks
        residuals = deque([math.inf], _RATE_WINDOW)
        previous_change = None
        extrapolation_count = 0
        has_used_bicgstab = False
        while self._iteration_count < _MAX_ITERATIONS:
            ranks, change, residual = self._apply_iteration(ranks)
            truncation_bound = damping * residual * (1 + 1e-9) / (1 - damping)
            error_bound = truncation_bound + rounding_bound
            if error_bound <= tolerance:
                error_bound = truncation_bound + rounding_bound * max(ranks.sum(), 1)
                if error_bound <= tolerance:
                    return ranks, error_bound
            context.progress(
                round(10 * math.log(max(2 / error_bound, 1))), round(-10 * math.log(tolerance / 2))
            )
            is_slow = (
                self._iteration_count >= _MIN_ITERATIONS_BEFORE_BICGSTAB
                and residual > _SLOW_CONVERGENCE_RATE**_RATE_WINDOW * residuals[0]
            )
            residuals.append(residual)
            if is_slow and not has_used_bicgstab and self._should_use_bicgstab(error_bound):
                context.method("BiCGSTAB, then power iteration")
                ranks = self._accelerate_with_bicgstab(ranks, tolerance)
                has_used_bicgstab = True
                previous_change = None
            elif (
                previous_change is not None
                and extrapolation_count < _MAX_EXTRAPOLATIONS
                and (factor := _compute_extrapolation_factor(previous_change, change))
            ):
                ranks = np.maximum(ranks + factor * change, 0)
                ranks /= ranks.sum()
                extrapolation_count += 1
                previous_change = None
            else:
                previous_change = change
        raise mk.InputError(
            f"PageRank did not converge in {_MAX_ITERATIONS:,} iterations", hint='lower "damping"'
        )

    def _compute_rounding_bound(self) -> float:
        """Return r / (1 - d), the part of the error bound that is due to rounding."""
        rounding_count = self._links.rounding_count + math.log2(len(self._teleport)) + 40
        return rounding_count * _UNIT_ROUNDOFF / (1 - self._damping)

    def _should_use_bicgstab(self, error_bound: float) -> bool:
        """Return whether the remaining iterations would take longer than importing SciPy."""
        estimated_operations = (self._links.edge_count + 10_000) * 20 / (1 - self._damping)
        return estimated_operations > 5e7 and error_bound > 1e-5

    def _propagate_along_edges(self, ranks: Array) -> Array:
        """Return the rank that each node receives from its in-edges, without teleportation."""
        self._iteration_count += 1
        return self._links.propagate_ranks(ranks)

    def _compute_teleport_probability(self, ranks: Array) -> float:
        return float(1 - self._damping + self._damping * ranks[self._links.dangling_nodes].sum())

    def _apply_iteration(self, ranks: Array) -> tuple[Array, Array, float]:
        """Return G(`ranks`), its difference from `ranks`, and the L1 norm of that."""
        next_ranks = self._propagate_along_edges(ranks)
        teleport_probability = self._compute_teleport_probability(ranks)
        next_ranks += np.multiply(self._teleport, teleport_probability, out=self._workspace)
        change = next_ranks - ranks
        return next_ranks, change, float(np.abs(change, out=self._workspace).sum())

    def _accelerate_with_bicgstab(self, ranks: Array, tolerance: float) -> Array:
        """Return an estimate with a lower residual, or else `ranks`.

        The error bound does not depend on the accuracy of this estimate.
        """
        system = LinearOperator(
            (len(ranks), len(ranks)),
            lambda vector: vector - self._propagate_along_edges(vector),
            dtype=np.float64,
        )
        teleport_probability = self._compute_teleport_probability(ranks)
        max_iterations = math.ceil(10 / math.sqrt(1 - self._damping)) + 30
        with np.errstate(all="ignore"):
            right_hand_side = teleport_probability * self._teleport
            estimate, _ = bicgstab(
                system, right_hand_side, ranks, rtol=tolerance / 4, maxiter=max_iterations
            )
            estimate = np.maximum(estimate, 0)
            estimate /= estimate.sum()
            improved_ranks, _, improved_residual = self._apply_iteration(estimate)
        _, _, current_residual = self._apply_iteration(ranks)
        return improved_ranks if improved_residual < current_residual else ranks


def _compute_extrapolation_factor(previous_change: Array, change: Array) -> float:
    """Return the multiple of `change` that all later changes sum to, or 0 if that is uncertain.

    This is Aitken extrapolation, which removes the error along one eigenvalue. It is used only if
    it would at least halve the Euclidean norm of the residual.
    """
    # `x @ y` would depend on the number of BLAS threads.
    previous_square = np.einsum("i,i", previous_change, previous_change)
    square = np.einsum("i,i", change, change)
    product = np.einsum("i,i", previous_change, change)
    if previous_square == 0 or abs(product) >= previous_square:
        return 0.0
    eigenvalue = product / previous_square
    extrapolated_square = (square - eigenvalue * product) / (1 - eigenvalue) ** 2
    return float(eigenvalue / (1 - eigenvalue)) if extrapolated_square < square / 4 else 0.0
