"""The distribution after n steps, by the cheaper of stepping and repeated squaring."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from markovkit.numerics.analysis.matrix_power import DyadicPowers, renormalize_rows
from markovkit.numerics.arrays import Array, ProgressCallback, is_exact, sum_by
from markovkit.numerics.csr_matrix import Sparse, as_dense
from markovkit.numerics.graph import classes
from markovkit.numerics.random.splitmix64 import Stream

# Costs are approximate seconds from a fixed model, so that every machine selects the same method.
MAX_SECONDS = 1800.0
_CYCLE_SEARCH_SECONDS = 4.0
_MIN_SCIPY_ENTRIES = 20_000
_MIN_CYCLE_WINDOW = 16

type StepFunction = Callable[[Array], Array]


class TimeLimitError(Exception):
    """Neither method would finish in `MAX_SECONDS`."""


class _LimitCycle(NamedTuple):
    """The distribution at `start_step`, which from then on repeats every `period` steps."""

    start_step: int
    period: int
    distribution: Array


def estimate_costs(state_count: int, entry_count: int, exact: bool) -> tuple[float, float]:
    """Return the seconds for one step with `entry_count` entries, and for one dense product."""
    seconds_per_entry = 3e-6 if exact else 1.5e-9
    seconds_per_multiplication = 3e-6 if exact else 3e-11
    step_seconds = 1e-5 + entry_count * seconds_per_entry
    product_seconds = 1e-5 + state_count**3 * seconds_per_multiplication
    return step_seconds, product_seconds


def propagate_distribution(
    matrix: Array | Sparse,
    start: Array,
    step_counts: Sequence[int],
    memory_limit: int,
    progress: ProgressCallback,
) -> Iterator[Array]:
    """Yield `start @ P^n` for each n in `step_counts`, which must ascend from 0.

    Repeated squaring is used only if its matrices fit in `memory_limit` bytes.
    """
    state_count = len(start)
    exact = is_exact(start)
    final_step = step_counts[-1]
    entry_count = len(matrix.data) if isinstance(matrix, Sparse) else state_count**2
    max_interval = max((later - earlier for earlier, later in pairwise(step_counts)), default=0)
    level_count = max_interval.bit_length()
    step_seconds, product_seconds = estimate_costs(state_count, entry_count, exact)
    dense_step_seconds = 1e-5 + state_count**2 * (3e-6 if exact else 5e-10)
    squaring_seconds = level_count * product_seconds + len(step_counts) * dense_step_seconds
    if 8 * state_count**2 * (level_count + 1) > memory_limit:
        squaring_seconds = math.inf
    min_seconds = min(squaring_seconds, step_seconds * final_step)

    apply_step = build_step_function(matrix)
    cycle = None
    if min_seconds > 2 * _CYCLE_SEARCH_SECONDS and isinstance(matrix, Sparse) and not exact:
        max_steps = min(int(_CYCLE_SEARCH_SECONDS / step_seconds / 2), final_step // 100)
        cycle = _find_limit_cycle(matrix, apply_step, start, max_steps)
    if cycle is None and min_seconds > MAX_SECONDS:
        raise TimeLimitError
    use_squaring = cycle is None and squaring_seconds == min_seconds
    powers = DyadicPowers(as_dense(matrix)) if use_squaring else None

    distribution = start
    current_step = 0
    for target_step in step_counts:
        # The cycle sets the transient mass to 0, which is accurate only long after its start.
        if cycle is not None and target_step >= 50 * cycle.start_step:
            distribution = cycle.distribution
            current_step = target_step - (target_step - cycle.start_step) % cycle.period
        if powers is not None:
            distribution = powers.advance_distribution(distribution, target_step - current_step)
        else:
            for step in range(current_step, target_step):
                distribution = apply_step(distribution)
                progress(step, final_step)
        current_step = target_step
        progress(current_step, final_step)
        yield distribution


def build_step_function(matrix: Array | Sparse) -> StepFunction:
    """Return a function that maps a distribution to `distribution @ matrix`, renormalized."""
    if not isinstance(matrix, Sparse):
        return lambda distribution: renormalize_rows(distribution @ matrix)
    if is_exact(matrix.data) or len(matrix.data) < _MIN_SCIPY_ENTRIES:
        sources = matrix.row_indices
        return lambda distribution: renormalize_rows(
            sum_by(matrix.indices, matrix.data * distribution[sources], len(distribution))
        )
    transposed = matrix.to_scipy().T
    return lambda distribution: renormalize_rows(transposed @ distribution)


def _find_limit_cycle(
    matrix: Sparse, apply_step: StepFunction, start: Array, max_steps: int
) -> _LimitCycle | None:
    """Return the limit cycle of the distribution, if it is reached within `max_steps`.

    An unchanged distribution does not prove convergence: a flow of 1e-17 per step is lost in
    rounding, but accumulates. So a random probe vector is also multiplied by P, until it is
    constant on each cyclic subclass of each closed class.
    """
    reached_classes = classes(matrix, np.flatnonzero(start))
    periods = reached_classes.periods[reached_classes.closed_mask]
    period = math.lcm(*set(periods.tolist()))
    recurrent_mask = reached_classes.closed_class_indices >= 0
    # The smallest multiple of the period that is at least _MIN_CYCLE_WINDOW.
    window = (_MIN_CYCLE_WINDOW + period - 1) // period * period
    scipy_matrix = matrix.to_scipy()
    probe = Stream(0).uniform(len(start))
    distribution = start
    for step in range(window, max_steps, window):
        previous = distribution
        for _ in range(window):
            distribution = apply_step(distribution)
            probe = scipy_matrix @ probe
        is_repeating = distribution[~recurrent_mask].sum() < 1e-16 and np.allclose(
            distribution[recurrent_mask], previous[recurrent_mask], rtol=1e-13, atol=1e-290
        )
        if is_repeating and _count_distinct_values(probe[recurrent_mask]) <= periods.sum():
            return _LimitCycle(step, period, renormalize_rows(distribution * recurrent_mask))
    return None


def _count_distinct_values(values: Array) -> int:
    """Return the number of distinct `values`, ignoring differences of up to 1e-13."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(values)) > 1e-13))
