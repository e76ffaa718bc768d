"""Queries on the states of a chain that models a process."""

import numpy as np

import markovkit as mk
from markovkit.toolkit import END, START, Array


def has_boundary_states(chain: mk.Chain) -> bool:
    """Return whether `chain` has the "(start)" and "(end)" states that `ends: true` adds."""
    base_states, _ = chain.base_mapping
    return START in base_states and END in base_states


def find_absorbing_states(chain: mk.Chain) -> Array:
    """Return a mask of the states that have no transition to another state."""
    matrix = chain.sparse_matrix
    absorbing_mask = np.ones(chain.size, bool)
    absorbing_mask[matrix.row_indices[matrix.row_indices != matrix.indices]] = False
    return absorbing_mask


def resolve_history(chain: mk.Chain, history: tuple[mk.State, ...]) -> int:
    """Return the index of the state that `chain` is in after the activities in `history`."""
    base_states, _ = chain.base_mapping
    if not history and START not in base_states:
        raise mk.InputError(
            '"history" is empty, and the chain has no "(start)" state',
            hint='set "history" to the activities so far, or fit with "ends: true"',
        )
    with mk.blame("history"):
        base_states.get_indices(history)  # Also validates activities beyond the chain's order.
        return chain.resolve_state(history or (START,))
