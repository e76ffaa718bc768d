"""Counting the transitions in sequences, at any Markov order."""

import attrs
import numpy as np

from markovkit.data.sequences import Sequences
from markovkit.data.states import END, START, Histories, State, States
from markovkit.errors import InputError, blame, quoted
from markovkit.limits import require_memory
from markovkit.numerics.arrays import Array, as_number_array, sum_by
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.statistics.order_selection import ObservedTransitions
from markovkit.numerics.statistics.transition_counting import (
    GAP,
    count_moves,
    factorize_keys,
    find_first_observations,
    histories,
)


@attrs.frozen(eq=False)
class TransitionCounts:
    states: States
    counts: Sparse
    initial_counts: Array  # the number of sequences that begin in each state
    absorbing_mask: Array  # the states declared absorbing

    def select_states(self, mask: Array) -> TransitionCounts:
        if mask.all():
            return self
        indices = np.flatnonzero(mask)
        return TransitionCounts(
            self.states.select_states(indices),
            self.counts.select_submatrix(indices),
            self.initial_counts[indices],
            self.absorbing_mask[indices],
        )


@attrs.frozen(eq=False, repr=False)
class SequenceCounter:
    """Sequences, with the estimator options that determine how they are counted."""

    data: Sequences
    ends: bool
    absorbing: tuple[State, ...]
    space: States | None

    def count_transitions(self, order: int, exact: bool) -> TransitionCounts:
        """Return the counts at `order`. No transition joins two sequences or crosses a gap."""
        data, absorbing_mask = self._prepare_sequences(order)
        states, codes = data.states, data.codes
        if order > 1:
            description = f"order {order} on {len(codes):,} observations"
            require_memory(len(codes) * (48 + 12 * order), description)
            history_codes, codes = histories(codes, data.offsets, len(states), order)
            states, codes = _merge_absorbing_histories(states, history_codes, codes, absorbing_mask)
            absorbing_mask = absorbing_mask[states.codes[:, -1]]

        weights = None if data.weights is None else as_number_array(data.weights, exact)
        counts = count_moves(codes, data.offsets, len(states), weights)
        first_positions = find_first_observations(codes, data.offsets)
        first_weights = (
            np.ones(len(first_positions), np.int64) if weights is None else weights[first_positions]
        )
        initial_counts = sum_by(codes[first_positions], first_weights, len(states))
        result = TransitionCounts(states, counts, initial_counts, absorbing_mask)
        if self.space is not None and order == 1:
            return result
        observed_mask = (np.diff(counts.indptr) > 0) | (initial_counts > 0)
        observed_mask[counts.indices] = True
        return result.select_states(observed_mask)

    def list_transitions(self) -> ObservedTransitions:
        """Return the individual transitions, except those out of absorbing states."""
        length = len(self.data.codes)
        require_memory(100 * length, f"comparing orders on {length:,} observations")
        data, absorbing_mask = self._prepare_sequences(1)
        weights = None if data.weights is None else as_number_array(data.weights, False)
        return ObservedTransitions.from_codes(
            data.codes, data.offsets, weights, absorbing_mask, self.ends
        )

    def _prepare_sequences(self, order: int) -> tuple[Sequences, Array]:
        """Return the sequences, reindexed and padded, and the mask of their absorbing states."""
        data, absorbing, space = self.data, self.absorbing, self.space
        if space is None and (order > 1 or self.ends):
            space = data.states.select_states(data.observed_indices)
        if space is not None:
            with blame("space"):
                data = data.reindex_states(space)
        if self.ends:
            data = _add_boundary_states(data, order)
            absorbing = (*absorbing, END)
        return data, build_absorbing_mask(data.states, absorbing)


@attrs.frozen(eq=False, repr=False)
class CountSource:
    """The sequences that a chain was fitted to, and their counts at the time of the fit."""

    counter: SequenceCounter
    counts: Sparse

    @property
    def data(self) -> Sequences:
        return self.counter.data

    def extract_transitions(self, order: int) -> ObservedTransitions:
        """Return the individual transitions behind a fit of this `order`."""
        # The sequences may share memory with the caller's array, so count them again first.
        if not self._is_unchanged(order):
            raise InputError(
                "the array that this chain was fitted to has changed since", hint="fit it again"
            )
        return self.counter.list_transitions()

    def _is_unchanged(self, order: int) -> bool:
        codes = self.data.codes
        if codes.min() < GAP or codes.max() >= len(self.data.states):
            return False
        counts = self.counter.count_transitions(order, exact=False).counts
        expected_values = as_number_array(self.counts.data, False)
        return (
            np.array_equal(counts.indptr, self.counts.indptr)
            and np.array_equal(counts.indices, self.counts.indices)
            and np.allclose(counts.data, expected_values, rtol=1e-9, atol=0)
        )


def build_absorbing_mask(states: States, absorbing: tuple[State, ...]) -> Array:
    mask = np.zeros(len(states), bool)
    with blame("absorbing"):
        mask[states.get_indices(absorbing)] = True
    return mask


def _add_boundary_states(data: Sequences, order: int) -> Sequences:
    for boundary_state in (START, END):
        if boundary_state in data.states:
            raise InputError(
                f"the data already has a state {quoted(boundary_state)}",
                "ends",
                hint=f'in place of "ends", set absorbing: "{END}"',
            )
    data = data.reindex_states(States([START, *data.states, END]))
    return data.pad_sequences([START] * order, [END])


def _merge_absorbing_histories(
    base_states: States, history_codes: Array, codes: Array, absorbing_mask: Array
) -> tuple[Histories, Array]:
    """Give each absorbing state a single history, and renumber `codes` to match."""
    if absorbing_mask.any():
        last_states = history_codes[:, -1]
        is_absorbed = absorbing_mask[last_states]
        history_codes = np.where(is_absorbed[:, None], last_states[:, None], history_codes)
        keys = np.where(is_absorbed, last_states, len(base_states) + np.arange(len(history_codes)))
        first_indices, merged_indices = factorize_keys(keys)
        history_codes = history_codes[first_indices]
        codes = np.append(merged_indices, GAP)[codes]
    return Histories(base_states, history_codes, np.flatnonzero(absorbing_mask).tolist()), codes
