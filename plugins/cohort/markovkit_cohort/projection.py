"""Projection of a cohort through all its cycles, for one sweep point or a batch of them."""

from collections.abc import Hashable, Iterator, Mapping
from fractions import Fraction

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, ProbabilityEntry, Rest, listed, quoted
from markovkit_cohort.cohort_options import CohortOptions
from markovkit_cohort.cohort_trace import TransitionList, stack_probabilities
from markovkit_cohort.cycle_correction import compute_cycle_weights, get_start_fraction
from markovkit_cohort.time_varying_inputs import InputEvaluator, StateAmounts

# Cycles are processed in chunks of about this many probabilities, which bounds memory use.
_CHUNK_ENTRIES = 1 << 20


class CohortProjection:
    """A cohort model whose transitions come from `chain`, or from `options` if that is None."""

    def __init__(
        self, options: CohortOptions, chain: mk.Chain | None, context: mk.Context, point_count: int
    ) -> None:
        self._options = options
        self._chain = chain
        self._context = context
        self._point_count = point_count
        self._evaluator = InputEvaluator(options.life_table, context.exact, context.note)
        self._rows = options.transitions or {}
        if chain is not None and chain.order > 1:
            raise mk.InputError(f"the chain has order {chain.order}, but a cohort needs order 1")
        self.states = mk.States(self._rows) if chain is None else chain.states
        self._transitions = self._list_transitions()

    def run_cycles(self, *, record_trace: bool) -> tuple[Array, Array]:
        """Return the totals, as rewards x points, and the trace, as rows x states x points.

        The trace has a row for each cycle only if `record_trace`; otherwise it has row 0 alone.
        """
        cycle_count = self._options.cycles
        row_count = 1 + cycle_count if record_trace else 1
        mk.require_memory(
            16 * row_count * len(self.states) * self._point_count,
            f"a trace of {cycle_count:,} cycles and {len(self.states):,} states",
        )
        cohort = self._build_initial_cohort()
        full_trace = np.empty((row_count, *cohort.shape), cohort.dtype)
        full_trace[0] = cohort
        reward_names = self._options.reward_names
        totals = np.zeros((len(reward_names), self._point_count), cohort.dtype)
        entries_per_cycle = len(self._transitions.sources) * self._point_count
        chunk_size = max(1, _CHUNK_ENTRIES // entries_per_cycle)
        for start in range(1, cycle_count + 1, chunk_size):
            stop = min(start + chunk_size, cycle_count + 1)
            self._evaluator.set_cycle_range(start, stop)
            probabilities = self._evaluate_probabilities()
            inflow = dict(self._evaluate_amounts(self._options.inflow, "inflow"))
            trace = self._transitions.compute_trace(cohort, probabilities, inflow, stop - start)
            if any((amounts < 0).any() for amounts in inflow.values()):
                raise mk.InputError("an inflow cannot be negative", "inflow")
            for index, name in enumerate(reward_names):
                for discounted_rewards in self._discount_rewards(name, trace, probabilities):
                    totals[index] += discounted_rewards.sum(axis=0)
            cohort = trace[-1]
            if record_trace:
                full_trace[start:stop] = trace[1:]
            self._context.progress(stop - 1, cycle_count)
        return totals, full_trace

    def _resolve_state(self, state: object, *option_path: Hashable) -> int:
        with mk.blame(*option_path):
            return self.states.index(state)

    def _list_transitions(self) -> TransitionList:
        if self._chain is not None:
            matrix = self._chain.sparse_matrix
            return TransitionList(matrix.row_indices, matrix.indices)
        pairs = [
            (source_index, self._resolve_state(target, "transitions", source, target))
            for source_index, (source, row) in enumerate(self._rows.items())
            for target in row
        ]
        sources, targets = np.array(pairs, np.int64).reshape(-1, 2).T
        return TransitionList(sources, targets)

    def _get_start_entries(self) -> Mapping[mk.State, ProbabilityEntry]:
        start = self._options.start
        if start is not None:
            return start if isinstance(start, Mapping) else {start: Fraction(1)}
        if self._chain is not None and self._chain.start is not None:
            return self._chain.start
        raise mk.InputError(
            "the initial cohort is missing",
            hint=f'set "start" to a state ({listed(self.states, 4)}), proportions or counts',
        )

    def _build_initial_cohort(self) -> Array:
        entries = self._get_start_entries()
        if all(map(_is_count, entries.values())):
            amounts = list(map(self._evaluator.as_array, entries.values()))
        else:
            self._evaluator.set_cycle_range(1, 2)
            amounts = list(self._evaluator.evaluate_row(entries, '"start"', "start")[:, 0])
        size = self._evaluator.as_array(self._options.size)
        cohort = np.zeros((len(self.states), self._point_count), size.dtype)
        for state, amount in zip(entries, amounts, strict=True):
            cohort[self._resolve_state(state, "start", state)] += amount * size
        return cohort

    def _evaluate_probabilities(self) -> Array:
        """Return the probabilities in the current cycles, as cycles x transitions x points."""
        if self._chain is not None:
            rows = [self._evaluator.as_array(self._chain.sparse_matrix.data)[:, None, None]]
        else:
            rows = [
                self._evaluator.evaluate_row(row, f"row {quoted(name)}", "transitions", state)
                for name, (state, row) in zip(self.states.names, self._rows.items(), strict=True)
            ]
        return stack_probabilities(rows, self._point_count)

    def _evaluate_amounts(
        self, amounts: StateAmounts, *option_path: Hashable
    ) -> Iterator[tuple[int, Array]]:
        """Yield the index of each state in `amounts`, and its amount in the current cycles."""
        for state, amount in amounts.items():
            state_index = self._resolve_state(state, *option_path, state)
            yield state_index, self._evaluator.evaluate_amount(amount, *option_path, state)

    def _discount_rewards(self, name: str, trace: Array, probabilities: Array) -> Iterator[Array]:
        """Yield what each state and transition adds to the reward `name`, as cycles x points."""
        evaluator = self._evaluator
        counting = self._options.counting
        growth_factor = evaluator.as_array(Fraction(1) + self._options.get_discount_rate(name))
        start_discounts = growth_factor ** (1 - evaluator.cycles)
        end_discounts = growth_factor**-evaluator.cycles

        start_weights, end_weights = compute_cycle_weights(counting, evaluator)
        start_weights = start_weights * start_discounts
        end_weights = end_weights * end_discounts
        state_rewards = self._options.rewards.get(name, {})
        for state_index, amount in self._evaluate_amounts(state_rewards, "rewards", name):
            occupancy = end_weights * trace[1:, state_index]
            if start_weights.any():
                occupancy += start_weights * trace[:-1, state_index]
            yield amount * occupancy

        start_fraction = get_start_fraction(counting, evaluator)
        for rewards in self._compute_transition_rewards(name, trace, probabilities):
            yield rewards * (
                start_fraction * start_discounts + (1 - start_fraction) * end_discounts
            )

    def _compute_transition_rewards(
        self, name: str, trace: Array, probabilities: Array
    ) -> Iterator[Array]:
        """Yield each transition's undiscounted reward `name`, as cycles x points."""
        sources, targets = self._transitions.sources, self._transitions.targets
        for source, row in self._options.move_rewards.get(name, {}).items():
            option_path = ("move_rewards", name, source)
            source_index = self._resolve_state(source, *option_path)
            amounts = self._evaluate_amounts(row, *option_path)
            for target, (target_index, amount) in zip(row, amounts, strict=True):
                matches = np.flatnonzero((sources == source_index) & (targets == target_index))
                if not len(matches) and self._chain is None:
                    raise mk.InputError(
                        f"there is no transition from {quoted(source)} to {quoted(target)}",
                        *option_path,
                        target,
                    )
                for transition_index in matches:
                    flows = trace[:-1, source_index] * probabilities[:, transition_index]
                    yield amount * flows


def _is_count(entry: ProbabilityEntry) -> bool:
    """Return whether `entry` is a non-negative integer, at every point if it is batched."""
    return entry is not Rest.REST and bool(np.all((entry >= 0) & (entry % 1 == 0)))
