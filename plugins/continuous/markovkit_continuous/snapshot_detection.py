"""Detection of panel data: rows that are snapshots of the state, and not its changes."""

import numpy as np

import markovkit as mk
from markovkit.toolkit import GAP, Array

# Above this proportion of repeated states, the rows were not written because the state changed.
_MAX_REPEAT_PROPORTION = 0.1
# A pattern in the spacing or in the sequence lengths needs this many intervals as evidence.
_MIN_INTERVAL_COUNT = 10


def describe_snapshot_evidence(log: mk.Sequences, durations: Array) -> str | None:
    """Return why the rows of `log` look like snapshots, or None if they look like state changes.

    `durations` has the time from each row to the next. A closing row that repeats the state is no
    evidence on its own, because it marks a censoring time.
    """
    codes = log.codes
    has_successor = (codes != GAP) & np.append(codes[1:] != GAP, False)
    has_successor[log.offsets[1:][np.diff(log.offsets) > 0] - 1] = False
    rows = np.flatnonzero(has_successor & (durations > 0))
    is_repeat = codes[rows + 1] == codes[rows]
    if not is_repeat.any():
        return None
    is_closing = ~has_successor[rows + 1]
    is_censoring = is_repeat & is_closing
    if _is_regularly_spaced(durations[rows[~is_censoring]]):
        return "the rows are regularly spaced and repeat states"
    if np.count_nonzero(is_repeat & ~is_closing) > max(_MAX_REPEAT_PROPORTION * len(rows), 1):
        return f"{is_repeat.mean():.0%} of the rows after a sequence's first repeat the state"
    # In a log of changes, a jump to a state that can be left is followed by a censoring row too.
    can_be_left = np.isin(codes[rows + 1], codes[rows[~is_repeat]])
    if is_closing.all() and np.count_nonzero(~is_repeat & can_be_left) >= _MIN_INTERVAL_COUNT:
        return "every sequence has at most two rows, whether or not its state changed"
    return None


def _is_regularly_spaced(intervals: Array) -> bool:
    """Return whether over 75% of `intervals` are within 11% of the median, as months are."""
    if len(intervals) < _MIN_INTERVAL_COUNT:
        return False
    return bool(np.mean(np.abs(intervals / np.median(intervals) - 1) < 0.11) > 0.75)
