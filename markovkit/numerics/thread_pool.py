"""Parallel loops on a thread pool, which unlike Numba's `prange` is safe with fork and Dask."""

import os
from collections.abc import Callable
from itertools import pairwise
lazy from concurrent.futures import ThreadPoolExecutor

# Fewer array elements than this do not justify the cost of starting a thread.
_MIN_ELEMENTS_PER_THREAD = 150_000


def thread_count() -> int:
    """Return `MARKOVKIT_THREADS`, or else the number of CPUs available to this process."""
    setting = os.environ.get("MARKOVKIT_THREADS", "")
    if setting.isdecimal():
        return max(1, int(setting))
    return os.process_cpu_count() or 1


def in_slices[T](function: Callable[[int, int], T], length: int, element_count: int) -> list[T]:
    """Return `function(start, stop)` for slices that partition `range(length)`, one per thread.

    `element_count` is the number of array elements that all the calls process together. It
    limits the number of threads.
    """
    max_slice_count = min(length, element_count // _MIN_ELEMENTS_PER_THREAD)
    if max_slice_count <= 1 or (slice_count := min(thread_count(), max_slice_count)) == 1:
        return [function(0, length)]
    boundaries = (length * index // slice_count for index in range(slice_count + 1))
    first_bounds, *other_bounds = pairwise(boundaries)
    with ThreadPoolExecutor(slice_count - 1) as pool:
        futures = [pool.submit(function, *bounds) for bounds in other_bounds]
        return [function(*first_bounds), *(future.result() for future in futures)]
