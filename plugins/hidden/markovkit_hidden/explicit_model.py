"""`estimate: hidden`: a hidden Markov model from explicit parameters."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, ProbabilityEntry, listed, validate_rows
from markovkit_hidden.emissions import Categorical, Gaussian
from markovkit_hidden.hidden_markov_model import MAX_STATES, HiddenModel

ProbabilityRows = (
    Mapping[mk.State, Mapping[mk.State, ProbabilityEntry]] | list[list[ProbabilityEntry]]
)
Mean = Annotated[float, mk.Bounds(-1e100, 1e100)]
StandardDeviation = Annotated[float, mk.Bounds(1e-100, 1e100)]


@attrs.frozen(kw_only=True)
class Hidden(mk.Estimator[mk.Chain | None, HiddenModel]):
    """A hidden Markov model (HMM) from explicit parameters, or from a chain plus emissions.

    Options:
        transitions: The transition matrix: {from: {to: probability}}, or a list of rows.
        states: The state labels, in order. By default those of "transitions", or 0, 1, 2...
        start: The initial state or distribution. By default the chain's own, or else its
            stationary distribution.
        emissions: The emission matrix: {state: {symbol: probability}}, or a list of rows for the
            symbols 0, 1, 2...
        means: The means of Gaussian emissions: {state: mean}, or a list.
        sds: Their standard deviations: {state: sd}, a list, or one number for all states.
    """

    instead_of_input = ("transitions",)

    transitions: ProbabilityRows | None = None
    states: tuple[str | int, ...] | None = None
    start: mk.Start | None = None
    emissions: ProbabilityRows | None = None
    means: Mapping[mk.State, Mean] | list[Mean] | None = None
    sds: (
        Mapping[mk.State, StandardDeviation] | list[StandardDeviation] | StandardDeviation | None
    ) = None

    def check(self) -> None:
        is_categorical = self.emissions is not None and self.means is None and self.sds is None
        is_gaussian = self.emissions is None and self.means is not None and self.sds is not None
        if not (is_categorical or is_gaussian):
            raise mk.InputError('expected either "emissions", or both "means" and "sds"')
        if self.states is not None and self.transitions is None:
            raise mk.InputError('"states" requires "transitions"', "states")

    def estimate(self, chain: mk.Chain | None, context: mk.Context) -> HiddenModel:
        if chain is None:
            chain = self._build_chain(context)
        if chain.order > 1:
            raise mk.InputError(f"the hidden chain has order {chain.order}, expected order 1")
        if chain.size > MAX_STATES:
            raise mk.InputError(
                f"the hidden chain has {chain.size:,} states, expected at most {MAX_STATES:,}"
            )
        start = self.start
        if start is None and chain.start is None:
            start = mk.Stationary().solve(chain, context).distribution
        chain = mk.Chain(chain.storage, chain.states, start=chain.initial(start, context.note))
        return HiddenModel(chain, self._build_emissions(chain.states, context))

    def _build_chain(self, context: mk.Context) -> mk.Chain:
        if not isinstance(self.transitions, list):
            estimator = mk.Given(transitions=self.transitions, states=self.states)
            return estimator.estimate(None, context)
        try:
            return mk.Given(rows=self.transitions, states=self.states).estimate(None, context)
        except mk.InputError as error_group:
            # The option "rows" of `estimate: given` is called "transitions" here.
            for error in error_group.errors:
                error.option_path = tuple(
                    "transitions" if key == "rows" else key for key in error.option_path
                )
            raise

    def _build_emissions(self, states: mk.States, context: mk.Context) -> Categorical | Gaussian:
        if self.emissions is not None:
            with mk.blame("emissions"):
                return _build_categorical(states, self.emissions, context)
        assert self.means is not None and self.sds is not None  # Ensured by `check`.
        with mk.blame("means"):
            means = _build_state_array(states, self.means)
        with mk.blame("sds"):
            sds = _build_state_array(states, self.sds)
        return Gaussian(means, sds)


def _order_by_state[T](states: mk.States, entries: Mapping[mk.State, T] | Sequence[T]) -> list[T]:
    """Return one of `entries` for each state, in the order of `states`."""
    if isinstance(entries, Mapping):
        entry_by_index = {}
        for state, entry in entries.items():
            with mk.blame(state):
                entry_by_index[states.index(state)] = entry
        missing = [state for index, state in enumerate(states) if index not in entry_by_index]
        if missing:
            raise mk.InputError(f"there is no entry for the state(s) {listed(missing, 5)}")
        return [entry_by_index[index] for index in range(len(states))]
    if len(entries) != len(states):
        raise mk.InputError(f"expected {len(states)} entries, one per state, got {len(entries)}")
    return list(entries)


def _build_state_array(
    states: mk.States, values: Mapping[mk.State, float] | list[float] | float
) -> Array:
    if isinstance(values, int | float):
        return np.full(len(states), values, np.float64)
    return np.array(_order_by_state(states, values), np.float64)


def _build_categorical(
    states: mk.States, emission_rows: ProbabilityRows, context: mk.Context
) -> Categorical:
    ordered_rows: list[Mapping[mk.State, ProbabilityEntry] | list[ProbabilityEntry]]
    ordered_rows = _order_by_state(states, emission_rows)
    row_by_state: dict[mk.State, Mapping[mk.State, ProbabilityEntry]] = {
        state: row if isinstance(row, Mapping) else dict(enumerate(row))
        for state, row in zip(states, ordered_rows, strict=True)
    }
    rows = validate_rows(row_by_state, context.note).values()
    symbols = mk.States({str(symbol): symbol for row in rows for symbol in row}.values())
    probabilities = np.zeros((len(states), len(symbols)))
    for state_index, row in enumerate(rows):
        probabilities[state_index, symbols.get_indices(row)] = list(row.values())
    return Categorical(symbols, probabilities)
