"""The action of exp(Q t) on a vector for large stiff chains, at a cost independent of stiffness.

The resolvent R = (I - h Q)^-1 is the distribution after an exponential time of mean h. It is the
core's transient system, with an exit rate of 1 / h from every state. Arnoldi iteration on R finds
the slow modes, and the exponential is evaluated in their span. If that does not converge, as when
probability travels through the states as a wave, the time step is halved.
"""

import functools
import math

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, SolveMonitor, Transient
from markovkit_continuous.continuous_chain import ContinuousChain

ABSOLUTE_TOLERANCE = 1e-9
_CONVERGENCE_TOLERANCE = 2e-11
_RELATIVE_NOISE_FLOOR = 1e-13
_BREAKDOWN_TOLERANCE = 1e-15
_MAX_KRYLOV_DIMENSION = 64
_SHIFT_RATIO = 16  # t / h
_SQUARING_COUNT = 8
_PRODUCTS_PER_ATTEMPT = 10_000  # the approximate cost of one time step, in matrix-vector products


class ArnoldiPropagator:
    """Computes `vector @ exp(Q t)` if `is_forward`, else `exp(Q t) @ vector`.

    It gives up once failed time steps have cost `max_products` matrix-vector products.
    """

    def __init__(
        self, chain: ContinuousChain, is_forward: bool, monitor: SolveMonitor, max_products: float
    ) -> None:
        byte_count = 8 * (_MAX_KRYLOV_DIMENSION + 8) * chain.size
        monitor.require_memory(byte_count, f"a Krylov basis for {chain.size:,} states")
        self._rates = chain.convert_to_floats().sparse_matrix
        self._is_forward = is_forward
        self._monitor = monitor
        self._remaining_attempts = max(max_products / _PRODUCTS_PER_ATTEMPT, 8)
        self._get_resolvent = functools.lru_cache(1)(self._build_resolvent)

    def propagate_vector(self, vector: Array, time: float) -> Array:
        step_count, completed_steps, consecutive_successes = 1, 0, 0
        while completed_steps < step_count:
            result = self._attempt_step(vector, time / step_count)
            if result is None:
                step_count *= 2
                completed_steps *= 2
                consecutive_successes = 0
                self._remaining_attempts -= 1
            else:
                vector = result
                completed_steps += 1
                consecutive_successes += 1
                self._monitor.progress(completed_steps, step_count)
                can_double_step = completed_steps % 2 == 0 and completed_steps < step_count
                if consecutive_successes >= 4 and can_double_step:
                    step_count //= 2
                    completed_steps //= 2
                    consecutive_successes = 0
            if self._remaining_attempts < 0 or step_count > 2**40:
                raise mk.InputError(
                    f"a time of {time:g} on {len(vector):,} states would take over half an hour",
                    hint='use a shorter time, or "solve: stationary" for the steady state',
                )
        return vector

    def _build_resolvent(self, time: float) -> Transient:
        exit_rates = np.full(self._rates.column_count, _SHIFT_RATIO / time)
        return Transient(self._rates, exit_rates, self._monitor)

    def _compute_norm(self, vector: Array) -> float:
        """Return the norm that exp(Q t) preserves."""
        return float(np.abs(vector).sum() if self._is_forward else np.abs(vector).max())

    def _attempt_step(self, vector: Array, time: float) -> Array | None:
        """Return `vector` after `time`, or None if the Arnoldi iteration does not converge."""
        resolvent = self._get_resolvent(time)
        euclidean_norm = np.linalg.norm(vector)
        basis = np.zeros((_MAX_KRYLOV_DIMENSION + 1, len(vector)))
        hessenberg = np.zeros((_MAX_KRYLOV_DIMENSION + 1, _MAX_KRYLOV_DIMENSION))
        basis[0] = vector / euclidean_norm
        previous_result, converged_count = vector, 0
        for dimension in range(1, _MAX_KRYLOV_DIMENSION + 1):
            subspace = basis[:dimension]
            solution = resolvent.solve_normwise(subspace[-1], transpose=self._is_forward)
            residual = solution * (_SHIFT_RATIO / time)
            for _ in range(2):  # Gram-Schmidt needs a second pass to stay orthogonal.
                projections = subspace @ residual
                hessenberg[:dimension, dimension - 1] += projections
                residual -= projections @ subspace
            hessenberg[dimension, dimension - 1] = residual_norm = np.linalg.norm(residual)
            with np.errstate(all="ignore"):
                coefficients = _exponentiate_projection(hessenberg[:dimension, :dimension])
                result: Array = euclidean_norm * coefficients @ subspace
                change = self._compute_norm(result - previous_result)
                norm_error = abs(self._compute_norm(result) - self._compute_norm(vector))
            converged_count = converged_count + 1 if change < _CONVERGENCE_TOLERANCE else 0
            is_invariant = residual_norm < _BREAKDOWN_TOLERANCE
            if norm_error < ABSOLUTE_TOLERANCE / 10 and (converged_count >= 3 or is_invariant):
                return np.where(result > _RELATIVE_NOISE_FLOOR * result.max(), result, 0)
            if is_invariant:
                break
            basis[dimension] = residual / residual_norm
            previous_result = result
        return None


def _exponentiate_projection(resolvent: Array) -> Array:
    """Return the first column of exp(t A), given the `resolvent` (I - h A)^-1.

    Inverting it would restore the stiffness. So a Pade approximant that vanishes at infinity is
    applied factor by factor, each as a ratio of two matrices of moderate norm.
    """
    numerator = (resolvent - np.eye(len(resolvent))) * (_SHIFT_RATIO / 2**_SQUARING_COUNT)
    zeros, poles = _find_pade_roots()
    result = np.linalg.solve(resolvent - numerator / poles[-1], resolvent)
    for zero, pole in zip(zeros, poles[:-1], strict=True):
        result = np.linalg.solve(
            resolvent - numerator / pole, (resolvent - numerator / zero) @ result
        )
    return np.linalg.matrix_power(result.real, 2**_SQUARING_COUNT)[:, 0]


@functools.cache
def _find_pade_roots(degree: int = 5) -> tuple[Array, Array]:
    """Return the zeros and poles of the (`degree`, `degree` + 1) Pade approximant to exp."""

    def find_roots(polynomial_degree: int) -> Array:
        coefficients = [
            math.comb(polynomial_degree, power) / math.perm(2 * degree + 1, power)
            for power in range(polynomial_degree + 1)
        ]
        return np.roots(coefficients[::-1])

    return find_roots(degree), -find_roots(degree + 1)
