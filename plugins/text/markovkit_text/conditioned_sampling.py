"""Sampling from a model conditioned on its phrases, banned tokens and one length counter.

A backward pass over the product of the model, the phrase automaton and the counter gives h, the
probability of a valid ending from each product state. Weighting each transition by h at its
target (Doob's h-transform) gives the conditioned chain.
"""

import numpy as np

import markovkit as mk
from markovkit.toolkit import GAMMA, Array, Sparse, compute_offsets, mix_bits
from markovkit_text.constraints import MAX_TOKENS, Constraints
from markovkit_text.length_counters import LengthCounter
from markovkit_text.ngram_model import BOUNDARY_STATE
from markovkit_text.phrase_automaton import ACCEPT_STATE, INITIAL_STATE
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch

_MAX_TABLE_ENTRIES = 1 << 27  # 1 GiB
_MAX_ITERATIONS = 30_000  # per layer
_MAX_MULTIPLICATIONS = 2 * 10**10  # per layer
_RELATIVE_TOLERANCE = 1e-12
_CONVERGENCE_CHECK_INTERVAL = 4


class BackwardPassError(mk.InputError):
    """The backward pass exceeds its limit of memory or iterations."""


class ConditionedSampler:
    """Samples from the transition `matrix`, conditioned on `counter` and the word `constraints`.

    `_entry_values[count, state, phrase_state]` is h on entering the model's `state`, where `count`
    includes its token and the automaton has yet to read it. The phrase states are numbered from
    the automaton's `INITIAL_STATE`.

    Raises:
        BackwardPassError: If h cannot be computed.
    """

    def __init__(self, constraints: Constraints, matrix: Sparse, counter: LengthCounter) -> None:
        self._matrix = matrix
        self._counter = counter
        self._last_tokens = constraints.model.last_tokens
        automaton = constraints.automaton
        state_count = matrix.column_count
        phrase_state_count = len(automaton.table) - INITIAL_STATE
        shape = (counter.layer_count, state_count, phrase_state_count)
        entry_count = counter.layer_count * state_count * phrase_state_count
        if entry_count > _MAX_TABLE_ENTRIES:
            raise BackwardPassError(
                f"conditioning on them needs a table of {entry_count:,} probabilities, and the "
                f"limit is {_MAX_TABLE_ENTRIES:,}",
                hint='use fewer phrases or lower length limits, or lower "order"',
            )
        mk.require_memory(8 * entry_count, "conditioning this model on these constraints")

        next_states = automaton.table[INITIAL_STATE:].T[automaton.symbols[self._last_tokens]]
        is_banned = constraints.banned_token_mask[self._last_tokens]
        self._is_accepting = next_states[BOUNDARY_STATE] == ACCEPT_STATE
        self._is_live = (next_states >= INITIAL_STATE) & ~is_banned[:, None]
        self._next_phrase_states = np.maximum(next_states - INITIAL_STATE, 0)
        row_starts = np.arange(state_count)[:, None] * phrase_state_count
        self._next_flat_indices = row_starts + self._next_phrase_states
        self._entry_values = np.zeros(shape)
        # To prevent underflow, each layer is this multiple of its value in the next layer's unit.
        self._layer_scales = np.ones(counter.layer_count)
        self.is_feasible = self._run_backward_pass()

    def _run_backward_pass(self) -> bool:
        """Fill `_entry_values`, and return whether h is positive at the start of a sentence."""
        matrix, counter = self._matrix, self._counter
        state_count, phrase_state_count = self._entry_values.shape[1:]
        is_counted = counter.increments > 0
        uncounted_matrix = matrix.select_entries(~is_counted)
        # The columns of this matrix span the layers that one transition can reach.
        window_size = max(int(counter.increments.max()), 1)
        counted_matrix = Sparse.from_entries(
            matrix.row_indices[is_counted],
            (counter.increments[is_counted] - 1) * state_count + matrix.indices[is_counted],
            matrix.data[is_counted],
            (state_count, window_size * state_count),
        )
        for count in range(counter.last_count, -1, -1):
            if counter.maximum is None and count == counter.last_count:
                values = self._solve_layer(count, matrix, np.zeros(self._is_live.shape))
                continue
            window = self._entry_values[count + 1 : count + 1 + window_size]
            constants = counted_matrix @ window.reshape(-1, phrase_state_count)
            if count < counter.minimum and constants.max() > np.finfo(float).tiny:
                self._layer_scales[count] = 1 / constants.max()
            values = self._solve_layer(
                count, uncounted_matrix, constants * self._layer_scales[count]
            )
        return bool(values[BOUNDARY_STATE, 0] > 0)

    def _solve_layer(self, count: int, matrix: Sparse, constants: Array) -> Array:
        """Return h at `count`, by iterating h = `constants` + `matrix` @ (h on entry) from below.

        The iteration only adds and multiplies, so the smallest values are as accurate as any.
        """
        entry_values = self._entry_values[count]
        multiplications = (len(matrix.data) + len(constants)) * constants.shape[1]
        max_iterations = min(_MAX_ITERATIONS, _MAX_MULTIPLICATIONS // multiplications)
        values: Array = constants
        for iteration in range(1, max_iterations + 1):
            np.multiply(values.take(self._next_flat_indices), self._is_live, out=entry_values)
            entry_values[BOUNDARY_STATE] = self._is_accepting & (count >= self._counter.minimum)
            previous_values = values
            values = constants + matrix @ entry_values
            is_check_due = iteration % _CONVERGENCE_CHECK_INTERVAL == 0
            if is_check_due and (values * (1 - _RELATIVE_TOLERANCE) <= previous_values).all():
                return np.asarray(values)
        raise BackwardPassError(
            f"the model's sentences are too long: their probabilities did not converge in "
            f"{max_iterations:,} iterations",
            hint='set "max_words"',
        )

    def sample_candidates(self, stream: mk.Stream, first_attempt: int, count: int) -> SentenceBatch:
        """Sample `count` sentences, and drop those that have more than `MAX_TOKENS` tokens."""
        seeds = stream.derive_seeds(np.arange(first_attempt, first_attempt + count))
        path_indices = np.arange(count)
        # A product state is a flat index into `_entry_values`. That of the start is 0.
        product_states = np.zeros(count, np.int64)
        steps: list[tuple[Array, Array]] = []
        while len(path_indices) and len(steps) < MAX_TOKENS:
            seeds = seeds + GAMMA
            uniforms = (mix_bits(seeds) >> np.uint64(11)) * 2.0**-53
            product_states, states = self._sample_transitions(product_states, uniforms)
            steps.append((path_indices, self._last_tokens[states]))
            is_active = states != BOUNDARY_STATE
            path_indices = path_indices[is_active]
            product_states = product_states[is_active]
            seeds = seeds[is_active]

        lengths = np.bincount(np.concatenate([paths for paths, _ in steps]), minlength=count)
        offsets = compute_offsets(lengths)
        tokens = np.empty(offsets[-1], np.int32)
        for step_index, (paths, step_tokens) in enumerate(steps):
            tokens[offsets[paths] + step_index] = step_tokens
        finished_indices = np.flatnonzero(tokens[offsets[1:] - 1] == BOUNDARY)
        return SentenceBatch(tokens, offsets).select_sentences(finished_indices)

    def _sample_transitions(self, product_states: Array, uniforms: Array) -> tuple[Array, Array]:
        """Return the next product state and model state of each path, by inverse transform."""
        shape = self._entry_values.shape
        distinct_states, path_rows = np.unique(product_states, return_inverse=True)
        counts, states, phrase_states = np.unravel_index(distinct_states, shape)
        transitions = self._matrix.select_rows(states)
        rows, targets = transitions.row_indices, transitions.indices
        shifts = self._matrix.indptr[states] - transitions.indptr[:-1]
        increments = self._counter.increments[np.arange(len(rows)) + shifts[rows]]
        next_counts = counts[rows] + increments
        if self._counter.maximum is None:
            next_counts = np.minimum(next_counts, self._counter.last_count)
        weights = self._entry_values[next_counts, targets, phrase_states[rows]]
        weights *= np.where(increments > 0, self._layer_scales[counts][rows], 1)
        weights *= transitions.data

        # Integer weights make each row's cumulative sums independent of the other rows.
        resolution = 2.0**62 / max(len(product_states), 1 << 14)
        probabilities = transitions.with_data(weights).normalize_rows().data
        cumulative_weights = compute_offsets(np.rint(probabilities * resolution).astype(np.int64))
        row_bounds = cumulative_weights[transitions.indptr]
        draws = (uniforms * np.diff(row_bounds)[path_rows]).astype(np.int64)
        entries = np.searchsorted(cumulative_weights, row_bounds[path_rows] + draws, "right") - 1
        next_states = targets[entries]
        next_phrase_states = self._next_phrase_states[next_states, phrase_states[path_rows]]
        next_indices = (next_counts[entries], next_states, next_phrase_states)
        return np.ravel_multi_index(next_indices, shape), next_states
