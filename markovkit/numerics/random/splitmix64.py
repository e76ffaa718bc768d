"""Random streams: SplitMix64 (Steele, Lea and Flood, 2014) used as a counter-based generator.

Output n of the generator with seed s is `mix_bits(s + (n + 1) * GAMMA)`, so any draw can be
computed independently. Path p of a stream is the generator seeded with output p of the stream's
key. Golden files depend on every bit of this scheme. Kernels in other modules inline `mix_bits`,
and Numba's cache does not detect a change to it.
"""

import hashlib
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from markovkit.numerics.arrays import Array

GAMMA = np.uint64(0x9E3779B97F4A7C15)


def mix_bits(bits: Any) -> Any:
    """Apply the SplitMix64 output function to a uint64 scalar or array."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def advance_seeds(seeds: Array, draw_counts: ArrayLike) -> Array:
    """Return the state of each generator after `draw_counts` draws."""
    advanced_seeds: Array = seeds + np.array(draw_counts, np.uint64, ndmin=1) * GAMMA
    return advanced_seeds


def generate_bits(seeds: Array, draw_indices: ArrayLike) -> Array:
    """Return the 64-bit outputs at `draw_indices`, which is broadcast against `seeds`."""
    bits: Array = mix_bits(advance_seeds(seeds, draw_indices) + GAMMA)
    return bits


@attrs.frozen
class Stream:
    """The random numbers of a step: an unbounded, independent sequence for each path index."""

    key: int

    @classmethod
    def from_seed(cls, seed: int, name: str = "") -> Stream:
        """Return the stream whose key is a hash of `seed` and `name`."""
        digest = hashlib.sha256(f"{seed}:{name}".encode()).digest()
        return cls(int.from_bytes(digest[:8], "little"))

    def child(self, name: str) -> Stream:
        """Return an independent substream identified by `name`."""
        return Stream.from_seed(self.key, name)

    def derive_seeds(self, path_indices: ArrayLike) -> Array:
        """Return the generator seed of each path in `path_indices`."""
        return generate_bits(np.array([self.key], np.uint64), path_indices)

    def bits(self, count: int, path: int = 0, first: int = 0) -> Array:
        """Return `count` 64-bit draws of path index `path`, starting at draw index `first`."""
        return generate_bits(self.derive_seeds(path), np.arange(first, first + count))

    def uniform(self, count: int, path: int = 0, first: int = 0) -> Array:
        """Return the draws of `bits` as uniform floats in [0, 1)."""
        return (self.bits(count, path, first) >> np.uint64(11)) * 2.0**-53
