"""The matrix exponential exp(Q t), and its action on a vector, by the cheapest method.

Scaling and squaring and uniformization only add and multiply nonnegative numbers, so a probability
of 1e-30 keeps its relative accuracy. A chain that is too large for the first and too stiff for the
second uses shift-and-invert Arnoldi, whose accuracy is absolute.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, SolveMonitor, as_number_array, renormalize_rows, solving
from markovkit_continuous.continuous_chain import ContinuousChain
from markovkit_continuous.stiff_exponential import ABSOLUTE_TOLERANCE, ArnoldiPropagator

type _Propagator = Callable[[Array, float], Array]

_TAYLOR_DEGREE = 20
_MAX_DENSE_STATES = 4_000
# Costs are in seconds under a fixed model, so that every machine selects the same method.
_ARNOLDI_THRESHOLD_SECONDS = 20.0
_MAX_SECONDS = 1800.0


def sum_taylor_series(matrix: Array) -> Array:
    """Return the exponential of a `matrix` whose norm is at most 1."""
    result = identity = np.eye(len(matrix))
    for degree in range(_TAYLOR_DEGREE, 0, -1):
        result = identity + matrix @ result / degree
    return result


def compute_matrix_exponential(chain: ContinuousChain, time: float) -> Array:
    """Return exp(Q `time`), at a cost of states^3 x log(uniformization rate x `time`)."""
    uniformized = as_number_array(chain.uniformized_chain.dense(copies=5), False)
    squaring_count = _count_squarings(chain, time)
    scale = math.ldexp(float(chain.uniformization_rate) * time, -squaring_count)
    result = renormalize_rows(sum_taylor_series(uniformized * scale))
    for _ in range(squaring_count):
        result = renormalize_rows(result @ result)
    return result


def propagate_forward(
    chain: ContinuousChain, start: Array, durations: Sequence[mk.Number], context: mk.Context
) -> Iterator[Array]:
    """Yield the distribution after each of `durations` in turn, from the distribution `start`."""
    distribution, times = as_number_array(start, False), list(map(float, durations))
    with solving(context, report=False) as monitor:
        propagate = _select_propagator(chain, times, context, monitor, is_forward=True)
        for index, time in enumerate(times):
            if time:
                distribution = renormalize_rows(propagate(distribution, time))
            context.progress(index + 1, len(times))
            yield distribution


def propagate_backward(
    chain: ContinuousChain,
    target_mask: Array,
    time: float,
    context: mk.Context,
    *,
    needs_relative_accuracy: bool = False,
) -> Array:
    """Return each state's probability of being in the absorbing `target_mask` at `time`."""
    indicator = target_mask.astype(np.float64)
    if not time or not target_mask.any():
        return indicator
    with solving(context, report=False) as monitor:
        propagate = _select_propagator(
            chain,
            [time],
            context,
            monitor,
            is_forward=False,
            allow_arnoldi=not needs_relative_accuracy,
        )
        return propagate(indicator, time).clip(max=1)


def _select_propagator(
    chain: ContinuousChain,
    times: Sequence[float],
    context: mk.Context,
    monitor: SolveMonitor,
    *,
    is_forward: bool,
    allow_arnoldi: bool = True,
) -> _Propagator:
    size, rate = chain.size, float(chain.uniformization_rate)
    product_seconds = 2e-5 + 2e-9 * (len(chain.sparse_matrix.data) + 3 * size)
    uniformization_seconds = product_seconds * sum(_find_poisson_cutoff(rate * t) for t in times)
    squaring_seconds = math.inf
    if size <= _MAX_DENSE_STATES:
        product_count = sum(_TAYLOR_DEGREE + _count_squarings(chain, time) for time in set(times))
        squaring_seconds = product_count * (1e-5 + 3e-11 * size**3) + len(times) * 1e-9 * size**2
    min_seconds = min(uniformization_seconds, squaring_seconds)

    if allow_arnoldi and min_seconds > _ARNOLDI_THRESHOLD_SECONDS:
        context.method("shift-and-invert Arnoldi")
        norm = "L1" if is_forward else "max"
        context.error(ABSOLUTE_TOLERANCE, norm, proved=False, tolerance=ABSOLUTE_TOLERANCE)
        context.note(
            f"this chain is large and stiff, so probabilities below {ABSOLUTE_TOLERANCE:g} "
            "are inaccurate"
        )
        max_products = _MAX_SECONDS / product_seconds
        return ArnoldiPropagator(chain, is_forward, monitor, max_products).propagate_vector
    if min_seconds > _MAX_SECONDS:
        raise mk.InputError(
            f"a time of {max(times):g} on a stiff chain of this size would take over half an hour",
            hint="use a shorter time",
        )
    if squaring_seconds < uniformization_seconds:
        context.method("scaling and squaring")
        return _build_squaring_propagator(chain, is_forward)
    context.method("uniformization")
    return _build_uniformization_propagator(chain, is_forward, context)


def _count_squarings(chain: ContinuousChain, time: float) -> int:
    """Return enough that a subinterval has under one jump, even on a path to the farthest state."""
    return math.ceil(math.log2(max(float(chain.uniformization_rate) * time, chain.size))) + 1


def _build_squaring_propagator(chain: ContinuousChain, is_forward: bool) -> _Propagator:
    get_matrix = functools.cache(functools.partial(compute_matrix_exponential, chain))

    def propagate_vector(vector: Array, time: float) -> Array:
        result: Array = vector @ get_matrix(time) if is_forward else get_matrix(time) @ vector
        return result

    return propagate_vector


def _find_poisson_cutoff(mean: float) -> int:
    """Return a count beyond which the Poisson probabilities are below 1e-280."""
    return int(mean + 38 * math.sqrt(mean)) + 170


def _compute_poisson_weights(mean: float) -> Array:
    """Multiply ratios outward from the mode, since exp(-mean) underflows above a mean of 745."""
    mode = int(mean)
    lower_tail = np.cumprod(np.arange(mode, 0, -1) / mean)[::-1]
    upper_tail = np.cumprod(mean / np.arange(mode + 1, _find_poisson_cutoff(mean)))
    weights = np.concatenate([lower_tail, [1.0], upper_tail])
    return renormalize_rows(np.where(weights > 1e-280, weights, 0))


def _build_uniformization_propagator(
    chain: ContinuousChain, is_forward: bool, context: mk.Context
) -> _Propagator:
    matrix = chain.uniformized_chain.sparse_matrix.to_scipy()
    if is_forward:
        matrix = matrix.T.tocsr()

    def propagate_vector(vector: Array, time: float) -> Array:
        mean_jumps = float(chain.uniformization_rate) * time
        weights = np.trim_zeros(_compute_poisson_weights(mean_jumps), "b")
        result = np.zeros(len(vector))
        for jump_count, weight in enumerate(weights):
            if weight:
                result += weight * vector
            vector = matrix @ vector
            if jump_count % 32 == 0:
                vector[vector < 1e-290] = 0  # Arithmetic on subnormal numbers is slow.
                context.progress(jump_count, len(weights))
        result[result < 1e-250] = 0
        return result

    return propagate_vector
