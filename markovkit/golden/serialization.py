"""Conversion of results to JSON types."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np

from markovkit.component.result_access import unwrap_value
from markovkit.data.labeled_arrays import Matrix, Table, Vector
from markovkit.data.sequences import Sequences
from markovkit.data.states import States, format_label
from markovkit.limits import require_memory
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse

# An estimate of the memory that one entry needs as Python objects.
_BYTES_PER_ENTRY = 150


def to_json_value(value: object, convert_item: Callable[[object], object] | None = None) -> object:
    """Return `value` in JSON types. Labels, fractions ("7/9") and infinity ("inf") become strings.

    `convert_item` converts the items of tables, mappings and lists. The default is this function.
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(float(value))
    value = unwrap_value(value)
    convert_item = convert_item or to_json_value
    if isinstance(value, float):  # It was a NumPy float32 or float16.
        return to_json_value(value)
    if isinstance(value, Fraction):
        return _format_fraction(value)
    if isinstance(value, States | Vector | Matrix | Sequences):
        hint = 'select other steps with --step, or set "golden: false"'
        require_memory(_BYTES_PER_ENTRY * count_entries(value), "serializing this result", hint)
        return _convert_labeled_value(value)
    if isinstance(value, Table):
        names = list(map(format_label, value.columns))
        columns = (_convert_column(cells, convert_item) for cells in value.columns.values())
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, Mapping):
        return {format_label(key): convert_item(item) for key, item in value.items()}
    if isinstance(value, str | int):
        return value
    if isinstance(value, Sequence):
        return list(map(convert_item, value))
    raise TypeError(f"a result cannot contain a value of type {type(value).__name__}")


def count_entries(value: object) -> int:
    """Return the number of stored entries in `value`, without descending into nested values."""
    if isinstance(value, Matrix):
        storage = value.storage
        return len(storage.data) + len(value) if isinstance(storage, Sparse) else storage.size
    if isinstance(value, Sequences):
        return len(value.codes)
    if isinstance(value, Table):
        return len(value) * len(value.columns)
    return len(value) if isinstance(value, Mapping | Sequence) and not isinstance(value, str) else 1


def _format_fraction(value: Fraction) -> str:
    # `str` of an integer has a limit on digits, which Decimal does not have.
    numerator, denominator = (f"{Decimal(integer):f}" for integer in value.as_integer_ratio())
    return numerator if denominator == "1" else f"{numerator}/{denominator}"


def _convert_labeled_value(value: States | Vector | Matrix | Sequences) -> object:
    if isinstance(value, States):
        return list(value.names)
    if isinstance(value, Vector):
        return dict(zip(value.states.names, _convert_array(value.array), strict=True))
    if isinstance(value, Sequences):
        # The code -1, a missing observation, indexes the final None.
        labels = np.array([*value.states.names, None], object)[value.codes].tolist()
        return [labels[start:stop] for start, stop in pairwise(value.offsets.tolist())]
    return _convert_matrix(value)


def _convert_matrix(matrix: Matrix) -> dict[str, dict[str, object]]:
    """Return {row: {column: entry}}. A sparse matrix lists only its stored entries."""
    storage = matrix.storage
    column_names = matrix.columns.names
    if isinstance(storage, Sparse):
        entry_columns = np.array(column_names, object)[storage.indices]
        entries = list(zip(entry_columns, _convert_array(storage.data), strict=True))
        rows = (dict(entries[start:stop]) for start, stop in pairwise(storage.indptr.tolist()))
    else:
        rows = (dict(zip(column_names, _convert_array(row), strict=True)) for row in storage)
    return dict(zip(matrix.rows.names, rows, strict=True))


def _convert_column(
    cells: Array | Sequence[object], convert_item: Callable[[object], object]
) -> Iterable[object]:
    if not isinstance(cells, np.ndarray):
        return map(convert_item, cells)
    if cells.ndim == 1 and cells.dtype.kind in "biuf":
        return _convert_array(cells)
    return map(convert_item, cells.tolist())


def _convert_array(array: Array) -> list[object]:
    values: list[object] = array.tolist()
    if array.dtype.kind in "biu" or (array.dtype.kind == "f" and np.isfinite(array).all()):
        return values
    return list(map(to_json_value, values))
