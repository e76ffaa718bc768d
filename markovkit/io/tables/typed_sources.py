"""Sources whose cells have types: Parquet files, data frames, in-memory columns and workbooks."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import python_calamine
lazy from pyarrow import parquet

from markovkit.data.interop import PandasLike, PolarsFrameLike, SupportsArrowStream
from markovkit.errors import InputError, emit_note, listed, quoted, suggest_choice
from markovkit.io.files import open_bytes
from markovkit.io.tables.arrow_arrays import (
    PADDING,
    build_cell_array,
    convert_to_arrow,
    convert_to_text,
    format_cell,
)
from markovkit.io.tables.source import (
    MAX_HEADER_LINE,
    Header,
    Row,
    TableSource,
    normalize_heading,
    select_data_rows,
)

_BATCH_SIZE = 1 << 16


class _ColumnarSource(TableSource):
    """A source with a schema."""

    has_schema = True
    _column_names: list[str]

    def read_rows(self, separator: str, head_only: bool = False) -> list[Row]:
        header = Header(1, [name.strip(PADDING) for name in self._column_names], separator)
        rows = [header.names]
        for batch in () if head_only else self.iterate_batches(header, range(len(header.names))):
            rows += map(list, zip(*map(_list_cells, batch), strict=True))
        return [Row(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]


class ParquetSource(_ColumnarSource):
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._path = path
        with self._open_file() as file:
            self._column_names = file.schema_arrow.names

    @contextmanager
    def _open_file(self) -> Iterator[parquet.ParquetFile]:
        with open_bytes(self._path) as file:
            try:
                yield parquet.ParquetFile(file, pre_buffer=False)
            except (pa.ArrowException, UnicodeError) as error:
                raise InputError(f"cannot read {self.name} as Parquet: {error}", "path") from None

    def iterate_batches(self, header: Header, indices: Sequence[int]) -> Iterator[list[pa.Array]]:
        names = [self._column_names[index] for index in indices]
        with self._open_file() as file:
            for batch in file.iter_batches(_BATCH_SIZE, columns=set(names), use_threads=False):
                yield [_normalize_array(batch[name]) for name in names]


class MemorySource(_ColumnarSource):
    """A data frame, or {name: list or array}. Only the selected columns are converted."""

    def __init__(self, data: Any, name: str) -> None:
        self.name = name
        if isinstance(data, PandasLike):
            items = _list_pandas_columns(data)
        elif isinstance(data, Mapping):
            items = list(data.items())
        elif isinstance(data, PolarsFrameLike):
            items = [(series.name, series) for series in data.get_columns()]
        else:
            table = pa.RecordBatchReader.from_stream(data).read_all()
            items = list(zip(table.column_names, table.columns, strict=True))
        self._column_names = [format_cell(column_name) for column_name, _ in items]
        self._columns = [column for _, column in items]

    def iterate_batches(self, header: Header, indices: Sequence[int]) -> Iterator[list[pa.Array]]:
        names = [self._column_names[index] for index in indices]
        table = pa.Table.from_arrays([_convert_column(self._columns[i]) for i in indices], names)
        for batch in table.to_batches(_BATCH_SIZE):
            yield list(map(_normalize_array, batch.columns))


class WorkbookSource(TableSource):
    """The sheet `sheet_name`, or else the only one that has `column_names`."""

    def __init__(self, path: Path, sheet_name: str | None, column_names: Collection[str]) -> None:
        self.name = path.name
        try:
            with open_bytes(path) as file:
                workbook = python_calamine.CalamineWorkbook.from_filelike(file)
            if sheet_name is not None and sheet_name not in workbook.sheet_names:
                hint = suggest_choice(sheet_name, workbook.sheet_names)
                raise InputError(
                    f"{path.name} has no sheet {quoted(sheet_name)}", "sheet", hint=hint
                )
            names = workbook.sheet_names if sheet_name is None else [sheet_name]
            sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        except python_calamine.CalamineError as error:
            raise InputError(f"cannot read {path.name} as a workbook: {error}", "path") from None
        sheets = [sheet for sheet in sheets if sheet.height]
        if not sheets:
            raise InputError(f"{path.name} is empty", "path")
        if len(sheets) > 1:
            hint = f"choose from {listed(sheet.name for sheet in sheets)}"
            sheets = [sheet for sheet in sheets if _has_columns(sheet, column_names)]
            if len(sheets) != 1:
                message = f'{path.name} has several sheets, so it needs "sheet"'
                raise InputError(message, "path", hint=hint)
            emit_note(f"read the sheet {quoted(sheets[0].name)}, as no other holds such a table")
        rows = sheets[0].iter_rows(preserve_errors=True)
        self._rows = [list(map(_format_sheet_cell, row)) for row in rows]
        self._workbook, self._sheet_name = workbook, sheets[0].name

    def read_rows(self, separator: str, head_only: bool = False) -> list[Row]:
        rows = (
            Row(number, list(cells)) for number, cells in enumerate(self._rows, 1) if any(cells)
        )
        return list(islice(rows, MAX_HEADER_LINE if head_only else None))

    def iterate_batches(self, header: Header, indices: Sequence[int]) -> Iterator[list[pa.Array]]:
        rows = self._rows[header.line_number :]
        if not all(row[index] for index in indices for row in rows):
            self._fill_merged_cells(header)
        if header.comment_pattern:
            rows = [row for row in rows if not re.match(header.comment_pattern, row[0])]
        columns = [build_cell_array([row[i] for row in rows]) for i in range(len(header.names))]
        yield select_data_rows(columns, header, indices)

    def _fill_merged_cells(self, header: Header) -> None:
        """Copy the value of each merged range below `header` to every row that it spans."""
        try:  # This parses the sheet again.
            sheet = self._workbook.get_sheet_by_name(self._sheet_name, load_merged_cells=True)
        except python_calamine.MergedCellsNotSupported:  # An ODS file.
            return
        except python_calamine.CalamineError as error:
            raise InputError(f"cannot read {self.name} as a workbook: {error}", "path") from None
        for (first_row, column), (last_row, _) in sheet.merged_cell_ranges:
            index = column - (sheet.start or (0, 0))[1]
            if first_row >= header.line_number and 0 <= index < len(header.names):
                for row in self._rows[first_row + 1 : last_row + 1]:
                    row[index] = self._rows[first_row][index]


def _format_sheet_cell(value: object) -> str:
    if isinstance(value, python_calamine.CellError):
        return value.value
    return value.strip(PADDING) if isinstance(value, str) else format_cell(value)


def _has_columns(sheet: python_calamine.CalamineSheet, column_names: Collection[str]) -> bool:
    rows = islice(sheet.iter_rows(), MAX_HEADER_LINE)
    headings = {normalize_heading(format_cell(cell)) for row in rows for cell in row}
    return (
        headings >= set(map(normalize_heading, column_names)) if column_names else sheet.width > 1
    )


def _convert_column(column: Any) -> pa.Array | pa.ChunkedArray:
    """Convert a list, an array or a series. Arrow itself rejects a column of mixed types."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return convert_to_arrow(column)
    if isinstance(column, PandasLike):
        return _convert_pandas_series(column)
    is_polars_object_series = str(getattr(column, "dtype", "")) == "Object"
    if isinstance(column, SupportsArrowStream) and not is_polars_object_series:
        return pa.chunked_array(column)
    return build_cell_array(column)


def _list_pandas_columns(frame: Any) -> list[tuple[object, object]]:
    """Return the (name, series) pairs of `frame`, including its named index levels."""
    levels = [level for level in frame.index.names if level not in (None, *frame.columns)]
    return list((frame.reset_index(levels) if levels else frame).items())


def _convert_pandas_series(series: Any) -> pa.Array | pa.ChunkedArray:
    if series.dtype.name == "category":
        codes = series.cat.codes.to_numpy()
        return build_cell_array(series.cat.categories).take(pa.array(codes, mask=codes < 0))
    if not series.dtype.name.startswith(("object", "period", "interval", "Sparse")):
        return pa.array(series)
    # The fast path, for objects that are all strings.
    with suppress(pa.ArrowException, TypeError):
        return pa.array(series.astype(object), pa.string())
    return build_cell_array(series.astype(object).where(series.notna(), None).tolist())


def _normalize_array(array: pa.Array) -> pa.Array:
    """Cast `array` to one of the types that the column parsers accept."""
    if pa.types.is_dictionary(array.type):
        return _normalize_array(array.dictionary).take(array.indices)
    if pa.types.is_floating(array.type):
        # Through text, the float32 0.1 becomes the float64 0.1.
        return array if array.type == pa.float64() else array.cast(pa.string()).cast(pa.float64())
    is_mixed = pa.types.is_struct(array.type) and array.type.names == ["text", "is_float"]
    if is_mixed or pa.types.is_primitive(array.type):
        return array
    if not pa.types.is_decimal(array.type):
        with suppress(pa.ArrowException):  # A list or a UUID cannot be cast.
            return array.cast(pa.string())
    return build_cell_array(array.to_pylist())


def _list_cells(array: pa.Array) -> list[str]:
    if pa.types.is_floating(array.type):
        return list(map(format_cell, array.to_pylist()))
    texts: list[str] = convert_to_text(array).to_pylist()
    return texts
