"""`solve: viterbi`: the most probable hidden path, by the Viterbi algorithm.

A long sequence is split in two halves, which are scored from its ends toward its middle on two
threads. Half 0 runs forward and half 1 backward. In the kernels, `t` indexes observations, `i`
and `j` index the `n` states, and `log_transitions[j, i]` is for the transition between state j
and state i one step nearer the half's end of the sequence.
"""

import math
from collections.abc import Callable

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, Kernel, in_slices
from markovkit_hidden.emission_kernels import build_unroll_hint, get_log_emission
from markovkit_hidden.forward_backward import (
    require_nonzero_likelihood,
    require_trellis_memory,
)
from markovkit_hidden.hidden_markov_model import HiddenModel, HmmParameters
from markovkit_hidden.likelihood import convert_to_probability
from markovkit_hidden.observation_options import ObservationOptions
from markovkit_hidden.observations import Observations

# Scores are log-probabilities in integer units of 2^-36. Their sums are exact, so equally probable
# paths tie exactly, and the last digit of a machine's logarithm does not choose between them.
_SCORE_SCALE = 2.0**36
# Scores below this are shifted toward 0, so that they stay exact.
_MIN_SCORE = -(2.0**48)
_MAX_UNSPLIT_LENGTH = 1_000


@attrs.frozen
class ViterbiResult:
    paths: mk.Paths
    probability: float | None
    log_probability: float

    def as_sequences(self) -> mk.Paths:
        return self.paths


@attrs.frozen(kw_only=True)
class Viterbi(ObservationOptions, mk.Solver[HiddenModel, ViterbiResult]):
    """The most probable hidden path for each sequence of observations (Viterbi decoding).

    "probability" is the joint probability of the paths and the observations. A tie goes to the
    state that is listed first, backtracking from the end of the sequence, or from its middle if it
    has more than 1,000 observations.
    """

    def solve(self, model: HiddenModel, context: mk.Context) -> ViterbiResult:
        with self.prepare_inputs(model, context) as (parameters, data):
            require_trellis_memory(data, len(model.states))
            path, log_probabilities = _decode_sequences(parameters, data)
            require_nonzero_likelihood(log_probabilities, data)
        log_probability = math.fsum(log_probabilities * data.weights)
        return ViterbiResult(
            mk.Paths(model.states, path, data.offsets, ids=data.ids),
            convert_to_probability(model, log_probability),
            log_probability,
        )


def _decode_sequences(parameters: HmmParameters, data: Observations) -> tuple[Array, Array]:
    """Return the most probable paths, concatenated, and the log-probability of each."""
    with np.errstate(divide="ignore"):
        log_initial = np.log(parameters.initial_distribution)
        log_transitions = np.log(parameters.transition_matrix)
    emission_arrays = parameters.emissions.build_arrays(data)
    state_count = len(log_initial)
    unroll_hint = build_unroll_hint(state_count)
    log_boundary_by_half = np.array([log_initial, np.zeros(state_count)])
    log_transitions_by_half = np.array([log_transitions.T, log_transitions])

    # A row for each sequence: start, middle, stop. The second half of a short sequence is empty.
    lengths = np.diff(data.offsets)
    middles = data.offsets[1:] - np.where(lengths > _MAX_UNSPLIT_LENGTH, lengths // 2, 0)
    bounds = np.column_stack([data.offsets[:-1], middles, data.offsets[1:]])

    trellis = np.empty(len(data.codes) * state_count)
    path = np.empty(len(data.codes), np.int32)
    log_probabilities_by_half = np.zeros((2, len(lengths)))

    estimated_microseconds = len(data.codes) * (state_count + 2) ** 2 // 2
    fill_trellis = _TRELLIS_KERNEL.select_implementation(estimated_microseconds)
    backtrack_path = _BACKTRACK_KERNEL.select_implementation(estimated_microseconds)

    def run_on_both_halves(kernel: Callable[..., None], *arguments: Array) -> None:
        def run_halves(start: int, stop: int) -> None:
            for half in range(start, stop):
                model_arrays = (log_boundary_by_half[half], log_transitions_by_half[half])
                kernel(unroll_hint, half, *model_arrays, data.codes, bounds, trellis, *arguments)

        in_slices(run_halves, 2, estimated_microseconds // 10)

    run_on_both_halves(fill_trellis, *emission_arrays)
    run_on_both_halves(backtrack_path, *emission_arrays, path, log_probabilities_by_half)
    return path, log_probabilities_by_half.sum(axis=0)


def _get_half_range(bounds: Array, sequence: int, half: int) -> tuple[int, int, int]:
    """Return `range` arguments from a sequence's start (half 0) or end (half 1) to its middle."""
    start, middle, stop = bounds[sequence, 0], bounds[sequence, 1], bounds[sequence, 2]
    return (stop - 1, middle - 1, -1) if half else (start, middle, 1)


def _fill_trellis(
    unroll_hint: tuple[int, ...],
    half: int,
    log_boundary: Array,
    log_transitions: Array,
    codes: Array,
    bounds: Array,
    trellis: Array,
    coefficients: Array,
    values: Array,
) -> None:
    """Set `trellis[t * n + j]` to the best score of a partial path that reaches state j at t."""
    n = len(unroll_hint) if len(unroll_hint) else len(log_boundary)
    log_emissions = np.empty(n)
    boundary_scores = np.rint(log_boundary * _SCORE_SCALE)
    transition_scores = np.rint(log_transitions.ravel() * _SCORE_SCALE)
    for sequence in range(len(bounds)):
        start, stop, step = _get_half_range(bounds, sequence, half)
        for t in range(start, stop, step):
            # Only differences matter, and an outlier's huge score would swamp the other steps'.
            row_maximum = -1e300
            for j in range(n):
                log_emission = get_log_emission(n, coefficients, values, codes[t], j)
                log_emissions[j] = log_emission
                row_maximum = log_emission if log_emission > row_maximum else row_maximum
            for j in range(n):
                best_score = boundary_scores[j]
                if t != start:
                    best_score = -np.inf
                    for i in range(n):
                        score = trellis[np.uint64((t - step) * n + i)]
                        score += transition_scores[np.uint64(j * n + i)]
                        best_score = score if score > best_score else best_score
                emission_score = np.rint((log_emissions[j] - row_maximum) * _SCORE_SCALE)
                trellis[np.uint64(t * n + j)] = best_score + emission_score
            if trellis[t * n] < _MIN_SCORE:
                maximum = -1e300
                for j in range(n):
                    maximum = max(maximum, trellis[t * n + j])
                for j in range(n):
                    trellis[t * n + j] -= maximum


def _backtrack_path(
    unroll_hint: tuple[int, ...],
    half: int,
    log_boundary: Array,
    log_transitions: Array,
    codes: Array,
    bounds: Array,
    trellis: Array,
    coefficients: Array,
    values: Array,
    path: Array,
    log_probabilities_by_half: Array,
) -> None:
    """Fill in this half of each `path`, from the middle outward, and its log-probability.

    Backpointers are recomputed from `trellis`, which takes one state per step instead of all.
    """
    n = len(unroll_hint) if len(unroll_hint) else len(log_boundary)
    transition_scores = np.rint(log_transitions.ravel() * _SCORE_SCALE)
    for sequence in range(len(bounds)):
        start, stop, step = _get_half_range(bounds, sequence, half)
        if start == stop:
            continue

        # Both halves find the same transition across the middle, and half 0 counts it.
        middle = stop + half
        is_split = bounds[sequence, 1] < bounds[sequence, 2]
        source, target = 0, 0
        best_score = -np.inf
        for i in range(n):
            for j in range(n if is_split else 1):
                score = trellis[(middle - 1) * n + i]
                if is_split:
                    transition_score = transition_scores[i * n + j if half else j * n + i]
                    score += transition_score + trellis[middle * n + j]
                if score > best_score:
                    source, target = i, j
                    best_score = score
        state = target if half else source
        path[stop - step] = state
        log_probability = get_log_emission(n, coefficients, values, codes[stop - step], state)
        log_probability += log_transitions[target, source] if is_split and half == 0 else 0.0

        for t in range(stop - 2 * step, start - step, -step):
            best_state = 0
            best_score = -np.inf
            for i in range(n):
                score = trellis[np.uint64(t * n + i)] + transition_scores[np.uint64(state * n + i)]
                best_state = i if score > best_score else best_state
                best_score = score if score > best_score else best_score
            log_emission = get_log_emission(n, coefficients, values, codes[t], best_state)
            log_probability += log_emission + log_transitions[state, best_state]
            path[t] = state = best_state
        log_probabilities_by_half[half, sequence] = log_probability + log_boundary[state]


_TRELLIS_KERNEL = Kernel(_fill_trellis, _get_half_range, get_log_emission)
_BACKTRACK_KERNEL = Kernel(_backtrack_path, _get_half_range, get_log_emission)
