"""Convergence and mixing times: the step count after which a chain stays near its limit."""

from collections.abc import Callable

import numpy as np

from markovkit.numerics.analysis.matrix_power import DyadicPowers, renormalize_rows
from markovkit.numerics.arrays import Array

_MAX_LEVEL = 256
_MAX_INTERVALS = 200_000
# A distance that equals the tolerance is within it, whichever way it was rounded.
_TIE_FACTOR = 1 + 1e-12


class PrecisionError(ArithmeticError):
    """Float precision cannot locate the step from which the distance stays within tolerance."""


def compute_convergence_time(
    matrix: Array,
    limit: Array,
    start: Array | None,
    tolerance: float,
    on_level: Callable[[int], None],
) -> int:
    """Return the first n from which every entry of `start @ P^n` stays near its limit.

    The limit must exist. The cost is about 2 log2(n) matrix products.

    Args:
        matrix: The transition matrix P.
        limit: The long-run (Cesaro) average of P^n.
        start: The initial distribution, or None to test every entry of P^n.
        tolerance: The largest absolute deviation allowed in an entry.
        on_level: Called with the number of matrices that are about to be held in memory.
    """
    tolerance *= _TIE_FACTOR
    if start is None:
        limit_distribution = None
        initial_deviation = np.eye(len(matrix)) - limit
    else:
        limit_distribution = start @ limit
        initial_deviation = start - limit_distribution

    # Double the step count until no later deviation can exceed the tolerance.
    deviation_powers: list[Array] = []  # P^(2^level) - limit
    power = matrix
    deviation = initial_deviation
    while _bound_future_deviation(deviation, limit_distribution) > tolerance:
        if len(deviation_powers) == _MAX_LEVEL:
            raise PrecisionError
        on_level(len(deviation_powers) + 1)
        if not deviation_powers:
            deviation_powers.append(matrix - limit)
        elif np.abs(deviation_powers[-1]).sum(axis=1).max() < 0.5:
            # Squaring a small deviation directly preserves its relative precision.
            deviation_powers.append(deviation_powers[-1] @ deviation_powers[-1])
        else:
            power = renormalize_rows(power @ power)
            deviation_powers.append(power - limit)
        deviation = initial_deviation @ deviation_powers[-1]
    if not deviation_powers:
        return 0

    # Bisect for the last step that exceeds the tolerance, latest interval first. An interval is
    # (the deviation at its first step, that step, log2 of its length).
    intervals = [(initial_deviation, 0, len(deviation_powers) - 1)]
    for _ in range(_MAX_INTERVALS):
        if not intervals:
            return 0
        deviation, step, level = intervals.pop()
        bound = _bound_future_deviation(deviation, limit_distribution)
        if limit_distribution is not None:
            # The total variation of this step bounds the change of an entry in any later step.
            max_change = np.abs(deviation @ deviation_powers[0] - deviation).sum() / 2
            bound = min(bound, np.abs(deviation).max() + (2.0**level - 1) * max_change)
        if bound <= tolerance:
            continue
        if level == 0:
            return step + 1
        midpoint_deviation = deviation @ deviation_powers[level - 1]
        intervals.append((deviation, step, level - 1))
        intervals.append((midpoint_deviation, step + 2 ** (level - 1), level - 1))
    raise PrecisionError


def _bound_future_deviation(deviation: Array, limit_distribution: Array | None) -> float:
    """Return a bound on the entries of `deviation` and of the deviation at every later step."""
    if limit_distribution is None:
        # Each row of P @ deviation is an average of the rows of `deviation`.
        return float(np.abs(deviation).max())
    bound = np.abs(deviation).sum() / 2
    if not deviation[limit_distribution == 0].any():
        # The largest relative deviation is also nonincreasing.
        support_mask = limit_distribution > 0
        relative_deviation = deviation[support_mask] / limit_distribution[support_mask]
        bound = min(bound, limit_distribution.max() * np.abs(relative_deviation).max())
    return float(bound)


def compute_mixing_time(
    matrix: Array,
    limit: Array,
    start: Array | None,
    max_distance: float,
    on_level: Callable[[int], None],
) -> int:
    """Return the first n at which `start @ P^n` is within `max_distance` of `limit`.

    If `start` is None, every row of P^n must be. The distance is total variation, which is
    nonincreasing, so n is determined one bit at a time. The limit must exist. `on_level` is as
    for `compute_convergence_time`.
    """

    def exceeds_distance(rows: Array) -> bool:
        return bool(np.abs(rows - limit).sum(axis=-1).max() / 2 > max_distance * _TIE_FACTOR)

    distributions = np.eye(len(matrix)) if start is None else start
    if not exceeds_distance(distributions):
        return 0
    powers = DyadicPowers(matrix)
    level_count = 0
    while True:
        power = powers.get_power(level_count)
        if not exceeds_distance(power if start is None else start @ power):
            break
        level_count += 1
        if level_count == _MAX_LEVEL:
            raise PrecisionError
        on_level(level_count + 1)
    last_unmixed_step = 0
    for level in reversed(range(level_count)):
        candidate = distributions @ powers.get_power(level)
        if exceeds_distance(candidate):
            distributions = candidate
            last_unmixed_step += 2**level
    return last_unmixed_step + 1
