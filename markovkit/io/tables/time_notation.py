"""The notation of a log's times, in which options are parsed and messages are written."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timezone, tzinfo
lazy from zoneinfo import ZoneInfo

import attrs
import numpy as np

from markovkit.errors import InputError, quoted
from markovkit.io.tables.arrow_arrays import build_text_array
from markovkit.io.tables.date_parsing import DURATION_FORMAT, ISO_FORMAT, find_zone, parse_dates


@attrs.define
class TimeNotation:
    """
    Attributes:
        zone_offsets: The option `time_zones`.
        date_format: A `strptime` format, or `DURATION_FORMAT`.
        zone: The zone of the first row, as it is written, or "" if it has none.
        has_mixed_zones: Whether a later row lacks `zone`.
    """

    zone_offsets: Mapping[str, float]
    date_format: str = ISO_FORMAT
    zone: str = ""
    has_mixed_zones: bool = False

    def parse_time(self, text: str) -> np.datetime64:
        """Return `text` in UTC. It is in `date_format` or ISO 8601, and by default in `zone`."""
        has_year = any(f"%{directive}" in self.date_format for directive in "YyGFxc")
        for date_format in [ISO_FORMAT] * has_year + [self.date_format]:
            if date_format == ISO_FORMAT:
                with suppress(ValueError):  # Converts rare forms, such as 20241231T10.
                    text = str(datetime.fromisoformat(text))
            time = self._parse_text(text, date_format)
            if np.isnat(time):
                continue
            if not self.zone or find_zone(text, date_format):
                return time
            local_time = _convert_to_datetime(time).replace(tzinfo=self._get_timezone())
            if self.has_mixed_zones:
                raise InputError(
                    f"the log has several UTC offsets, so {quoted(text)} is ambiguous",
                    hint=f"add its offset, as in {quoted(local_time.isoformat(' '))}",
                )
            return np.datetime64(local_time.astimezone(UTC).replace(tzinfo=None))
        expected = f"a time in the format {quoted(self.date_format)}"
        if self.date_format == DURATION_FORMAT:
            expected = 'a duration like those in the log, such as "100:00:00" or "365 days"'
        elif has_year:
            expected = 'a date such as "2024-12-31"'
        raise InputError(f"expected {expected}, not {quoted(text)}")

    def format_time(self, time: np.datetime64) -> str:
        """Return the UTC `time` as a duration, or as a date in `zone`."""
        if self.date_format == DURATION_FORMAT:
            return str(_convert_to_datetime(time) - datetime(1970, 1, 1))
        if self.has_mixed_zones:
            return f"{_convert_to_datetime(time)} UTC"
        return f"{self.convert_to_local(time)} {self.zone}".strip().removesuffix(" 00:00:00")

    def convert_to_local(self, time: np.datetime64) -> datetime:
        """Return the UTC `time` as a naive time in `zone`."""
        utc_time = _convert_to_datetime(time).replace(tzinfo=UTC)
        return utc_time.astimezone(self._get_timezone()).replace(tzinfo=None)

    def _get_timezone(self) -> tzinfo:
        # A short name, such as CET, stands for a fixed offset.
        if len(self.zone) > 4 and self.zone not in self.zone_offsets:
            with suppress(KeyError, ValueError, OSError):
                return ZoneInfo(self.zone)
        utc_time = self._parse_text(f"2000-01-01 00:00 {self.zone}".strip(), ISO_FORMAT)
        return timezone(datetime(2000, 1, 1) - _convert_to_datetime(utc_time))

    def _parse_text(self, text: str, date_format: str) -> np.datetime64:
        times = parse_dates(build_text_array([text]), date_format, self.zone_offsets)
        time: np.datetime64 = times[0]
        return time


def _convert_to_datetime(time: np.datetime64) -> datetime:
    value: datetime = np.asarray(time, "M8[us]").item()
    return value
