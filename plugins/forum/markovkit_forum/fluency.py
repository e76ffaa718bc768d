"""A heuristic fluency score for generated sentences.

A sample path can switch between training sentences wherever they share a context. It is fluent if
it switches rarely, and at the same clause position in both: before the verb, or after it. Verb
detection is specific to English, so that feature is less informative in other languages.
"""

import math

import numpy as np
from markovkit_text import SentenceBatch, SentenceGenerator

from markovkit.toolkit import GAMMA, Array, mix_bits
from markovkit_forum.keywords import KeywordExtractor

_CLAUSE_OPENERS = frozenset(
    """and but or because so that which who whom whose when where while until unless although
    though if whether how why what since""".split()
)
_REPETITION_LENGTH = 5  # A bot is penalized for reusing this many consecutive tokens.
_TITLE_WORD_COUNT = 10
_BODY_WORD_COUNT = 14


class FluencyScorer:
    """Scores the sentences of one generator. "Noise" is a delimiter, a number, or one of ;:-."""

    def __init__(self, generator: SentenceGenerator, extractor: KeywordExtractor) -> None:
        self._generator = generator
        self._vocabulary = vocabulary = generator.model.vocabulary
        words = np.array(list(vocabulary.key_to_id), object)[vocabulary.key_ids]
        self._verb_mask = np.array([extractor.is_verb(word) for word in words])
        is_clause_opener = np.array([word in _CLAUSE_OPENERS for word in words])
        self._clause_boundary_mask = ~vocabulary.is_word | is_clause_opener
        self._question_mask = np.array(["?" in token for token in vocabulary.tokens])
        is_separator_or_number = np.array([word[:1] in ";:-" or word.isdigit() for word in words])
        self._noise_mask = vocabulary.has_delimiter | is_separator_or_number

        training_sentences = generator.model.sentences
        self._training_transition_hashes = np.unique(self._hash_transitions(training_sentences))
        self._question_probabilities = self._estimate_question_probabilities(training_sentences)
        self._used_ngram_hashes = np.zeros(0, np.uint64)

    def score_sentences(self, batch: SentenceBatch, *, is_title: bool) -> Array:
        """Return a weighted sum of features for each sentence. Higher is more fluent."""
        order = self._generator.model.order
        novel_ngram_counts = sum(
            self._generator.count_novel_ngrams(batch, length)
            for length in range(order + 1, order + 4)
        )
        is_attested = _is_in_sorted(self._hash_transitions(batch), self._training_transition_hashes)
        has_clause_mismatch = batch.sum_by_sentence(~is_attested) > 0
        has_no_verb = batch.sum_by_sentence(self._verb_mask[batch.tokens]) == 0

        is_question = self._find_questions(batch)
        first_tokens = batch.tokens[batch.offsets[:-1]]
        question_mismatch = np.abs(is_question - self._question_probabilities[first_tokens])

        is_reused = _is_in_sorted(_hash_ngrams(batch, _REPETITION_LENGTH), self._used_ngram_hashes)
        noise_counts = batch.sum_by_sentence(self._noise_mask[batch.tokens])
        ends_in_noise = self._noise_mask[batch.tokens[batch.offsets[1:] - 2]]

        word_counts = batch.sum_by_sentence(self._vocabulary.is_word[batch.tokens])
        target_word_count = _TITLE_WORD_COUNT if is_title else _BODY_WORD_COUNT
        length_deviation = np.abs(np.log(word_counts) - math.log(target_word_count))
        question_weight = 0.6 if is_title else -0.3
        scores: Array = (
            -0.25 * novel_ngram_counts
            - 1.5 * has_clause_mismatch
            - 1.0 * has_no_verb
            - 3.0 * question_mismatch
            - 0.3 * batch.sum_by_sentence(is_reused)
            - 0.3 * noise_counts
            - 1.5 * ends_in_noise
            - 1.2 * length_deviation
            + question_weight * is_question
        )
        return scores

    def record_sentence(self, sentence: SentenceBatch) -> None:
        """Record the n-grams of `sentence`, so that later scores penalize their reuse."""
        hashes = _hash_ngrams(sentence, _REPETITION_LENGTH)[_REPETITION_LENGTH - 1 :]
        self._used_ngram_hashes = np.union1d(self._used_ngram_hashes, hashes)

    def _find_questions(self, batch: SentenceBatch) -> Array:
        return batch.sum_by_sentence(self._question_mask[batch.tokens]) > 0

    def _estimate_question_probabilities(self, batch: SentenceBatch) -> Array:
        """Return P(question | first token) for each token, estimated from `batch`."""
        vocabulary_size = len(self._vocabulary)
        first_tokens = batch.tokens[batch.offsets[:-1]]
        question_counts = np.bincount(first_tokens, self._find_questions(batch), vocabulary_size)
        sentence_counts = np.bincount(first_tokens, minlength=vocabulary_size)
        probabilities: Array = question_counts / np.maximum(sentence_counts, 1)
        return probabilities

    def _hash_transitions(self, batch: SentenceBatch) -> Array:
        """Hash each transition together with the number of verb groups so far in its clause."""
        is_verb = self._verb_mask[batch.tokens]
        verb_counts = np.cumsum(is_verb & ~np.roll(is_verb, 1))
        is_boundary = self._clause_boundary_mask[batch.tokens]
        clause_verb_counts = verb_counts - np.maximum.accumulate(verb_counts * is_boundary)
        ngram_hashes = _hash_ngrams(batch, self._generator.model.order + 1)
        hashes: Array = ngram_hashes + clause_verb_counts.astype(np.uint64)
        return hashes


def _hash_ngrams(batch: SentenceBatch, length: int) -> Array:
    """Hash the `length` tokens that end at each token, padded at the start of its sentence."""
    sentence_starts = np.repeat(batch.offsets[:-1], np.diff(batch.offsets))
    positions = np.arange(len(batch.tokens)) - sentence_starts
    tokens = batch.tokens.astype(np.uint64)
    hashes = np.zeros(len(tokens), np.uint64)
    for lag in range(length):
        hashes = mix_bits(hashes + GAMMA + np.roll(tokens, lag) * (positions >= lag))
    return hashes


def _is_in_sorted(values: Array, sorted_values: Array) -> Array:
    stops = np.searchsorted(sorted_values, values, "right")
    is_member: Array = stops > np.searchsorted(sorted_values, values, "left")
    return is_member
