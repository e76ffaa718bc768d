"""Ranking and formatting of the rows of result tables."""

from collections.abc import Iterable

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array


def format_path(states: mk.States, codes: Iterable[int]) -> str:
    return " > ".join(states.names[code] for code in codes)


def rank_ascending(values: Array, max_count: int | None) -> Array:
    """Return the indices of the `max_count` lowest `values`, or of all if it is None.

    Values that agree to 8 decimal places are tied, and keep their order.
    """
    indices: Array = np.argsort(np.round(values, 8), kind="stable")[:max_count]
    return indices
