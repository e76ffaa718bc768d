"""Column lookup, numeric conversion and grouping for a `Table`."""

from collections.abc import Sequence
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np

from markovkit.data.labeled_arrays import Table, Vector
from markovkit.errors import InputError, quoted, suggest_choice
from markovkit.numerics.arrays import Array


def get_column(table: Table, name: str) -> Any:
    """Return the column `name`. `totals.cost` selects one entry from a column of vectors."""
    if name in table.columns:
        return table.columns[name]
    for column_name, cells in table.columns.items():
        prefix = f"{column_name}."
        if name.startswith(prefix) and all(isinstance(cell, Vector | None) for cell in cells):
            label = name.removeprefix(prefix)
            entries = [cell.get(label) if cell else None for cell in cells]
            if any(entry is not None for entry in entries):
                return entries
    raise InputError(
        f"the table has no column {quoted(name)}",
        hint=suggest_choice(name, expand_column_names(table)),
    )


def expand_column_names(table: Table) -> list[str]:
    """Return the column names, with `column.state` for each entry in a column of vectors."""
    names: list[str] = []
    for name, cells in table.columns.items():
        first_value = next((cell for cell in cells if cell is not None), None)
        if isinstance(first_value, Vector):
            # The vectors usually share one state space, so each space is listed only once.
            spaces = {id(cell.states): cell.states for cell in cells if isinstance(cell, Vector)}
            labels = dict.fromkeys(label for states in spaces.values() for label in states.names)
            names += [f"{name}.{label}" for label in labels]
        else:
            names.append(name)
    return names


def convert_to_floats(cells: Array | Sequence[object]) -> Array | None:
    """Return `cells` as floats, with NaN for None. Return None if the column is not numeric."""
    is_numeric_array = isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf"
    if not is_numeric_array:
        cell_types = set(map(type, cells)) - {NoneType}
        if not cell_types or not all(issubclass(cell_type, Real) for cell_type in cell_types):
            return None
    return np.asarray(cells, np.float64)


def factorize_cells(cells: Array | Sequence[object]) -> tuple[list[Any], Array]:
    """Return the distinct cells in order of first occurrence, and each row's index into them."""
    values = cells.tolist() if isinstance(cells, np.ndarray) else cells
    try:
        code_by_value = {value: code for code, value in enumerate(dict.fromkeys(values))}
    except TypeError:  # Some cells are unhashable.
        _, codes = factorize_cells(list(map(_make_hashable_key, values)))
        _, first_rows = np.unique(codes, return_index=True)
        return [values[row] for row in first_rows], codes
    codes = np.fromiter(map(code_by_value.__getitem__, values), np.int64, len(values))
    return list(code_by_value), codes


def _make_hashable_key(cell: object) -> object:
    return tuple(cell.items()) if isinstance(cell, Vector) else repr(cell)
