"""Digests of large values: a hash of the exact content, and an array of the floats."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence, Sized
from itertools import islice

import attrs
import numpy as np

from markovkit.component.result_access import unwrap_value
from markovkit.data.labeled_arrays import Matrix, Table, Vector
from markovkit.data.sequences import Sequences
from markovkit.data.states import States
from markovkit.golden.serialization import count_entries, to_json_value
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse

# Changing this limit, or how values are hashed, changes the golden-file format.
MAX_INLINE_ENTRIES = 10_000
_HASH_CHUNK_SIZE = 1 << 20

type PathParts = tuple[str | int, ...]


@attrs.frozen(eq=False)
class Digest:
    """The representation of a large value in a golden file.

    Attributes:
        shape: The dimensions of the value.
        sha256: The hash of everything that compares exactly: labels, structure and non-floats.
        floats: The floats in traversal order, which compare within a tolerance.
        get_float_path: Maps an index into `floats` to a path into the value. A digest that was
            read from a file has no labels, so its path is the index.
    """

    shape: list[int]
    sha256: str
    floats: Array | None
    get_float_path: Callable[[int], PathParts] = lambda index: (index,)

    @property
    def float_count(self) -> int:
        return 0 if self.floats is None else self.floats.size


def to_golden_value(value: object) -> object:
    """Return `value` in JSON types, with a `Digest` in place of each large value."""
    if value is None or isinstance(value, str | int | float):
        return to_json_value(value)
    value = unwrap_value(value)
    if count_entries(value) <= MAX_INLINE_ENTRIES:
        return to_json_value(value, to_golden_value)
    if isinstance(value, States):
        return Digest([len(value)], _compute_hash(value), None)
    if isinstance(value, Sequences):
        return _digest_sequences(value)
    if isinstance(value, Vector):
        return _digest_vector(value)
    if isinstance(value, Matrix):
        return _digest_matrix(value)
    assert isinstance(value, Sized)
    return _digest_collection(value)


def _digest_sequences(sequences: Sequences) -> Digest:
    observed = sequences.reindex_states(sequences.states.select_states(sequences.observed_indices))
    sha256 = _compute_hash(observed.states, observed.offsets, observed.codes)
    return Digest([len(sequences.codes)], sha256, None)


def _digest_vector(vector: Vector) -> Digest:
    def get_float_path(index: int) -> PathParts:
        return (vector.states.names[index],)

    return _digest_array([len(vector)], vector.array, [vector.states], get_float_path)


def _digest_matrix(matrix: Matrix) -> Digest:
    storage = matrix.storage

    def get_float_path(index: int) -> PathParts:
        if isinstance(storage, Sparse):
            row_index = int(np.searchsorted(storage.indptr, index, "right")) - 1
            column_index = int(storage.indices[index])
        else:
            row_index, column_index = divmod(index, len(matrix.columns))
        return matrix.rows.names[row_index], matrix.columns.names[column_index]

    structure: list[object] = [matrix.rows, matrix.columns]
    if isinstance(storage, Sparse):
        structure += [storage.indptr, storage.indices]
        entries = storage.data
    else:
        entries = storage.ravel()
    return _digest_array(list(storage.shape), entries, structure, get_float_path)


def _digest_array(
    shape: list[int],
    entries: Array,
    structure: Sequence[object],
    get_float_path: Callable[[int], PathParts],
) -> Digest:
    """Hash `structure` (labels and sparsity pattern), and `entries` unless they are floats."""
    if entries.dtype.kind == "f":
        floats = entries.astype(np.float64, copy=False)
        return Digest(shape, _compute_hash(*structure), floats, get_float_path)
    return Digest(shape, _compute_hash(*structure, entries), None)


def _digest_collection(collection: Sized) -> Digest:
    """Digest a table, list or mapping through its JSON form, in which floats hash as 0.0."""
    json_value = to_json_value(collection)
    floats: list[float] = []

    def extract_floats(value: object) -> object:
        if type(value) is float:
            floats.append(value)
            return 0.0
        if isinstance(value, dict):
            return {key: extract_floats(item) for key, item in value.items()}
        return list(map(extract_floats, value)) if isinstance(value, list) else value

    def get_float_path(index: int) -> PathParts:
        return next(islice(_iterate_float_paths(json_value, ()), index, None))

    shape = [len(collection)]
    if isinstance(collection, Table):
        shape.append(len(collection.columns))
    sha256 = _compute_hash(extract_floats(json_value))
    return Digest(shape, sha256, np.array(floats) if floats else None, get_float_path)


def _iterate_float_paths(value: object, path: PathParts) -> Iterator[PathParts]:
    if type(value) is float:
        yield path
    elif isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in items:
            yield from _iterate_float_paths(item, (*path, key))


def _compute_hash(*values: object) -> str:
    """Return the SHA-256 of `values`: integer arrays as little-endian int64, the rest as JSON."""
    hasher = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biu":
            for start in range(0, len(value), _HASH_CHUNK_SIZE):
                hasher.update(value[start : start + _HASH_CHUNK_SIZE].astype("<i8").tobytes())
        else:
            json_value = to_json_value(value) if isinstance(value, States | np.ndarray) else value
            hasher.update(json.dumps(json_value).encode())
    return hasher.hexdigest()
