"""Selection of the Markov order by BIC, with every order scored on the same transitions."""

import math
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import attrs
import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.statistics.transition_counting import GAP, factorize_keys

_DEFAULT_MAX_ORDER = 5
_UNBOUNDED_HISTORY = np.iinfo(np.int32).max


@attrs.frozen(eq=False)
class ObservedTransitions:
    """The transitions in concatenated sequences, with access to the history of each.

    Attributes:
        codes: The state index of each observation, or `GAP`.
        state_count: The size of the state space.
        positions: For each transition, the index in `codes` of its target.
        sequence_starts: For each transition, the index in `codes` where its sequence starts.
        history_lengths: For each transition, the number of known states before its target.
        weights: The weight of each transition.
    """

    codes: Array
    state_count: int
    positions: Array
    sequence_starts: Array
    history_lengths: Array
    weights: Array

    @classmethod
    def from_codes(
        cls,
        codes: Array,
        offsets: Array,
        weights: Array | None,
        absorbing_mask: Array,
        padded: bool,
    ) -> ObservedTransitions:
        """Extract the transitions of the sequences `codes[offsets[i]:offsets[i + 1]]`.

        No transition leaves a state in `absorbing_mask`. If `padded`, each sequence is padded on
        the left with its first state, so its history is unbounded until a gap or absorbing state.
        """
        sequence_starts = np.repeat(offsets[:-1], np.diff(offsets))
        indices = np.arange(len(codes))
        break_mask = codes == GAP
        if len(absorbing_mask):
            break_mask |= absorbing_mask[codes]
        # A history starts with its sequence, or after the latest gap or absorbing state.
        history_starts = np.maximum(
            sequence_starts, np.maximum.accumulate(np.where(np.roll(break_mask, 1), indices, 0))
        )
        target_mask = (indices > history_starts) & (codes != GAP)
        if weights is not None:
            target_mask &= weights > 0
        positions = np.flatnonzero(target_mask)
        sequence_starts = sequence_starts[positions]
        history_starts = history_starts[positions]
        padded_mask = padded & (history_starts == sequence_starts)
        history_lengths = np.where(padded_mask, _UNBOUNDED_HISTORY, positions - history_starts)
        weights = np.ones(len(positions)) if weights is None else weights[positions]
        return cls(codes, len(absorbing_mask), positions, sequence_starts, history_lengths, weights)

    def select_with_history(self, min_length: int) -> ObservedTransitions:
        """Return the transitions that have a history of at least `min_length` states."""
        mask = self.history_lengths >= min_length
        if mask.all():
            return self
        return attrs.evolve(
            self,
            positions=self.positions[mask],
            sequence_starts=self.sequence_starts[mask],
            history_lengths=self.history_lengths[mask],
            weights=self.weights[mask],
        )

    def get_lagged_states(self, lag: int) -> Array:
        """Return the state `lag` observations before the target of each transition."""
        indices = self.positions - lag
        np.maximum(indices, self.sequence_starts, out=indices)
        states: Array = self.codes.take(indices)
        return states

    def iterate_histories(self) -> Iterator[Array]:
        """Yield, for orders 0, 1, 2 and so on, a code for the history of each transition."""
        history_codes = np.zeros(len(self.positions), np.int64)
        for lag in count(1):
            yield history_codes
            _, history_codes = factorize_keys(
                history_codes * self.state_count + self.get_lagged_states(lag)
            )
            history_codes = history_codes.astype(np.int64)


class OrderScore(NamedTuple):
    order: int
    parameters: int
    log_likelihood: float
    bic: float


def find_max_order(transitions: ObservedTransitions, requested_order: int | None) -> int:
    """Return the highest order to score.

    That is the highest order up to `requested_order` that retains any transition. Without a
    request, it is the highest up to `_DEFAULT_MAX_ORDER` that retains half of the total weight.
    """
    history_lengths = transitions.history_lengths
    if requested_order is not None or not len(transitions.positions):
        return min(requested_order or 0, int(history_lengths.max(initial=0)))
    length_weights = np.bincount(
        np.minimum(history_lengths, _DEFAULT_MAX_ORDER), transitions.weights
    )
    retained_weights = np.cumsum(length_weights[::-1])
    return int(np.count_nonzero(2 * retained_weights >= length_weights.sum())) - 1


def score_orders(transitions: ObservedTransitions, requested_order: int | None) -> list[OrderScore]:
    """Score each order from 0, until no higher order can have a lower BIC.

    BIC = parameters * log(transitions) - 2 * log-likelihood. Each observed history has one
    parameter fewer than the successors of its last state. Counting all conceivable transitions
    would rule out higher orders if most are impossible. Counting only the successors observed
    after the whole history would give no penalty to a history that occurs once.
    """
    max_order = find_max_order(transitions, requested_order)
    transitions = transitions.select_with_history(max_order)
    if not len(transitions.positions):
        return []
    state_count = transitions.state_count
    targets = transitions.get_lagged_states(0)
    sources = transitions.get_lagged_states(1)
    # Weights that are proportions, not counts, must not make the penalty vanish.
    penalty = math.log(max(transitions.weights.sum(), len(targets)))
    distinct_target_count = int(np.count_nonzero(np.bincount(targets)))
    successor_counts = np.minimum(
        _estimate_successor_counts(sources, targets, state_count), distinct_target_count
    )
    scores: list[OrderScore] = []
    for order, history_codes in enumerate(islice(transitions.iterate_histories(), max_order + 1)):
        if order == 0:
            parameter_count = distinct_target_count - 1
        else:
            last_states = np.zeros(history_codes.max() + 1, np.int64)
            last_states[history_codes] = sources
            parameter_count = int((successor_counts[last_states] - 1).sum())
        if order > 1 and parameter_count * penalty > min(score.bic for score in scores):
            break
        first_indices, cells = factorize_keys(history_codes * state_count + targets)
        cell_histories = history_codes[first_indices]
        counts = np.bincount(cells, transitions.weights)
        probabilities = counts / np.bincount(cell_histories, counts)[cell_histories]
        log_likelihood = float(counts @ np.log(probabilities))
        bic = parameter_count * penalty - 2 * log_likelihood
        scores.append(OrderScore(order, parameter_count, log_likelihood, bic))
    return scores


def _estimate_successor_counts(sources: Array, targets: Array, state_count: int) -> Array:
    """Return each state's observed successor count, plus the Chao estimate of unobserved ones."""
    first_indices, cells = factorize_keys(sources.astype(np.int64) * state_count + targets)
    frequencies = np.bincount(cells)
    cell_sources = sources[first_indices]
    observed_counts = np.bincount(cell_sources, minlength=state_count)
    singletons = np.bincount(cell_sources[frequencies == 1], minlength=state_count)
    doubletons = np.bincount(cell_sources[frequencies == 2], minlength=state_count)
    return observed_counts + singletons * (singletons - 1) // (2 * (doubletons + 1))


def select_best_order(scores: list[OrderScore]) -> int:
    """Return the lowest order with the minimum BIC, up to rounding error."""
    min_bic = min((score.bic for score in scores), default=0.0)
    return next((score.order for score in scores if score.bic <= min_bic * (1 + 1e-12)), 0)
