"""Selection of the one format that fits every cell of a column, while it is read in batches."""

from abc import ABC, abstractmethod

import numpy as np
lazy import pyarrow as pa

from markovkit.io.tables.arrow_arrays import ArrayBuilder
from markovkit.numerics.arrays import Array


class CellError(Exception):
    """An invalid cell. `DataTable` converts it to an `InputError` that quotes the cell."""

    def __init__(self, row_index: int, reason: str, hint: str | None = None) -> None:
        super().__init__(reason)
        self.row_index = row_index
        self.reason = reason
        self.hint = hint


class ColumnParser(ABC):
    """Parses each batch in every candidate format, and discards the formats that fail."""

    def __init__(self) -> None:
        self._builders: dict[str, ArrayBuilder] = {}
        self._row_count = 0

    @abstractmethod
    def _list_formats(self, first_batch: pa.Array) -> list[str]: ...

    @abstractmethod
    def _parse_cells(self, cells: pa.Array, format_name: str) -> tuple[Array, Array]:
        """Return the values and a validity mask, which must be right up to its first False."""

    @abstractmethod
    def _build_error(self, row_index: int) -> CellError: ...

    @abstractmethod
    def _select_values(self, values_by_format: dict[str, Array]) -> Array:
        """Return the values of one of the formats that fit, or raise if they are ambiguous."""

    def add_batch(self, cells: pa.Array) -> None:
        if not self._row_count:
            self._builders = {name: ArrayBuilder() for name in self._list_formats(cells)}
        max_valid_count = 0
        for format_name, builder in list(self._builders.items()):
            values, is_valid = self._parse_cells(cells, format_name)
            if is_valid.all():
                builder.append_values(values)
            else:
                max_valid_count = max(max_valid_count, int(is_valid.argmin()))
                del self._builders[format_name]
        if not self._builders:
            raise self._build_error(self._row_count + max_valid_count)
        self._row_count += len(cells)

    def build_column(self) -> Array:
        builders, self._builders = self._builders, {}
        return self._select_values({name: builders[name].get_array() for name in builders})


def require_equal_values(values_by_format: dict[str, Array], option: str) -> None:
    """Raise for the first row on which the formats disagree. `option` selects a format."""
    first_values, *other_values = values_by_format.values()
    for values in other_values:
        if not np.array_equal(values, first_values):
            choices = " or ".join(f'"{name}"' for name in values_by_format)
            row_index = int(np.argmax(values != first_values))
            raise CellError(row_index, "which can be read two ways", f'set "{option}" to {choices}')
