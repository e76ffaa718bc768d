"""Detection of word n-grams that a generated sentence shares with the training text.

N-grams are compared by a rolling hash of their words, ignoring punctuation and letter case. Equal
n-grams always match, so there are no false negatives. A collision only rejects a novel sentence.
"""

from functools import cached_property

import numpy as np

from markovkit.toolkit import GAMMA, Array, compute_offsets, iterate_chunks, mix_bits
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch
from markovkit_text.vocabulary import Vocabulary

_BASE = GAMMA
_BASE_INVERSE = np.uint64(pow(int(_BASE), -1, 1 << 64))
_MAX_WORDS_FOR_32_BIT_HASHES = 1 << 23  # At this size, one n-gram in 500 collides.
_MAX_CACHED_LENGTHS = 32


class _RollingHash:
    """The polynomial hash of any range of `values`, in constant time.

    `values[0]` is padding. The array is overwritten with its prefix hashes: each entry becomes
    itself plus `_BASE` times the previous entry.
    """

    def __init__(self, values: Array) -> None:
        self._prefix_hashes = values
        chunk_size = next(iterate_chunks(len(values))).stop
        powers = np.cumprod(np.full(chunk_size, _BASE))
        inverse_powers = np.cumprod(np.full(chunk_size, _BASE_INVERSE))
        carry = np.uint64(0)
        for chunk in iterate_chunks(len(values)):
            hashes = values[chunk]
            hashes *= inverse_powers[: len(hashes)]
            hashes[:1] += carry
            np.cumsum(hashes, out=hashes)
            hashes *= powers[: len(hashes)]
            carry = hashes[-1]

    def hash_ranges(
        self, starts: Array | slice, stops: Array | slice, lengths: Array | int
    ) -> Array:
        """Return the hash of each half-open range. `lengths` must be `stops - starts`."""
        multipliers = _BASE ** np.asarray(lengths).astype(np.uint64)
        hashes: Array = self._prefix_hashes[stops] - self._prefix_hashes[starts] * multipliers
        return hashes

    def hash_segments(self, offsets: Array) -> Array:
        """Return the hash of the range between each pair of consecutive `offsets`."""
        return self.hash_ranges(offsets[:-1], offsets[1:], np.diff(offsets))


class SentenceWords:
    """The words of a batch: `counts` per sentence, and hashes on demand."""

    def __init__(self, vocabulary: Vocabulary, batch: SentenceBatch) -> None:
        self._vocabulary = vocabulary
        self._tokens = batch.tokens
        self._word_mask = vocabulary.is_word[batch.tokens]
        self._word_start_mask = self._word_mask
        if vocabulary.unit == "characters":
            self._word_start_mask = self._word_mask & ~np.roll(self._word_mask, 1)
        self.counts = batch.sum_by_sentence(self._word_start_mask)

    @cached_property
    def offsets(self) -> Array:
        return compute_offsets(self.counts)

    @cached_property
    def rolling_hash(self) -> _RollingHash:
        hashes = self._vocabulary.key_hashes[
            np.append(np.int32(BOUNDARY), self._tokens[self._word_mask])
        ]
        if self._vocabulary.unit == "characters":  # Combine the letters of each word.
            word_starts = np.flatnonzero(self._word_start_mask[self._word_mask])
            word_offsets = np.append(word_starts, len(hashes) - 1)
            word_hashes = mix_bits(_RollingHash(hashes).hash_segments(word_offsets))
            hashes = np.append(np.uint64(0), word_hashes)
        return _RollingHash(hashes)

    def hash_sentences(self) -> Array:
        return self.rolling_hash.hash_segments(self.offsets)


class OverlapIndex:
    """An index of the training sentences. The n-grams of each length are sorted on first use."""

    def __init__(self, vocabulary: Vocabulary, sentences: SentenceBatch) -> None:
        self._words = SentenceWords(vocabulary, sentences)
        self._word_count = int(self._words.counts.sum())
        is_small = self._word_count < _MAX_WORDS_FOR_32_BIT_HASHES
        self._hash_dtype = np.dtype(np.uint32 if is_small else np.uint64)
        self._ngram_hashes_by_length: dict[int, Array] = {}

    def find_copied_sentences(self, words: SentenceWords) -> Array:
        """Return the mask of the sentences that equal a training sentence."""
        return _is_in_sorted(words.hash_sentences(), self._sentence_hashes)

    @cached_property
    def _sentence_hashes(self) -> Array:
        return np.sort(self._words.hash_sentences())

    def count_shared_ngrams(self, words: SentenceWords, lengths: Array) -> Array:
        """Count, for each sentence i, its n-grams of `lengths[i]` words that are in the index."""
        shared_counts = np.zeros(len(lengths), np.int64)
        is_feasible = lengths <= np.minimum(words.counts, self._word_count)
        for length in np.flatnonzero(np.bincount(lengths[is_feasible])).tolist():
            sentence_indices = np.flatnonzero((lengths == length) & (words.counts >= length))
            ngram_counts = words.counts[sentence_indices] - length + 1
            ngram_offsets = compute_offsets(ngram_counts)
            shifts = words.offsets[sentence_indices] - ngram_offsets[:-1]
            starts = np.repeat(shifts, ngram_counts) + np.arange(ngram_offsets[-1])
            hashes = words.rolling_hash.hash_ranges(starts, starts + length, length)
            is_shared = _is_in_sorted(self._truncate_hashes(hashes), self._get_ngram_hashes(length))
            shared_counts[sentence_indices] = np.add.reduceat(
                is_shared, ngram_offsets[:-1], dtype=int
            )
        return shared_counts

    def _get_ngram_hashes(self, length: int) -> Array:
        """Return the sorted hashes of the training n-grams of `length` words."""
        cache = self._ngram_hashes_by_length
        if length not in cache:
            if len(cache) > _MAX_CACHED_LENGTHS:
                cache.popitem()
            hashes = np.empty(self._word_count - length + 1, self._hash_dtype)
            for starts in iterate_chunks(len(hashes)):
                stops = slice(starts.start + length, starts.stop + length)
                hashes[starts] = self._truncate_hashes(
                    self._words.rolling_hash.hash_ranges(starts, stops, length)
                )
            hashes.sort()
            cache[length] = hashes
        return cache[length]

    def _truncate_hashes(self, hashes: Array) -> Array:
        dropped_bits = np.uint64(64 - 8 * self._hash_dtype.itemsize)
        truncated_hashes: Array = (hashes >> dropped_bits).astype(self._hash_dtype)
        return truncated_hashes


def _is_in_sorted(hashes: Array, sorted_hashes: Array) -> Array:
    is_member = np.zeros(len(hashes), bool)
    if len(sorted_hashes):
        order = np.argsort(hashes)  # Sorted queries have better cache locality.
        indices = np.minimum(np.searchsorted(sorted_hashes, hashes[order]), len(sorted_hashes) - 1)
        is_member[order] = sorted_hashes[indices] == hashes[order]
    return is_member
