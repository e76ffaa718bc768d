"""`solve: likelihood`: the probability and log-likelihood of observed sequences."""

import math
from collections.abc import Sequence
from fractions import Fraction

import attrs
import numpy as np

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Number, Start
from markovkit.data.sequences import Sequences
from markovkit.data.states import END, START, Histories, State, States
from markovkit.errors import InputError, blame
from markovkit.models.discrete_chain import Chain
from markovkit.numerics.arrays import Array, as_number_array, compute_offsets
from markovkit.numerics.statistics.transition_counting import (
    GAP,
    count_moves,
    factorize_keys,
    find_first_observations,
    histories,
)

# A product of more probabilities than this is computed in floats, even for an exact chain.
_MAX_EXACT_FACTORS = 10_000

_InlineSequence = tuple[State | None, ...]  # None is a missing value.


@attrs.frozen
class LikelihoodResult:
    probability: Number
    log_probability: float


@attrs.frozen(kw_only=True)
class Likelihood(Solver[Chain, LikelihoodResult]):
    """The likelihood and log-likelihood of a sequence, conditional on its initial state.

    "log_probability" is the natural logarithm, and stays accurate when "probability" underflows.
    On a chain fitted with "ends", the sequence is scored as complete, from "(start)" to "(end)",
    unless it contains one of those states.

    Options:
        sequence: A list of states, a list of such lists, or a step that returns sequences.
        start: The initial state or distribution. If it is set, the likelihood includes the
            probability of the sequence's initial state.
    """

    sequence: _InlineSequence | tuple[_InlineSequence, ...] | Sequences
    start: Start | None = None

    def solve(self, chain: Chain, context: Context) -> LikelihoodResult:
        with blame("sequence"):
            sequences = self._prepare_sequences(chain)
            codes, unknown_histories = _encode_chain_states(chain, sequences)
        # An unknown history has this code, and every transition to it has probability 0.
        unknown_code = chain.size
        transitions = count_moves(codes, sequences.offsets, unknown_code + 1, sequences.weights)
        first_positions = find_first_observations(codes, sequences.offsets)
        initial_codes = codes[first_positions]
        if not len(initial_codes) or (self.start is None and (initial_codes == unknown_code).any()):
            with blame("sequence"):
                chain.states.get_indices(unknown_histories)  # Raises if there is one.
            raise InputError(f"a sequence needs at least {chain.order} state(s)", "sequence")

        sources, targets = transitions.row_indices, transitions.indices
        known_mask = (sources < unknown_code) & (targets < unknown_code)
        probabilities = chain.sparse_matrix.get_values(sources, targets) * known_mask
        counts = transitions.data
        if self.start is not None:
            initial_distribution = np.append(chain.initial(self.start, context.note), 0)
            probabilities = np.append(probabilities, initial_distribution[initial_codes])
            if sequences.weights is None:
                counts = np.append(counts, np.ones_like(first_positions))
            else:
                counts = np.append(counts, sequences.weights[first_positions])
        return _multiply_probabilities(probabilities, counts, chain.exact)

    def _prepare_sequences(self, chain: Chain) -> Sequences:
        """Return `sequence` over the chain's base states, padded as the fitted data was."""
        base_states, _ = chain.base_mapping
        if isinstance(self.sequence, Sequences):
            sequences = self.sequence.reindex_states(base_states)
        else:
            sequences = _encode_inline_sequences(self.sequence, base_states)
        if START not in base_states or END not in base_states:
            return sequences
        has_start, has_end = np.isin(
            base_states.get_indices([START, END]), sequences.observed_indices
        )
        if not has_start and not has_end:
            return sequences.pad_sequences([START] * chain.order, [END])
        if has_start and chain.order > 1:
            return sequences.pad_sequences([START] * (chain.order - 1), [])
        return sequences


def _encode_inline_sequences(items: Sequence[object], states: States) -> Sequences:
    """Return `items` as indices into `states`. They are one sequence, or a list of sequences."""
    # A state of a product space is a list too.
    rows: list[Sequence[object]] = [item for item in items if isinstance(item, tuple)]
    if len(rows) < len(items) or any(row in states for row in rows if len(row) > 1):
        rows = [items]
    codes = [GAP if item is None else states.index(item) for row in rows for item in row]
    return Sequences(states, np.array(codes, np.int64), compute_offsets(list(map(len, rows))))


def _multiply_probabilities(probabilities: Array, counts: Array, exact: bool) -> LikelihoodResult:
    """Return the product of `probabilities` to the power of `counts`, and its logarithm."""
    if (probabilities == 0).any():
        return LikelihoodResult(Fraction(0) if exact else 0.0, -math.inf)
    float_probabilities = as_number_array(probabilities, False)
    log_probability = math.fsum(counts * np.log(float_probabilities))
    if exact and counts.dtype.kind == "i" and counts.sum() <= _MAX_EXACT_FACTORS:
        factors = probabilities ** counts.astype(object)
        return LikelihoodResult(math.prod(factors, start=Fraction(1)), log_probability)
    return LikelihoodResult(float(np.prod(float_probabilities**counts)), log_probability)


def _encode_chain_states(chain: Chain, sequences: Sequences) -> tuple[Array, list[list[State]]]:
    """Return the chain's state index at each observation, and at most one unknown history.

    A history that is not a state of the chain has the index `chain.size`.
    """
    states = chain.states
    if not isinstance(states, Histories):
        return sequences.codes, []
    base_count = len(sequences.states)
    observed_histories, history_codes = histories(
        sequences.codes, sequences.offsets, base_count, chain.order
    )
    # The chain has a single history for each absorbing state: that state, repeated.
    absorbed_mask = np.isin(observed_histories[:, -1], list(states.absorbing_indices))
    collapsed_histories = np.where(
        absorbed_mask[:, None], observed_histories[:, -1:], observed_histories
    )
    # Rows are numbered by first occurrence, so the chain's own histories keep their indices.
    all_histories = np.vstack([states.codes, observed_histories, collapsed_histories])
    row_codes = np.zeros(len(all_histories), np.int64)
    for column in all_histories.T:
        row_codes = factorize_keys(row_codes * base_count + column)[1].astype(np.int64)
    direct_indices, collapsed_indices = np.minimum(row_codes[chain.size :], chain.size).reshape(
        2, -1
    )
    state_indices = np.where(direct_indices < chain.size, direct_indices, collapsed_indices)
    unknown_histories = [
        [sequences.states[code] for code in history]
        for history in observed_histories[state_indices == chain.size][:1]
    ]
    return np.append(state_indices, GAP)[history_codes], unknown_histories
