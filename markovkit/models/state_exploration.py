"""Construction of a chain by breadth-first search from an initial state."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from markovkit.component.option_types import Number
from markovkit.data.states import States, format_label
from markovkit.errors import InputError, quoted
from markovkit.limits import require_memory
from markovkit.models.discrete_chain import Chain
from markovkit.models.matrix_construction import select_storage
from markovkit.numerics.arrays import as_number_array, make_zeros
from markovkit.numerics.csr_matrix import Sparse

_TRANSITIONS_PER_MEMORY_CHECK = 1 << 20
_BYTES_PER_TRANSITION = 150


def explore[S: Hashable](
    start: S,
    successors: Callable[[S], Mapping[S, Number] | Iterable[tuple[S, Number]]],
    *,
    label: Callable[[S], object] | None = None,
    key: Callable[[S], Any] | None = None,
    max_states: int = 1_000_000,
    exact: bool = False,
) -> Chain:
    """Return the chain of all states that are reachable from `start`.

    Args:
        start: The initial state, and the chain's default start. A state is any hashable value.
        successors: Returns a state's `{target: probability}`, or (target, probability) pairs,
            in which repeated targets are summed. A state without successors is absorbing.
        label: Returns a state's label. By default a state is its own label.
        key: The sort key of the states. By default they are in order of discovery.
        max_states: Reaching more states than this is an `InputError`.
        exact: Store the probabilities as fractions.
    """
    states = [start]
    discovery_indices = {start: 0}
    row_lengths: list[int] = []
    target_indices: list[int] = []
    probabilities: list[Number] = []
    for source_index, source in enumerate(states):  # `states` is also the queue of the search.
        transitions = successors(source)
        pairs = transitions.items() if isinstance(transitions, Mapping) else transitions
        row_offset = len(target_indices)
        has_successors = False
        for target, probability in pairs:
            has_successors = True
            if not 0 <= probability < math.inf:
                raise InputError(
                    f"the transition from {quoted(format_label(source))} to "
                    f"{quoted(format_label(target))} has probability {probability}, "
                    "expected a number from 0 to 1"
                )
            if not probability:
                continue
            target_index = discovery_indices.setdefault(target, len(states))
            target_indices.append(target_index)
            probabilities.append(probability)
            if target_index == len(states):
                states.append(target)
                if len(states) > max_states:
                    raise InputError(
                        f"over {max_states:,} states are reachable, "
                        f"such as {quoted(format_label(target))}",
                        hint='bound the state space, or increase "max_states"',
                    )
            if len(target_indices) % _TRANSITIONS_PER_MEMORY_CHECK == 0:
                require_memory(
                    _BYTES_PER_TRANSITION * len(target_indices),
                    f"a chain of over {len(target_indices):,} transitions",
                )
        if not has_successors:
            target_indices.append(source_index)
            probabilities.append(1)
        row_lengths.append(len(target_indices) - row_offset)

    state_count = len(states)
    sorted_states = states if key is None else sorted(states, key=key)
    # Maps a state's discovery index to its index in `sorted_states`.
    sorted_indices = np.argsort([discovery_indices[state] for state in sorted_states])
    matrix = Sparse.from_entries(
        np.repeat(sorted_indices, row_lengths),
        sorted_indices[np.array(target_indices, np.int64)],
        as_number_array(probabilities, exact),
        (state_count, state_count),
    )
    initial_distribution = make_zeros(state_count, exact)
    initial_distribution[sorted_indices[0]] += 1
    labels = States(sorted_states if label is None else map(label, sorted_states))
    return Chain(select_storage(matrix), labels, start=initial_distribution)
