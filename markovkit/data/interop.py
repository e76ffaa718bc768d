"""Adapters for pandas, Polars, NetworkX and SciPy objects, recognized without importing them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard, runtime_checkable

import numpy as np

from markovkit.data.states import States
from markovkit.errors import InputError
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The common inputs. Excluding them first avoids a protocol check, which takes microseconds.
_NATIVE_TYPES = (np.ndarray, Sparse, list, tuple)


@runtime_checkable
class _HasColumns(Protocol):
    columns: Iterable[object]


@runtime_checkable
class _HasIndex(Protocol):
    index: Iterable[object]


class DataFrameLike(_HasColumns, Protocol):
    """The part of a pandas or Polars data frame that is needed to read a matrix."""

    def __len__(self) -> int: ...
    def __getitem__(self, columns: object, /) -> Iterable[object]: ...


@runtime_checkable
class _LazyFrame(Protocol):
    def collect(self) -> object: ...


@runtime_checkable
class _Series(Protocol):
    def to_frame(self) -> object: ...


@runtime_checkable
class SupportsArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


@runtime_checkable
class PandasLike(Protocol):
    """A pandas frame or series."""

    def isna(self) -> object: ...


@runtime_checkable
class PolarsFrameLike(Protocol):
    def get_columns(self) -> list[Any]: ...


@runtime_checkable
class SupportsArray(Protocol):
    def __array__(self) -> Array: ...


@runtime_checkable
class GraphLike(Protocol):
    """A NetworkX graph."""

    def adjacency(self) -> object: ...
    def is_directed(self) -> bool: ...
    def edges(self, *, data: str, default: float) -> Iterable[tuple[object, object, object]]: ...
    def __iter__(self) -> Iterator[object]: ...


@runtime_checkable
class ScipyMatrixLike(Protocol):
    """A SciPy sparse matrix or array."""

    def tocsr(self, *, copy: bool) -> csr_array: ...


def is_data_frame(value: object) -> TypeGuard[DataFrameLike]:
    return not isinstance(value, _NATIVE_TYPES) and isinstance(value, _HasColumns)


def is_graph(value: object) -> TypeGuard[GraphLike]:
    return not isinstance(value, _NATIVE_TYPES) and isinstance(value, GraphLike)


def is_scipy_matrix(value: object) -> TypeGuard[ScipyMatrixLike]:
    return not isinstance(value, _NATIVE_TYPES) and isinstance(value, ScipyMatrixLike)


def is_array_convertible(value: object) -> TypeGuard[SupportsArray]:
    """Return whether `value` is an array or, like a series, has `__array__`."""
    if isinstance(value, _NATIVE_TYPES):
        return isinstance(value, np.ndarray)
    return isinstance(value, SupportsArray)


def is_masked_array(value: object) -> TypeGuard[Array]:
    # NumPy imports numpy.ma on first use, so ordinary arrays are ruled out first.
    is_array_subclass = isinstance(value, np.ndarray) and type(value) is not np.ndarray
    return is_array_subclass and isinstance(value, np.ma.MaskedArray)


class Frame:
    """A pandas or Polars data frame, as the value of an option."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    @classmethod
    def from_python(cls, frame: object) -> Frame:
        if isinstance(frame, _LazyFrame):
            frame = frame.collect()
        if isinstance(frame, Mapping) or not isinstance(frame, SupportsArrowStream):
            raise InputError(f"expected a pandas or Polars data frame, got {type(frame).__name__}")
        return cls(frame.to_frame() if isinstance(frame, _Series) else frame)


def import_pandas() -> ModuleType:
    try:
        return import_module("pandas")
    except ImportError:
        raise ImportError("to_pandas() needs pandas: pip install pandas") from None


def convert_scipy_matrix(matrix: ScipyMatrixLike) -> Sparse:
    """Return a copy of `matrix` without duplicate entries or explicit zeros."""
    csr = matrix.tocsr(copy=True)
    csr.sum_duplicates()
    if not csr.data.all():
        csr.eliminate_zeros()
    indices = csr.indices.astype(np.int32, copy=False)
    return Sparse(csr.indptr.astype(np.int64), indices, csr.data, csr.shape[1])


def extract_graph_edges(graph: GraphLike) -> tuple[States, Array, Array, Array]:
    """Return the nodes, sources, targets and weights. An undirected edge becomes two edges."""
    node_indices = {node: index for index, node in enumerate(graph)}
    edges = [
        (node_indices[source], node_indices[target], weight)
        for source, target, weight in graph.edges(data="weight", default=1)
    ]
    if not graph.is_directed():
        edges += [(target, source, weight) for source, target, weight in edges if source != target]
    try:
        sources, targets, weights = np.array(edges, np.float64).reshape(-1, 3).T
    except TypeError, ValueError:
        raise InputError('the attribute "weight" of each edge must be a number') from None
    return States(node_indices), sources.astype(np.int32), targets.astype(np.int32), weights


def get_frame_index(frame: DataFrameLike) -> Iterable[object] | None:
    """Return the row labels of a pandas frame, or None for a frame without an index."""
    return frame.index if isinstance(frame, _HasIndex) else None


def extract_labeled_matrix(frame: DataFrameLike) -> tuple[States, States, Array]:
    """Return the row labels, column labels and values of the matrix in `frame`.

    The row labels come from the first column if it holds labels, and otherwise from the index.
    """
    column_names = list(frame.columns)
    row_count = len(frame)
    index = get_frame_index(frame)
    rows = States(range(row_count) if index is None else index)
    first_column = list(frame[column_names[0]]) if column_names else []
    other_columns = States(column_names[1:])
    if _is_label_column(first_column, other_columns):
        return States(first_column), other_columns, np.asarray(frame[column_names[1:]])
    columns = States(column_names)
    has_default_index = rows == range(row_count)
    if has_default_index and row_count == len(columns) and any(row not in columns for row in rows):
        rows = columns
    return rows, columns, np.asarray(frame)


def _is_label_column(cells: Sequence[object], other_columns: States) -> bool:
    """Return whether `cells` can be the row labels of a square matrix with `other_columns`."""
    return 0 < len(cells) == len(other_columns) and all(
        isinstance(cell, str) or cell in other_columns for cell in cells
    )
