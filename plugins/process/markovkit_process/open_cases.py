"""Detection of cases that were still open (right-censored) when an event log was exported."""

import numpy as np

import markovkit as mk
from markovkit.toolkit import GAP, compute_offsets

# An event is recent if the log ends within this quantile of the waiting times after its activity.
_RECENT_QUANTILE = 0.95
# An activity that ends more of its older cases is a final one. Its recent events are no evidence:
# a log that keeps only closed cases has the same excess of recent endings.
_MAX_ENDING_RATE = 0.1
_MIN_OLDER_EVENTS = 20
_Z_SCORE_THRESHOLD = 4


def count_open_cases(log: mk.Sequences) -> int:
    """Return the number of recent case endings in excess of the rate among older events.

    An activity counts only if its excess is statistically significant.
    """
    assert log.times is not None
    is_final = np.zeros(len(log.codes), bool)
    is_final[log.offsets[1:][np.diff(log.offsets) > 0] - 1] = True
    waits = np.diff(log.times, append=log.times[-1:]).astype(np.float64)
    ages = (log.times.max() - log.times).astype(np.float64)
    events = np.flatnonzero(log.codes != GAP)
    events = events[np.argsort(log.codes[events], kind="stable")]
    offsets = compute_offsets(np.bincount(log.codes[events]))

    open_count = 0.0
    for activity in np.flatnonzero(np.diff(offsets) > _MIN_OLDER_EVENTS):
        rows = events[offsets[activity] : offsets[activity + 1]]
        endings = is_final[rows]
        if endings.all() or not endings.any():
            continue
        is_recent = ages[rows] <= np.quantile(waits[rows[~endings]], _RECENT_QUANTILE)
        recent_count = np.count_nonzero(is_recent)
        older_count = len(rows) - recent_count
        if older_count < _MIN_OLDER_EVENTS:
            continue
        ending_rate = endings[~is_recent].mean()
        excess = np.count_nonzero(endings[is_recent]) - ending_rate * recent_count
        variance = endings.var() * recent_count * len(rows) / older_count
        if ending_rate <= _MAX_ENDING_RATE and excess > _Z_SCORE_THRESHOLD * np.sqrt(variance):
            open_count += excess
    return round(open_count)
