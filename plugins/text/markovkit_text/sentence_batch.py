"""Sentences of token ids, stored in one flat array."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from markovkit.toolkit import Array, compute_offsets

BOUNDARY = 0  # The id of the token that ends one sentence and precedes the next.
_BLOCK_SIZE = 1 << 17  # tokens


class SentenceBatch(NamedTuple):
    """Sentence i is `tokens[offsets[i] : offsets[i + 1]]`, and ends with `BOUNDARY`."""

    tokens: Array
    offsets: Array

    @classmethod
    def from_tokens(cls, tokens: Array) -> SentenceBatch:
        return cls(tokens, np.append(0, np.flatnonzero(tokens == BOUNDARY) + 1))

    @property
    def size(self) -> int:
        """The number of sentences."""
        return len(self.offsets) - 1

    def sum_by_sentence(self, values: Array) -> Array:
        """Return each sentence's sum of `values`, which has one entry per token."""
        return np.add.reduceat(values, self.offsets[:-1], dtype=np.result_type(values, np.int32))

    def select_sentences(self, indices: Array) -> SentenceBatch:
        lengths = np.diff(self.offsets)[indices]
        offsets = compute_offsets(lengths)
        token_indices = np.repeat(self.offsets[indices] - offsets[:-1], lengths)
        token_indices += np.arange(len(token_indices))
        return SentenceBatch(self.tokens[token_indices], offsets)

    def iterate_blocks(self) -> Iterator[SentenceBatch]:
        """Yield whole sentences in blocks of about `_BLOCK_SIZE` tokens, to limit peak memory."""
        block_starts = np.searchsorted(self.offsets, np.arange(0, len(self.tokens), _BLOCK_SIZE))
        for start, stop in pairwise(sorted({*block_starts.tolist(), self.size})):
            offsets = self.offsets[start : stop + 1]
            yield SentenceBatch(self.tokens[offsets[0] : offsets[-1]], offsets - offsets[0])


def concatenate_batches(batches: Iterable[SentenceBatch]) -> SentenceBatch:
    token_arrays = [np.zeros(0, np.int32), *(batch.tokens for batch in batches)]
    return SentenceBatch.from_tokens(np.concatenate(token_arrays))
