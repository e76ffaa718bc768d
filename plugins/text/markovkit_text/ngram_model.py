"""The n-gram language model: a Markov chain whose state is the last `order` tokens."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

import markovkit as mk
from markovkit.toolkit import END, START, Array, Histories, Sparse, count_moves, histories
from markovkit_text.corpus import Corpus
from markovkit_text.corpus_encoding import SplitMode
from markovkit_text.overlap_filter import OverlapIndex
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch, concatenate_batches
from markovkit_text.vocabulary import Vocabulary
lazy from markovkit_text.model_data import ModelData
lazy from markovkit_text.serialization import load_model, save_model

BOUNDARY_STATE = 0  # The state between two sentences.


class Ngram:
    """An n-gram language model.

    A sentence is a path from `BOUNDARY_STATE` back to it. Each state's inflow therefore equals
    its outflow, and the transposed weights define the time-reversed model.

    Args:
        vocabulary: The tokens.
        split: The unit into which the training text was segmented.
        contexts: Row i holds the token ids of state i, oldest first.
        transition_weights: The transition counts, scaled by the corpus weights in a mixture.
        counts: The unweighted count of each stored entry of `transition_weights`.
        sentences: The training sentences, for the overlap filter.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        split: SplitMode,
        contexts: Array,
        transition_weights: Sparse,
        counts: Array,
        sentences: SentenceBatch,
    ) -> None:
        self.vocabulary = vocabulary
        self.split = split
        self.contexts = contexts
        self.transition_weights = transition_weights
        self.counts = counts
        self.sentences = sentences

    @classmethod
    def from_corpora(cls, corpora: Sequence[Corpus], weights: Sequence[float], order: int) -> Ngram:
        """Train a model. Each corpus contributes sentences in proportion to its weight alone."""
        vocabulary, sentences = _merge_corpora(corpora)
        token_count = len(sentences.tokens) + order * sentences.size
        mk.require_memory(
            token_count * (64 + 12 * order), f"order {order} on {token_count:,} tokens"
        )
        contexts, states = extract_contexts(sentences, len(vocabulary), order)
        offsets = np.array([0, len(states)])
        count_matrix = count_moves(states, offsets, len(contexts))
        transition_weights = count_matrix
        if len(corpora) > 1:
            sentence_weights = [
                weight / corpus.sentences.size
                for weight, corpus in zip(weights, corpora, strict=True)
            ]
            corpus_lengths = [len(corpus.sentences.tokens) for corpus in corpora]
            token_weights = np.append(0, np.repeat(sentence_weights, corpus_lengths))
            transition_weights = count_moves(states, offsets, len(contexts), token_weights)
        split = corpora[0].split
        return cls(vocabulary, split, contexts, transition_weights, count_matrix.data, sentences)

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Ngram:
        """Load a model that was written by `save`, or by markovify's `to_json`."""
        return cls(*load_model(Path(path)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model and its training sentences as a NumPy archive, without pickle."""
        save_model(self._get_data(), Path(path))

    def _get_data(self) -> ModelData:
        return ModelData(
            self.vocabulary,
            self.split,
            self.contexts,
            self.transition_weights,
            self.counts,
            self.sentences,
        )

    @property
    def order(self) -> int:
        return int(self.contexts.shape[1])

    @cached_property
    def last_tokens(self) -> Array:
        """The id of the token that is emitted on entering each state."""
        return np.ascontiguousarray(self.contexts[:, -1])

    @cached_property
    def state_weights(self) -> Array:
        """The weighted number of visits to each state in the training text."""
        return self.transition_weights.sum_rows().astype(np.float64)

    @cached_property
    def overlap_index(self) -> OverlapIndex:
        return OverlapIndex(self.vocabulary, self.sentences)

    def find_states(self, suffix: Sequence[int], *, by_key: bool) -> Array:
        """Return the states whose context ends in `suffix`: key ids if `by_key`, else token ids."""
        states = np.arange(len(self.contexts))
        for lag, expected_id in enumerate(reversed(suffix), 1):
            token_ids = self.last_tokens if lag == 1 else self.contexts[states, -lag]
            ids = self.vocabulary.key_ids[token_ids] if by_key else token_ids
            states = states[ids == expected_id]
        return states

    def as_chain(self) -> mk.Chain:
        """Return the chain from "(start)" to the absorbing "(end)" that `mle` with `ends` fits."""
        return self._chain

    @cached_property
    def _chain(self) -> mk.Chain:
        end_state = len(self.contexts)
        end_token = len(self.vocabulary)
        state_count = end_state + 1
        base_states = mk.States([START, *self.vocabulary.labels[1:], END])
        contexts = np.vstack([self.contexts, np.full(self.order, end_token, np.int32)])
        states: mk.States
        if self.order > 1:
            states = Histories(base_states, contexts, [end_token])
        else:
            states = base_states.select_states(contexts[:, 0])
        targets = np.where(
            self.transition_weights.indices == BOUNDARY_STATE,
            end_state,
            self.transition_weights.indices,
        )
        weights = Sparse.from_entries(
            np.append(self.transition_weights.row_indices, end_state),
            np.append(targets, end_state),
            np.append(self.transition_weights.data, 1),
            (state_count, state_count),
        )
        return mk.Chain(weights.normalize_rows(), states, start=np.eye(1, state_count)[0])

    def summary(self) -> dict[str, int]:
        return {
            "order": self.order,
            "sentences": int(self.counts[self.transition_weights.indices == BOUNDARY_STATE].sum()),
            "states": len(self.contexts),
            "moves": len(self.counts),
        }

    def __reduce__(self) -> tuple[type[Ngram], tuple[object, ...]]:
        """Pickle the model without its cached properties."""
        return type(self), tuple(self._get_data())

    def __repr__(self) -> str:
        return f"Ngram({self.summary()})"


def extract_contexts(batch: SentenceBatch, vocabulary_size: int, order: int) -> tuple[Array, Array]:
    """Return the distinct contexts, and the context index before the first token and after each."""
    tokens = np.append(np.int32(BOUNDARY), batch.tokens)
    offsets = np.append(batch.offsets, len(tokens))
    return histories(tokens, offsets, vocabulary_size, order, padded=True)


def _merge_corpora(corpora: Sequence[Corpus]) -> tuple[Vocabulary, SentenceBatch]:
    if len(corpora) == 1:
        return corpora[0].vocabulary, corpora[0].sentences
    tokens = dict.fromkeys(token for corpus in corpora for token in corpus.vocabulary.tokens)
    vocabulary = Vocabulary(list(tokens), corpora[0].vocabulary.unit)
    return vocabulary, concatenate_batches(corpus.reindex_tokens(vocabulary) for corpus in corpora)
