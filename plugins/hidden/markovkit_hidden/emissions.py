"""Emission distributions of a hidden Markov model: categorical and Gaussian."""

import math
from abc import ABC, abstractmethod
from typing import Self

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, quoted, sample_normal, sort_by_group, suggest_choice
from markovkit_hidden.emission_kernels import (
    COUNT_KERNEL,
    MOMENTS_KERNEL,
    EmissionArrays,
    build_unroll_hint,
)
from markovkit_hidden.observations import Observations


class Emissions(ABC):
    """The distribution of an observation, given each hidden state."""

    __slots__ = ()

    def prepare_observations(self, data: Observations) -> Observations:
        """Return `data` in the form that the other methods expect."""
        return data

    @abstractmethod
    def build_arrays(self, data: Observations) -> EmissionArrays:
        """Return the arrays from which a kernel gets log P(level | state)."""

    @abstractmethod
    def reestimate_parameters(self, data: Observations, posteriors: Array, min_sd: float) -> Self:
        """Return the maximum likelihood emissions (the M step).

        Args:
            data: The observations.
            posteriors: The probability of each state at each observation. A state that is never
                visited keeps its parameters.
            min_sd: The lower bound on a standard deviation.
        """

    @abstractmethod
    def compute_distance(self, other: Self) -> float:
        """Return the largest difference between a parameter and the same one in `other`."""

    @abstractmethod
    def compute_sort_keys(self) -> Array:
        """Return a row of keys for each state, by which fitted states are sorted."""

    @abstractmethod
    def select_states(self, indices: Array) -> Self: ...

    @abstractmethod
    def sample_observations(self, hidden_paths: mk.Paths, stream: mk.Stream) -> mk.Paths | Array:
        """Return one random observation for each state in `hidden_paths`."""

    @abstractmethod
    def summarize_parameters(self, states: mk.States) -> dict[str, object]:
        """Return the parameters as result fields, labeled with `states`."""


@attrs.frozen(eq=False)
class Categorical(Emissions):
    """An emission matrix: `probabilities[state, symbol]`."""

    symbols: mk.States
    probabilities: Array

    def prepare_observations(self, data: Observations) -> Observations:
        return data.as_symbols()

    def build_arrays(self, data: Observations) -> EmissionArrays:
        log_probabilities = np.zeros((len(data.levels), len(self.probabilities)))
        level_indices, symbol_indices = self._match_symbols(data)
        with np.errstate(divide="ignore"):
            log_probabilities[level_indices] = np.log(self.probabilities.T[symbol_indices])
        return EmissionArrays(log_probabilities.ravel(), np.empty(0))

    def _match_symbols(self, data: Observations) -> tuple[Array, Array]:
        """Return the indices, in `data.levels` and in `symbols`, of the labels that both have."""
        if data.levels is self.symbols:
            return np.arange(len(self.symbols)), np.arange(len(self.symbols))
        matches = [self.symbols.find_index(label) for label in data.levels]
        symbol_indices = np.array([-1 if index is None else index for index in matches])
        is_known = symbol_indices >= 0
        if not is_known.all():
            is_invalid = data.observed_mask & ~is_known
            if is_invalid.any():
                label = data.levels[int(is_invalid.argmax())]
                raise mk.InputError(
                    f"the model has no symbol {quoted(label)}",
                    hint=suggest_choice(label, self.symbols),
                )
        return np.flatnonzero(is_known), symbol_indices[is_known]

    def reestimate_parameters(self, data: Observations, posteriors: Array, min_sd: float) -> Self:
        counts = np.zeros((len(data.levels) + 1, len(self.probabilities)))
        COUNT_KERNEL.select_implementation(posteriors.size)(
            build_unroll_hint(counts.shape[1]), *data.get_sequence_arrays(), posteriors, counts
        )
        level_indices, symbol_indices = self._match_symbols(data)
        symbol_counts = np.zeros_like(self.probabilities)
        symbol_counts[:, symbol_indices] = counts[level_indices].T
        return type(self)(self.symbols, normalize_rows(symbol_counts, fallback=self.probabilities))

    def compute_distance(self, other: Self) -> float:
        return float(np.abs(self.probabilities - other.probabilities).max())

    def compute_sort_keys(self) -> Array:
        return -self.probabilities

    def select_states(self, indices: Array) -> Self:
        return type(self)(self.symbols, self.probabilities[indices])

    def sample_observations(self, hidden_paths: mk.Paths, stream: mk.Stream) -> mk.Paths:
        count = len(hidden_paths.codes)
        uniforms = stream.uniform(count)
        codes = np.empty(count, np.int32)
        offsets, order = sort_by_group(
            hidden_paths.codes, len(self.probabilities), np.arange(count)
        )
        for state, cumulative in enumerate(np.cumsum(self.probabilities, axis=1)):
            indices = order[offsets[state] : offsets[state + 1]]
            cdf = cumulative / cumulative[-1]
            codes[indices] = np.searchsorted(cdf, uniforms[indices], "right")
        return mk.Paths(self.symbols, codes, hidden_paths.offsets)

    def summarize_parameters(self, states: mk.States) -> dict[str, object]:
        return {"emissions": mk.Matrix(states, self.symbols, self.probabilities)}


@attrs.frozen(eq=False)
class Gaussian(Emissions):
    """A mean and a standard deviation for each state."""

    means: Array
    sds: Array

    def build_arrays(self, data: Observations) -> EmissionArrays:
        scales = 1 / (self.sds * math.sqrt(2))
        log_peaks = -np.log(self.sds * math.sqrt(2 * math.pi))
        return EmissionArrays(np.concatenate([self.means, scales, log_peaks]), data.values)

    def reestimate_parameters(self, data: Observations, posteriors: Array, min_sd: float) -> Self:
        sum_moments = MOMENTS_KERNEL.select_implementation(3 * posteriors.size)
        unroll_hint = build_unroll_hint(len(self.means))
        arrays = (data.values, *data.get_sequence_arrays(), posteriors)
        # Two passes, because a variance about any center but the mean is subject to cancellation.
        total_weights, sums, _ = sum_moments(unroll_hint, np.zeros(len(self.means)), *arrays)
        is_visited = total_weights > 0
        total_weights[~is_visited] = 1
        means = sums / total_weights
        _, _, square_sums = sum_moments(unroll_hint, means, *arrays)
        sds = np.sqrt(square_sums / total_weights)
        return type(self)(
            np.where(is_visited, means, self.means),
            np.where(is_visited, sds.clip(min_sd), self.sds),
        )

    def compute_distance(self, other: Self) -> float:
        """Return the largest change in a mean or standard deviation, in standard deviations."""
        changes = np.maximum(np.abs(self.means - other.means), np.abs(self.sds - other.sds))
        return float((changes / self.sds).max())

    def compute_sort_keys(self) -> Array:
        keys: Array = np.column_stack([self.means - self.means.min(), self.sds]) / self.sds.max()
        return keys

    def select_states(self, indices: Array) -> Self:
        return type(self)(self.means[indices], self.sds[indices])

    def sample_observations(self, hidden_paths: mk.Paths, stream: mk.Stream) -> Array:
        states: Array = np.asarray(hidden_paths)
        noise = sample_normal(stream, states.size).reshape(states.shape)
        values: Array = self.means[states] + self.sds[states] * noise
        return values

    def summarize_parameters(self, states: mk.States) -> dict[str, object]:
        return {"means": mk.Vector(states, self.means), "sds": mk.Vector(states, self.sds)}


def normalize_rows(counts: Array, fallback: Array) -> Array:
    """Divide each row by its sum. A row of zeros has no estimate, so it takes `fallback`'s row."""
    row_sums = counts.sum(axis=-1, keepdims=True)
    probabilities: Array = np.divide(counts, row_sums, out=fallback.copy(), where=row_sums > 0)
    return probabilities
