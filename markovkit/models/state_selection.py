"""Resolving the states that an option names to boolean masks over a model's states."""

from collections.abc import Iterable

import numpy as np

from markovkit.data.states import State, States
from markovkit.errors import InputError, blame, listed
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.arrays import Array


def resolve_state_name(model: FiniteModel, state: State) -> tuple[bool, int]:
    """Return whether `state` names a base state rather than one history, and its index as such."""
    base_states, _ = model.base_mapping
    if state not in base_states and state in model.states:
        return False, model.states.index(state)
    return True, base_states.index(state)


def state_mask(chain: FiniteModel, named: Iterable[State], option: str) -> Array:
    """Return the mask of the states in `named`, attributing errors to `option`.

    A label selects its state set, and a base state selects every history that ends in it.
    """
    base_states, base_indices = chain.base_mapping
    mask: Array = np.zeros(chain.size, bool)
    base_mask = np.zeros(len(base_states), bool)
    for position, state in enumerate(named):
        if isinstance(state, str) and state in chain.labels:
            mask[chain.labels[state]] = True
            continue
        with blame(option, position):
            is_base_state, index = resolve_state_name(chain, state)
        if is_base_state:
            base_mask[index] = True
        else:
            mask[index] = True
    mask |= base_mask[base_indices]
    return mask


def list_states(states: States, mask: Array) -> str:
    """Return the first few states in `mask`, for a message."""
    return listed(states.select_states(np.flatnonzero(mask)[:6]), 5)


def require_disjoint_masks(model: FiniteModel, target_mask: Array, avoid_mask: Array) -> None:
    if (overlap_mask := target_mask & avoid_mask).any():
        names = list_states(model.states, overlap_mask)
        raise InputError(f'{names} is in both "target" and "avoid"', "avoid")
