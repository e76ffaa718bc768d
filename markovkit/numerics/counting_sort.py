"""Stable sorting of rows by group, in linear time."""

import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.jit import Kernel
from markovkit.numerics.thread_pool import in_slices

_GATHER_CHUNK_SIZE = 1 << 16


def sort_by_group(keys: Array, group_count: int, *columns: Array) -> list[Array]:
    """Return the group offsets, followed by each of `columns` stably sorted by `keys`.

    This is a parallel counting sort. Each key must be in `range(group_count)`.
    """
    index_dtype = np.int32 if len(keys) < 2**31 else np.int64
    count_keys = _COUNT_KEYS.select_implementation(len(keys) / 4)
    scatter_values = _SCATTER_VALUES.select_implementation(len(keys) / 2)

    def build_histogram(start: int, stop: int) -> tuple[slice, Array]:
        counts = np.zeros(group_count + 1, index_dtype)
        count_keys(keys[start:stop], counts)
        return slice(start, stop), counts

    histograms = in_slices(build_histogram, len(keys), len(keys) - 2 * group_count)
    offsets = np.cumsum(sum(counts for _, counts in histograms), dtype=np.int64)
    # Within each group, a slice writes after the rows of all earlier slices.
    slice_cursors = [offsets[:-1].astype(index_dtype)]
    for _, counts in histograms[:-1]:
        slice_cursors.append(slice_cursors[-1] + counts[1:])
    sorted_columns = [np.empty_like(column) for column in columns]

    def scatter_slices(start: int, stop: int) -> None:
        for slice_index in range(start, stop):
            rows, _ = histograms[slice_index]
            for column, output in zip(columns, sorted_columns, strict=True):
                scatter_values(keys[rows], column[rows], slice_cursors[slice_index].copy(), output)

    in_slices(scatter_slices, len(histograms), len(keys))
    return [offsets, *sorted_columns]


def gather_values(values: Array, permutation: Array) -> Array:
    """Return `values[permutation]`, computed on several threads."""
    output = np.empty_like(values)

    def gather_slice(start: int, stop: int) -> None:
        for chunk_start in range(start, stop, _GATHER_CHUNK_SIZE):
            rows = slice(chunk_start, min(chunk_start + _GATHER_CHUNK_SIZE, stop))
            output[rows] = values.take(permutation[rows])

    in_slices(gather_slice, len(permutation), len(permutation))
    return output


def _count_keys(keys: Array, counts: Array) -> None:
    """Count key k in `counts[k + 1]`, so that the cumulative sum gives the group offsets."""
    for row in range(len(keys)):
        counts[keys[row] + 1] += 1


def _scatter_values(keys: Array, values: Array, cursors: Array, output: Array) -> None:
    for row in range(len(keys)):
        index = cursors[keys[row]]
        output[index] = values[row]
        cursors[keys[row]] = index + 1


_COUNT_KEYS = Kernel(_count_keys)
_SCATTER_VALUES = Kernel(_scatter_values)
