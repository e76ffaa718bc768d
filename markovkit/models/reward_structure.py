"""State and transition rewards, reduced to each state's expected reward per unit of time."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from markovkit.component.context import Context
from markovkit.component.option_types import Number
from markovkit.component.vectorization import stack_numbers
from markovkit.data.labeled_arrays import Vector
from markovkit.data.states import State, format_label
from markovkit.errors import InputError, blame, listed
from markovkit.models.finite_model import FiniteModel
from markovkit.models.state_selection import resolve_state_name
from markovkit.numerics.arrays import Array, as_number_array, sum_by

type _StateRewards = Mapping[State, Number] | Number | Array
type _TransitionRewards = Mapping[State, Mapping[State, Number]]


@attrs.frozen(eq=False)
class RewardStructure:
    """Rewards per unit of time in a state (`by_state`) and per transition (`by_move`)."""

    by_state: _StateRewards | None = None
    by_move: _TransitionRewards | None = None

    def compute_expected_rewards(self, model: FiniteModel, context: Context) -> Array:
        """Return a column of gains and one of losses, which can be summed without cancellation."""
        expected_rewards = model.make_zeros(model.size, 2)
        if self.by_state is not None:
            with blame("by_state"):
                expected_rewards += _split_by_sign(_resolve_state_rewards(model, self.by_state))
        if self.by_move:
            with blame("by_move"):
                rewards = _resolve_transition_rewards(model, self.by_move, context)
            matrix = model.sparse_matrix
            terms = _split_by_sign(rewards) * matrix.data[:, None]
            expected_rewards += sum_by(matrix.row_indices, terms, model.size)
        return expected_rewards


def _split_by_sign(rewards: Array) -> Array:
    return np.stack([rewards * (rewards > 0), np.abs(rewards) * (rewards < 0)], axis=1)


def _convert_rewards(values: Sequence[Number | Array] | Array, model: FiniteModel) -> Array:
    try:
        if model.batch_shape:
            rewards = stack_numbers(values, model.batch_shape)
        else:
            rewards = as_number_array(values, model.exact)
    except ValueError, OverflowError:
        raise InputError("a reward must be a finite number") from None
    if not model.exact and not np.isfinite(rewards).all():
        raise InputError("a reward must be a finite number")
    return rewards


def _resolve_state_rewards(model: FiniteModel, by_state: _StateRewards) -> Array:
    base_states, base_indices = model.base_mapping
    if isinstance(by_state, Vector) and by_state.states == base_states:
        return _convert_rewards(by_state.array, model)[base_indices]
    # In a batch, an array has one reward for each point, which applies to every state.
    if isinstance(by_state, np.ndarray) and not model.batch_shape:
        if by_state.shape == (len(base_states),):
            by_state = by_state[base_indices]
        elif by_state.shape != (model.size,):
            raise InputError(f"expected {len(base_states):,} rewards, one for each state")
        return _convert_rewards(by_state, model)
    if not isinstance(by_state, Mapping):
        return np.repeat(_convert_rewards([by_state], model), model.size, axis=0)
    history_rewards = model.make_zeros(model.size)
    base_rewards = model.make_zeros(len(base_states))
    values = _convert_rewards(list(by_state.values()), model)
    for state, reward in zip(by_state, values, strict=True):
        with blame(state):
            is_base_state, index = resolve_state_name(model, state)
        if is_base_state:
            base_rewards[index] = reward
        else:
            history_rewards[index] = reward
    rewards: Array = history_rewards + base_rewards[base_indices]
    return rewards


def _resolve_transition_rewards(
    model: FiniteModel, by_move: _TransitionRewards, context: Context
) -> Array:
    """Return the reward of each entry of `model.sparse_matrix`."""
    base_states, base_indices = model.base_mapping
    index_pairs, values = [], []
    for source, row in by_move.items():
        for target, reward in row.items():
            with blame(source):
                source_index = base_states.index(source)
            with blame(source, target):
                index_pairs.append((source_index, base_states.index(target)))
            values.append(reward)
    sources, targets = np.array(index_pairs, np.int64).reshape(-1, 2).T
    size = len(base_states)
    entry_sources = base_indices[model.sparse_matrix.row_indices]
    entry_targets = base_indices[model.sparse_matrix.indices]
    entry_keys = entry_sources * np.int64(size) + entry_targets
    is_possible = np.isin(sources * size + targets, entry_keys)
    if not is_possible.all():
        names = (
            f"{format_label(base_states[source])} -> {format_label(base_states[target])}"
            for source, target in zip(sources[~is_possible], targets[~is_possible], strict=True)
        )
        context.note(f"these transitions have a reward but never occur: {listed(names, 5)}")
    reward_keys, key_indices = np.unique(sources * size + targets, return_inverse=True)
    rewards = sum_by(key_indices, _convert_rewards(values, model), len(reward_keys))
    entry_rewards = model.make_zeros(len(entry_keys))
    rewarded_mask = np.isin(entry_keys, reward_keys)
    entry_rewards[rewarded_mask] = rewards[np.searchsorted(reward_keys, entry_keys[rewarded_mask])]
    return entry_rewards
