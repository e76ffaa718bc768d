"""The intervals between a log's rows: regular series, their gaps and duplicates, and `max_gap`."""

import math
import re
from functools import cached_property

import numpy as np

from markovkit.errors import InputError, emit_note, quoted
from markovkit.io.tables.time_notation import TimeNotation
from markovkit.numerics.arrays import Array
from markovkit.numerics.statistics.transition_counting import iterate_chunks

_HOUR, _DAY = 3600, 86_400
_MEAN_MONTH = 30.436875 * _DAY
_SECONDS_BY_UNIT = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), _HOUR),
    **dict.fromkeys(("d", "day", "weekday"), _DAY),
    **dict.fromkeys(("w", "week"), 7 * _DAY),
    "month": 31 * _DAY,
    "quarter": 92 * _DAY,
    "year": 366 * _DAY,
}
_PERIOD_BY_DAYS = {1: "1 day", 365: "1 year", 366: "1 year"} | dict.fromkeys(
    range(28, 32), "1 month"
)
_MIN_PANEL_TRANSITIONS = 10


class TimeIntervals:
    """The intervals between adjacent rows of a sorted log: in seconds, if `times` are dates.

    `is_transition` marks the pairs of rows that are in one sequence.
    """

    def __init__(
        self, times: Array, codes: Array, is_transition: Array, notation: TimeNotation
    ) -> None:
        self._notation = notation
        self._times = times
        self._is_dated = times.dtype.kind == "M"
        self._is_transition = is_transition
        self._is_same_state = codes[1:] == codes[:-1]
        self._lengths = np.empty(len(is_transition))
        ticks = times.view(np.int64) if self._is_dated else times
        np.subtract(ticks[1:], ticks[:-1], out=self._lengths)
        if self._is_dated:
            self._lengths /= 1e9 if times.dtype == "M8[ns]" else 1e6
        self._is_step = is_transition & (self._lengths > 0)
        self._step_count = int(np.count_nonzero(self._is_step))
        self._tie_count = int(np.count_nonzero(is_transition)) - self._step_count
        self.is_duplicate: Array = is_transition & ~self._is_step & self._is_same_state
        self._duplicate_count = int(np.count_nonzero(self.is_duplicate))

    @cached_property
    def _gap_mask(self) -> Array | None:
        """The intervals that skip a period, or None if the series, without ties, is irregular."""
        lengths, is_step, step_count = self._lengths, self._is_step, self._step_count
        if step_count < 2:
            return None
        period = lengths.min(where=is_step, initial=np.inf)
        is_gap: Array = is_step & (lengths > 1.5 * period)
        gap_fraction = np.count_nonzero(is_gap) / step_count
        if not gap_fraction or (step_count >= 4 and self._is_on_calendar(period)):
            return is_gap
        if self._is_transition.all():
            if gap_fraction < 0.5:
                return is_gap
        elif gap_fraction <= 0.2 and step_count >= 20:
            return is_gap
        if gap_fraction > 0.9 or step_count < _MIN_PANEL_TRANSITIONS:
            return None
        # A panel is observed at multiples of its period. Unlike events, it often repeats a state.
        repeat_fraction = np.count_nonzero(is_step & self._is_same_state) / step_count
        tolerance = _HOUR if self._is_dated and period >= _DAY - _HOUR else period * 1e-6
        unit = round(period / _DAY) * _DAY if tolerance == _HOUR else period
        is_panel = (gap_fraction < 0.5 or repeat_fraction >= 0.5) and self._are_multiples(
            unit, tolerance
        )
        return is_gap if is_panel else None

    def _is_on_calendar(self, period: float) -> bool:
        """Return whether every interval is a whole number of weeks, months or years."""
        if not self._is_dated:
            return self._has_year_numbers()
        if period > 27 * _DAY:
            return self._are_multiples(_MEAN_MONTH, 5 * _DAY)
        return period > 6 * _DAY and self._are_multiples(7 * _DAY, _HOUR)

    def _has_year_numbers(self) -> bool:
        times = self._times
        return times.dtype.kind == "i" and bool(1900 <= times.min() <= times.max() <= 2100)

    def _are_multiples(self, unit: float, tolerance: float) -> bool:
        return all(
            ((self._lengths[rows][self._is_step[rows]] + tolerance) % unit <= 2 * tolerance).all()
            for rows in iterate_chunks(len(self._lengths))
        )

    def _is_regular(self, tie_count: int) -> bool:
        """Return whether this is a regular series, given `tie_count` unexplained ties."""
        return 19 * tie_count <= self._step_count and self._gap_mask is not None

    def reject_conflicts(self) -> None:
        """Raise if a regular series has two states at one time: it is probably two series."""
        conflict_count = self._tie_count - self._duplicate_count
        is_rare = 20 * conflict_count < self._step_count + self._tie_count
        is_suspect = self._step_count >= 10 and (is_rare or self._is_transition.all())
        if conflict_count and is_suspect and self._is_regular(0):
            raise InputError(
                f"{conflict_count:,} row(s) of this regular series share a time with another state",
                "time",
                hint=self._describe_clock_change(self._is_transition & ~self._is_step)
                + 'if there are several series, separate them with "id" or "where"; or else set '
                '"ties: keep"',
            )

    def reject_duplicates(self) -> None:
        """Raise if a regular series repeats a row, or any log every row. Events may repeat."""
        if not self._duplicate_count:
            return
        message = (
            f"{self._duplicate_count:,} row(s) have the time and state of another in their sequence"
        )
        is_doubled = (
            self._step_count >= 2 and len(self._times) % 2 == 0 and self.is_duplicate[::2].all()
        )
        if is_doubled or self._is_regular(self._tie_count - self._duplicate_count):
            raise InputError(
                message,
                "time",
                hint=self._describe_clock_change(self.is_duplicate)
                + 'set "repeats" to "drop" them, or to "keep" them as transitions',
            )
        emit_note(f'{message}, and count as transitions; "repeats: drop" removes them')

    def _describe_clock_change(self, mask: Array) -> str:
        """Return a hint prefix if the intervals in `mask` all start when clocks may be changed."""
        if not self._is_dated or self._notation.zone:
            return ""
        times = self._times[:-1][mask][:1000].astype("M8[s]").tolist()
        is_hourly = self._lengths.min(where=self._is_step, initial=np.inf) <= _HOUR
        if is_hourly and all(time.hour <= 3 and time.month in (3, 4, 9, 10, 11) for time in times):
            return "if daylight saving time starts or ends there, add UTC offsets to the times; "
        return ""

    def reject_gaps(self) -> None:
        """Raise if a regular series skips a period, which may hide transitions."""
        is_gap = self._gap_mask if self._is_regular(self._tie_count) else None
        if is_gap is None or not is_gap.any():
            return
        period = self._lengths.max(where=self._is_step & ~is_gap, initial=0)
        max_gap = np.format_float_positional(period, 12, fractional=False, trim="-")
        max_gap += " s" if self._is_dated else ""
        if self._is_dated and period >= _DAY - _HOUR:
            if period < 1.5 * _DAY and self._skips_weekends():
                max_gap, is_gap = "1 weekday", self._mark_breaks("1 weekday")
                if not is_gap.any():
                    emit_note("the series has only weekdays, so Friday to Monday is one transition")
                    return
            else:
                max_gap = self._find_rounded_max_gap(period, is_gap) or max_gap
        elif self._step_count < _MIN_PANEL_TRANSITIONS and not self._has_year_numbers():
            # So few events can be evenly spaced by chance.
            emit_note(f'{is_gap.sum()} longer interval(s) count as one transition; see "max_gap"')
            return
        start, end = map(
            self._notation.format_time if self._is_dated else str,
            self._times[is_gap.argmax() :][:2],
        )
        raise InputError(
            f"the series has {is_gap.sum():,} gap(s), the first between {start} and {end}",
            "time",
            hint=f'{self._describe_clock_change(is_gap)}set "max_gap: {max_gap}" to break it '
            'there, or "max_gap: none" to count each as one transition',
        )

    def _find_rounded_max_gap(self, period: float, is_gap: Array) -> str | None:
        """Return a `max_gap` in whole days or hours that breaks at exactly `is_gap`, if any."""
        days = math.ceil((period - _HOUR) / _DAY) or 1
        midpoint = (period + self._lengths.min(where=is_gap, initial=2 * period)) / 2
        for max_gap in (_PERIOD_BY_DAYS.get(days, f"{days} days"), f"{midpoint / _HOUR:.0f} hours"):
            if np.array_equal(self._mark_breaks(max_gap), is_gap):
                return max_gap
        return None

    @cached_property
    def _local_dates(self) -> Array:
        """The date of each row of a daily series. Rounding absorbs jitter and clock changes."""
        first_date = np.datetime64(self._notation.convert_to_local(self._times[0]), "D")
        days = np.rint((self._times - self._times[0]) / np.timedelta64(1, "D"))
        dates: Array = first_date + days.astype("m8[D]")
        return dates

    def _skips_weekends(self) -> bool:
        """Return whether every row is on a weekday, and Monday follows Friday at least twice."""
        dates = self._local_dates
        is_weekend = self._is_step & (np.diff(dates) == np.timedelta64(3, "D"))
        is_weekend &= np.is_busday(dates[1:], "Mon")
        return bool(is_weekend.sum() >= 2 and np.is_busday(dates).all())

    def _mark_breaks(self, max_gap: float | str) -> Array:
        max_length = _parse_max_gap(max_gap, self._is_dated)
        lengths: Array = self._lengths
        if "weekday" in str(max_gap).lower():
            lengths = np.busday_count(self._local_dates[:-1], self._local_dates[1:]) * _DAY
        is_break: Array = self._is_transition & (lengths > max_length * (1 + 1e-9))
        if self._is_dated and max_length % _DAY == 0:  # The last day of summer time has 25 hours.
            is_break &= lengths != max_length + _HOUR
        return is_break

    def find_breaks(self, max_gap: float | str) -> Array:
        """Return the indices of the rows that follow an interval longer than `max_gap`."""
        break_rows = np.flatnonzero(self._mark_breaks(max_gap)) + 1
        if len(break_rows):
            emit_note(f'{len(break_rows):,} interval(s) over "max_gap" begin a new sequence')
        return break_rows


def _parse_max_gap(max_gap: float | str, is_dated: bool) -> float:
    if max_gap in ("inf", "none"):
        return math.inf
    if not isinstance(max_gap, str):
        if max_gap < 0:
            raise InputError(f"expected a non-negative interval, got {max_gap:g}", "max_gap")
        return max_gap * (_DAY if is_dated else 1)
    match = re.fullmatch(r"(\d+\.?\d*) *([a-z]+?)s?", max_gap.lower())
    if not match or match[2] not in _SECONDS_BY_UNIT:
        expected = 'a number, "none" or a duration such as "30 min" or "2 days"'
        raise InputError(f"expected {expected}, got {quoted(max_gap)}", "max_gap")
    if not is_dated:
        raise InputError('the times are plain numbers, so "max_gap" must be a number', "max_gap")
    return float(match[1]) * _SECONDS_BY_UNIT[match[2]]
