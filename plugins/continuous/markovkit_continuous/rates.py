"""`estimate: rates`."""

from collections.abc import Mapping
from functools import partial

import attrs

import markovkit as mk
from markovkit.toolkit import (
    RawMatrix,
    Sparse,
    build_sparse_matrix,
    label_rows,
    quoted,
    resolve_declared_states,
    should_use_fractions,
    suggest_choice,
)
from markovkit_continuous.continuous_chain import ContinuousChain
from markovkit_continuous.rate_validation import align_columns, extract_rates
lazy from markovkit.toolkit import ModelBatch


@attrs.frozen(kw_only=True)
class Rates(mk.Estimator[mk.Matrix | None, ContinuousChain]):
    """A continuous-time Markov chain (CTMC) from rates, a generator matrix or a PRISM file.

    A rate is in transitions per unit of time: a repair that takes 8 hours on average has the
    rate 1/8, and then all times are in hours. The diagonal may be left at 0.

    Options:
        transitions: {from: {to: rate}}. An absorbing state has the row {}.
        rows: A list for each source state.
        states: The labels, in order. By default those of "transitions", or 0, 1, 2...
        space: A state space to use in place of "states".
        start: A state or a distribution: the default initial distribution of later steps.
    """

    instead_of_input = ("transitions", "rows")
    takes_batched_input = True

    transitions: Mapping[mk.State, Mapping[mk.State, mk.Number]] | None = None
    rows: list[list[mk.Number]] | None = None
    states: tuple[str | int, ...] | None = None
    space: mk.States | None = None
    start: mk.Start | None = None

    def check(self) -> None:
        if self.transitions is not None and self.rows is not None:
            raise mk.InputError('set "transitions" or "rows", not both', "rows")
        if (self.transitions is not None or self.rows is not None) and self.space is None:
            self._parse_options(None)

    def estimate(self, matrix: mk.Matrix | None, context: mk.Context) -> ContinuousChain:
        start = self.start
        if matrix is None:
            states, rates = self._parse_options(context)
        else:
            states, rates = self._convert_matrix(matrix, context.exact)
            if start is None and isinstance(matrix, RawMatrix) and states is matrix.rows:
                start = matrix.start
        return ContinuousChain(states, rates, start)

    def batch(self, matrix: mk.Matrix | None, context: mk.Context, size: int) -> ModelBatch:
        if matrix is not None:
            raise mk.Unbatchable
        states, rates = self._parse_options(context)
        return ModelBatch.from_matrix(rates, size, partial(ContinuousChain, states), self.start)

    def _parse_options(self, context: mk.Context | None) -> tuple[mk.States, Sparse]:
        states = resolve_declared_states(self.states, self.space)
        with mk.blame("rows" if self.transitions is None else "transitions"):
            rows = self.transitions
            if rows is None:
                rows = label_rows(self.rows or [], states, "row")
            if not rows:
                raise mk.InputError("expected at least one row")
            if states is None:
                states = _infer_states(rows)
            values = [rate for row in rows.values() for rate in row.values()]
            exact = context is not None and should_use_fractions(values, context)
            return states, extract_rates(states, build_sparse_matrix(states, rows, exact))

    def _convert_matrix(self, matrix: mk.Matrix, exact: bool) -> tuple[mk.States, Sparse]:
        states = resolve_declared_states(self.states, self.space) or matrix.rows
        entries = align_columns(matrix, exact)
        if len(states) != len(matrix):
            raise mk.InputError(
                f"{len(states)} states were named, but the matrix has {len(matrix)} rows"
            )
        if not isinstance(matrix.rows.labels, range) and states != matrix.rows:
            with mk.blame("states"):
                entries = entries.select_submatrix(matrix.rows.get_indices(states))
        try:
            return states, extract_rates(states, entries)
        except mk.InputError as error:
            error.option_path = ()  # The rows of an input matrix are not options of this step.
            raise


def _infer_states(rows: Mapping[mk.State, Mapping[mk.State, mk.Number]]) -> mk.States:
    """Return the states that have rows. A misspelled target must not become an absorbing state."""
    states = mk.States(rows)
    for source, row in rows.items():
        for target in row:
            if target not in states:
                fallback = f"if it is absorbing, add the row {target}: {{}}"
                hint = suggest_choice(target, states, fallback=fallback)
                raise mk.InputError(f"{quoted(target)} has no row", source, target, hint=hint)
    return states
