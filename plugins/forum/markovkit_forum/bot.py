"""A bot: an n-gram model that generates candidate sentences and reranks them."""

from collections.abc import Container
from itertools import islice

import numpy as np
from markovkit_text import GenerationOptions, Ngram, SentenceBatch, SentenceGenerator

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_forum.fluency import FluencyScorer
from markovkit_forum.keywords import KeywordExtractor, KeywordWeights

_CANDIDATE_COUNT = 900
_MAX_ANCHOR_KEYWORDS = 3
_MAX_SCORED_KEYWORDS = 12
_RELEVANCE_WEIGHT = 2.0
_REPEATED_KEYWORD_PENALTY = 0.25


class Bot:
    def __init__(
        self, name: str, model: Ngram, options: GenerationOptions, extractor: KeywordExtractor
    ) -> None:
        self.name = name
        self.model = model
        self.word_counts = extractor.word_counts_by_model[model]
        self.generator = SentenceGenerator(model, options, suppress_avoided=True)
        self._fluency_scorer = FluencyScorer(self.generator, extractor)

    def compute_coverage(self, keywords: KeywordWeights) -> float:
        """Return how well the training text covers `keywords`. Eight uses cover a word fully."""
        return sum(
            weight * min(self.word_counts.get(word, 0), 8) / 8 for word, weight in keywords.items()
        )

    def generate_sentence(
        self,
        keywords: KeywordWeights,
        stream: mk.Stream,
        used_sentences: Container[str],
        *,
        is_title: bool = False,
    ) -> str | None:
        """Return the best candidate that is not in `used_sentences`, or None if there is none.

        The candidates are anchored at the `keywords` that the model has, if there are any.
        """
        known_keywords = {
            word: weight for word, weight in keywords.items() if word in self.word_counts
        }
        # Frequent keywords are preferred, because a word that occurs once has only one context.
        anchor_keywords = sorted(
            known_keywords, key=lambda word: -known_keywords[word] * min(self.word_counts[word], 4)
        )
        candidates = self.generator.sample_with_keywords(
            anchor_keywords[:_MAX_ANCHOR_KEYWORDS], _CANDIDATE_COUNT, stream
        )
        if not candidates.size:
            return None
        relevance = self._score_relevance(candidates, known_keywords)
        fluency = self._fluency_scorer.score_sentences(candidates, is_title=is_title)
        scores = _RELEVANCE_WEIGHT * relevance + fluency
        for index in np.argsort(-np.round(scores, 6), kind="stable"):
            candidate = candidates.select_sentences(np.array([index]))
            (sentence,) = self.model.vocabulary.decode_sentences(candidate)
            if sentence not in used_sentences:
                self._fluency_scorer.record_sentence(candidate)
                return sentence
        return None

    def _score_relevance(self, batch: SentenceBatch, keywords: KeywordWeights) -> Array:
        """Return the weight of the `keywords` in each sentence, relative to the largest weight."""
        vocabulary = self.model.vocabulary
        key_ids = vocabulary.key_ids[batch.tokens]
        scores = np.zeros(batch.size)
        for word, weight in islice(keywords.items(), _MAX_SCORED_KEYWORDS):
            counts = batch.sum_by_sentence(key_ids == vocabulary.key_to_id[word])
            scores += weight * ((counts > 0) - _REPEATED_KEYWORD_PENALTY * (counts > 1))
        return scores / max(keywords.values(), default=1)
