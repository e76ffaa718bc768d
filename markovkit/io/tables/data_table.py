"""`open_table`: the named columns of a table in any format, as labels, numbers or times."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from markovkit.data.interop import Frame
from markovkit.errors import InputError, blame, emit_note, quoted
from markovkit.io.files import get_format_suffix
from markovkit.io.tables.arrow_arrays import (
    build_text_array,
    convert_to_arrow,
    convert_to_text,
    encode_distinct_texts,
)
from markovkit.io.tables.format_selection import CellError, ColumnParser
from markovkit.io.tables.labels import LabelColumn, LabelEncoder, is_total_label
from markovkit.io.tables.number_formats import NumberParser
from markovkit.io.tables.row_filter import ColumnFilter
from markovkit.io.tables.source import Delimited, Header, TableSource
from markovkit.io.tables.text_source import TextSource
from markovkit.io.tables.typed_sources import MemorySource, ParquetSource, WorkbookSource
from markovkit.numerics.arrays import Array

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
_PREFETCH_COUNT = 64  # Enough to keep reading while a `LabelEncoder` flushes.


class TableColumns(NamedTuple):
    """The columns by role. `excluded_labels` has the texts of rows that the filters rejected."""

    labels: dict[str, LabelColumn]
    values: dict[str, Array]
    excluded_labels: list[str]


class DataTable:
    """The rows below `header` that pass `filters`.

    A column is selected under a role: the name of the option that an error points to, optionally
    followed by digits.

    Attributes:
        decimal: The possible decimal marks, as `parse_numbers` takes them.
        float_roles: The roles that `read_columns` found to hold typed floats.
    """

    def __init__(
        self,
        source: TableSource,
        header: Header,
        options: Delimited,
        filters: Sequence[ColumnFilter] = (),
    ) -> None:
        self.name = source.name
        self.header = header
        # With semicolons as separators, a point may separate thousands.
        self.decimal = options.decimal or (".," if header.separator == ";" else None)
        self.float_roles: set[str] = set()
        self._source = source
        self._filters = filters
        self._indices_by_role: dict[str, list[int]] = {}

    def select_column(self, role: str, names: str | Sequence[str]) -> None:
        """Select a column, or several whose texts are to be joined by spaces."""
        names = [names] if isinstance(names, str) else names
        self._indices_by_role[role] = [self._find_column(role, name) for name in names]

    def _find_column(self, role: str, name: str) -> int:
        with blame(_get_option_name(role)):
            return self.header.find_column(name, self.name)

    def iterate_rows(self) -> Iterator[tuple[str, ...]]:
        """Yield the texts of each row, in the order in which the columns were selected."""
        for columns, mask in self._iterate_batches():
            texts = (convert_to_text(_filter_cells(cells, mask)) for cells in columns.values())
            yield from zip(*(column.to_pylist() for column in texts), strict=True)

    def read_columns(
        self,
        numbers: Collection[str] = (),
        *,
        optional_numbers: Collection[str] = (),
        parsers: Mapping[str, ColumnParser] = frozendict(),
        excluded_role: str | None = None,
    ) -> TableColumns:
        """Read the selected columns in one pass. It is an error if there are no rows.

        Args:
            numbers: The roles to parse as floats. Roles without a parser are read as labels.
            optional_numbers: The same, but an empty cell is NaN and not an error.
            parsers: The parsers of other roles.
            excluded_role: The role whose texts to return as `excluded_labels`.
        """
        parsers = {
            **{role: NumberParser(self.decimal) for role in numbers},
            **{role: NumberParser(self.decimal, allow_empty=True) for role in optional_numbers},
            **parsers,
        }
        encoders = {role: LabelEncoder() for role in self._indices_by_role if role not in parsers}
        excluded_encoder, row_count, kept_count = LabelEncoder(), 0, 0
        for columns, mask in self._iterate_batches():
            row_count += len(mask)
            kept_count += int(np.count_nonzero(mask))
            if excluded_role and not mask.all():
                excluded_encoder.add_batch(_filter_cells(columns[excluded_role], ~mask))
            for role, cells in columns.items() if mask.any() else ():
                if pa.types.is_floating(cells.type) or pa.types.is_struct(cells.type):
                    self.float_roles.add(role)
                with self._locate_errors(role):
                    (parsers.get(role) or encoders[role]).add_batch(_filter_cells(cells, mask))
        if not kept_count:
            if row_count:
                raise InputError("no row meets all of these conditions", self._filters[0].option)
            raise InputError(f"{self.name} has no rows below its header")
        values = {}
        for role in filter(parsers.__contains__, self._indices_by_role):
            with self._locate_errors(role):
                values[role] = parsers[role].build_column()
        labels = {role: encoder.build_column() for role, encoder in encoders.items()}
        pa.default_memory_pool().release_unused()
        return TableColumns(labels, values, excluded_encoder.build_column().texts)

    def reject_rows(self, role: str, mask: Array, reason: str, hint: str | None = None) -> None:
        """Raise an `InputError` for the cell of `role` in the first row of `mask`, if any."""
        if mask.any():
            with self._locate_errors(role):
                raise CellError(int(mask.argmax()), reason, hint)

    @contextmanager
    def _locate_errors(self, role: str) -> Iterator[None]:
        """Convert a `CellError` to an `InputError`, reading the table again to find the cell."""
        try:
            yield
        except OverflowError:
            message = "times with nanoseconds must lie between the years 1678 and 2261"
            raise InputError(message, _get_option_name(role)) from None
        except CellError as error:
            row_number, text = self._find_cell(role, error.row_index)
            heading = " ".join(self.header.names[index] for index in self._indices_by_role[role])
            cell = quoted(text) if text else "an empty cell"
            raise InputError(
                f"{self._source.describe_row(row_number)} has {cell} in the column "
                f"{quoted(heading)}, {error.reason}",
                _get_option_name(role),
                hint=error.hint,
            ) from None

    def _find_cell(self, role: str, row_index: int) -> tuple[int, str]:
        """Return the row number before filtering, and the text, of the cell at `row_index`."""
        row_count = 0
        for columns, mask in self._iterate_batches():
            if row_index < len(kept_indices := np.flatnonzero(mask)):
                index = int(kept_indices[row_index])
                return row_count + index + 1, convert_to_text(columns[role])[index].as_py()
            row_index -= len(kept_indices)
            row_count += len(mask)
        raise InputError(f"{self.name} changed while it was being read")

    def _iterate_batches(self) -> Iterator[tuple[dict[str, pa.Array], Array]]:
        """Yield each batch's columns by role, and the mask of its rows that pass the filters."""
        filter_indices = [self._find_column(item.option, item.column) for item in self._filters]
        indices = sorted(set(filter_indices).union(*self._indices_by_role.values()))
        has_rows = False
        batches = _prefetch_batches(self._source.iterate_batches(self.header, indices))
        for batch, next_batch in pairwise(chain(batches, [[]])):
            arrays = dict(zip(indices, batch, strict=True))
            mask = np.ones(len(batch[0]), bool)
            has_rows |= len(mask) > 0
            for column_filter, index in zip(self._filters, filter_indices, strict=True):
                texts, codes = encode_distinct_texts(arrays[index])
                mask &= column_filter.match_texts(texts)[codes]
            columns = {
                role: _join_columns([arrays[index] for index in role_indices])
                for role, role_indices in self._indices_by_role.items()
            }
            if not next_batch and mask[-1:].any() and _ends_with_total(columns):
                emit_note("the last row is a total without a time, and was excluded")
                mask[-1] = False
            yield columns, mask
        for column_filter in self._filters if has_rows else ():
            column_filter.validate_matches()


def open_source(
    source: Path | Frame | TableSource, options: Delimited, column_names: Collection[str] = ()
) -> TableSource:
    """Return the source for a file or a frame. `column_names` select a workbook's sheet."""
    if isinstance(source, TableSource):
        return source
    if isinstance(source, Frame):
        return MemorySource(source.frame, "the data frame")
    if source.is_dir():
        hint = 'combine its files into one, or in Python pass "frame=pandas.read_parquet(path)"'
        raise InputError(f"{source.name} is a directory, expected one file", "path", hint=hint)
    if get_format_suffix(source) in WORKBOOK_SUFFIXES:
        return WorkbookSource(source, options.sheet, column_names)
    if get_format_suffix(source) in PARQUET_SUFFIXES:
        return ParquetSource(source)
    return TextSource(source, options)


@contextmanager
def open_table(
    source: Path | Frame | TableSource,
    options: Delimited,
    columns: Mapping[str, str | Sequence[str]],
    filters: Sequence[ColumnFilter] = (),
) -> Iterator[DataTable]:
    """Open a text file, workbook, Parquet file or frame, and select `columns`: {role: name}.

    The header is the row that has these names.
    """
    names = [column_filter.column for column_filter in filters]
    for role_names in columns.values():
        names += [role_names] if isinstance(role_names, str) else role_names
    source = open_source(source, options, names)
    table = DataTable(source, source.find_header(names), options, filters)
    for role, role_names in columns.items():
        table.select_column(role, role_names)
    yield table


def _prefetch_batches(batches: Iterator[list[pa.Array]]) -> Iterator[list[pa.Array]]:
    """Yield `batches`, reading the next ones on a second thread."""
    with ThreadPoolExecutor(1) as pool:
        futures = deque(pool.submit(next, batches, None) for _ in range(_PREFETCH_COUNT))
        try:
            while (batch := futures.popleft().result()) is not None:
                futures.append(pool.submit(next, batches, None))
                yield batch
        finally:
            pool.shutdown(cancel_futures=True)


def _ends_with_total(columns: Mapping[str, pa.Array]) -> bool:
    """Return whether the last row of a timed log has no time, and a label such as "Total"."""
    if "time" not in columns:
        return False
    roles = ("time", "id" if "id" in columns else "state")
    time, label = (convert_to_text(columns[role][-1:])[0].as_py() for role in roles)
    return is_total_label(time or label)


def _join_columns(columns: list[pa.Array]) -> pa.Array:
    if len(columns) == 1:
        return columns[0]
    return pc.binary_join_element_wise(*map(convert_to_text, columns), build_text_array([" "])[0])


def _filter_cells(cells: pa.Array, mask: Array) -> pa.Array:
    return cells if mask.all() else cells.filter(convert_to_arrow(mask))


def _get_option_name(role: str) -> str:
    return role.rstrip("0123456789")
