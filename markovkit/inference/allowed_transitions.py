"""The transitions that are not structural zeros, whether or not they were observed."""

import numpy as np

from markovkit.component.context import Context
from markovkit.data.states import END, START, Histories, States
from markovkit.errors import InputError, listed
from markovkit.inference.transition_counts import TransitionCounts
from markovkit.limits import MAX_FIELD_ENTRIES, require_memory
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.arrays import Array, compute_offsets
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import classes

_BYTES_PER_TRANSITION = 100


def build_allowed_transitions(states: States, source_mask: Array, hint: str) -> Sparse:
    """Return a 1 for each allowed transition out of `source_mask`.

    No transition enters "(start)" or goes from it to "(end)", and a history leads only to the
    histories that overlap it. `hint` goes in the error if the matrix does not fit in memory.
    """
    size, source_states = len(states), np.flatnonzero(source_mask)
    if isinstance(states, Histories):
        base_states, codes = states.base, states.codes
        absorbing_indices = list(states.absorbing_indices)
    else:
        base_states, codes = states, np.arange(size)[:, None]
        absorbing_indices = []
    last_states = codes[:, -1]
    start_mask = last_states == base_states.find_index(START)
    end_mask = last_states == base_states.find_index(END)
    absorbed_mask = np.isin(last_states, absorbing_indices)
    absorbed_states = np.flatnonzero(absorbed_mask)  # Each one follows any history.

    # A history follows another if its prefix equals the other's suffix. The column of zeros
    # gives np.unique something to compare at order 1.
    overlaps = np.column_stack([np.zeros(2 * size, int), np.vstack([codes[:, :-1], codes[:, 1:]])])
    prefix_ids, suffix_ids = np.unique(overlaps, axis=0, return_inverse=True)[1].reshape(2, size)
    successors = np.flatnonzero(~start_mask & ~absorbed_mask)
    successors_by_prefix = Sparse.from_entries(
        prefix_ids[successors], successors, np.ones(len(successors)), (2 * size, size)
    )
    count = int(np.diff(successors_by_prefix.indptr)[suffix_ids[source_states]].sum())
    count += len(source_states) * len(absorbed_states)
    require_memory(_BYTES_PER_TRANSITION * count, f"{count:,} possible transitions", hint)

    rows = successors_by_prefix.select_rows(suffix_ids[source_states])
    sources = np.append(
        source_states[rows.row_indices], np.repeat(source_states, len(absorbed_states))
    )
    targets = np.append(rows.indices, np.tile(absorbed_states, len(source_states)))
    is_allowed = ~(start_mask[sources] & end_mask[targets])
    return Sparse.from_entries(
        sources[is_allowed], targets[is_allowed], np.ones(is_allowed.sum(), int), (size, size)
    )


def build_unobserved_transitions(
    model: FiniteModel, estimated_mask: Array, keep_closed_classes: bool, context: Context
) -> Sparse:
    """Return a 1 for each transition out of `estimated_mask` that a posterior draw may have."""
    hint = 'set "unseen: impossible"'
    base_states, _ = model.base_mapping
    if int(estimated_mask.sum()) * len(base_states) > MAX_FIELD_ENTRIES:
        raise InputError(
            f"the model has over {MAX_FIELD_ENTRIES:,} possible transitions", hint=hint
        )
    allowed = build_allowed_transitions(model.states, estimated_mask, hint)
    if model.is_continuous_time:
        allowed = allowed.select_entries(allowed.row_indices != allowed.indices)
    if not keep_closed_classes:
        return allowed
    decomposition = classes(model.storage)
    source_classes = decomposition.class_indices[allowed.row_indices]
    target_classes = decomposition.class_indices[allowed.indices]
    leaves_closed_class = decomposition.closed_mask[source_classes] & (
        source_classes != target_classes
    )
    if leaves_closed_class.any():
        states = model.states.select_states(np.unique(allowed.row_indices[leaves_closed_class])[:6])
        context.note(
            f"the data has no exit from the closed class of {listed(states, 5)}, "
            "and the posterior draws add none"
        )
    return allowed.select_entries(~leaves_closed_class)


def add_unobserved_histories(
    observed: TransitionCounts, alphabet: Array, hint: str
) -> TransitionCounts:
    """Append each history that is reachable through the base states in `alphabet`."""
    states = observed.states
    assert isinstance(states, Histories)
    alphabet = alphabet[alphabet != states.base.find_index(START)]
    absorbing_mask = np.isin(np.arange(len(states.base)), list(states.absorbing_indices))
    max_histories = max(len(states), int((~absorbing_mask[alphabet]).sum()) ** states.order)
    byte_count = (_BYTES_PER_TRANSITION + 24 * states.order) * max_histories * len(alphabet)
    require_memory(byte_count, "every possible history", hint)

    codes, expanded_count = states.codes, 0
    while expanded_count < len(codes):
        frontier = codes[expanded_count:]
        expanded_count = len(codes)
        suffixes = np.unique(frontier[~absorbing_mask[frontier[:, -1]], 1:], axis=0)
        successors = np.column_stack(
            [np.repeat(suffixes, len(alphabet), 0), np.tile(alphabet, len(suffixes))]
        )
        successors = np.where(absorbing_mask[successors[:, -1:]], successors[:, -1:], successors)
        codes = np.vstack([codes, successors])
        codes = codes[np.sort(np.unique(codes, axis=0, return_index=True)[1])]

    padding, counts = (0, len(codes) - len(states)), observed.counts
    indptr = compute_offsets(np.pad(np.diff(counts.indptr), padding))
    return TransitionCounts(
        Histories(states.base, codes, states.absorbing_indices),
        Sparse(indptr, counts.indices, counts.data, len(codes)),
        np.pad(observed.initial_counts, padding),
        absorbing_mask[codes[:, -1]],
    )


def add_matrices(first: Sparse, second: Sparse) -> Sparse:
    return Sparse.from_entries(
        np.append(first.row_indices, second.row_indices),
        np.append(first.indices, second.indices),
        np.append(first.data, second.data),
        first.shape,
    )
