"""Labeled vectors, labeled matrices and tables.

Together with numbers, strings, lists and records, these are the only types that a result may
contain. Golden files, JSON output and terminal output support no others.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from markovkit.data.interop import (
    convert_scipy_matrix,
    extract_graph_edges,
    extract_labeled_matrix,
    import_pandas,
    is_data_frame,
    is_graph,
    is_scipy_matrix,
)
from markovkit.data.notebook_display import NotebookDisplay
from markovkit.data.states import States, format_label
from markovkit.errors import InputError, quoted, suggest_choice
from markovkit.limits import require_memory
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse, as_dense

_MAX_REPR_ITEMS = 8


class UnknownLabelError(InputError, KeyError):
    """A lookup by a label that a vector, matrix or table does not have."""


class Vector(NotebookDisplay, Mapping[Any, Any]):
    """A number for each state. It supports both `vector["rain"]` and `np.asarray(vector)`."""

    def __init__(self, states: Iterable[object], values: ArrayLike | Sequence[object]) -> None:
        self.states = States.from_labels(states)
        self.array: Array = np.asarray(values)
        if self.array.shape != (len(self.states),):
            raise ValueError(
                f"values has shape {self.array.shape}, expected ({len(self.states)},): "
                "one value per label"
            )

    def to_pandas(self) -> Any:
        """Return a series indexed by state."""
        index = _build_pandas_index(self.states, "state")
        return import_pandas().Series(self.array, index, copy=True)

    def __getitem__(self, state: object) -> Any:
        return self.array.item(_resolve_label(self.states, state))

    def __contains__(self, state: object) -> bool:
        return state in self.states

    def __iter__(self) -> Iterator[Any]:
        return iter(self.states)

    def __len__(self) -> int:
        return len(self.array)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.array, dtype, copy=copy)

    def __repr__(self) -> str:
        entries = (
            f"{label!r}: {self.array.item(index)}" for index, label in enumerate(self.states)
        )
        return f"Vector({{{_format_preview(entries, len(self))}}})"


class Matrix(NotebookDisplay, Mapping[Any, Vector]):
    """A matrix indexed by label: `matrix["sun"]["rain"]`. If sparse, output omits its zeros."""

    def __init__(self, rows: Iterable[object], columns: Iterable[object], values: object) -> None:
        self.rows = States.from_labels(rows)
        self.columns = States.from_labels(columns)
        self.storage: Array | Sparse = convert_to_storage(values)
        if self.storage.shape != (len(self.rows), len(self.columns)):
            raise InputError(
                f"the matrix has shape {' x '.join(map(str, self.storage.shape))}, "
                f"expected {len(self.rows)} x {len(self.columns)} to match its labels"
            )

    @classmethod
    def from_python(cls, values: object) -> Matrix:
        """Convert a data frame or graph, with its labels, or lists, NumPy or SciPy, with 0, 1..."""
        if isinstance(values, Matrix):
            return values
        if is_graph(values):
            nodes, sources, targets, weights = extract_graph_edges(values)
            shape = (len(nodes), len(nodes))
            return cls(nodes, nodes, Sparse.from_entries(sources, targets, weights, shape))
        if is_data_frame(values):
            return cls(*extract_labeled_matrix(values))
        storage = convert_to_storage(values)
        if len(storage.shape) != 2:
            raise InputError("expected a matrix: a list of rows, an array or a data frame")
        row_count, column_count = storage.shape
        rows = States(range(row_count))
        return cls(rows, rows if row_count == column_count else range(column_count), storage)

    def to_pandas(self) -> Any:
        """Return a dense data frame."""
        require_memory(16 * len(self.rows) * len(self.columns), "a data frame of this matrix")
        index = _build_pandas_index(self.rows, "from")
        columns = _build_pandas_index(self.columns, "to")
        return import_pandas().DataFrame(as_dense(self.storage), index, columns, copy=True)

    def __getitem__(self, state: object) -> Vector:
        row_index = _resolve_label(self.rows, state)
        if isinstance(self.storage, Sparse):
            row = self.storage.select_rows(np.array([row_index])).to_dense()[0]
        else:
            row = self.storage[row_index]
        return Vector(self.columns, row)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(as_dense(self.storage), dtype, copy=copy)

    def __repr__(self) -> str:
        if max(len(self.rows), len(self.columns)) > _MAX_REPR_ITEMS:
            return f"Matrix({len(self.rows):,} x {len(self.columns):,})"
        rows = {label: dict(row) for label, row in self.items()}
        return f"Matrix({rows})"


class Table(NotebookDisplay, Sequence[dict[str, Any]]):
    """Named columns of equal length.

    `table[0]` is a row. `table["steps"]` is the column of that name or, if there is none, the row
    whose `case` has that value.
    """

    def __init__(self, columns: Mapping[str, Iterable[object]]) -> None:
        self.columns: dict[str, Any] = {
            name: cells if isinstance(cells, np.ndarray) else list(cells)
            for name, cells in columns.items()
        }
        if len({len(cells) for cells in self.columns.values()}) > 1:
            raise ValueError("the columns of a table must have the same length")

    @classmethod
    def from_python(cls, rows: Iterable[Mapping[str, object]]) -> Table:
        """Return a table with these `rows`. A missing cell is None."""
        rows = list(rows)
        names = dict.fromkeys(name for row in rows for name in row)
        return cls({name: [row.get(name) for row in rows] for name in names})

    def to_pandas(self) -> Any:
        """Return a data frame. A column of vectors becomes one column per state."""
        return import_pandas().DataFrame(self.expand_vector_columns().columns, copy=True)

    def expand_vector_columns(self) -> Table:
        """Return a table with each column of vectors split into columns named `column.state`."""
        columns: dict[str, Iterable[object]] = {}
        for name, cells in self.columns.items():
            if all(isinstance(cell, Vector | None) for cell in cells) and any(cells):
                labels = (format_label(state) for cell in cells for state in cell or ())
                for label in dict.fromkeys(labels):
                    columns[f"{name}.{label}"] = [(cell or {}).get(label) for cell in cells]
            else:
                columns[name] = cells
        return Table(columns)

    def get_column(self, name: str) -> list[Any]:
        cells = self.columns[name]
        return cells.tolist() if isinstance(cells, np.ndarray) else list(cells)

    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, slice):
            return Table({name: cells[key] for name, cells in self.columns.items()})
        if not isinstance(key, str):
            return {
                name: cells.item(key) if isinstance(cells, np.ndarray) else cells[key]
                for name, cells in self.columns.items()
            }
        if key in self.columns:
            return self.get_column(key)
        cases = list(self.columns.get("case", ()))
        if cases.count(key) > 1:
            return Table.from_python(row for row in self if row["case"] == key)
        if key in cases:
            return self[cases.index(key)]
        raise UnknownLabelError(
            f"the table has no column or case {quoted(key)}",
            hint=suggest_choice(key, [*self.columns, *cases]),
        )

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for cells in zip(*map(self.get_column, self.columns), strict=True):
            yield dict(zip(self.columns, cells, strict=True))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Table | list) else NotImplemented

    def __repr__(self) -> str:
        return f"Table([{_format_preview(map(repr, self[:_MAX_REPR_ITEMS]), len(self))}])"


def convert_to_storage(values: object) -> Array | Sparse:
    """Return `values` as an array or a `Sparse`. Only those two types may be shared, not copied."""
    if isinstance(values, Sparse):
        return values
    if is_scipy_matrix(values):
        return convert_scipy_matrix(values)
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError("the rows of the matrix differ in length") from None


def _resolve_label(states: States, label: object) -> int:
    """Return the index of `label`, or raise an error that is also the `KeyError` of a mapping."""
    try:
        return states.index(label)
    except InputError as error:
        raise UnknownLabelError(error.message, hint=error.hint) from None


def _build_pandas_index(states: States, name: str) -> object:
    return import_pandas().Index(states.labels, name=name, tupleize_cols=False)


def _format_preview(items: Iterable[str], item_count: int) -> str:
    preview = ", ".join(islice(items, _MAX_REPR_ITEMS))
    if item_count > _MAX_REPR_ITEMS:
        preview += f", ... {item_count - _MAX_REPR_ITEMS:,} more"
    return preview
