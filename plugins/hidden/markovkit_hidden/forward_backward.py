"""The forward-backward algorithm: likelihoods, state posteriors and expected counts.

The scaled recursion alone is not enough. A state whose forward probability falls 1e-308 below
the others underflows to 0, although later observations may make it dominant again. The state's
backward value bounds the effect of that on the likelihood, so a sequence in which a backward
value grows too large is recomputed in log space.
"""

import math
from typing import NamedTuple

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, in_slices
from markovkit_hidden.emission_kernels import SHIFT_KERNEL, EmissionArrays, build_unroll_hint
from markovkit_hidden.forward_backward_kernels import (
    LOG_SPACE_KERNEL,
    SCALED_KERNEL,
)
from markovkit_hidden.hidden_markov_model import HmmParameters
from markovkit_hidden.observations import Observations

_BLOCK_ENTRIES = 1 << 15  # A block stays in the CPU cache between its two passes.


class SufficientStatistics(NamedTuple):
    """The result of the E step. Counts are posterior expectations, times sequence weights."""

    log_likelihoods: Array  # One per sequence.
    posteriors: Array  # observations x states
    initial_counts: Array
    transition_counts: Array
    # P(level | state) over its row's maximum, plus a last row for missing values.
    scaled_emissions: Array

    def sum_log_likelihoods(self, data: Observations) -> float:
        """Return the weighted log-likelihood of all sequences in `data`."""
        is_weighted = data.weights > 0
        return math.fsum(self.log_likelihoods[is_weighted] * data.weights[is_weighted])


def run_forward_backward(
    parameters: HmmParameters, data: Observations, previous: SufficientStatistics | None = None
) -> SufficientStatistics:
    """Return the statistics of `data` under `parameters`, in O(observations x states^2) time.

    `previous` is an earlier result for `data`, whose large arrays are overwritten.
    """
    initial_distribution, transition_matrix, emissions = parameters
    state_count = len(initial_distribution)
    observation_count = len(data.codes)

    if previous is None:
        posteriors = np.empty((observation_count, state_count))
        scaled_emissions = np.empty((len(data.levels) + 1, state_count))
    else:
        posteriors, scaled_emissions = previous.posteriors, previous.scaled_emissions
    emission_arrays = emissions.build_arrays(data)
    log_maxima = _scale_emissions(emission_arrays, scaled_emissions)

    log_likelihoods = np.full(len(data.weights), np.nan)
    outputs = (log_likelihoods, posteriors, np.zeros(state_count), np.zeros_like(transition_matrix))
    sequence_arrays = data.get_sequence_arrays()
    estimated_microseconds = observation_count * (state_count + 2) ** 2
    SCALED_KERNEL.select_implementation(estimated_microseconds)(
        build_unroll_hint(state_count),
        initial_distribution,
        transition_matrix,
        scaled_emissions,
        log_maxima,
        *sequence_arrays,
        *outputs,
    )
    if np.isnan(log_likelihoods).any():
        with np.errstate(divide="ignore"):
            log_initial = np.log(initial_distribution)
            log_transitions = np.log(transition_matrix)
        LOG_SPACE_KERNEL.select_implementation(3 * estimated_microseconds)(
            log_initial, log_transitions, *emission_arrays, *sequence_arrays, *outputs
        )
    return SufficientStatistics(*outputs, scaled_emissions)


def _scale_emissions(emission_arrays: EmissionArrays, scaled_emissions: Array) -> Array:
    """Fill in `scaled_emissions`, and return the logarithm of the divisor of each row."""
    row_count, state_count = scaled_emissions.shape
    log_maxima = np.zeros(row_count)
    unroll_hint = build_unroll_hint(state_count)
    shift_log_emissions = SHIFT_KERNEL.select_implementation(2 * scaled_emissions.size)
    block_length = _BLOCK_ENTRIES // state_count

    def scale_rows(start: int, stop: int) -> None:
        for first_row in range(start, stop, block_length):
            rows = slice(first_row, min(first_row + block_length, stop))
            block = scaled_emissions[rows]
            shift_log_emissions(unroll_hint, *emission_arrays, first_row, block, log_maxima[rows])
            np.exp(block, out=block)

    in_slices(scale_rows, row_count - 1, scaled_emissions.size)
    scaled_emissions[-1] = 1
    return log_maxima


def require_trellis_memory(data: Observations, state_count: int, copies: int = 1) -> None:
    """Raise an `InputError` unless `copies` of the observations x states arrays fit in memory."""
    observation_count = len(data.codes)
    float_count = (state_count + 2) * observation_count + (2 * state_count + 1) * len(data.levels)
    mk.require_memory(
        8 * copies * float_count,
        f"{observation_count:,} observations of {state_count:,} hidden states",
    )


def require_nonzero_likelihood(log_likelihoods: Array, data: Observations) -> None:
    is_impossible = log_likelihoods == -np.inf
    if is_impossible.any():
        sequence = data.describe_sequence(int(is_impossible.argmax()))
        raise mk.InputError(f"{sequence} has probability 0 under the model")
