"""Stable sorting of a log's rows by sequence and time."""

import numpy as np

from markovkit.errors import InputError
from markovkit.numerics.arrays import Array
from markovkit.numerics.statistics.transition_counting import iterate_chunks


def compute_row_order(ids: Array, times: Array) -> Array:
    """Return the permutation that stably sorts the rows by the codes `ids`, and then by `times`.

    Each row's id, the leading bits of its time and its index are packed into one integer. Sorting
    those is many times faster than `np.lexsort`, which only orders the rows that remain tied.
    """
    times = _convert_to_integers(times)
    min_time = times.min()
    index_bits = len(ids).bit_length()
    time_bits = 64 - index_bits - int(ids.max()).bit_length()
    dropped_bits = max((int(times.max()) - int(min_time)).bit_length() - time_bits, 0)
    keys = np.arange(len(ids), dtype=np.uint64)
    for rows in iterate_chunks(len(keys)):
        leading_bits = (times[rows] - min_time).astype(np.uint64) >> dropped_bits
        keys[rows] |= (ids[rows].astype(np.uint64) << time_bits | leading_bits) << index_bits
    keys.sort()
    index_mask, start = (1 << index_bits) - 1, 0
    for rows in iterate_chunks(len(keys)) if dropped_bits else ():
        if start < rows.stop:  # The chunk is extended to the end of its last tie.
            stop = start + int(keys[start:].searchsorted(keys[rows.stop - 1] | index_mask, "right"))
            _sort_tied_keys(keys[start:stop], times, index_bits)
            start = stop
    keys &= index_mask
    return keys.astype(np.int32 if len(keys) < 2**31 else np.int64)


def _sort_tied_keys(keys: Array, times: Array, index_bits: int) -> None:
    """Sort, by their full time, the `keys` that differ only in their row index."""
    prefixes = keys >> index_bits
    is_tied = prefixes[1:] == prefixes[:-1]
    tied_indices = np.flatnonzero(np.append(is_tied, False) | np.append(False, is_tied))
    prefixes, tied_times = prefixes[tied_indices], times[keys[tied_indices] % (1 << index_bits)]
    if ((tied_times[1:] < tied_times[:-1]) & (prefixes[1:] == prefixes[:-1])).any():
        keys[tied_indices] = keys[tied_indices[np.lexsort((tied_times, prefixes))]]


def _convert_to_integers(key: Array) -> Array:
    """Return integers with the same order as `key`."""
    if key.dtype.kind != "f":
        return key.view(np.int64) if key.dtype.kind == "M" else key
    bits = (key + 0.0).view(np.int64)  # The addition turns -0.0 into 0.0.
    bits[bits < 0] ^= np.iinfo(np.int64).max
    return bits


def validate_tie_order(times: Array, codes: Array, order: Array, is_transition: Array) -> None:
    """Raise if the file is in descending order and has ties, which may or may not be reversed.

    `times` and `codes` are sorted by `order`. `is_transition` marks the adjacent pairs of rows
    that are in one sequence.
    """
    is_tie = is_transition & (times[1:] == times[:-1])
    if (is_transition & ~is_tie & (order[1:] > order[:-1])).any():
        return
    if not (is_tie & (codes[1:] != codes[:-1])).any():
        return
    file_times = np.empty_like(times)
    file_times[order] = times
    first_rows, last_rows = order[np.append(True, ~is_tie)], order[np.append(~is_tie, True)]
    is_descent = (last_rows[1:] < first_rows[:-1])[is_transition[~is_tie]]
    descent_count = np.count_nonzero(file_times[1:] < file_times[:-1])
    is_file_descending = descent_count >= 2 and (file_times[1:] <= file_times[:-1]).all()
    if is_file_descending or (len(is_descent) >= 2 and is_descent.all()):
        raise InputError(
            "the newest rows come first, and some have the same time",
            "time",
            hint='set "ties" to "reverse" if tied rows are also newest first, or to "keep" if they '
            "are oldest first",
        )
