"""Sequences that retain facts about the table that they were read from."""

from typing import Any

from markovkit.data.sequences import Sequences
from markovkit.data.states import States
from markovkit.errors import InputError, listed
from markovkit.io.tables.time_notation import TimeNotation
from markovkit.numerics.arrays import Array


class DatedSequences(Sequences):
    """Sequences whose `times` are `datetime64`, and were written in `time_notation`."""

    def __init__(self, log: Sequences, time_notation: TimeNotation) -> None:
        vars(self).update(vars(log))
        self.time_notation = time_notation

    def reindex_states(self, states: States) -> Sequences:
        return DatedSequences(super().reindex_states(states), self.time_notation)


class TruncatedSequences(Sequences):
    """Sequences from which `where` removed some rows, so that their durations are ambiguous."""

    def __init__(self, log: Sequences, filter_columns: list[str]) -> None:
        vars(self).update(vars(log))
        self._log = log
        self._filter_columns = filter_columns

    @property
    def times(self) -> Array | None:  # type: ignore[override]
        raise InputError(
            f'"where" on {listed(self._filter_columns)} removed only some rows of a sequence, '
            "which changes its durations",
            hint='in the step that reads the log, replace "where" by "where_first" to keep the '
            'whole sequences whose first row matches, or by "where_rows" to keep the matching rows',
        )

    def reindex_states(self, states: States) -> Sequences:
        return TruncatedSequences(self._log.reindex_states(states), self._filter_columns)

    def to_pandas(self) -> Any:
        return self._log.to_pandas()
