"""Evaluation of a cohort model's formulas over a range of cycles and the points of a batch.

Every value here broadcasts to cycles x points. A value with two axes depends on the cycle.
"""

from collections.abc import Callable, Hashable, Mapping
from fractions import Fraction
from typing import Annotated, NoReturn, TypeGuard

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, Rest, validate_distribution
from markovkit_cohort.life_table import LifeTable

Amount = Annotated[mk.Formula, mk.Variables("cycle", "life_table")]
StateAmounts = Mapping[mk.State, Amount] | mk.Vector
TransitionRow = Mapping[mk.State, Amount | Rest] | mk.Vector
LifeTables = LifeTable | Mapping[str, LifeTable] | None

type _EvaluatedEntry = mk.Number | Array | Rest
type _ScalarRow = Mapping[mk.State, mk.Number | Rest]

# As strict as `validate_distribution`, so that a batch accepts no row that one point would reject.
_ROW_SUM_TOLERANCE = 1e-14
_ZERO_REMAINDER_TOLERANCE = 1e-15


@attrs.define
class InputEvaluator:
    """Evaluates options at `cycles`, a column vector. Constant values are cached by option path."""

    life_table: LifeTables
    exact: bool
    add_note: Callable[[str], None]
    cycles: Array = attrs.field(init=False)
    _constant_values: dict[Hashable, mk.Number | Array] = attrs.Factory(dict)

    def set_cycle_range(self, start: int, stop: int) -> None:
        self.cycles = np.arange(start, stop).astype(object if self.exact else float)[:, None]

    def as_array(self, value: object) -> Array:
        return np.asarray(value, object if self.exact else float)

    def evaluate_amount(self, amount: mk.Formula | mk.Number, *option_path: Hashable) -> Array:
        return self.as_array(self._evaluate_entry(amount, option_path))

    def evaluate_row(
        self,
        row: Mapping[mk.State, mk.Formula | mk.Number | Rest],
        description: str,
        *option_path: Hashable,
    ) -> Array:
        """Return the validated probabilities of `row`, as entries x cycles x points.

        `description` names the row in messages.
        """
        if option_path in self._constant_values:
            return self.as_array(self._constant_values[option_path])
        entries = {
            state: self._evaluate_entry(entry, (*option_path, state))
            for state, entry in row.items()
        }
        with mk.blame(*option_path):
            if _is_scalar_row(entries):
                probabilities = self._validate_scalar_row(entries, description)[:, None, None]
            else:
                probabilities = self._validate_array_row(entries, description)
        if not any(map(_depends_on_cycle, entries.values())):
            self._constant_values[option_path] = probabilities
        return probabilities

    def _validate_scalar_row(self, entries: _ScalarRow, description: str) -> Array:
        distribution = validate_distribution(entries, description, self.add_note)
        return self.as_array(list(distribution.values()))

    def _validate_array_row(
        self, entries: Mapping[mk.State, _EvaluatedEntry], description: str
    ) -> Array:
        """Fill in `rest` and check the sum for all cycles and points at once.

        A cycle and point that fails goes through the scalar check, which rescales or raises.
        """
        arrays = [
            np.atleast_2d(self.as_array(0 if entry is Rest.REST else entry))
            for entry in entries.values()
        ]
        probabilities = np.array(np.broadcast_arrays(*arrays))
        remainder = 1 - probabilities.sum(axis=0)
        rest_indices = [index for index, entry in enumerate(entries.values()) if entry is Rest.REST]
        if len(rest_indices) == 1:
            is_zero = abs(remainder) < _ZERO_REMAINDER_TOLERANCE
            probabilities[rest_indices[0]] = np.where(is_zero, 0, remainder)
            is_valid = (probabilities >= 0).all(axis=0)
        elif not rest_indices:
            is_valid = (probabilities >= 0).all(axis=0) & (abs(remainder) <= _ROW_SUM_TOLERANCE)
        else:
            is_valid = np.zeros(remainder.shape, bool)

        for cycle_index, point in np.argwhere(~is_valid).tolist():
            scalar_entries = {
                state: entry
                if entry is Rest.REST
                else probabilities.item(index, cycle_index, point)
                for index, (state, entry) in enumerate(entries.items())
            }
            try:
                scalar_row = self._validate_scalar_row(scalar_entries, description)
            except mk.InputError as error:
                error.message = f"in cycle {int(self.cycles.item(cycle_index)):,}, {error.message}"
                raise
            probabilities[:, cycle_index, point] = scalar_row
        return probabilities

    def _evaluate_entry(
        self, entry: mk.Formula | mk.Number | Rest, option_path: tuple[Hashable, ...]
    ) -> _EvaluatedEntry:
        if not isinstance(entry, mk.Formula):
            return entry
        if option_path in self._constant_values:
            return self._constant_values[option_path]
        with mk.blame(*option_path):
            value: mk.Number | Array = entry(
                cycle=self.cycles, life_table=self._build_life_table_variable()
            )
            if not np.isfinite(np.asarray(value, float)).all():
                raise mk.InputError(f'the formula "{entry}" is infinite, expected a finite number')
        if not _depends_on_cycle(value):
            self._constant_values[option_path] = value
        return value

    def _build_life_table_variable(self) -> mk.Vector:
        """Return the value of `life_table` in formulas: one table, or a vector of named tables."""
        if self.life_table is None:
            return _MissingLifeTable(["60"], [Fraction(0)])
        if isinstance(self.life_table, LifeTable):
            return self.life_table
        tables = np.fromiter(self.life_table.values(), object, len(self.life_table))
        return mk.Vector(self.life_table, tables)


class _MissingLifeTable(mk.Vector):
    """A placeholder that raises an `InputError` only if a formula uses it."""

    def __getitem__(self, age: object) -> NoReturn:
        raise mk.InputError(
            'the formula uses a life table, but the option "life_table" is not set',
            hint="set it to a step such as {read: life_table, path: ..}",
        )


def _is_scalar_row(entries: Mapping[mk.State, _EvaluatedEntry]) -> TypeGuard[_ScalarRow]:
    return not any(isinstance(entry, np.ndarray) for entry in entries.values())


def _depends_on_cycle(value: _EvaluatedEntry) -> bool:
    return isinstance(value, np.ndarray) and value.ndim >= 2
