"""The fast path for an edge list whose nodes are all integers, which need no label checks."""

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from markovkit.io.tables.arrow_arrays import convert_to_numpy
from markovkit.io.tables.data_table import DataTable
from markovkit.io.tables.format_selection import CellError, ColumnParser
from markovkit.numerics.arrays import Array
from markovkit.numerics.statistics.transition_counting import factorize_keys

_MAX_DIGIT_COUNT = 18
# The smallest integer with each number of digits. Below it, the text has a leading zero.
_MIN_VALUE_BY_LENGTH = np.array([0, 0, *(10**power for power in range(1, _MAX_DIGIT_COUNT))])


class _NotIntegerError(Exception):
    """A cell that is not the canonical text of a non-negative integer, such as 007."""


class _IntegerParser(ColumnParser):
    def _list_formats(self, first_batch: pa.Array) -> list[str]:
        return ["integer"]

    def _parse_cells(self, cells: pa.Array, format_name: str) -> tuple[Array, Array]:
        if cells.type != pa.string() or pc.ascii_is_decimal(cells).true_count < len(cells):
            raise _NotIntegerError
        lengths = convert_to_numpy(pc.binary_length(cells), np.int32)
        if lengths.max() > _MAX_DIGIT_COUNT:
            raise _NotIntegerError
        values = convert_to_numpy(cells.cast(pa.int64()), np.int64)
        return values, values >= _MIN_VALUE_BY_LENGTH[lengths]

    def _build_error(self, row_index: int) -> CellError:
        raise _NotIntegerError

    def _select_values(self, values_by_format: dict[str, Array]) -> Array:
        return values_by_format["integer"]


def read_integer_edges(table: DataTable) -> tuple[list[str], Array, Array | None] | None:
    """Return the node labels, endpoint indices and weights, or None if a node is not an integer.

    The labels are in order of first appearance.
    """
    parsers = {"source": _IntegerParser(), "target": _IntegerParser()}
    try:
        values = table.read_columns(["weight"], parsers=parsers).values
    except _NotIntegerError:
        return None
    nodes = np.column_stack([values.pop("source"), values.pop("target")]).ravel()
    first_indices, codes = factorize_keys(nodes)
    labels = list(map(str, nodes[first_indices].tolist()))
    return labels, codes.reshape(-1, 2), values.get("weight")
