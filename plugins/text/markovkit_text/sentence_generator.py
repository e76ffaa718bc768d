"""Sentence generation under constraints: exact samples, or candidates for a reranker."""

from collections.abc import Callable, Sequence

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_text.candidate_sampling import CandidateSampler
from markovkit_text.constraints import Constraints, GenerationOptions, Violation
from markovkit_text.exact_sampling import ExactSampler
from markovkit_text.ngram_model import Ngram
from markovkit_text.overlap_filter import SentenceWords
from markovkit_text.phrase_automaton import PhraseOption
from markovkit_text.sentence_batch import SentenceBatch


class SentenceGenerator:
    """Generates sentences from `model` that satisfy `options` and `required_phrases`.

    If `suppress_avoided`, each step skips the words of `avoid`. No candidate is then lost to them,
    but the samples are from that modified model.
    """

    def __init__(
        self,
        model: Ngram,
        options: GenerationOptions,
        required_phrases: Sequence[tuple[PhraseOption, str]] = (),
        *,
        suppress_avoided: bool = False,
    ) -> None:
        self.model = model
        self._constraints = Constraints(model, options, required_phrases)
        suppressed_token_mask = (
            self._constraints.banned_token_mask if suppress_avoided else model.vocabulary.is_private
        )
        self._sampler = CandidateSampler(self._constraints, suppressed_token_mask)
        if options.max_copy is not None and not self._constraints.has_overlap_filter:
            raise mk.InputError(
                "the model was saved without its sentences, which the overlap filter requires",
                hint='set "max_copy: null" to disable the filter',
            )

    def generate_sentences(
        self,
        count: int,
        stream: mk.Stream,
        report_progress: Callable[[int, int], None] | None = None,
    ) -> list[str]:
        """Return `count` independent samples from the model conditioned on the constraints.

        Raises:
            InputError: If no sentence satisfies them, or none can be sampled exactly.
        """
        sampler = ExactSampler(self._constraints, self._sampler, count, stream, report_progress)
        return sampler.sample_sentences()

    def sample_with_keywords(
        self, keywords: Sequence[str], attempt_count: int, stream: mk.Stream
    ) -> SentenceBatch:
        """Return the valid sentences from `attempt_count` attempts, split evenly among `keywords`.

        Each keyword is a key of the vocabulary. With no keywords, the sentences have no anchor.
        These are candidates for a reranker, and not samples from the conditioned model.
        """
        samplers = []
        for keyword in keywords:
            states = self.model.find_states([self.model.vocabulary.key_to_id[keyword]], by_key=True)
            if len(states):
                samplers.append(self._sampler.build_anchor_sampler(states))

        def sample_anchors(bits: Array) -> Array:
            groups = zip(samplers, np.array_split(bits, len(samplers)), strict=True)
            return np.concatenate([sampler(group_bits) for sampler, group_bits in groups])

        batch = self._sampler.sample_candidates(
            stream, 0, attempt_count, sample_anchors if samplers else None
        )
        violations = self._constraints.find_violations(batch)
        return batch.select_sentences(np.flatnonzero(violations == Violation.NONE))

    def count_novel_ngrams(self, batch: SentenceBatch, length: int) -> Array:
        """Count each sentence's n-grams of `length` words that are not in the training text."""
        words = SentenceWords(self.model.vocabulary, batch)
        lengths = np.full(batch.size, length)
        shared_counts = self.model.overlap_index.count_shared_ngrams(words, lengths)
        novel_counts: Array = np.maximum(words.counts - length + 1, 0) - shared_counts
        return novel_counts
