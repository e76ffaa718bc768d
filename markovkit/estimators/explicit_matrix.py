"""`estimate: given`: a chain from an explicit transition matrix."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import attrs

from markovkit.component.base import Estimator
from markovkit.component.batch_partition import Unbatchable
from markovkit.component.context import Context
from markovkit.component.option_types import Number, ProbabilityEntry
from markovkit.data.labeled_arrays import Matrix
from markovkit.data.raw_matrix import RawMatrix, RawRateMatrix
from markovkit.data.states import Label, State, States, format_label
from markovkit.errors import InputError, blame, listed, quoted, suggest_choice
from markovkit.models.discrete_chain import Chain
from markovkit.models.matrix_construction import (
    build_sparse_matrix,
    label_rows,
    resolve_declared_states,
    select_storage,
    should_use_fractions,
)
from markovkit.models.row_rules import RowSumError
from markovkit.models.row_validation import (
    normalize_matrix_rows,
    rescale_rounded_rows,
    validate_rows,
)
from markovkit.numerics.arrays import as_number_array
from markovkit.numerics.csr_matrix import Sparse
lazy from markovkit.models.model_batch import ModelBatch


class _InlineMatrix(NamedTuple):
    """The validated value of the option "transitions", "rows" or "columns"."""

    states: States
    rows: dict[State, dict[State, Number]]
    notes: list[str]


@attrs.frozen(kw_only=True)
class Given(Estimator[Matrix | None, Chain]):
    """A chain from an explicit transition matrix, written inline or read by another step.

    Options:
        transitions: The transition probabilities, as {from: {to: probability}}. One entry in a
            row may be "rest": 1 minus the others.
        rows: The transition matrix, with a row for each source state (row-stochastic).
        columns: The transition matrix as some books print it, with a column for each source
            state (column-stochastic).
        states: The state labels, in order. By default the keys of "transitions", or 0, 1, 2...
        space: A state space to use instead of "states".
        normalize: Divide each row by its sum, which may be any positive number.
    """

    instead_of_input = ("transitions", "rows", "columns")
    takes_batched_input = True

    transitions: Mapping[State, Mapping[State, ProbabilityEntry]] | None = None
    rows: list[list[ProbabilityEntry]] | None = None
    columns: list[list[ProbabilityEntry]] | None = None
    states: tuple[Label, ...] | None = None
    space: States | None = None
    normalize: bool = False

    def check(self) -> None:
        if self._matrix_options and self.space is None:
            _ = self._inline_matrix  # Validates the rows, and caches them for `estimate`.

    def estimate(self, matrix: Matrix | None, context: Context) -> Chain:
        if isinstance(matrix, RawMatrix):
            return self._convert_raw_matrix(matrix, context)
        if matrix is not None:
            return self._convert_matrix(matrix, context)
        return self._build_chain(self._build_inline_matrix(context))

    def batch(self, matrix: Matrix | None, context: Context, size: int) -> ModelBatch:
        if matrix is not None:
            raise Unbatchable
        return ModelBatch.from_matrix(self._build_inline_matrix(context), size, self._build_chain)

    def _build_chain(self, matrix: Sparse) -> Chain:
        with blame(*self._matrix_options):
            return Chain(select_storage(matrix), self._inline_matrix.states)

    def _build_inline_matrix(self, context: Context) -> Sparse:
        states, rows, notes = self._inline_matrix
        for note in notes:
            context.note(note)
        probabilities = (value for row in rows.values() for value in row.values())
        exact = should_use_fractions(probabilities, context)
        with blame(*self._matrix_options):
            return build_sparse_matrix(states, rows, exact)

    @property
    def _matrix_options(self) -> list[str]:
        """The names of the options that are set to a matrix."""
        options = {"transitions": self.transitions, "rows": self.rows, "columns": self.columns}
        return [name for name, value in options.items() if value is not None]

    @cached_property
    def _inline_matrix(self) -> _InlineMatrix:
        option, *other_options = self._matrix_options
        if other_options:
            raise InputError(f'set "{option}" or "{other_options[0]}", not both', other_options[0])
        states = resolve_declared_states(self.states, self.space)
        axis_name = "column" if option == "columns" else "row"
        notes: list[str] = []
        with blame(option):
            entries = self._label_entries(states, axis_name)
            if not entries:
                raise InputError("expected at least one row")
            try:
                rows = validate_rows(
                    entries, notes.append, normalize=self.normalize, axis_name=axis_name
                )
            except InputError as error:
                if self.transitions is None:
                    _convert_paths_to_indices(error, list(entries), option == "columns")
                raise
            if states is None:
                states = States(rows)
                _require_row_for_each_target(states, rows)
            _require_row_for_each_state(states, rows)
        return _InlineMatrix(states, rows, notes)

    def _label_entries(
        self, states: States | None, axis_name: str
    ) -> dict[State, dict[State, ProbabilityEntry]]:
        """Return the inline matrix as `{source: {target: entry}}`."""
        if self.transitions is not None:
            return {source: dict(row) for source, row in self.transitions.items()}
        entries = label_rows(self.rows or self.columns or [], states, axis_name)
        if self.columns is None:
            return entries
        return {
            source: {target: entries[target][source] for target in entries} for source in entries
        }

    def _convert_matrix(self, matrix: Matrix, context: Context) -> Chain:
        states = resolve_declared_states(self.states, self.space)
        entries = Sparse.from_matrix(matrix.storage)
        if self.normalize or (context.exact and entries.dtype.kind != "f"):
            entries = entries.with_data(as_number_array(entries.data, context.exact))
        if self.normalize:
            entries = normalize_matrix_rows(entries, matrix.rows)
        return Chain(Matrix(matrix.rows, matrix.columns, select_storage(entries)), states)

    def _convert_raw_matrix(self, matrix: RawMatrix, context: Context) -> Chain:
        states = resolve_declared_states(self.states, self.space)
        if isinstance(matrix, RawRateMatrix):
            raise InputError(
                "the file holds transition rates, not probabilities", hint='use "estimate: rates"'
            )
        matrix.require_square()
        entries = Sparse.from_matrix(matrix.storage)
        entries = entries.with_data(as_number_array(entries.data, context.exact))
        if self.normalize:
            entries = normalize_matrix_rows(entries, matrix.rows)
        else:
            try:
                entries = rescale_rounded_rows(entries, matrix.rows, context.note)
            except RowSumError as error:
                if error.is_transposed:
                    error.hint = 'change "orientation" in the step that reads the matrix'
                else:
                    error.hint = 'for counts or coarsely rounded entries, set "normalize: true"'
                raise
        transition_matrix = Matrix(matrix.rows, matrix.columns, select_storage(entries))
        return Chain(transition_matrix, states, start=matrix.start if states is None else None)


def _convert_paths_to_indices(error: InputError, labels: list[object], by_column: bool) -> None:
    """Replace the state labels in each option path with indices into the nested lists."""
    for member in error.errors:
        indices = [labels.index(label) for label in member.option_path]
        if by_column:
            # An error about a whole column is located at its first entry.
            target_index = indices[1] if len(indices) > 1 else 0
            indices = [target_index, indices[0]]
        member.option_path = tuple(indices)


def _require_row_for_each_target(
    states: States, rows: Mapping[State, Mapping[State, Number]]
) -> None:
    for source, row in rows.items():
        for target in row:
            if target not in rows and target not in states:
                name = format_label(target)
                absorbing_hint = f"if it is absorbing, add the row {name}: {{{name}: 1}}"
                raise InputError(
                    f"the target state {quoted(name)} has no row",
                    source,
                    target,
                    hint=suggest_choice(name, states, fallback=absorbing_hint),
                )


def _require_row_for_each_state(
    states: States, rows: Mapping[State, Mapping[State, Number]]
) -> None:
    source_indices = set()
    for source in rows:
        with blame(source):
            source_indices.add(states.index(source))
    if len(source_indices) < len(states):
        missing_states = (
            states[index] for index in range(len(states)) if index not in source_indices
        )
        raise InputError(f"there is no row for {listed(missing_states, 5)}")
