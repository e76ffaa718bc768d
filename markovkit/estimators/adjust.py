"""`estimate: adjust`: a copy of a chain with some transition probabilities changed."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache, partial

import attrs
import numpy as np

from markovkit.component.base import Estimator
from markovkit.component.batch_partition import Unbatchable, resolve_condition
from markovkit.component.context import Context
from markovkit.component.option_types import Number
from markovkit.component.vectorization import stack_numbers
from markovkit.data.states import State
from markovkit.errors import InputError, blame, quoted
from markovkit.models.discrete_chain import Chain
from markovkit.models.finite_model import FiniteModel
from markovkit.models.matrix_construction import (
    assemble_matrix,
    index_row,
    resolve_target_index,
    select_storage,
    should_use_fractions,
)
from markovkit.models.probability_entries import REMAINDER_TOLERANCE, format_number, sum_entries
from markovkit.numerics.arrays import as_fraction, as_number_array
from markovkit.numerics.csr_matrix import Sparse
lazy from markovkit.models.model_batch import ModelBatch

TransitionChanges = Mapping[State, Mapping[State, Number]]

# Target index: probability.
type _Row = dict[int, Number]

# Where a difference is below this multiple of its terms, floats lose over three digits.
_MIN_FLOAT_DIFFERENCE = 1e-3


@attrs.frozen(kw_only=True)
class Adjust(Estimator[Chain, Chain]):
    """A copy of a chain with some transition probabilities changed, for what-if analysis.

    Options:
        set: New probabilities, as {from: {to: probability}}.
        scale: Factors, as {from: {to: factor}}. Applied after "set".
        add: Increments, as {from: {to: increment}}. Applied last.
        balance: The transitions that keep the sum of a changed row at 1: all the unchanged ones
            ("proportional"), the self-loop ("stay"), or the transition to a named state.
    """

    takes_batched_input = True

    set: TransitionChanges = attrs.Factory(dict)
    scale: TransitionChanges = attrs.Factory(dict)
    add: TransitionChanges = attrs.Factory(dict)
    balance: State = "proportional"

    def estimate(self, chain: Chain, context: Context) -> Chain:
        matrix = self._adjust_matrix(chain, context)
        return Chain(select_storage(matrix), chain.states, start=chain.start)

    def batch(self, chain: FiniteModel, context: Context, size: int) -> ModelBatch:
        chains = ModelBatch.from_model(chain, size)
        return ModelBatch.from_matrix(
            self._adjust_matrix(chains, context),
            size,
            lambda matrix: Chain(select_storage(matrix), chain.states),
            chains.start,
        )

    def _adjust_matrix(self, chain: FiniteModel, context: Context) -> Sparse:
        get_original_row = cache(partial(_extract_row, chain))
        operations: list[tuple[str, TransitionChanges, Callable[[Number, Number], Number]]] = [
            ("set", self.set, lambda _, operand: operand),
            ("scale", self.scale, operator.mul),
            ("add", self.add, _add_numbers),
        ]
        changed_entries: dict[int, _Row] = defaultdict(dict)
        option_paths: dict[int, tuple[str, State]] = {}  # The last change to each row.
        for option, changes, apply_change in operations:
            for source, operands in changes.items():
                with blame(option, source):
                    source_index = chain.states.index(source)
                    indexed_operands = index_row(chain.states, source_index, operands)
                option_paths[source_index] = (option, source)
                row = get_original_row(source_index) | changed_entries[source_index]
                for target_index, operand in indexed_operands.items():
                    probability = row.get(target_index, Fraction(0))
                    changed_entries[source_index][target_index] = apply_change(
                        _convert_number(probability, chain), _convert_number(operand, chain)
                    )

        new_rows: dict[int, _Row] = {}
        for source_index, entries in changed_entries.items():
            balance_index = self._resolve_balance_index(chain, source_index)
            with blame(*option_paths[source_index]):
                new_rows[source_index] = _rebalance_row(
                    chain, source_index, get_original_row(source_index), entries, balance_index
                )
        return _replace_rows(chain, new_rows, context)

    def _resolve_balance_index(self, chain: FiniteModel, source_index: int) -> int | None:
        """Return the index of the target that balances the row, or None for "proportional"."""
        if self.balance == "proportional":
            return None
        base_states, base_indices = chain.base_mapping
        target = base_states[base_indices[source_index]] if self.balance == "stay" else self.balance
        with blame("balance"):
            return resolve_target_index(chain.states, source_index, target)


def _convert_number(value: Number, chain: FiniteModel) -> Number:
    """Return `value` unchanged for one chain, and as a float at each point for a batch."""
    return stack_numbers([value], chain.batch_shape)[0] if chain.batch_shape else value


def _add_numbers(first: Number, second: Number) -> Number:
    total = first + second
    _reject_cancellation(total, first)
    return total


def _reject_cancellation(difference: Number, term: Number) -> None:
    """Leave a batch's points at which `difference` is inaccurate to single, rational arithmetic."""
    if isinstance(difference, np.ndarray) and resolve_condition(
        np.abs(difference) < _MIN_FLOAT_DIFFERENCE * term
    ):
        raise Unbatchable


def _extract_row(chain: FiniteModel, source_index: int) -> _Row:
    targets, probabilities = chain.sparse_matrix.get_row(source_index)
    if chain.batch_shape:
        return dict(zip(targets.tolist(), probabilities, strict=True))
    return dict(zip(targets.tolist(), map(as_fraction, probabilities.tolist()), strict=True))


def _rebalance_row(
    chain: FiniteModel,
    source_index: int,
    original_row: _Row,
    changed_entries: _Row,
    balance_index: int | None,
) -> _Row:
    """Return `original_row` with `changed_entries`, and other entries set so that it sums to 1."""
    source_name = quoted(chain.states[source_index])
    for target, probability in changed_entries.items():
        if not resolve_condition((probability >= 0) & (probability < np.inf)):
            raise InputError(
                f"the transition from {source_name} to {quoted(chain.states[target])} would have "
                f"probability {format_number(probability)}, expected a number from 0 to 1"
            )

    # The remainder is divided among these targets, in proportion to their weights.
    zero, one = _convert_number(Fraction(0), chain), _convert_number(Fraction(1), chain)
    weights = original_row if balance_index is None else {balance_index: one}
    weights = {
        target: weight for target, weight in weights.items() if target not in changed_entries
    }
    fixed_entries = {
        target: probability for target, probability in original_row.items() if target not in weights
    }
    fixed_entries |= changed_entries

    # The remainder is computed from the changes, not as 1 minus the fixed entries, so that the
    # rounding error of the original row does not dominate a tiny probability.
    original_remainder = sum_entries(
        [zero, *(original_row.get(target, zero) for target in weights)]
    )
    changes = (original_row.get(target, zero) - value for target, value in changed_entries.items())
    remainder = original_remainder + sum_entries([zero, *changes])
    if chain.batch_shape:
        if weights:
            _reject_cancellation(remainder, sum_entries([zero, *changed_entries.values()]))
    elif sum_entries(fixed_entries.values()) == 1 or (
        not chain.exact
        and remainder != original_remainder
        and math.fabs(remainder) < REMAINDER_TOLERANCE * original_remainder
    ):
        remainder = Fraction(0)

    tolerance = 0 if chain.exact or weights else REMAINDER_TOLERANCE
    if resolve_condition(remainder < -tolerance):
        raise InputError(
            f"row {source_name} would sum to {format_number(1 - remainder)}, expected at most 1"
        )
    if not weights:
        if resolve_condition(remainder > tolerance):
            raise InputError(
                f"row {source_name} would sum to {format_number(1 - remainder)}, expected 1, "
                "and it has no other transition to receive the remainder",
                hint='set "balance" to a target state',
            )
        return fixed_entries
    factor = remainder / sum_entries(weights.values())
    return fixed_entries | {target: factor * weight for target, weight in weights.items()}


def _replace_rows(chain: FiniteModel, new_rows: Mapping[int, _Row], context: Context) -> Sparse:
    """Return the transition matrix of `chain` with `new_rows`, which is keyed by source index."""
    row_indices = [source for source, row in new_rows.items() for _ in row]
    column_indices = [target for row in new_rows.values() for target in row]
    values = [probability for row in new_rows.values() for probability in row.values()]
    exact = chain.exact and (not context.exact or should_use_fractions(values, context))
    matrix = chain.sparse_matrix
    original_row_indices = matrix.row_indices
    unchanged_mask = ~np.isin(original_row_indices, list(new_rows))
    unchanged_values = as_number_array(matrix.data[unchanged_mask], exact)
    if chain.batch_shape:
        new_values = stack_numbers(values, chain.batch_shape)
    else:
        new_values = as_number_array(values, exact)
    return assemble_matrix(
        np.append(original_row_indices[unchanged_mask], np.array(row_indices, np.int64)),
        np.append(matrix.indices[unchanged_mask], np.array(column_indices, np.int64)),
        np.concatenate([unchanged_values, new_values]),
        chain.size,
    )
