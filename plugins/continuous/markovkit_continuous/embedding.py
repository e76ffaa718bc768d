"""The embedding problem: the valid generator, or stochastic root, nearest to a transition matrix.

The principal logarithm or root is exact, but usually has small negative entries. From there,
accelerated projected gradient descent minimizes the squared error against the transition matrix.
A root M is parameterized as X = parts x (M - I), which tends to the generator as the number of
parts grows, so one optimizer serves both.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import logm

import markovkit as mk
from markovkit.toolkit import Array, as_number_array
from markovkit_continuous.matrix_exponential import sum_taylor_series

MAX_STATES = 200
_NOISE_FLOOR = 1e-13
_MAX_ITERATIONS = 3_000
_POOR_FIT_DISTANCE = 0.01
_MAX_RATE = 1_000  # per period; a larger logarithm is an artifact of a singular matrix


class Embedding(NamedTuple):
    generator: Array  # X
    distance: float  # the largest absolute error in any transition probability
    negative_count: int  # the negative or complex entries of the principal logarithm or root


def find_embedding(chain: mk.Chain, parts: int | None, context: mk.Context) -> Embedding:
    """Return the nearest `parts`-th root of `chain`, or the nearest generator if that is None."""
    if chain.order > 1 or chain.size > MAX_STATES:
        raise mk.InputError(
            f"expected a chain of order 1 with at most {MAX_STATES} states, not order "
            f"{chain.order} with {chain.size:,}"
        )
    problem = _EmbeddingProblem(as_number_array(chain.dense(), False), parts)
    principal = problem.compute_principal_solution()
    is_invalid = (principal.real < problem.lower_bounds - 1e-12) | (np.abs(principal.imag) > 1e-9)
    generator, has_converged = problem.project_rows(principal.real), True
    context.method("principal logarithm")
    if problem.compute_distance(generator) > 1e-12:
        context.method("principal logarithm, projected gradient descent")
        generator, has_converged = problem.minimize_error(generator, context)
    if problem.compute_distance(generator) > _POOR_FIT_DISTANCE:
        restarted = problem.minimize_error(problem.target - problem.identity, context)
        if problem.compute_loss(restarted[0]) < problem.compute_loss(generator) - 1e-9:
            generator, has_converged = restarted
    generator[generator < _NOISE_FLOOR] = 0
    generator -= np.diag(generator.sum(axis=1))

    distance = problem.compute_distance(generator)
    tolerance = 1e-10 if has_converged else 1e-4
    context.error(tolerance, "max", proved=False, tolerance=tolerance)
    if not has_converged:
        context.note("the optimizer did not converge; the result is valid, but may not be nearest")
    if distance > _POOR_FIT_DISTANCE:
        context.note(f"no close valid solution was found: a probability differs by {distance:.2g}")
    return Embedding(generator, distance if distance > 1e-11 else 0.0, int(is_invalid.sum()))


class _EmbeddingProblem:
    def __init__(self, target: Array, parts: int | None) -> None:
        self.target = target
        self.parts = parts
        self.identity = np.eye(len(target))
        self.lower_bounds = np.diag(np.full(len(target), -math.inf if parts is None else -parts))
        # Only reachable pairs may get a rate, so that closed classes stay closed.
        self.reachable_mask = target + self.identity > 0
        for _ in range(len(target).bit_length()):
            self.reachable_mask = self.reachable_mask @ self.reachable_mask

    def compute_principal_solution(self) -> Array:
        # A singular matrix has no logarithm, but SciPy's result may serve as a starting point.
        with warnings.catch_warnings(action="ignore"):
            logarithm: Array = logm(self.target)
        if not np.abs(logarithm).max() < _MAX_RATE:
            return self.target - self.identity
        if self.parts is None:
            return logarithm
        return self.parts * (_exponentiate_matrix(logarithm / self.parts) - self.identity)

    def compute_period_matrix(self, generator: Array) -> Array:
        """Return the transition matrix over the whole period."""
        if self.parts is None:
            return _exponentiate_matrix(generator)
        return np.linalg.matrix_power(np.eye(len(generator)) + generator / self.parts, self.parts)

    def compute_distance(self, generator: Array) -> float:
        return float(np.abs(self.compute_period_matrix(generator) - self.target).max())

    def compute_loss(self, generator: Array) -> float:
        return float(np.square(self.compute_period_matrix(generator) - self.target).sum())

    def compute_gradient(self, generator: Array) -> Array:
        """The upper right block of f([[A, E], [0, A]]) is the Frechet derivative of f at A."""
        residual, size = self.compute_period_matrix(generator) - self.target, len(generator)
        block_matrix = np.block([[generator.T, residual], [0 * residual, generator.T]])
        return self.compute_period_matrix(block_matrix)[:size, size:]

    def project_rows(self, generator: Array) -> Array:
        """Return the nearest rows that sum to 0 within their bounds, by Michelot's algorithm."""
        free_mask = self.reachable_mask
        while True:
            row_sums = np.where(free_mask, generator, self.lower_bounds).sum(axis=1, keepdims=True)
            shifted = generator - row_sums / free_mask.sum(axis=1, keepdims=True)
            violated_mask = free_mask & (shifted < self.lower_bounds)
            if not violated_mask.any():
                return np.where(free_mask, shifted, self.lower_bounds)
            free_mask = free_mask & ~violated_mask

    def minimize_error(self, generator: Array, context: mk.Context) -> tuple[Array, bool]:
        """Return a local minimum of the loss, and whether the iteration converged."""
        extrapolated, step_size, iterations_since_restart = generator, 1.0, 0
        max_iterations = min(_MAX_ITERATIONS, 10**9 // len(generator) ** 3)
        for iteration in range(max_iterations):
            gradient = self.compute_gradient(extrapolated)
            while True:  # Backtracking line search.
                candidate = self.project_rows(extrapolated - step_size * gradient)
                step = candidate - extrapolated
                if np.abs(step).max() < _NOISE_FLOOR * step_size / 10:
                    return candidate, True
                curvature = np.vdot(self.compute_gradient(candidate) - gradient, step)
                if step_size * curvature <= np.vdot(step, step):
                    break
                step_size /= 2
            has_reversed = np.vdot(step, candidate - generator) < 0
            iterations_since_restart = 0 if has_reversed else iterations_since_restart + 1
            momentum = iterations_since_restart / (iterations_since_restart + 3)
            extrapolated = self.project_rows(candidate + momentum * (candidate - generator))
            generator = candidate
            context.progress(iteration, max_iterations)
        return generator, False


def _exponentiate_matrix(matrix: Array) -> Array:
    squaring_count = int(np.abs(matrix).sum(axis=1).max()).bit_length()
    return np.linalg.matrix_power(sum_taylor_series(matrix / 2**squaring_count), 2**squaring_count)
