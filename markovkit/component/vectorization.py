"""The types of the `batch` protocol, which evaluates many sweep points in one call.

A component may implement `batch(input, context, size)` in addition to its main method. It is
called on an instance in which any `float`, `Number` or `Formula` option may give an array with an
entry for each of `size` points, and any vector may be a `Vectors`. It returns the fields of its
result by name. A field that differs between points is an array, a `Vectors` or a `Tables`. An
expensive field may be a function without arguments, which is called only if it is collected.

A component whose own class sets `takes_batched_input = True` may also receive a `ModelBatch` as
its input. Its `batch` may return a `ModelBatch`, or its usual record with batched fields.

An `InputError` from `batch` need not identify the failing point: the runner bisects the batch to
find the first one, and reruns it with the main method.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from markovkit.component.base import Point
from markovkit.component.batch_partition import Unbatchable as Unbatchable
from markovkit.component.option_types import Rest
from markovkit.data.labeled_arrays import Matrix, Vector
from markovkit.data.states import States
from markovkit.numerics.arrays import Array

# A smaller value of `rest` is either an input error or rounding error.
_MIN_REMAINDER = 1e-15


class Vectors(Vector):
    """A vector at each point. `array` has a row for each label and a column for each point."""

    def __init__(self, states: Iterable[object], values: ArrayLike) -> None:
        self.states = States.from_labels(states)
        self.array = np.asarray(values)

    @classmethod
    def from_entries[Key](cls, entries: Mapping[Key, object]) -> Vectors:
        """Broadcast `entries`, each a number, an array with one number per point, or `rest`."""
        arrays = [np.asarray(entry) for entry in entries.values() if entry is not Rest.REST]
        remainder = 1 - sum(arrays)
        has_rest = len(arrays) < len(entries)
        if has_rest and np.any(remainder < _MIN_REMAINDER):
            raise Unbatchable  # Scalar validation distinguishes an error from rounding.
        rows = [
            remainder if entry is Rest.REST else np.asarray(entry) for entry in entries.values()
        ]
        values = np.array(np.broadcast_arrays(*rows))
        has_floats = any(array.dtype == float for array in arrays)
        return cls(entries, values.astype(float) if has_floats else values)

    def __getitem__(self, state: object) -> Array:
        values: Array = self.array[self.states.index(state)]
        return values

    def select_point(self, index: int) -> Vector:
        return Vector(self.states, self.array[:, index].copy())

    def select_points(self, points: slice | Array) -> Vectors:
        return Vectors(self.states, self.array[:, points])

    def split_points(self) -> list[Vector]:
        return [Vector(self.states, values) for values in np.ascontiguousarray(self.array.T)]


class Matrices(Matrix):
    """A dense matrix at each point. The last axis of `storage` is the point."""

    storage: Array

    def __init__(self, rows: States, columns: States, values: Array) -> None:
        self.rows = rows
        self.columns = columns
        self.storage = values

    def __getitem__(self, state: object) -> Vectors:
        return Vectors(self.columns, self.storage[self.rows.index(state)])

    def select_point(self, index: int) -> Matrix:
        return Matrix(self.rows, self.columns, self.storage[..., index].copy())


def label_vector(states: States, values: Array) -> Vector:
    """Return a `Vector`, or `Vectors` if `values` has an axis of points."""
    return Vector(states, values) if values.ndim == 1 else Vectors(states, values)


def label_matrix(rows: States, columns: States, values: Array) -> Matrix:
    """Return a `Matrix`, or `Matrices` if `values` has an axis of points."""
    return Matrix(rows, columns, values) if values.ndim == 2 else Matrices(rows, columns, values)


def stack_numbers(values: Iterable[object], batch_shape: tuple[int, ...] = ()) -> Array:
    """Return a row of floats for each of `values`, which are numbers or have one per point."""
    rows = [np.asarray(value, np.float64) for value in values]
    row_shape = np.broadcast_shapes(batch_shape, *{row.shape for row in rows})
    stacked = np.empty((len(rows), *row_shape))
    for index, row in enumerate(rows):
        stacked[index] = row
    return stacked


@attrs.frozen(eq=False)
class Tables:
    """A table of `rows` rows at each point. Each column broadcasts to points x rows."""

    MAX_ROWS: ClassVar[int] = 10_000_000  # The limit for a sweep's table, over all its points.

    rows: int
    columns: Mapping[str, Array]


@attrs.frozen(eq=False)
class PointBatch:
    """`size` sweep points in columnar form: the fields of `Point`, with one value per point."""

    params: Mapping[str, Array | Vectors]
    cells: Mapping[str, Array | Vectors]
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, points: slice | Array) -> PointBatch:
        return PointBatch(
            _slice_columns(self.params, points),
            _slice_columns(self.cells, points),
            len(range(self.size)[points] if isinstance(points, slice) else points),
        )

    def __iter__(self) -> Iterator[Point]:
        params = _iterate_rows(self.params, self.size)
        cells = _iterate_rows(self.cells, self.size)
        return map(Point, params, cells, strict=True)


def is_batched_value(value: object) -> bool:
    """Return whether a parameter's `value` has an entry for each point of a batch."""
    return isinstance(value, np.ndarray | Vectors)


def _slice_columns(
    columns: Mapping[str, Array | Vectors], points: slice | Array
) -> dict[str, Array | Vectors]:
    return {
        name: column.select_points(points) if isinstance(column, Vectors) else column[points]
        for name, column in columns.items()
    }


def _iterate_rows(
    columns: Mapping[str, Array | Vectors], row_count: int
) -> Iterator[dict[str, object]]:
    values_by_name = {
        name: column.split_points() if isinstance(column, Vectors) else column.tolist()
        for name, column in columns.items()
    }
    for index in range(row_count):
        yield {name: values[index] for name, values in values_by_name.items()}
