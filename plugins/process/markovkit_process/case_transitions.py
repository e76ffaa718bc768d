"""The cases of an event log, replayed as transitions of a chain."""

from functools import cached_property

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import END, GAP, START, Array, as_number_array, compute_offsets, histories
from markovkit_process.chain_states import find_absorbing_states, has_boundary_states

_BYTES_PER_EVENT = 120


@attrs.frozen(kw_only=True, slots=False)
class LogOptions:
    """
    Options:
        log: The event log to use. By default, the log that the chain was fitted to.
    """

    log: mk.Sequences | None = None

    def find_log(self, chain: mk.Chain) -> mk.Sequences | None:
        """Return the `log` option, else the log that `chain` was fitted to, else None."""
        if self.log is None and chain.fit is not None and chain.fit.data is not None:
            return chain.fit.data
        return self.log

    def replay_log(self, chain: mk.Chain, *, stop_at_absorbing: bool = True) -> CaseTransitions:
        log = self.find_log(chain)
        if log is None:
            raise mk.InputError(
                'a chain that was entered explicitly, adjusted or sampled by "intervals" has no '
                "event log",
                hint='specify one with "log"',
            )
        return CaseTransitions(chain, log, stop_at_absorbing=stop_at_absorbing)


class CaseTransitions:
    """The transitions of each nonempty case of `log`, from "(start)" to "(end)".

    With `stop_at_absorbing`, a case ends at its first absorbing state. Transitions into or out of
    a missing value are omitted.

    Attributes:
        states: The chain's base states, followed by the activities that only the log has.
        case_indices: For each transition, its case.
        sources, targets: For each transition, its states in the chain. `chain.size` stands for a
            state that the chain lacks.
        target_codes: For each transition, the index in `states` of the activity that it enters.
        transition_weights: For each transition, its weight in the log.
        offsets: Case k has the transitions `offsets[k]:offsets[k + 1]`.
        log_indices: For each case, its index in `log`.
        case_weights: For each case, the weight of its first event.
        complete_mask: The cases that have no missing value.
    """

    def __init__(
        self, chain: mk.Chain, log: mk.Sequences, *, stop_at_absorbing: bool = True
    ) -> None:
        if not has_boundary_states(chain):
            raise mk.InputError(
                'the chain has no "(start)" and "(end)" states to delimit cases',
                hint='fit with "ends: true"',
            )
        event_count = len(log.codes)
        mk.require_memory(_BYTES_PER_EVENT * event_count, f"replaying {event_count:,} events")
        self.chain = chain
        self.log = log
        base_states, _ = chain.base_mapping
        observed_states = log.states.select_states(log.observed_indices)
        unknown_labels = [label for label in observed_states if label not in base_states]
        self.states = mk.States([*base_states, *unknown_labels])
        self.log_indices = np.flatnonzero(np.diff(log.offsets))

        padded = log.reindex_states(self.states).pad_sequences([START] * chain.order, [END])
        case_count = len(padded)
        case_starts = padded.offsets[:-1]
        event_states = self._find_event_states(padded)
        event_cases = np.repeat(np.arange(case_count), np.diff(padded.offsets))

        # The two extra entries are for the indices `chain.size` and GAP.
        stop_mask = np.append(find_absorbing_states(chain) & stop_at_absorbing, [False, False])
        prior_stop_counts = compute_offsets(stop_mask[event_states])
        active_mask = prior_stop_counts[:-1] == prior_stop_counts[case_starts][event_cases]
        cases_with_gaps = event_cases[active_mask & (padded.codes == GAP)]
        self.complete_mask = np.bincount(cases_with_gaps, minlength=case_count) == 0

        is_transition = (
            active_mask[1:]
            & (event_cases[1:] == event_cases[:-1])
            & (event_states[1:] != GAP)
            & (event_states[:-1] != GAP)
        )
        target_events = np.flatnonzero(is_transition) + 1
        self._target_events = target_events
        self._padded_offsets = padded.offsets
        self.case_indices = event_cases[target_events]
        self.sources = event_states[target_events - 1]
        self.targets = event_states[target_events]
        self.target_codes = padded.codes[target_events]
        self.offsets = compute_offsets(np.bincount(self.case_indices, minlength=case_count))

        weights = np.ones(len(event_states), np.int64) if padded.weights is None else padded.weights
        self.transition_weights = weights[target_events]
        self.case_weights = weights[case_starts]

    def __len__(self) -> int:
        return len(self.log_indices)

    def _find_event_states(self, padded: mk.Sequences) -> Array:
        """Return the chain's state at each event: its index, `chain.size` if unknown, or GAP."""
        chain = self.chain
        distinct_histories, history_indices = histories(
            padded.codes, padded.offsets, len(self.states), chain.order
        )
        state_indices = []
        for history in distinct_histories.tolist():
            state_index = chain.states.find_index([self.states[code] for code in history])
            state_indices.append(chain.size if state_index is None else state_index)
        event_states: Array = np.array([*state_indices, GAP])[history_indices]
        return event_states

    @cached_property
    def entry_indices(self) -> Array:
        """Each transition's index in `chain.sparse_matrix.data`, or -1 if the chain lacks it."""
        matrix = self.chain.sparse_matrix
        entry_numbers = matrix.with_data(np.arange(1.0, len(matrix.data) + 1))
        known_mask = (self.sources < self.chain.size) & (self.targets < self.chain.size)
        one_based = np.where(known_mask, entry_numbers.get_values(self.sources, self.targets), 0)
        return one_based.astype(np.int64) - 1

    @cached_property
    def transition_log_probabilities(self) -> Array:
        probabilities = as_number_array(self.chain.sparse_matrix.data, False)
        log_probabilities: Array = np.append(np.log(probabilities), -np.inf)[self.entry_indices]
        return log_probabilities

    def compute_case_log_probabilities(self) -> Array:
        return np.bincount(self.case_indices, self.transition_log_probabilities, len(self))

    def compute_sojourn_times(self) -> Array:
        """Return each transition's duration in the log's unit: 0 from "(start)" and to "(end)"."""
        times = self.log.times
        if times is None:
            raise mk.InputError("the log has no timestamps", hint='read it with a "time" column')
        order = self.chain.order
        # Padding added `order` events before each case and one after it.
        log_events = self._target_events - order - self.case_indices * (order + 1)
        positions = self._target_events - self._padded_offsets[self.case_indices]
        timed_mask = (positions > order) & (self.target_codes != self.states.index(END))
        log_events = np.where(timed_mask, log_events, 0)
        sojourn_times: Array = times[log_events] - times[np.maximum(log_events - 1, 0)]
        return sojourn_times

    def select_complete_cases(self, context: mk.Context) -> Array:
        """Return the indices of the cases without a missing value, and note any others."""
        if not self.complete_mask.any():
            raise mk.InputError("every case has a missing value")
        if incomplete_count := np.count_nonzero(~self.complete_mask):
            context.note(f"{incomplete_count:,} case(s) with a missing value were excluded")
        return np.flatnonzero(self.complete_mask)

    def get_activity_codes(self, case_index: int) -> list[int]:
        """Return the activities of a case as indices in `states`, without "(end)"."""
        start, stop = self.offsets[case_index : case_index + 2]
        codes: list[int] = self.target_codes[start:stop].tolist()
        return codes[:-1] if self.states[codes[-1]] == END else codes
