"""The inner loops over emission probabilities, for both categorical and Gaussian emissions.

Gaussian densities are evaluated where they are used: with a level for each observation, a table of
them would take longer to write and read than to compute. `j` indexes the `n` states.
"""

import math
from typing import NamedTuple

import numpy as np

from markovkit.toolkit import GAP, Array, Kernel

# The lower bound on a nonzero scaled emission probability, and on a backward value.
PROBABILITY_FLOOR = 1e-280
_MAX_UNROLLED_STATES = 16


class EmissionArrays(NamedTuple):
    """The arguments of `get_log_emission`.

    Attributes:
        coefficients: A flat array. If categorical, log P(level | state) as levels x states. If
            Gaussian, 3 x states: the mean, 1 / (sd * sqrt(2)), and the log-density at the mean.
        values: The value of each level if Gaussian. Empty if categorical.
    """

    coefficients: Array
    values: Array


def get_log_emission(n: int, coefficients: Array, values: Array, code: int, j: int) -> float:
    """Return log P(level `code` | state `j`), which is 0 for `GAP`."""
    if code == GAP:
        return 0.0
    if not len(values):
        return float(coefficients[np.uint64(code * n + j)])
    deviation = (values[np.uint64(code)] - coefficients[j]) * coefficients[n + j]
    return float(coefficients[2 * n + j] - deviation * deviation)


def _shift_log_emissions(
    unroll_hint: tuple[int, ...],
    coefficients: Array,
    values: Array,
    first_code: int,
    shifted: Array,
    maxima: Array,
) -> None:
    """Write the levels from `first_code` on, minus their `maxima`, to the rows of `shifted`.

    Finite entries are clipped at the floor.
    """
    n = len(unroll_hint) if len(unroll_hint) else shifted.shape[1]
    log_floor = math.log(PROBABILITY_FLOOR)
    entries = shifted.reshape(-1)
    for row in range(len(maxima)):
        maximum = -1e300
        for j in range(n):
            value = get_log_emission(n, coefficients, values, first_code + row, j)
            entries[np.uint64(row * n + j)] = value
            maximum = value if value > maximum else maximum
        maxima[row] = maximum
        for j in range(n):
            value = entries[np.uint64(row * n + j)] - maximum
            entries[np.uint64(row * n + j)] = log_floor if -np.inf < value < log_floor else value


def _sum_moments(
    unroll_hint: tuple[int, ...],
    centers: Array,
    values: Array,
    codes: Array,
    offsets: Array,
    weights: Array,
    posteriors: Array,
) -> Array:
    """Return the posterior-weighted sums of (value - `centers[j]`)^k, as a row for k = 0, 1, 2."""
    n = len(unroll_hint) if len(unroll_hint) else len(centers)
    entries = posteriors.reshape(-1)
    sums = np.zeros(3 * n)
    for sequence in range(len(weights)):
        weight = weights[sequence]
        for t in range(offsets[sequence], offsets[sequence + 1] if weight else 0):
            if codes[t] == GAP:
                continue
            value = values[np.uint64(codes[t])]
            for j in range(n):
                posterior = weight * entries[np.uint64(t * n + j)]
                deviation = value - centers[j]
                sums[j] += posterior
                sums[n + j] += posterior * deviation
                sums[2 * n + j] += posterior * deviation * deviation
    return sums.reshape(3, n)


def _count_emissions(
    unroll_hint: tuple[int, ...],
    codes: Array,
    offsets: Array,
    weights: Array,
    posteriors: Array,
    counts: Array,
) -> None:
    """Add the weighted `posteriors` to each level's row of `counts`. `GAP` has the last row."""
    n = len(unroll_hint) if len(unroll_hint) else counts.shape[1]
    entries, count_entries = posteriors.reshape(-1), counts.reshape(-1)
    for sequence in range(len(weights)):
        weight = weights[sequence]
        for t in range(offsets[sequence], offsets[sequence + 1] if weight else 0):
            level = codes[t] if codes[t] >= 0 else len(counts) - 1
            for j in range(n):
                count_entries[np.uint64(level * n + j)] += weight * entries[np.uint64(t * n + j)]


COUNT_KERNEL = Kernel(_count_emissions)
SHIFT_KERNEL = Kernel(_shift_log_emissions, get_log_emission)
MOMENTS_KERNEL = Kernel(_sum_moments)


def build_unroll_hint(state_count: int) -> tuple[int, ...]:
    """Return a tuple of length `state_count`, or an empty one if that is too many to unroll.

    A tuple's length is part of its Numba type, so a kernel gets it as a compile-time constant.
    """
    return (0,) * state_count if state_count <= _MAX_UNROLLED_STATES else ()
