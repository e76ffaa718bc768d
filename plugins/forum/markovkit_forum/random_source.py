"""Sequential random draws from a counter-based stream."""

import math
from collections.abc import Sequence
from itertools import count

import numpy as np

import markovkit as mk

_MIN_DELAY_SECONDS = 30


class RandomSource:
    """Makes each draw from the next child of `stream`, so results depend on the order of calls."""

    def __init__(self, stream: mk.Stream) -> None:
        self._stream = stream
        self._draw_indices = count()

    def spawn_stream(self) -> mk.Stream:
        return self._stream.child(str(next(self._draw_indices)))

    def sample_uniform(self) -> float:
        return float(self.spawn_stream().uniform(1)[0])

    def sample_index(self, weights: Sequence[float]) -> int:
        """Return an index with probability proportional to its entry in `weights`."""
        cumulative_weights = np.cumsum(weights)
        threshold = self.sample_uniform() * cumulative_weights[-1]
        return int(np.searchsorted(cumulative_weights, threshold, "right"))

    def sample_delay(self, mean_seconds: float) -> int:
        """Return `_MIN_DELAY_SECONDS` plus an exponential delay with mean `mean_seconds`."""
        return _MIN_DELAY_SECONDS + round(-mean_seconds * math.log1p(-self.sample_uniform()))
