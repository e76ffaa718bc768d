"""Flattening a result to a mapping from path to number, and nesting intervals back."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from numbers import Real

import numpy as np

from markovkit.component.result_access import get_result_fields, unwrap_value
from markovkit.component.vectorization import Tables, Unbatchable, Vectors
from markovkit.data.labeled_arrays import Matrix, Table, Vector
from markovkit.data.sequences import Sequences
from markovkit.data.states import States, format_label
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse

type FieldPath = tuple[str, ...]

_INTERVAL_COLUMNS = ("estimate", "low", "high")
_KEY_COLUMNS = ("case", "from", "to")


def flatten_result(
    result: object, field_names: Sequence[str], is_batch: bool = False
) -> dict[FieldPath, float | Array]:
    """Return each number in the fields `field_names`, or in all fields, by its path.

    If `is_batch`, `result` is from a `batch` method, and a number may have a value for each point.
    """
    fields = get_result_fields(result)
    if not field_names:
        # Skip a list that only repeats another field, as "classes" does for an irreducible chain.
        vector_ids = {id(value) for value in fields.values() if isinstance(value, Vector)}
        field_names = [
            name
            for name, value in fields.items()
            if not (isinstance(value, list) and len(value) == 1 and id(value[0]) in vector_ids)
        ]
    return {
        path: number
        for name in field_names
        for path, number in _iterate_numbers(fields.get(name), (name,), is_batch)
    }


def _iterate_numbers(
    value: object, path: FieldPath, is_batch: bool
) -> Iterator[tuple[FieldPath, float | Array]]:
    if is_batch:
        value = _expand_batched_value(value)
        if isinstance(value, np.ndarray):
            yield path, value
            return
    value = unwrap_value(value)
    if isinstance(value, bool | str | States | Sequences):
        return
    if isinstance(value, Real):
        yield path, float(value)
    elif isinstance(value, Vector) and value.array.dtype.kind in "iuf":
        paths = ((*path, name) for name in value.states.names)
        yield from zip(paths, value.array.tolist(), strict=True)
    elif isinstance(value, Matrix) and isinstance(matrix := value.storage, Sparse):
        for row, column, entry in zip(matrix.row_indices, matrix.indices, matrix.data, strict=True):
            yield (*path, value.rows.names[row], value.columns.names[column]), float(entry)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _iterate_numbers(item, (*path, format_label(key)), is_batch)
    elif isinstance(value, Table) and (key_columns := _find_key_columns(value)):
        for record in value:
            key = " > ".join(format_label(record[name]) for name in key_columns)
            cells = {name: cell for name, cell in record.items() if name not in key_columns}
            yield from _iterate_numbers(cells, (*path, key), is_batch)
    elif isinstance(value, Sequence):
        for index, item in enumerate(value):
            yield from _iterate_numbers(item, (*path, str(index)), is_batch)


def _expand_batched_value(value: object) -> object:
    """Return a batched field as containers of arrays that have an entry for each point."""
    if callable(value):
        value = value()
    if isinstance(value, Vectors):
        return dict(zip(value.states.names, value.array, strict=True))
    if not isinstance(value, Tables):
        return value
    columns = value.columns
    if any(name in _KEY_COLUMNS or column.dtype == object for name, column in columns.items()):
        raise Unbatchable
    return [
        {name: column[:, index % column.shape[1]] for name, column in columns.items()}
        for index in range(value.rows)
    ]


def _find_key_columns(table: Table) -> list[str]:
    """Return the leading label columns that identify a row, since draws may reorder the rows."""
    key_columns = []
    for name in table.columns:
        is_text = all(isinstance(cell, str) for cell in table.get_column(name))
        if is_text or name in _KEY_COLUMNS:
            key_columns.append(name)
            labels = (map(format_label, table.get_column(column)) for column in key_columns)
            if len(set(zip(*labels, strict=True))) == len(table):
                return key_columns
    return []


def nest_intervals(paths: Sequence[FieldPath], intervals: Array) -> dict[str, object]:
    """Return nested dicts in which each path leads to its row of `intervals`.

    Sibling leaves become one `Matrix`.
    """
    return _nest_intervals(paths, intervals, cache(States))  # Most matrices share their labels.


def _nest_intervals(
    paths: Sequence[FieldPath], intervals: Array, build_states: Callable[[FieldPath], States]
) -> dict[str, object]:
    indices_by_name = defaultdict(list)
    for index, path in enumerate(paths):
        indices_by_name[path[0]].append(index)
    record: dict[str, object] = {}
    for name, indices in indices_by_name.items():
        subpaths = [paths[index][1:] for index in indices]
        if not subpaths[0]:
            record[name] = dict(zip(_INTERVAL_COLUMNS, intervals[indices[0]].tolist(), strict=True))
        elif all(len(subpath) == 1 for subpath in subpaths):
            row_labels = build_states(tuple(subpath[0] for subpath in subpaths))
            record[name] = Matrix(row_labels, build_states(_INTERVAL_COLUMNS), intervals[indices])
        else:
            record[name] = _nest_intervals(subpaths, intervals[indices], build_states)
    return record
