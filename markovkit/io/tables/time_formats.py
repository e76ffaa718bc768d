"""Inference of a time column's format: dates, durations or numbers."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from markovkit.errors import InputError, emit_note, quoted
from markovkit.io.tables.arrow_arrays import convert_to_numpy, convert_to_text
from markovkit.io.tables.date_parsing import (
    DURATION_FORMAT,
    ISO_FORMAT,
    find_zone,
    matches_format,
    parse_dates,
)
from markovkit.io.tables.format_selection import CellError, require_equal_values
from markovkit.io.tables.number_formats import NumberParser
from markovkit.io.tables.time_notation import TimeNotation
from markovkit.numerics.arrays import Array

_TYPED_FORMAT = "typed"
_FULL_DATE_FORMATS = (
    "%Y-%m-%d|%d/%m/%Y|%m/%d/%Y|%Y/%m/%d|%d.%m.%Y|%Y.%m.%d|%d-%m-%Y|%m-%d-%Y|"
    "%d %b %Y|%d-%b-%Y|%d/%b/%Y|%d. %b %Y|%d%b%Y|%b %d, %Y|%b %d %Y|%b-%Y"
)
_DATE_FORMATS = (
    f"{_FULL_DATE_FORMATS}|{_FULL_DATE_FORMATS.replace('%Y', '%y')}|{DURATION_FORMAT}|"
    "%Y-%m|%Y/%m|%m/%Y|%b %Y|%Y %b|%Y %m|%Y %m %d|%Y%m%d|%Y%m%dT%H%M%S%z|"
    "%a %b %d %H:%M:%S %Y|%a %b %d %H:%M:%S %Z %Y|"
    "%YQ%q|%Y-Q%q|%Y/Q%q|%Y Q%q|Q%q%Y|Q%q-%Y|Q%q/%Y|Q%q %Y"
).split("|")
_YEAR, _MONTH, _DAY = r"(19|20)\d\d", "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_SHORT_MONTH, _SHORT_DAY = _MONTH.replace("(0", "(0?"), _DAY.replace("(0", "(0?")
# Dates that are also valid numbers. A column of the first kind is taken as dates.
_UNAMBIGUOUS_NUMERIC_DATES = {
    "%Y%m%d": _YEAR + _MONTH + _DAY,
    "%Y%m%d%H%M": rf"{_YEAR}{_MONTH}{_DAY}[0-2]\d[0-5]\d",
    "%Y%m%d%H%M%S": rf"{_YEAR}{_MONTH}{_DAY}[0-2]\d[0-5]\d[0-5]\d",
    "%m.%Y": rf"{_SHORT_MONTH}\.{_YEAR}",
}
_NUMERIC_DATES = _UNAMBIGUOUS_NUMERIC_DATES | {
    "%Y%m": _YEAR + _MONTH,
    "%Y.%m": rf"{_YEAR}\.{_SHORT_MONTH}",
    "%m.%y": rf"{_MONTH}\.\d\d",
    "%d.%m": rf"{_DAY}\.{_MONTH}",
    "%y%m%d": rf"\d\d{_MONTH}{_DAY}",
    "%d%m%y": rf"{_SHORT_DAY}{_MONTH}\d\d",
    "%m%d%y": rf"{_SHORT_MONTH}{_DAY}\d\d",
    "%m%Y": _SHORT_MONTH + _YEAR,
    "%d%m%Y": _SHORT_DAY + _MONTH + _YEAR,
    "%m%d%Y": _SHORT_MONTH + _DAY + _YEAR,
}
_NUMBER_PATTERN = r"[-+]?(\d{1,3}([, '.]\d{3})+|\d*)([.,]\d*)?([eE][-+]?\d+)?"


class TimeParser(NumberParser):
    """Parses a column as UTC `datetime64`, or else as integers or floats.

    Its formats are date formats and, for numbers, decimal marks. `build_column` sets
    `is_time_of_day` if the values may be clock times whose date is missing, and completes
    `notation`.
    """

    def __init__(
        self, decimal: str | None, time_format: str | None, zone_offsets: Mapping[str, float]
    ) -> None:
        super().__init__(decimal)
        self._time_format = time_format
        self.notation = TimeNotation(zone_offsets)
        self._may_be_numbers = self._is_typed_duration = self.is_time_of_day = False

    def add_batch(self, cells: pa.Array) -> None:
        is_first_batch, notation = not self._row_count, self.notation
        super().add_batch(cells)
        if pa.types.is_temporal(cells.type):
            notation.zone = getattr(cells.type, "tz", None) or ""
            return
        if is_first_batch and not self._may_be_numbers:
            first_text = convert_to_text(cells[:1])[0].as_py()
            notation.zone = find_zone(first_text, next(iter(self._builders)))
        if notation.zone and not notation.has_mixed_zones:
            texts = cells if cells.type == pa.string() else convert_to_text(cells)
            if pc.ends_with(texts, notation.zone).false_count:
                notation.has_mixed_zones = pc.match_substring(texts, notation.zone).false_count > 0

    def _list_formats(self, first_batch: pa.Array) -> list[str]:
        if pa.types.is_temporal(first_batch.type):
            self._is_typed_duration = pa.types.is_duration(first_batch.type)
            if self._is_typed_duration or pa.types.is_time(first_batch.type):
                self.notation.date_format = DURATION_FORMAT
            return [_TYPED_FORMAT]
        if self._time_format == "number":
            return super()._list_formats(first_batch)
        if self._time_format is not None:
            if "%" not in self._time_format and self._time_format != DURATION_FORMAT:
                raise InputError("expected a format such as %d/%m/%Y %H:%M", "time_format")
            return [self._time_format]
        text = convert_to_text(first_batch[:1])[0].as_py()
        if re.fullmatch(_NUMBER_PATTERN, text):
            self._may_be_numbers = True
            formats = [name for name in _NUMERIC_DATES if re.fullmatch(_NUMERIC_DATES[name], text)]
            return formats + super()._list_formats(first_batch)
        if re.match(r"\d{4}-\d\d-\d\d", text):
            return [ISO_FORMAT]
        if re.fullmatch(r"\d{4}-W\d\d", text):
            return ["%G-W%V"]
        return [name for name in _DATE_FORMATS if matches_format(text, name)]

    def _parse_cells(self, cells: pa.Array, format_name: str) -> tuple[Array, Array]:
        if format_name in ".,":
            with suppress(pa.ArrowException):  # Floats would merge neighboring nanoseconds.
                if not cells.null_count and cells[:1].cast(pa.int64()):
                    integers = convert_to_numpy(cells.cast(pa.int64()), np.int64)
                    return integers, np.ones(len(cells), bool)
            return super()._parse_cells(cells, format_name)
        times = _cast_iso_times(cells) if format_name == ISO_FORMAT else None
        if format_name == _TYPED_FORMAT:
            times = _convert_typed_times(cells)
        elif times is None:
            times = parse_dates(convert_to_text(cells), format_name, self.notation.zone_offsets)
        if self._may_be_numbers:  # One impossible date, such as 20230229, must not make it numbers.
            pattern = f"^{_NUMERIC_DATES[format_name]}$"
            return times, convert_to_numpy(
                pc.match_substring_regex(convert_to_text(cells), pattern), bool
            )
        return times, ~np.isnat(times)

    def _build_error(self, row_index: int) -> CellError:
        if self._time_format is not None:
            return CellError(row_index, f"which does not fit {quoted(self._time_format)}")
        if row_index:
            hint = "correct the cell, or remove the row if it is not an observation"
            return CellError(
                row_index, "where a time in the format of the rows above is expected", hint
            )
        return CellError(0, "which is not a time", 'if it is one, set "time_format"')

    def _select_values(self, values_by_format: dict[str, Array]) -> Array:
        date_formats = [name for name in values_by_format if name not in ".,"]
        if not date_formats:
            values = super()._select_values(values_by_format)
            is_integral = values.dtype.kind == "f" and (np.abs(values) < 2**53).all()
            return values.astype(np.int64) if is_integral and not (values % 1).any() else values
        date_format, times = date_formats[0], values_by_format[date_formats[0]]
        if date_format != _TYPED_FORMAT:
            self.notation.date_format = date_format
        if self._may_be_numbers:
            if date_format not in _UNAMBIGUOUS_NUMERIC_DATES:
                hint = f'set "time_format" to {" or ".join(map(quoted, [*date_formats, "number"]))}'
                raise CellError(0, "which could be a date or a number", hint)
            if np.isnat(times).any():
                raise CellError(int(np.isnat(times).argmax()), "which is not a valid date")
        elif len(date_formats) > 1:
            # Formats that differ by a constant give the same order and the same durations.
            elapsed_times = {name: values - values[0] for name, values in values_by_format.items()}
            require_equal_values(elapsed_times, "time_format")
            if any(values[0] != times[0] for values in values_by_format.values()):
                emit_note(f'the dates were read as {date_format}; "time_format" overrides that')
        if "%y" in date_format and np.ptp(times) > np.timedelta64(90 * 365, "D"):
            reason = "whose century is ambiguous"
            raise CellError(int(times.argmax()), reason, "write the years with four digits")
        if self._time_format is None and not self._is_typed_duration:
            day_range = np.array([times.min(), times.max()], "M8[D]").view(np.int64)
            self.is_time_of_day = not day_range.any()
        return times


def _cast_iso_times(cells: pa.Array) -> Array | None:
    """The fast path: return the times if all are ISO 8601, and all or none have offsets."""
    for time_type in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowException):
            cells[:1].cast(time_type)  # A failing cast is slow, so one cell is tried first.
            times = convert_to_numpy(cells.cast(time_type), "M8[us]")
            if not cells.null_count and times.min() >= np.datetime64("1000"):
                return times
    return None


def _convert_typed_times(cells: pa.Array) -> Array:
    """Convert timestamps or dates, or durations or times of day, which count from 1970-01-01."""
    unit = getattr(cells.type, "unit", "D" if cells.type == pa.date32() else "ms")
    ticks = convert_to_numpy(cells, f"i{cells.type.byte_width}").astype(np.int64)
    if cells.null_count:
        ticks[convert_to_numpy(cells.is_null(), bool)] = np.iinfo(np.int64).min  # NaT
    times = ticks.view(f"M8[{unit}]")
    return times if unit == "ns" and (ticks % 1000).any() else times.astype("M8[us]", copy=False)
