"""Vectorized parsing of dates in a `strptime` format.

The cells are grouped by layout: their text with every digit replaced by 0. A regular expression
locates the fields once per layout, and NumPy reads their digits. Arrow's own `strptime` has no
%f, ignores the zone of %Z, and accepts two digits for %Y.
"""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from markovkit.errors import InputError, quoted
from markovkit.io.tables.arrow_arrays import (
    convert_to_arrow,
    convert_to_numpy,
    encode_distinct_texts,
)
from markovkit.numerics.arrays import Array

ISO_FORMAT = "%Y-%m-%d"
DURATION_FORMAT = "duration"  # Such as 14:30 or "2 days 01:00:00", counted from 1970-01-01.

_MONTHS = "january february march april may june july august september october november december"
# Hours east of UTC. CST and IST are omitted, since each names several zones.
_ZONE_OFFSETS = {
    name: hours
    for hours, names in {
        -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT", -4: "EDT",
        0: "Z UT UTC GMT WET", 1: "CET MEZ WEST BST", 2: "CEST MESZ EET SAST", 3: "EEST MSK",
        8: "HKT SGT AWST", 9: "JST KST", 10: "AEST", 11: "AEDT", 12: "NZST", 13: "NZDT",
    }.items()
    for name in names.split()
}  # fmt: skip
_SPACE = r"(?:\s|\xc2\xa0|\xe2\x80\xaf)"
_MERIDIEM = r"(?P<p>[ap])\.?m\b\.?"
_ZONE = (
    r"(?P<zone>(?P<Z>[a-z]{1,5}|[a-z_]+/[-a-z_/]*[a-z])?"
    r"(?: ?(?P<sign>[-+])(?P<zone_hour>00?):?(?P<zone_minute>00)?(?::00| ?[(\[].*| [a-z]+)?)?)"
)
_MINUTES = r":(?P<M>00?)(?::(?P<S>00?)(?:[.,](?P<f>0*))?)?"
_CLOCK = rf"{_MINUTES}{_SPACE}*(?:{_MERIDIEM})?{_SPACE}*{_ZONE}"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_DIRECTIVES = {
    **{name: f"(?P<{name}>00?)" for name in "mdHMS"},
    **dict.fromkeys("bBh", r"(?P<b>[a-z]{3,9})\.?"),
    **dict.fromkeys("aA", _WEEKDAY),
    **dict.fromkeys("zZ", _ZONE),
    **dict.fromkeys("fgn", "(?P<f>0+)"),
    "Y": "(?P<Y>0000)",
    "y": "(?P<y>00)",
    "q": "(?P<q>0)",  # The quarter.
    "I": "(?P<H>00?)",
    "p": _MERIDIEM,
}
_SHORTHANDS = dict.fromkeys(("%F", "%x", "%c"), ISO_FORMAT) | dict.fromkeys(
    ("%T", "%X"), "%H:%M:%S"
)


def _translate_format(date_format: str) -> str | None:
    """Return the pattern of the layouts that fit `date_format`, or None if it is not supported."""
    if date_format == DURATION_FORMAT:
        return rf"(?=0)(?:(?P<days>0{{1,5}}) days?,? ?)?(?:(?P<H>0{{1,6}}){_CLOCK})?"
    date_format = re.sub("%.", lambda match: _SHORTHANDS.get(match[0], match[0]), date_format)
    pattern = ""
    for directive, literal in re.findall(r"(?s)%-?(.)|(.)", date_format):
        if literal.isdecimal() or (directive and directive not in _DIRECTIVES):
            return None
        part = _DIRECTIVES.get(directive) or (
            f"{_SPACE}+" if literal == " " else re.escape(literal)
        )
        # Of adjacent numbers, only one can lack its leading zero: the first, or a final hour.
        is_final_hour = directive == "H" and date_format.endswith("H") and "00?" not in pattern
        is_padded = pattern.endswith(("0)", "0?)")) and not is_final_hour
        pattern += part.replace("00?", "00") if is_padded else part
    return pattern


@cache
def _compile_format(date_format: str) -> re.Pattern[bytes] | None:
    """Compile `date_format`. If it has no hour, a weekday may precede it and a time follow it.

    So may the last day of a period, as pandas writes a week.
    """
    pattern = _translate_format(date_format)
    if pattern is None:
        return None
    if "<H>" not in pattern:
        pattern = rf"(?:{_WEEKDAY},? )?{pattern}(?:(?:,? +|[T:])(?P<H>00?){_CLOCK}|/0000-00-00)?"
    try:
        return re.compile(pattern.encode(), re.IGNORECASE)
    except re.PatternError:  # A field is repeated.
        return None


def matches_format(text: str, date_format: str) -> bool:
    """Return whether the layout of `text` fits `date_format`."""
    layout = _get_layout(text.encode())
    # Compiling a full pattern takes milliseconds, so cheaper tests come first.
    if not set(re.findall(r"[^\w%]", date_format)) <= set(text):
        return False
    if not re.search(f"(?i)(?<!0){_translate_format(date_format)}(?!0)".encode(), layout):
        return False
    pattern = _compile_format(date_format)
    return pattern is not None and pattern.fullmatch(layout) is not None


def find_zone(text: str, date_format: str) -> str:
    """Return the zone name or UTC offset in `text`, or "" if it has none."""
    if re.fullmatch(r"\d+([-/.]\d+){0,2}([T ][\d:.]+)?", text):  # Avoids compiling the pattern.
        return ""
    pattern = _compile_format(date_format)
    match = pattern.fullmatch(_get_layout(text.encode())) if pattern else None
    if match is None or "zone" not in match.re.groupindex:
        return ""
    return text.encode()[slice(*match.span("zone"))].decode().strip()


def _get_layout(text: bytes) -> bytes:
    return text.translate(bytes.maketrans(b"123456789", b"0" * 9))


def parse_dates(texts: pa.Array, date_format: str, zone_offsets: Mapping[str, float]) -> Array:
    """Return `texts` as UTC `datetime64`. The first invalid text is NaT, and later ones may be.

    The unit is microseconds, unless nanoseconds are needed. `zone_offsets` adds zone names.
    """
    pattern = _compile_format(date_format)
    if pattern is None:
        distinct_texts, codes = encode_distinct_texts(texts)
        return np.array([_parse_date(text, date_format) for text in distinct_texts], "M8[us]")[
            codes
        ]
    _, offset_buffer, data_buffer = texts.buffers()
    data = data_buffer.to_pybytes()
    starts = np.frombuffer(offset_buffer, np.int32)[texts.offset :][: len(texts)]
    buffers = [None, offset_buffer, pa.py_buffer(_get_layout(data))]
    layouts = pa.Array.from_buffers(pa.binary(), len(texts), buffers, offset=texts.offset)
    layouts = layouts.dictionary_encode()
    layout_codes = convert_to_numpy(layouts.indices, np.int32)
    times, nanoseconds = np.full(len(texts), "NaT", "M8[us]"), np.zeros(len(texts), np.int16)
    for code, layout in enumerate(layouts.dictionary.to_pylist()):
        if not layout or not (match := pattern.fullmatch(layout)):
            break
        rows = np.flatnonzero(layout_codes == code)
        windows = np.lib.stride_tricks.sliding_window_view(
            np.frombuffer(data, np.uint8), len(layout)
        )
        fields = _DateFields(match, windows[starts[rows]])
        times[rows], nanoseconds[rows] = fields.compute_times(zone_offsets)
    return times + nanoseconds.astype("m8[ns]") if nanoseconds.any() else times


class _DateFields:
    """The fields of cells that share one layout. `characters` has a row of bytes for each cell."""

    def __init__(self, match: re.Match[bytes], characters: Array) -> None:
        self._match = match
        self._texts = {name: text.decode() for name, text in match.groupdict().items() if text}
        self._digits = np.subtract(characters.T, ord("0"), order="C")

    def _read_number(self, name: str, default: int = 0, max_digits: int = 9) -> Array:
        if name not in self._texts:
            return np.array([default], np.int32)
        first_digits, *other_digits = self._digits[slice(*self._match.span(name))][:max_digits]
        values: Array = first_digits.astype(np.int32)
        for digits in other_digits:
            values = values * 10 + digits
        return values

    def compute_times(self, zone_offsets: Mapping[str, float]) -> tuple[Array, Array]:
        """Return the times in microseconds, with NaT if invalid, and the remaining nanoseconds."""
        days, is_valid = self._compute_days()
        hour, minute, second = map(self._read_number, "HMS")
        if "p" in self._texts:
            is_valid = is_valid & (hour <= 12)
            hour = hour % 12 + (12 if self._texts["p"] in "pP" else 0)
        if "days" not in self._match.re.groupindex:
            is_valid = is_valid & (hour * 3600 + minute * 60 + second <= 86_400)
        seconds = (days * 24 + hour) * 3600 + (minute * 60 + second)
        fraction = self._read_number("f") * 10 ** max(9 - len(self._texts.get("f", "")), 0)
        microseconds = self._convert_to_utc(seconds, zone_offsets) * 10**6 + fraction // 1000
        is_valid = is_valid & (minute < 60) & (second <= 60)
        return np.where(
            is_valid, microseconds.view("M8[us]"), np.datetime64("NaT", "us")
        ), fraction % 1000

    def _compute_days(self) -> tuple[Array, Array]:
        """Return the days since 1970, and whether each date exists."""
        year = self._read_number("Y", 1970 if "days" in self._match.re.groupindex else 1900)
        month, day = self._read_number("m", 1), self._read_number("d", 1)
        if "y" in self._texts:
            year = (self._read_number("y") + 31) % 100 + 1969
        if "q" in self._texts:
            month = 3 * self._read_number("q") - 2
        if "b" in self._texts:
            is_month = [name.startswith(self._texts["b"].lower()) for name in _MONTHS.split()]
            month = month * (is_month.index(True) + 1 if any(is_month) else 0)
        month_indices = year * 12 + month - (1970 * 12 + 1)
        first_index = month_indices.min()
        months = np.arange(first_index, month_indices.max() + 2).astype("M8[M]")
        month_starts = months.astype("M8[D]").view(np.int64)
        month_indices = (month_indices - first_index).astype(np.intp)
        days = month_starts[month_indices] + (day - 1)
        is_valid = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
        return days + self._read_number("days"), is_valid & (days < month_starts[1:][month_indices])

    def _convert_to_utc(self, seconds: Array, zone_offsets: Mapping[str, float]) -> Array:
        name = self._texts.get("Z", "UTC")
        if "sign" in self._texts:
            offsets = self._read_number("zone_hour") * 3600 + self._read_number("zone_minute") * 60
            is_east = (self._texts["sign"] == "+") != name.startswith("Etc/")  # Etc/GMT+5 is west.
            utc_seconds: Array = seconds - (offsets if is_east else -offsets)
            return utc_seconds
        if (hours := zone_offsets.get(name, _ZONE_OFFSETS.get(name.upper()))) is not None:
            return seconds - round(hours * 3600)
        if "/" not in name:
            raise InputError(
                f"the time zone {quoted(name)} is unknown or ambiguous",
                "time",
                hint=f'give its hours east of UTC, such as "time_zones: {{{name}: -6}}"',
            )
        try:
            local_times = convert_to_arrow(seconds.view("M8[s]"))
            return convert_to_numpy(pc.assume_timezone(local_times, name), np.int64)
        except pa.ArrowInvalid as error:
            raise InputError(
                f"cannot convert from the time zone {quoted(name)}: {str(error).splitlines()[0]}",
                "time",
                hint="correct the name; or, if daylight saving time repeats or skips that time, "
                "replace the name in that row by its UTC offset",
            ) from None


def _parse_date(text: str, date_format: str) -> datetime | None:
    """Parse a rare format, such as week numbers, with the standard library."""
    if re.search("%[UVW]", date_format) and not re.search("%[aAuw]", date_format):
        # Without a weekday, strptime ignores the week.
        text, date_format = f"{text} {0 if '%U' in date_format else 1}", f"{date_format} %w"
    try:
        time = datetime.strptime(text, date_format)
    except ValueError, re.PatternError:
        return None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
