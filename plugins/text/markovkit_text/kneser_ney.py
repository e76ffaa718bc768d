"""Interpolated Kneser-Ney smoothing (Kneser and Ney, 1995; Chen and Goodman, 1998).

P(w | h) = (c(h w) - D) / c(h) + D N(h) / c(h) x P(w | h without its oldest token), where N(h) is
the number of distinct tokens observed after h. Below the highest order, c(h w) is the continuation
count: the number of distinct tokens observed before h w. The recursion ends in the uniform
distribution over the known tokens, the sentence end, and one unknown token.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from markovkit.toolkit import Array, factorize_keys
from markovkit_text.ngram_model import Ngram, extract_contexts
from markovkit_text.sentence_batch import SentenceBatch

FALLBACK_DISCOUNT = 0.75


class _Level(NamedTuple):
    """The ids of h w and of h, for one context length.

    Each array covers the model's transitions, followed by the tokens to score.
    """

    ngram_ids: Array
    context_ids: Array


def compute_log_probabilities(
    model: Ngram, batch: SentenceBatch, emit_note: Callable[[str], None]
) -> Array:
    """Return the log-probability of each token in `batch`, including the sentence ends.

    Args:
        model: The language model.
        batch: The result of `Corpus.reindex_tokens` for the model's vocabulary.
        emit_note: Called with a message whenever `FALLBACK_DISCOUNT` is used.
    """
    transition_count = len(model.counts)
    levels = _build_levels(model, batch)
    probabilities = np.full(len(batch.tokens), 1 / (len(np.unique(model.last_tokens)) + 1))
    for context_length, (ngram_ids, context_ids) in enumerate(levels):
        # `observed_indices` selects one transition for each distinct n-gram of the model.
        if context_length == model.order:
            observed_indices = np.arange(transition_count)
            counts = model.counts
            weights = model.transition_weights.data
        else:
            longer_ngram_ids = levels[context_length + 1].ngram_ids
            longer_indices = factorize_keys(longer_ngram_ids[:transition_count])[0]
            observed_indices = factorize_keys(ngram_ids[:transition_count])[0]
            counts = weights = np.bincount(ngram_ids[longer_indices])[ngram_ids[observed_indices]]
        discounts = weights * np.minimum(_estimate_discount(counts, emit_note) / counts, 1)

        ngram_weights = _sum_by_id(
            weights - discounts, ngram_ids, observed_indices, transition_count
        )
        context_weights = _sum_by_id(weights, context_ids, observed_indices, transition_count)
        backoff_weights = _sum_by_id(discounts, context_ids, observed_indices, transition_count)
        np.divide(
            ngram_weights + backoff_weights * probabilities,
            context_weights,
            out=probabilities,
            where=context_weights > 0,
        )
    log_probabilities: Array = np.log(probabilities)
    return log_probabilities


def _build_levels(model: Ngram, batch: SentenceBatch) -> list[_Level]:
    """Return a level for each context length from 0 to the model's order."""
    vocabulary_size = len(model.vocabulary) + 1  # with the unknown token
    batch_contexts, batch_states = extract_contexts(batch, vocabulary_size, model.order)
    source_states = model.transition_weights.row_indices

    def extend_ids(ids: Array, tokens: Array) -> Array:
        return factorize_keys(ids * vocabulary_size + tokens)[1].astype(np.int64)

    unigram_ids = np.append(
        model.last_tokens[model.transition_weights.indices], batch.tokens
    ).astype(np.int64)
    levels = [_Level(unigram_ids, np.zeros_like(unigram_ids))]
    for lag in range(1, model.order + 1):
        tokens = np.append(
            model.contexts[source_states, -lag], batch_contexts[batch_states[:-1], -lag]
        )
        ngram_ids, context_ids = levels[-1]
        levels.append(_Level(extend_ids(ngram_ids, tokens), extend_ids(context_ids, tokens)))
    return levels


def _estimate_discount(counts: Array, emit_note: Callable[[str], None]) -> float:
    """Return n1 / (n1 + 2 n2), where nk is the number of n-grams with count k."""
    singleton_count = int(np.count_nonzero(counts == 1))
    doubleton_count = int(np.count_nonzero(counts == 2))
    if singleton_count and doubleton_count:
        return singleton_count / (singleton_count + 2 * doubleton_count)
    emit_note(f"the text is too small to estimate discounts, so {FALLBACK_DISCOUNT} is used")
    return FALLBACK_DISCOUNT


def _sum_by_id(values: Array, ids: Array, value_indices: Array, query_start: int) -> Array:
    """Sum `values` by `ids[value_indices]`, and return the sum for each of `ids[query_start:]`."""
    sums: Array = np.bincount(ids[value_indices], values, ids.max() + 1)[ids[query_start:]]
    return sums
