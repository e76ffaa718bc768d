"""Vectorized sampling of candidate sentences: forward, or in both directions from an anchor."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

import markovkit as mk
from markovkit.toolkit import GAMMA, Array, Sparse, compute_offsets, mix_bits
from markovkit_text.constraints import MAX_TOKENS, Constraints
from markovkit_text.lazy_alias_table import LazyAliasTable
from markovkit_text.ngram_model import BOUNDARY_STATE
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch

_MIN_WEIGHT = 1e-300

# Maps 64 random bits per candidate to its anchor: a state that the sentence passes through.
type AnchorSampler = Callable[[Array], Array]


class _Paths(NamedTuple):
    """Sample paths. The first three arrays have one entry per emitted token."""

    path_indices: Array
    step_indices: Array  # The token's distance from the anchor, minus 1.
    tokens: Array
    failed_mask: Array  # One entry per path.


class CandidateSampler:
    """Samples from a model at the requested temperature. A path with a banned token fails.

    The tokens of `suppressed_token_mask` are removed from each row before it is normalized. This
    changes the model, whereas rejecting a path conditions it.
    """

    def __init__(self, constraints: Constraints, suppressed_token_mask: Array) -> None:
        self._constraints = constraints
        self._model = model = constraints.model
        self.banned_state_mask = constraints.banned_token_mask[model.last_tokens]
        self._suppressed_state_mask = suppressed_token_mask[model.last_tokens]
        # The states that add a word. A character model has none: only `MAX_TOKENS` limits a path.
        is_word_model = model.vocabulary.unit != "characters"
        self.word_state_mask = model.vocabulary.is_word[model.last_tokens] & is_word_model

    @cached_property
    def transition_matrix(self) -> Sparse:
        return self._build_transition_matrix(self._model.transition_weights)

    @property
    def is_reversible(self) -> bool:
        """Whether the transposed weights give the time reversal of `transition_matrix`."""
        if self._constraints.options.temperature != 1 or self._suppressed_state_mask.any():
            return False
        weights = self._model.transition_weights
        inflows = np.bincount(weights.indices, weights.data, weights.column_count)
        return np.allclose(inflows, self._model.state_weights, rtol=1e-9, atol=0)

    @cached_property
    def _forward_table(self) -> LazyAliasTable:
        return LazyAliasTable(self._build_transition_matrix(self._model.transition_weights))

    @cached_property
    def _backward_table(self) -> LazyAliasTable:
        weights = self._model.transition_weights
        transpose = Sparse.from_entries(
            weights.indices, weights.row_indices, weights.data, weights.shape
        )
        return LazyAliasTable(self._build_transition_matrix(transpose))

    def _build_transition_matrix(self, weight_matrix: Sparse) -> Sparse:
        """Remove the suppressed states, apply the temperature, and normalize the rows."""
        weights = weight_matrix.data.astype(np.float64)
        exponent = 1 / self._constraints.options.temperature
        if self._suppressed_state_mask.any():
            # The weight stays positive, so that no row is empty. A path that takes it fails.
            is_suppressed = self._suppressed_state_mask[weight_matrix.indices]
            weights[is_suppressed] *= _MIN_WEIGHT ** min(1, 1 / exponent)
        if exponent != 1:
            row_maxima = np.maximum.reduceat(weights, weight_matrix.indptr[:-1])
            relative_weights = weights / row_maxima[weight_matrix.row_indices]
            weights = np.maximum(relative_weights**exponent, _MIN_WEIGHT)
        return weight_matrix.with_data(weights).normalize_rows()

    def build_anchor_sampler(self, states: Array) -> AnchorSampler:
        """Return a sampler of `states`, in proportion to their frequency in the training text."""
        cumulative_weights = np.cumsum(self._model.state_weights[states])

        def sample_anchors(bits: Array) -> Array:
            uniforms = (bits >> np.uint64(11)) * 2.0**-53
            indices: Array = np.searchsorted(cumulative_weights, uniforms * cumulative_weights[-1])
            return states[indices]

        return sample_anchors

    def sample_with_key(
        self, key_id: int, stream: mk.Stream, first_attempt: int, count: int
    ) -> SentenceBatch:
        """Sample from the model conditioned on containing `key_id`, if it `is_reversible`.

        An anchor yields a sentence with k occurrences of the key k times too often, so such a
        sentence is kept with probability 1/k.
        """
        states = self._model.find_states([key_id], by_key=True)
        sample_anchors = self.build_anchor_sampler(states)
        batch, failed_mask = self._sample_attempts(stream, first_attempt, count, sample_anchors)
        key_counts = batch.sum_by_sentence(self._model.vocabulary.key_ids[batch.tokens] == key_id)
        uniforms = stream.child("thinning").uniform(count, first=first_attempt)
        return batch.select_sentences(np.flatnonzero(~failed_mask & (uniforms * key_counts < 1)))

    def sample_candidates(
        self,
        stream: mk.Stream,
        first_attempt: int,
        count: int,
        sample_anchors: AnchorSampler | None = None,
    ) -> SentenceBatch:
        """Sample `count` sentences, and drop those that are too long or have a banned token.

        Args:
            stream: The source of one seed per attempt.
            first_attempt: The index of the first attempt in `stream`.
            count: The number of attempts.
            sample_anchors: If None, each sentence is sampled forward from its start.
        """
        batch, failed_mask = self._sample_attempts(stream, first_attempt, count, sample_anchors)
        return batch.select_sentences(np.flatnonzero(~failed_mask)) if failed_mask.any() else batch

    def _sample_attempts(
        self,
        stream: mk.Stream,
        first_attempt: int,
        count: int,
        sample_anchors: AnchorSampler | None,
    ) -> tuple[SentenceBatch, Array]:
        """Return one sentence per attempt, and the mask of those that failed."""
        attempts = np.arange(first_attempt, first_attempt + count)
        if sample_anchors is None:
            anchors = np.full(count, BOUNDARY_STATE, np.int64)
        else:
            anchors = sample_anchors(stream.child("anchor").derive_seeds(attempts))

        # The suffix of a sentence follows its anchor, and ends with `BOUNDARY`.
        forward = self._sample_paths(self._forward_table, anchors, stream.derive_seeds(attempts))
        suffix_lengths = np.bincount(forward.path_indices, minlength=count) + 1
        prefix_lengths = np.zeros(count, np.int64)
        failed_mask = forward.failed_mask
        backward = None
        if sample_anchors is not None:
            backward_seeds = stream.child("back").derive_seeds(attempts)
            backward = self._sample_paths(self._backward_table, anchors, backward_seeds)
            prefix_lengths = np.bincount(backward.path_indices, minlength=count) + 1
            failed_mask = failed_mask | backward.failed_mask | self.banned_state_mask[anchors]

        offsets = compute_offsets(prefix_lengths + suffix_lengths)
        suffix_starts = offsets[:-1] + prefix_lengths
        tokens = np.full(offsets[-1], BOUNDARY, np.int32)
        tokens[suffix_starts[forward.path_indices] + forward.step_indices] = forward.tokens
        if backward is not None:
            anchor_indices = suffix_starts - 1
            tokens[anchor_indices] = self._model.last_tokens[anchors]
            prefix_indices = anchor_indices[backward.path_indices] - 1 - backward.step_indices
            tokens[prefix_indices] = backward.tokens
        return SentenceBatch(tokens, offsets), failed_mask

    def _sample_paths(self, table: LazyAliasTable, anchors: Array, seeds: Array) -> _Paths:
        """Advance a path from each anchor until it reaches `BOUNDARY_STATE` or fails."""
        max_words = self._constraints.max_words
        has_limits = max_words < MAX_TOKENS or self.banned_state_mask.any()
        states = anchors.astype(np.uint64)
        path_indices = np.arange(len(anchors))
        word_counts = np.zeros(len(anchors), np.int64)
        failed_mask = np.ones(len(anchors), bool)
        paths_by_step: list[Array] = []
        states_by_step: list[Array] = []
        while len(path_indices) and len(paths_by_step) < MAX_TOKENS:
            seeds = seeds + GAMMA
            states = table.sample_successors(states, mix_bits(seeds))
            active_mask = states != BOUNDARY_STATE
            failed_mask[path_indices[~active_mask]] = False
            if has_limits:
                word_counts += self.word_state_mask[states]
                active_mask &= (word_counts <= max_words) & ~self.banned_state_mask[states]
                word_counts = word_counts[active_mask]
            path_indices = path_indices[active_mask]
            states = states[active_mask]
            seeds = seeds[active_mask]
            paths_by_step.append(path_indices)
            states_by_step.append(states)
        return _Paths(
            path_indices=np.concatenate(paths_by_step),
            step_indices=np.repeat(np.arange(len(paths_by_step)), list(map(len, paths_by_step))),
            tokens=self._model.last_tokens[np.concatenate(states_by_step)],
            failed_mask=failed_mask,
        )
