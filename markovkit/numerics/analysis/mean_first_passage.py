"""Mean first-passage times between all pairs of states, without subtraction.

The standard formula subtracts entries of a fundamental matrix, which destroys the short times of
a nearly decomposable chain. Here the chain is censored to each half of its states, with longer
holding times, and the same is done recursively within the half. The cost is about 4 n^3
operations.
"""

import math
from collections.abc import Iterator

import numpy as np

from markovkit.numerics.arrays import Array, is_exact, make_zeros
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import CommunicatingClasses, propagate_labels
from markovkit.numerics.linear.solve_monitor import FloatOverflowError, SolveMonitor
from markovkit.numerics.linear.transient_system import Transient


def compute_passage_times(
    matrix: Array, classes: CommunicatingClasses, monitor: SolveMonitor
) -> Array:
    """Return the mean first-passage time from each state (row) to each state (column).

    The diagonal is 0. A time is infinite if the hitting probability is less than 1.
    """
    state_count = len(matrix)
    sparse_matrix = Sparse.from_matrix(matrix)
    reverse_graph = sparse_matrix.to_transpose()
    recurrent_mask = classes.closed_class_indices >= 0
    holding_times = make_zeros(state_count, is_exact(matrix)) + 1

    def find_almost_sure_mask(target_mask: Array) -> Array:
        """Return the states that cannot enter a closed class without hitting `target_mask`."""
        escape_labels = propagate_labels(reverse_graph, recurrent_mask & ~target_mask, ~target_mask)
        almost_sure_mask: Array = escape_labels == 0
        return almost_sure_mask

    times = np.full((state_count, state_count), math.inf, matrix.dtype)
    for members in classes.list_members(np.flatnonzero(classes.closed_mask)):
        class_mask = classes.class_indices == classes.class_indices[members[0]]
        basin = np.flatnonzero(find_almost_sure_mask(class_mask))
        with np.errstate(all="ignore"):
            class_times = _compute_times_by_censoring(
                matrix[np.ix_(basin, basin)], holding_times[basin], class_mask[basin], monitor
            )
        times[np.ix_(basin, members)] = _require_finite(class_times)

    basin_masks = {
        int(state): find_almost_sure_mask(np.arange(state_count) == state)
        for state in np.flatnonzero(~recurrent_mask)
    }
    with np.errstate(over="ignore"):
        for target, column in _iterate_transient_times(sparse_matrix, basin_masks, monitor):
            times[basin_masks[target], target] = _require_finite(column)
    return times


def _require_finite(times: Array) -> Array:
    if not is_exact(times) and not np.isfinite(times).all():
        raise FloatOverflowError
    return times


def _iterate_transient_times(
    matrix: Sparse, basin_masks: dict[int, Array], monitor: SolveMonitor
) -> Iterator[tuple[int, Array]]:
    """Yield each transient target, and the passage times to it from its basin.

    `basin_masks` maps each target to the states that hit it almost surely. These sets nest as
    the post-dominator tree does, and times add along its branches. So each state is solved for
    only once, for its time to its immediate post-dominator.
    """
    state_count = matrix.column_count
    states = np.arange(state_count)
    subtree_roots = states.copy()  # each state's highest ancestor processed so far
    times_to_root = make_zeros(state_count, is_exact(matrix.data))
    targets = sorted(basin_masks, key=lambda target: basin_masks[target].sum())
    for completed_count, target in enumerate(targets):
        descendant_mask = basin_masks[target] & (states != target)
        children = np.flatnonzero(descendant_mask & (subtree_roots == states))
        if len(children):
            # Merge each child's subtree into one column. The last column is the target.
            column_map = np.full(state_count, len(children))
            column_map[descendant_mask] = np.searchsorted(children, subtree_roots[descendant_mask])
            rows = matrix.select_rows(children)
            merged = rows.merge_columns(column_map, len(children) + 1).to_dense()
            system = Transient(merged[:, :-1], merged[:, -1], monitor)
            child_times = system.totals(1 + rows @ times_to_root)
            times_to_root[descendant_mask] += child_times[column_map[descendant_mask]]
            subtree_roots[descendant_mask] = target
        monitor.progress(completed_count, len(basin_masks))
        yield target, times_to_root[basin_masks[target]]


def _compute_times_by_censoring(
    matrix: Array, holding_times: Array, target_mask: Array, monitor: SolveMonitor
) -> Array:
    """Return the passage times from every state to each state in `target_mask`.

    A step from state i takes `holding_times[i]` on average.
    """
    other_mask = ~target_mask
    others_to_targets = np.ix_(other_mask, target_mask)
    if not is_exact(matrix) and other_mask.any() and not matrix[others_to_targets].any():
        raise FloatOverflowError  # The probability of entering the targets has underflowed.
    solution = Transient.among(matrix, other_mask, monitor).totals(
        np.column_stack([holding_times[other_mask], matrix[others_to_targets]])
    )
    entry_times = solution[:, 0]
    entry_probabilities = solution[:, 1:]
    exit_matrix = matrix[np.ix_(target_mask, other_mask)]
    censored_matrix = matrix[np.ix_(target_mask, target_mask)] + exit_matrix @ entry_probabilities
    censored_holding_times = holding_times[target_mask] + exit_matrix @ entry_times

    target_count = len(censored_matrix)
    times = make_zeros((len(matrix), target_count), is_exact(matrix))
    if target_count > 1:
        first_half_mask = np.arange(target_count) < target_count // 2
        times[target_mask] = np.hstack(
            [
                _compute_times_by_censoring(censored_matrix, censored_holding_times, mask, monitor)
                for mask in (first_half_mask, ~first_half_mask)
            ]
        )
    times[other_mask] = entry_times[:, None] + entry_probabilities @ times[target_mask]
    return times
