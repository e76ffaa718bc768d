"""A matrix as read from a file, before its rows are validated."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Self

import numpy as np

from markovkit.data.labeled_arrays import Matrix
from markovkit.data.states import State, States
from markovkit.errors import InputError, UnknownStateError, listed, quoted
from markovkit.numerics.arrays import Array


class LabeledStates(States):
    """The states 0 to `state_count` - 1, with named subsets, as in a PRISM label file.

    The name of a subset with one member is valid wherever a state is. The name of a larger subset
    is valid only in a list of states.
    """

    def __init__(self, state_count: int, state_sets: Mapping[str, Array]) -> None:
        super().__init__(range(state_count))
        self.state_sets = state_sets

    def find_index(self, state: object) -> int | None:
        members = self.state_sets.get(str(state))
        if members is not None and len(members) == 1:
            return int(members[0])
        return super().find_index(state)

    def index(self, state: object, *_: int) -> int:
        if state in self:
            return super().index(state)
        name = str(state)
        if name in self.state_sets:
            member_count = len(self.state_sets[name])
            raise InputError(f"{quoted(name)} labels {member_count:,} states, expected one state")
        raise UnknownStateError(
            name,
            hint=f"the states are the numbers 0 to {len(self) - 1}, "
            f"with the labels {listed(self.state_sets)}",
        )

    def get_indices(self, states: Iterable[object]) -> Array:
        index_groups = [
            self.state_sets[name] if name in self.state_sets else [self.index(name)]
            for name in map(str, states)
        ]
        return np.concatenate([np.zeros(0, np.int64), *index_groups])


class RawMatrix(Matrix):
    """A matrix whose rows may be rounded or percentages. Reports show only its `summary`."""

    @property
    def start(self) -> dict[State, Fraction] | None:
        """The uniform distribution over the states labeled "init", or None if there are none."""
        if not isinstance(self.rows, LabeledStates):
            return None
        initial_states = self.rows.state_sets.get("init", ())
        return {int(state): Fraction(1, len(initial_states)) for state in initial_states} or None

    def require_square(self) -> None:
        if len(self.rows) < len(self.columns):
            missing_rows = (state for state in self.columns if state not in self.rows)
            raise InputError(
                f"the matrix has no row for {listed(missing_rows, 5)}",
                hint="for an absorbing state, add a row with 1 on the diagonal",
            )
        if len(self.columns) < len(self.rows):
            missing_columns = (state for state in self.rows if state not in self.columns)
            raise InputError(f"the matrix has no column for {listed(missing_columns, 5)}")

    def to_transpose(self) -> Self:
        storage = self.storage
        transpose = storage.T if isinstance(storage, np.ndarray) else storage.to_transpose()
        return type(self)(self.columns, self.rows, transpose)

    def summary(self) -> dict[str, object]:
        values = self.storage if isinstance(self.storage, np.ndarray) else self.storage.data
        fields: dict[str, object] = {
            "rows": len(self.rows),
            "columns": len(self.columns),
            "entries": int(np.count_nonzero(values)),
        }
        if isinstance(self.rows, LabeledStates):
            state_sets = self.rows.state_sets
            fields["labels"] = {name: len(members) for name, members in state_sets.items()}
        return fields


class RawRateMatrix(RawMatrix):
    """A matrix whose file declares it to hold the transition rates of a continuous-time chain."""
