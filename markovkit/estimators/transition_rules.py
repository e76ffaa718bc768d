"""`estimate: rule`: a chain on a range of integers, with transitions defined by formulas."""

from collections.abc import Mapping
from typing import Annotated, Literal, cast

import attrs
import numpy as np

from markovkit.component.base import Estimator
from markovkit.component.batch_partition import Unbatchable, find_first_error, limit_batch_size
from markovkit.component.context import Context
from markovkit.component.option_types import Formula, ProbabilityEntry, Rest, Variables
from markovkit.data.states import States
from markovkit.errors import InputError, blame
from markovkit.limits import require_memory
from markovkit.models.discrete_chain import Chain
from markovkit.models.matrix_construction import (
    assemble_matrix,
    select_storage,
    should_use_fractions,
)
from markovkit.models.probability_entries import (
    clear_rounding_errors,
    find_rest_key,
    format_number,
    sum_entries,
)
from markovkit.models.row_rules import FLOAT_SUM_TOLERANCE
from markovkit.models.row_validation import validate_distribution
from markovkit.numerics.arrays import Array, as_number_array, is_exact
from markovkit.numerics.csr_matrix import Sparse
lazy from markovkit.models.model_batch import ModelBatch

StateFormula = Annotated[Formula, Variables("state")]

# Up to this many states, formulas are evaluated in fractions even without "exact".
_MAX_FRACTION_STATES = 5_000
_INTEGER_TOLERANCE = 1e-6
_BYTES_PER_TRANSITION = 100


@attrs.frozen(kw_only=True)
class Rule(Estimator[None, Chain]):
    """A chain on integers whose transitions are formulas of "state", such as a random walk.

    Options:
        space: A range space.
        moves: The transitions, as {target: probability}, such as {state + 1: p, state - 1: rest}.
        absorbing: The absorbing states, which are never left.
        edges: The boundary condition for a transition out of the range: raise an error, stay in
            the current state, or wrap around.
    """

    takes_batched_input = True

    space: States
    moves: Mapping[StateFormula, StateFormula | Rest]
    absorbing: tuple[int, ...] = ()
    edges: Literal["error", "stay", "wrap"] = "error"

    def estimate(self, _: None, context: Context) -> Chain:
        return self._build_chain(self._build_matrix(context, ()))

    def batch(self, _: None, context: Context, size: int) -> ModelBatch:
        limit_batch_size(size, len(self.space) * (len(self.moves) + 1))
        return ModelBatch.from_matrix(self._build_matrix(context, (size,)), size, self._build_chain)

    def _build_chain(self, matrix: Sparse) -> Chain:
        return Chain(select_storage(matrix), self.space)

    def _build_matrix(self, context: Context, batch_shape: tuple[int, ...]) -> Sparse:
        """Return the transition matrix. In a batch, arrays of values have an axis of points."""
        state_range = self.space.labels
        if not isinstance(state_range, range):
            raise InputError(
                '"space" must be a range space, such as {space: range, last: 10}', "space"
            )
        state_count = len(state_range)
        with blame("space"):
            byte_count = _BYTES_PER_TRANSITION * state_count * (len(self.moves) + 1)
            require_memory(byte_count, f"a chain of {state_count:,} states")
        with blame("absorbing"):
            absorbing_indices = np.unique(self.space.get_indices(self.absorbing))
        source_indices = np.delete(np.arange(state_count), absorbing_indices)
        use_fractions = context.exact or state_count <= _MAX_FRACTION_STATES
        source_states = as_number_array(source_indices + state_range.start, use_fractions)
        if batch_shape:
            source_states = source_states[:, None]

        with blame("moves"):
            shape = (len(source_states), *batch_shape)
            probabilities_by_target = self._evaluate_probabilities(source_states, shape, context)
            exact = should_use_fractions(
                (value for values in probabilities_by_target.values() for value in values), context
            )
            row_blocks = [absorbing_indices]
            column_blocks = [absorbing_indices]
            value_blocks = [as_number_array(np.ones((len(absorbing_indices), *batch_shape)), exact)]
            for target, probabilities in probabilities_by_target.items():
                nonzero_mask = (probabilities != 0).any(axis=tuple(range(1, len(shape))))
                row_indices = source_indices[nonzero_mask]
                row_blocks.append(row_indices)
                with blame(target.text):
                    column_blocks.append(
                        self._evaluate_targets(target, row_indices, state_range, bool(batch_shape))
                    )
                values = probabilities[nonzero_mask]
                value_blocks.append(values if use_fractions else as_number_array(values, False))
        if batch_shape:
            value_blocks = [as_number_array(block, False) for block in value_blocks]
        matrix = assemble_matrix(
            np.concatenate(row_blocks),
            np.concatenate(column_blocks),
            np.concatenate(value_blocks),
            state_count,
        )
        return matrix.with_data(as_number_array(matrix.data, exact))

    def _evaluate_probabilities(
        self, states: Array, shape: tuple[int, ...], context: Context
    ) -> dict[Formula, Array]:
        """Return each target formula's transition probability from each of `states`."""
        entries: dict[Formula, ProbabilityEntry | Array] = {}
        for target, formula in self.moves.items():
            with blame(target.text):
                entries[target] = formula if formula is Rest.REST else formula(state=states)
        constants = {
            target: cast(ProbabilityEntry, entry)
            for target, entry in entries.items()
            if not isinstance(entry, np.ndarray) or entry.ndim < states.ndim
        }
        arrays = [entry for entry in entries.values() if isinstance(entry, np.ndarray)]
        has_float_batch = states.ndim > 1 and not all(map(is_exact, arrays))
        dtype = np.dtype(np.float64) if has_float_batch else states.dtype
        if len(constants) == len(entries):
            row = validate_distribution(constants, '"moves"', context.note)
            return {
                target: np.full(shape, probability, dtype) for target, probability in row.items()
            }

        rest_key = find_rest_key({target.text: entry for target, entry in constants.items()})
        remainders = np.full(shape, 1 - sum_entries(constants.values()), dtype)
        for array in arrays:
            if array.ndim == states.ndim:
                remainders = remainders - (array.astype(dtype) if has_float_batch else array)
        clear_rounding_errors(remainders)
        _require_valid_remainders(remainders, states, has_rest=rest_key is not None)

        probabilities_by_target = {}
        for target, entry in entries.items():
            values = remainders if entry is Rest.REST else entry
            probabilities = np.full(shape, values, dtype)
            if (index := find_first_error(probabilities < 0)) is not None:
                raise InputError(
                    f"the transition from state {format_number(states[index])} has probability "
                    f"{format_number(probabilities[index])}, expected at least 0",
                    target.text,
                )
            probabilities_by_target[target] = probabilities
        return probabilities_by_target

    def _evaluate_targets(
        self, target: Formula, source_indices: Array, state_range: range, is_batch: bool
    ) -> Array:
        """Return the index of the state that `target` gives for each of `source_indices`."""
        use_fractions = len(state_range) <= _MAX_FRACTION_STATES
        source_states = as_number_array(source_indices + state_range.start, use_fractions)
        values = target(state=source_states[:, None] if is_batch else source_states)
        if is_batch and np.shape(values)[-1:] not in ((), (1,)):
            raise Unbatchable  # The target differs between the points.
        target_states = np.broadcast_to(as_number_array(values, False).ravel(), source_states.shape)

        def reject_targets(invalid_mask: Array, expected: str, hint: str | None = None) -> None:
            if invalid_mask.any():
                index = np.argmax(invalid_mask)
                raise InputError(
                    f"state {state_range[source_indices[index]]} has a transition to "
                    f"{format_number(target_states[index])}, expected {expected}",
                    hint=hint,
                )

        nearest_integers = np.rint(target_states)
        integer_mask = np.abs(target_states - nearest_integers) < _INTEGER_TOLERANCE
        reject_targets(~integer_mask, "an integer")
        target_indices: Array = nearest_integers - state_range.start
        out_of_range_mask = (target_indices < 0) | (target_indices >= len(state_range))
        match self.edges:
            case "error":
                reject_targets(
                    out_of_range_mask,
                    f"a state from {state_range[0]} to {state_range[-1]}",
                    'add the source state to "absorbing", or set "edges" to "stay" or "wrap"',
                )
            case "stay":
                target_indices = np.where(out_of_range_mask, source_indices, target_indices)
            case "wrap":
                target_indices = target_indices % len(state_range)
        return target_indices.astype(np.int64)


def _require_valid_remainders(remainders: Array, states: Array, has_rest: bool) -> None:
    """Require 1 minus each row sum to be 0, or nonnegative if a `rest` entry receives it."""
    invalid_mask = remainders < 0 if has_rest else np.abs(remainders) > FLOAT_SUM_TOLERANCE
    if (index := find_first_error(invalid_mask)) is not None:
        raise InputError(
            f"the transition probabilities from state {format_number(states[index])} sum to "
            f"{format_number(1 - remainders[index])}, expected {'at most 1' if has_rest else '1'}",
            hint='use "rest" for one of them' if remainders[index] > 0 else None,
        )
