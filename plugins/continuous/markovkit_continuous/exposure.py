"""The sufficient statistics of a timed log: jump counts, and the exposure time in each state."""

import math
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    END,
    GAP,
    Array,
    Sparse,
    as_number_array,
    compute_offsets,
    count_moves,
    quoted,
)
from markovkit_continuous.snapshot_detection import describe_snapshot_evidence

_LAST_ROW = "last_row"
# Unstated censoring is an error if it could add more than this proportion to a state's exposure.
_CENSORING_TOLERANCE = 0.05
_SECONDS_PER_UNIT = {
    "second": 1,
    "minute": 60,
    "hour": 3_600,
    "day": 86_400,
    "week": 604_800,
    "month": 2_629_800,
    "year": 31_557_600,
}


class CensoredPaths(mk.Paths):
    """Sampled paths, of which those in `censored_mask` were still running at `duration`."""

    censored_mask: Array
    duration: float


def _add_censoring_rows(log: mk.Sequences) -> mk.Sequences:
    """Repeat each censored path's last state at the censoring time, so that its sojourn counts."""
    if not isinstance(log, CensoredPaths) or log.times is None:
        return log
    positions = log.offsets[1:][log.censored_mask]
    return mk.Sequences(
        log.states,
        np.insert(log.codes, positions, log.codes[positions - 1]),
        log.offsets + compute_offsets(log.censored_mask),
        times=np.insert(log.times, positions, log.duration),
    )


def _replace_last_states(log: mk.Sequences) -> mk.Sequences:
    """Replace the last state of each sequence with "(end)"."""
    if END in log.states:
        raise mk.InputError(f'the data already has a state "{END}"', "ends")
    codes = log.codes.astype(np.int32)
    codes[log.offsets[1:][np.diff(log.offsets) > 0] - 1] = len(log.states)
    states = mk.States([*log.states, END])
    return mk.Sequences(states, codes, log.offsets, log.weights, times=log.times)


class SufficientStatistics(NamedTuple):
    counts: Sparse
    exposure: Array
    # The exposure that is missing if every sequence was observed until the log's latest time.
    # It is 0 where the end of observation is known.
    uncertain_exposure: Array

    def check_censoring(self, states: mk.States, has_exit: Array) -> None:
        """Raise an `InputError` if the end of observation matters to a state in `has_exit`."""
        is_material = has_exit & (self.uncertain_exposure > _CENSORING_TOLERANCE * self.exposure)
        if is_material.any():
            index = int(is_material.argmax())
            exposure = self.exposure[index]
            raise mk.InputError(
                f"the end of observation is not stated: the exposure of {quoted(states[index])} is "
                f"{exposure:.4g} if each sequence was observed until its last row, and "
                f"{exposure + self.uncertain_exposure[index]:.4g} if until the log's latest time",
                hint=f'set "observed_until" to the censoring time or to "{_LAST_ROW}", or set '
                '"ends: true" if the last row ends each sequence',
            )


@attrs.frozen(kw_only=True)
class ExposureOptions:
    """
    Options:
        per: The unit of time, if the log has dates; a day by default. A year has 365.25 days,
            and a month is a twelfth of that.
        observed_until: The censoring time, written like the log's times or as a date such as
            2024-12-31. Each sequence is taken to stay in its last state until then. "last_row"
            states that the observation of each sequence stopped at its last row.
        ends: Take the last row of each sequence as its entry into the state "(end)".
        exact_times: Take the times as those of the jumps, even if the rows look like snapshots.
        gaps: What a row without a state means: "unwatched" (censored there, so the sojourn before
            it counts), or an "unknown" transition (so it does not).
    """

    per: Literal["second", "minute", "hour", "day", "week", "month", "year"] | None = None
    observed_until: str | None = None
    gaps: Literal["error", "unwatched", "unknown"] = "error"
    ends: bool = False
    exact_times: bool = False

    def check(self) -> None:
        if self.ends and self.observed_until is not None:
            raise mk.InputError(
                'with "ends" no sequence is censored',
                "observed_until",
                hint='remove "observed_until"',
            )

    def close_sequences(self, log: mk.Sequences) -> mk.Sequences:
        """Return `log` with the censoring rows of sampled paths, and "(end)" if `ends` is set."""
        log = _add_censoring_rows(log)
        return _replace_last_states(log) if self.ends else log

    def measure_exposure(self, log: mk.Sequences, *, is_sampled: bool) -> SufficientStatistics:
        """Take each row's state to hold until the next row. Nothing is counted across a gap.

        If `is_sampled`, the log was simulated, so its jump and censoring times are known.
        """
        if log.times is None:
            raise mk.InputError(
                "rates need times", hint='read the log as a table with a "time" column'
            )
        if log.times.dtype.kind != "M" and self.per is not None:
            raise mk.InputError("the times are numbers, so the rates are in their unit", "per")
        codes, state_count = log.codes, len(log.states)
        last_rows = log.offsets[1:][np.diff(log.offsets) > 0] - 1
        durations = np.append(self._convert_durations(np.diff(log.times)), 0.0)
        exposed_mask = codes != GAP
        exposed_mask[last_rows] = False
        precedes_gap = np.append(codes[1:] == GAP, False)
        if self.gaps == "error" and (exposed_mask & precedes_gap).any():
            raise mk.InputError(
                "some sojourns end in a row without a state",
                hint='set "gaps" to "unwatched" if observation stopped there, or to "unknown" if '
                "the next state was not recorded",
            )
        if self.gaps == "unknown":
            exposed_mask &= ~precedes_gap
        if not (durations[exposed_mask] >= 0).all():
            raise mk.InputError("the times of a sequence must not decrease")
        snapshot_evidence = None if is_sampled else describe_snapshot_evidence(log, durations)
        if snapshot_evidence and not self.exact_times:
            raise mk.InputError(
                f"{snapshot_evidence}, so they look like snapshots (panel data), which miss the "
                "jumps between them and bias the rates downward",
                hint='set "exact_times: true" only if every jump has a row at its exact time; for '
                'regularly spaced snapshots, use "estimate: mle", then "estimate: generator"',
            )

        uncertain_exposure = np.zeros(state_count)
        if self.observed_until is None:
            # A log that has rows without a jump would have more of them if observation continued.
            if not is_sampled and not snapshot_evidence:
                uncertain_exposure = self._measure_uncertain_exposure(log, last_rows)
        elif self.observed_until != _LAST_ROW:
            durations[last_rows] = self._compute_censored_durations(log, log.times[last_rows])
            exposed_mask[last_rows] = codes[last_rows] != GAP
        if log.weights is not None:  # A sojourn has the weight of the row that ends it.
            next_rows = np.arange(1, len(codes) + 1)
            next_rows[last_rows] = last_rows
            durations *= log.weights[next_rows]
        counts = count_moves(codes, log.offsets, state_count, log.weights)
        jump_counts = counts.select_entries(counts.row_indices != counts.indices)
        exposure = np.bincount(codes[exposed_mask], durations[exposed_mask], state_count)
        return SufficientStatistics(jump_counts, exposure, uncertain_exposure)

    def _measure_uncertain_exposure(self, log: mk.Sequences, last_rows: Array) -> Array:
        """Return, by state, the time from each uncensored last row to the log's latest time."""
        assert log.times is not None
        first_rows = log.offsets[:-1][np.diff(log.offsets) > 0]
        is_censored = (last_rows > first_rows) & (log.codes[last_rows] == log.codes[last_rows - 1])
        rows = last_rows[~is_censored & (log.codes[last_rows] != GAP)]
        if not len(rows):
            return np.zeros(len(log.states))
        durations = self._convert_durations(log.times[last_rows].max() - log.times[rows])
        if log.weights is not None:
            durations *= log.weights[rows]
        return np.bincount(log.codes[rows], durations, len(log.states))

    def _convert_durations(self, durations: Array) -> Array:
        if durations.dtype.kind != "m":
            return durations.astype(np.float64)
        scaled: Array = durations / np.timedelta64(_SECONDS_PER_UNIT[self.per or "day"], "s")
        return scaled

    def _compute_censored_durations(self, log: mk.Sequences, last_times: Array) -> Array:
        notation = getattr(log, "time_notation", None)  # Only a log that was read has one.
        text = str(self.observed_until)
        with mk.blame("observed_until"):
            censoring_time = (
                notation.parse_time(text) if notation else _parse_time(text, last_times)
            )
            durations = self._convert_durations(censoring_time - last_times)
            if not ((durations >= 0) & (durations < np.inf)).all():
                latest_time = (
                    notation.format_time(last_times.max()) if notation else last_times.max()
                )
                raise mk.InputError(
                    f"expected a time no earlier than the last in the log, {latest_time}"
                )
        return durations


def compute_log_likelihood(rates: Sparse, counts: Sparse, exposure: Array) -> float:
    """Return the sum of count x ln(rate) over jumps, minus exposure x exit rate over states."""
    jump_rates = as_number_array(rates.get_values(counts.row_indices, counts.indices), False)
    if not jump_rates.all():
        return -math.inf
    exit_rates = as_number_array(rates.sum_rows(), False)
    return math.fsum(counts.data * np.log(jump_rates)) - math.fsum(exposure * exit_rates)


def _parse_time(text: str, times: Array) -> np.datetime64 | np.float64:
    """Parse `text` as a number or as ISO 8601, according to the type of `times`."""
    has_dates = times.dtype.kind == "M"
    try:
        if not has_dates:
            return np.float64(text)
        timestamp = datetime.fromisoformat(text)
    except ValueError:
        expected = 'a date such as "2024-12-31"' if has_dates else "a number"
        raise mk.InputError(f'expected {expected} or "{_LAST_ROW}", not {quoted(text)}') from None
    if timestamp.tzinfo:
        timestamp = timestamp.astimezone(UTC).replace(tzinfo=None)
    return np.datetime64(timestamp)
