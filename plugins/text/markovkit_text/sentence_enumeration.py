"""Enumeration of every valid sentence of a small model, by breadth-first search.

All prefixes are extended together, one token at a time, and those that can no longer satisfy the
constraints are pruned. A complete enumeration can prove that no sentence exists.
"""

from typing import NamedTuple

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_text.candidate_sampling import CandidateSampler
from markovkit_text.constraints import MAX_TOKENS, Constraints, Violation
from markovkit_text.ngram_model import BOUNDARY_STATE
from markovkit_text.overlap_filter import SentenceWords
from markovkit_text.phrase_automaton import ACCEPT_STATE, INITIAL_STATE
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch, concatenate_batches

_MAX_EXTENSIONS = 200_000  # per step
_MAX_TOTAL_TOKENS = 10_000_000  # in the extensions of all steps
_UNREACHABLE = 1 << 20  # An infinite distance.


class Enumeration(NamedTuple):
    sentences: SentenceBatch
    log_probabilities: Array
    violation_counts: Array  # The number of prefixes with each `Violation`.


class _Frontier(NamedTuple):
    """The sentence prefixes under consideration. Each array has one row per prefix."""

    tokens: Array
    model_states: Array
    automaton_states: Array
    word_counts: Array
    log_probabilities: Array


class _Extensions(NamedTuple):
    """Every extension of a frontier by one token. Each array has one entry per extension."""

    parent_indices: Array
    model_states: Array
    automaton_states: Array
    word_counts: Array
    step_log_probabilities: Array
    distances: Array


class SentenceEnumerator:
    """A search in the product of the model and the phrase automaton.

    The distance of a pair of states is the minimum number of words from it to an accepted ending.
    """

    def __init__(self, constraints: Constraints, sampler: CandidateSampler) -> None:
        self._constraints = constraints
        self._model = constraints.model
        self._sampler = sampler
        self._state_symbols = constraints.automaton.symbols[self._model.last_tokens]
        self._distances = self._compute_distances()

    @property
    def min_word_count(self) -> int | None:
        """The length of the shortest sentence that satisfies the phrase constraints, or None."""
        distance = int(self._distances[INITIAL_STATE, BOUNDARY_STATE])
        return distance if distance < _UNREACHABLE else None

    def _compute_distances(self) -> Array:
        """Return the distances by [automaton state, model state], using Bellman-Ford relaxation."""
        matrix = self._sampler.transition_matrix
        table = self._constraints.automaton.table
        mk.require_memory(
            4 * len(table) * matrix.column_count, "searching this model for these phrases"
        )
        distances = np.full((len(table), matrix.column_count), _UNREACHABLE, np.int32)
        distances[ACCEPT_STATE, BOUNDARY_STATE] = 0
        model_states = np.arange(matrix.column_count)
        entry_costs = np.where(
            self._sampler.banned_state_mask, _UNREACHABLE, self._sampler.word_state_mask
        ).astype(np.int32)
        is_stale = np.arange(len(table)) >= INITIAL_STATE
        while is_stale.any():
            state = np.flatnonzero(is_stale)[-1]  # Later automaton states are nearer to acceptance.
            entry_distances = (
                entry_costs + distances[table[state, self._state_symbols], model_states]
            )
            row_minima = np.minimum.reduceat(entry_distances[matrix.indices], matrix.indptr[:-1])
            new_distances = np.minimum(row_minima, _UNREACHABLE)
            is_stale[state] = False
            if (new_distances != distances[state]).any():
                distances[state] = new_distances
                is_stale |= (table == state).any(axis=1)
        return distances

    def enumerate_sentences(self) -> Enumeration | None:
        """Return every valid sentence, or None if there are too many prefixes to extend."""
        constraints = self._constraints
        initial_distance = self._distances[INITIAL_STATE, BOUNDARY_STATE]
        max_tokens = min(4 * (constraints.options.min_words + initial_distance) + 150, MAX_TOKENS)
        frontier = _Frontier(
            tokens=np.zeros((1, 0), np.int32),
            model_states=np.full(1, BOUNDARY_STATE, np.int64),
            automaton_states=np.full(1, INITIAL_STATE),
            word_counts=np.zeros(1, np.int64),
            log_probabilities=np.zeros(1),
        )
        batches = []
        log_probabilities = []
        violation_counts = np.zeros(len(Violation), np.int64)
        row_lengths = np.diff(self._sampler.transition_matrix.indptr)
        total_tokens = 0
        while len(frontier.tokens):
            token_count = frontier.tokens.shape[1] + 1
            extension_count = row_lengths[frontier.model_states].sum()
            total_tokens += extension_count * token_count
            if (
                token_count > max_tokens
                or extension_count > _MAX_EXTENSIONS
                or total_tokens > _MAX_TOTAL_TOKENS
            ):
                return None
            extensions = self._extend_frontier(frontier)
            is_reachable = extensions.distances < _UNREACHABLE
            is_feasible = extensions.word_counts + extensions.distances <= constraints.max_words
            is_finished = extensions.model_states == BOUNDARY_STATE
            violation_counts[Violation.PHRASE] += (~is_reachable).sum()
            violation_counts[Violation.LENGTH] += (is_reachable & ~is_feasible).sum()

            finished = self._build_frontier(
                frontier, extensions, np.flatnonzero(is_feasible & is_finished)
            )
            batch = _build_batch(finished.tokens)
            violations = constraints.find_violations(batch)
            violation_counts += np.bincount(violations, minlength=len(Violation))
            valid_indices = np.flatnonzero(violations == Violation.NONE)
            batches.append(batch.select_sentences(valid_indices))
            log_probabilities.append(finished.log_probabilities[valid_indices])

            indices = np.flatnonzero(is_feasible & ~is_finished)
            frontier = self._prune_frontier(
                self._build_frontier(frontier, extensions, indices), violation_counts
            )
        return Enumeration(
            sentences=concatenate_batches(batches),
            log_probabilities=np.concatenate(log_probabilities),
            violation_counts=violation_counts,
        )

    def _extend_frontier(self, frontier: _Frontier) -> _Extensions:
        transitions = self._sampler.transition_matrix.select_rows(frontier.model_states)
        parent_indices = transitions.row_indices
        model_states = transitions.indices
        automaton_states = self._constraints.automaton.table[
            frontier.automaton_states[parent_indices], self._state_symbols[model_states]
        ]
        word_counts = (
            frontier.word_counts[parent_indices] + self._sampler.word_state_mask[model_states]
        )
        distances = np.where(
            self._sampler.banned_state_mask[model_states],
            _UNREACHABLE,
            self._distances[automaton_states, model_states],
        )
        return _Extensions(
            parent_indices=parent_indices,
            model_states=model_states,
            automaton_states=automaton_states,
            word_counts=word_counts,
            step_log_probabilities=np.log(transitions.data),
            distances=distances,
        )

    def _build_frontier(
        self, frontier: _Frontier, extensions: _Extensions, indices: Array
    ) -> _Frontier:
        """Return the prefixes that the `extensions` at `indices` make from `frontier`."""
        parent_indices = extensions.parent_indices[indices]
        model_states = extensions.model_states[indices]
        new_tokens = self._model.last_tokens[model_states]
        return _Frontier(
            tokens=np.column_stack([frontier.tokens[parent_indices], new_tokens]),
            model_states=model_states,
            automaton_states=extensions.automaton_states[indices],
            word_counts=extensions.word_counts[indices],
            log_probabilities=(
                frontier.log_probabilities[parent_indices]
                + extensions.step_log_probabilities[indices]
            ),
        )

    def _prune_frontier(self, frontier: _Frontier, violation_counts: Array) -> _Frontier:
        """Drop the prefixes that already exceed `max_chars` or the longest allowed overlap.

        They are added to `violation_counts`.
        """
        constraints = self._constraints
        vocabulary = self._model.vocabulary
        boundaries = np.full(len(frontier.tokens), BOUNDARY, np.int32)
        batch = _build_batch(np.column_stack([frontier.tokens, boundaries]))
        is_pruned = np.zeros(batch.size, bool)
        if constraints.options.max_chars is not None:
            is_pruned |= vocabulary.count_characters(batch) > constraints.options.max_chars
            violation_counts[Violation.LENGTH] += is_pruned.sum()
        if constraints.has_overlap_filter and vocabulary.unit != "characters":
            max_overlap = constraints.compute_max_overlap(
                np.full(batch.size, constraints.max_words)
            )
            words = SentenceWords(vocabulary, batch)
            has_overlap = self._model.overlap_index.count_shared_ngrams(words, max_overlap + 1) > 0
            violation_counts[Violation.OVERLAP] += has_overlap.sum()
            is_pruned |= has_overlap
        return _Frontier(*(values[~is_pruned] for values in frontier))


def _build_batch(token_matrix: Array) -> SentenceBatch:
    """Return the rows of `token_matrix`, which end with `BOUNDARY`, as sentences."""
    row_count, row_length = token_matrix.shape
    return SentenceBatch(token_matrix.ravel(), np.arange(row_count + 1) * row_length)
