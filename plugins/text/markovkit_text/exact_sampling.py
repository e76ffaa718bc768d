"""Sampling from a model conditioned on all constraints.

Each method gives independent samples from that one distribution, so a later method can complete
what an earlier one began.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_text.candidate_sampling import CandidateSampler
from markovkit_text.constraints import Constraints, Violation
from markovkit_text.sentence_batch import SentenceBatch
lazy from markovkit_text.conditioned_sampling import BackwardPassError, ConditionedSampler
lazy from markovkit_text.generation_errors import (
    build_backward_pass_error,
    build_infeasibility_error,
    build_length_error,
    build_rejection_error,
    check_shortest_sentence,
)
lazy from markovkit_text.length_counters import build_length_counters
lazy from markovkit_text.sentence_enumeration import Enumeration, SentenceEnumerator

_MAX_BATCH_SIZE = 1 << 14
# The first method gets a fixed number of attempts, and more for each accepted sentence.
_INITIAL_ATTEMPTS = 4_096
_ATTEMPTS_PER_SENTENCE = 1_000
# The later methods have budgets in words, because "min_words" multiplies the cost of an attempt.
_WORDS_PER_SENTENCE = 1 << 22
_WORDS_PER_BATCH = 1 << 20
_TYPICAL_WORD_COUNT = 20

# Maps the index of the first attempt and the number of attempts to candidates.
type Proposal = Callable[[int, int], SentenceBatch]


class ExactSampler:
    """One request for `count` sentences."""

    def __init__(
        self,
        constraints: Constraints,
        sampler: CandidateSampler,
        count: int,
        stream: mk.Stream,
        report_progress: Callable[[int, int], None] | None,
    ) -> None:
        self._constraints = constraints
        self._count = count
        self._stream = stream
        self._report_progress = report_progress
        self._vocabulary = constraints.model.vocabulary
        self._sampler = sampler
        self._sentences: list[str] = []

    @property
    def _missing_count(self) -> int:
        return self._count - len(self._sentences)

    def sample_sentences(self) -> list[str]:
        """Return the sentences, or raise an `InputError` that explains why that is not possible."""
        self._sample_by_rejection(
            self._build_first_proposal(), _INITIAL_ATTEMPTS, _ATTEMPTS_PER_SENTENCE, _MAX_BATCH_SIZE
        )
        if self._missing_count:
            enumerator = SentenceEnumerator(self._constraints, self._sampler)
            check_shortest_sentence(self._constraints, enumerator.min_word_count)
            if enumeration := enumerator.enumerate_sentences():
                self._sample_from_enumeration(enumeration)
            else:
                self._sample_rare_sentences()
        return self._sentences

    def _build_first_proposal(self) -> Proposal:
        """Anchor the candidates at the rarest required word if possible, or else sample forward."""
        model = self._constraints.model
        key_weights = {
            key_id: model.state_weights[model.find_states([key_id], by_key=True)].sum()
            for phrase in self._constraints.phrases
            if phrase.option != "avoid"
            for key_id in phrase.key_ids
        }
        if key_weights and all(key_weights.values()) and self._sampler.is_reversible:
            rarest_key_id = min(key_weights, key=key_weights.__getitem__)
            return partial(self._sampler.sample_with_key, rarest_key_id, self._stream)
        return partial(self._sampler.sample_candidates, self._stream)

    def _sample_by_rejection(
        self,
        propose: Proposal,
        initial_attempts: int,
        attempts_per_sentence: int,
        max_batch_size: int,
    ) -> Array:
        """Add valid candidates while attempts remain, and return the count of each `Violation`."""
        violation_counts = np.zeros(len(Violation), np.int64)
        attempt_count = valid_count = 0
        while self._missing_count:
            if attempt_count >= initial_attempts + attempts_per_sentence * valid_count:
                break
            # Estimate the attempts that are still needed from the smoothed acceptance rate.
            estimate = self._missing_count * (attempt_count + 2) // (valid_count + 1) + 1
            batch_size = min(estimate, max_batch_size)
            batch = propose(attempt_count, batch_size)
            violations = self._constraints.find_violations(batch)
            violation_counts += np.bincount(violations, minlength=len(Violation))
            violation_counts[Violation.LENGTH] += batch_size - batch.size
            valid_indices = np.flatnonzero(violations == Violation.NONE)[: self._missing_count]
            if len(valid_indices) < batch.size:
                batch = batch.select_sentences(valid_indices)
            self._sentences += self._vocabulary.decode_sentences(batch)
            attempt_count += batch_size
            valid_count += batch.size
            if self._report_progress:
                self._report_progress(len(self._sentences), self._count)
        return violation_counts

    def _sample_from_enumeration(self, enumeration: Enumeration) -> None:
        if not enumeration.sentences.size:
            raise build_infeasibility_error(self._constraints, enumeration.violation_counts)
        log_probabilities = enumeration.log_probabilities
        cumulative_weights = np.cumsum(np.exp(log_probabilities - log_probabilities.max()))
        uniforms = self._stream.child("search").uniform(self._missing_count)
        indices = np.searchsorted(cumulative_weights, uniforms * cumulative_weights[-1])
        sentences = self._vocabulary.decode_sentences(enumeration.sentences)
        self._sentences += [sentences[index] for index in indices.tolist()]

    def _sample_rare_sentences(self) -> None:
        """Condition the model on each length counter in turn, and reject for the other limits."""
        constraints = self._constraints
        word_count = max(constraints.options.min_words, _TYPICAL_WORD_COUNT)
        attempts = _WORDS_PER_SENTENCE // word_count
        batch_size = min(_WORDS_PER_BATCH // word_count, _MAX_BATCH_SIZE)
        rejection_error = backward_pass_error = None
        for index, counter in enumerate(build_length_counters(constraints)):
            sample_candidates: Callable[[mk.Stream, int, int], SentenceBatch]
            sample_candidates = self._sampler.sample_candidates
            if constraints.phrases or constraints.options.avoid or constraints.length_options:
                try:
                    sampler = ConditionedSampler(
                        constraints, self._sampler.transition_matrix, counter
                    )
                except BackwardPassError as error:
                    backward_pass_error = error
                    continue
                if not sampler.is_feasible:
                    raise build_length_error(constraints)
                sample_candidates = sampler.sample_candidates
            propose = partial(sample_candidates, self._stream.child(f"conditioned {index}"))
            violation_counts = self._sample_by_rejection(propose, attempts, attempts, batch_size)
            if not self._missing_count:
                return
            rejection_error = build_rejection_error(constraints, violation_counts)
        if rejection_error:
            raise rejection_error
        assert backward_pass_error is not None
        raise build_backward_pass_error(constraints, backward_pass_error)
