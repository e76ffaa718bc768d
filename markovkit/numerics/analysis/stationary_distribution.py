"""Stationary distributions and absorption probabilities, from probabilities or rates.

For a batch of chains, the matrix and the vectors have a trailing axis of points.
"""

from contextlib import suppress

import numpy as np

from markovkit.numerics.analysis.transient_distribution import build_step_function
from markovkit.numerics.arrays import Array, is_exact, make_zeros, sum_by
from markovkit.numerics.csr_matrix import Sparse, as_dense, get_batch_shape
from markovkit.numerics.graph import CommunicatingClasses
from markovkit.numerics.linear.solve_monitor import FloatOverflowError, SolveMonitor
from markovkit.numerics.linear.transient_system import Transient, is_sparse_candidate

_MAX_REFERENCE_RETRIES = 4
# Up to this many states, the reference state is state 0, without an estimate of the mode.
_MAX_DEFAULT_REFERENCE_STATES = 100
_MODE_ITERATIONS = 6
_MAX_COMBINED_CLASS_SIZE = 200
# Solving this many classes, or states, one class at a time takes about as long as loading the
# sparse methods.
_MAX_SEPARATE_CLASSES = 1_000
_MAX_SEPARATE_STATES = 20_000


def shares_within_classes(
    matrix: Array | Sparse, classes: CommunicatingClasses, monitor: SolveMonitor
) -> Array:
    """Return each state's stationary probability within its closed class, or 0 if transient."""
    state_count = matrix.shape[0]
    batch_shape = get_batch_shape(matrix)
    if batch_shape:
        matrix = as_dense(matrix)
    if state_count > 1 and not np.count_nonzero(classes.class_indices):
        return _solve_irreducible(matrix, monitor)
    exact = matrix.dtype == object
    class_sizes = np.bincount(classes.class_indices[classes.reached_states])
    probabilities = make_zeros((state_count, *batch_shape), exact)
    absorbing_mask = np.append(classes.closed_mask & (class_sizes == 1), False)[
        classes.class_indices
    ]
    probabilities[absorbing_mask] += 1

    unsolved_mask = classes.closed_mask & (class_sizes > 1)
    small_mask = unsolved_mask & (class_sizes <= _MAX_COMBINED_CLASS_SIZE)
    should_combine = (
        small_mask.sum() > _MAX_SEPARATE_CLASSES
        or class_sizes[small_mask].sum() > _MAX_SEPARATE_STATES
    )
    if should_combine and not exact:
        with suppress(FloatOverflowError):
            probabilities += _solve_combined(
                Sparse.from_matrix(matrix), classes, small_mask, monitor
            )
            unsolved_mask &= ~small_mask
    for members, block in classes.iterate_blocks(matrix, np.flatnonzero(unsolved_mask)):
        probabilities[members] = _solve_irreducible(block, monitor)
    return probabilities


def _solve_combined(
    matrix: Sparse, classes: CommunicatingClasses, class_mask: Array, monitor: SolveMonitor
) -> Array:
    """Solve for all the classes in `class_mask` at once, which is far faster than separately."""
    unknown_mask = np.append(class_mask, False)[classes.class_indices]
    members = np.flatnonzero(unknown_mask)
    member_classes = classes.class_indices[members]
    _, first_members = np.unique(member_classes, return_index=True)
    reference_states = members[first_members]
    unknown_mask[reference_states] = False

    reference_rows = matrix.select_rows(reference_states)
    inflow = sum_by(reference_rows.indices, reference_rows.data, matrix.column_count)[unknown_mask]
    visits = np.zeros(matrix.column_count)
    visits[reference_states] = 1
    visits[unknown_mask] = Transient.among(matrix, unknown_mask, monitor).visits(inflow)
    visits[members] /= np.bincount(member_classes, visits[members])[member_classes]
    return visits


def _solve_irreducible(matrix: Array | Sparse, monitor: SolveMonitor) -> Array:
    """Return the stationary distribution, from the visits between returns to a reference state."""
    if not isinstance(matrix, Sparse) and not is_sparse_candidate(matrix):
        system = Transient(matrix[:-1, :-1], matrix[:-1, -1], monitor)
        return system.compute_visit_proportions(matrix[-1, :-1])
    matrix = Sparse.from_matrix(matrix)
    reference_state, system = _select_reference_state(matrix, monitor)
    reference_row = matrix.select_rows(np.array([reference_state])).to_dense()[0]
    proportions = system.compute_visit_proportions(np.delete(reference_row, reference_state))
    return np.insert(proportions[:-1], reference_state, proportions[-1])


def _select_reference_state(matrix: Sparse, monitor: SolveMonitor) -> tuple[int, Transient]:
    """Return a frequently visited state, and the system of all the other states.

    Such a state keeps the visit counts within float range, and makes iterations converge quickly.
    """
    states = np.arange(matrix.column_count)
    reference_state = 0
    if matrix.column_count > _MAX_DEFAULT_REFERENCE_STATES and not is_exact(matrix.data):
        reference_state = _estimate_mode(matrix)
    system = Transient.among(matrix, states != reference_state, monitor)
    for _ in range(_MAX_REFERENCE_RETRIES):
        overflow_state = system.overflow_state
        if overflow_state is None:
            break
        # The system's state indices skip the reference state.
        reference_state = overflow_state if overflow_state < reference_state else overflow_state + 1
        system = Transient.among(matrix, states != reference_state, monitor)
    return reference_state, system


def _estimate_mode(matrix: Sparse) -> int:
    """Estimate the most frequently entered state, by a few steps of the lazy jump chain."""
    jump_matrix = matrix.select_entries(matrix.row_indices != matrix.indices).normalize_rows()
    apply_step = build_step_function(jump_matrix)
    distribution = np.ones(matrix.column_count) / matrix.column_count
    for _ in range(_MODE_ITERATIONS):
        distribution = (distribution + apply_step(distribution)) / 2
    return int(np.argmax(distribution))


def compute_limiting_distribution(
    matrix: Array | Sparse,
    classes: CommunicatingClasses,
    stationary: Array,
    start: Array,
    monitor: SolveMonitor,
) -> Array:
    """Return `stationary`, weighted by each closed class's absorption probability from `start`.

    `stationary` is the result of `shares_within_classes`.
    """
    absorption_probabilities = ending(matrix, classes, start, monitor)
    # A transient state has the class index -1, and its stationary probability is 0.
    distribution: Array = stationary * absorption_probabilities[classes.closed_class_indices]
    return distribution


def exclude_reference_states(
    matrix: Array | Sparse, classes: CommunicatingClasses, stationary: Array, monitor: SolveMonitor
) -> tuple[Array, Transient]:
    """Return the mask and the system of all states but the mode of each closed class."""
    descending_states = np.argsort(-stationary, kind="stable")
    closed_indices, first_ranks = np.unique(
        classes.closed_class_indices[descending_states], return_index=True
    )
    transient_mask = np.ones(len(stationary), bool)
    transient_mask[descending_states[first_ranks[closed_indices >= 0]]] = False
    return transient_mask, Transient.among(matrix, transient_mask, monitor)


def ending(
    matrix: Array | Sparse, classes: CommunicatingClasses, start: Array, monitor: SolveMonitor
) -> Array:
    """Return the absorption probability of each closed class, from the distribution `start`."""
    closed_count = int(classes.closed_mask.sum())
    if closed_count == 1:
        return make_zeros((1, *start.shape[1:]), is_exact(start)) + 1
    closed_indices = classes.closed_class_indices
    recurrent_mask = closed_indices >= 0
    transient_mask = (classes.class_indices >= 0) & ~recurrent_mask
    probabilities = sum_by(closed_indices[recurrent_mask], start[recurrent_mask], closed_count)
    if start[transient_mask].any():
        exit_matrix = _build_exit_matrix(matrix, transient_mask, closed_indices, closed_count)
        system = Transient.among(matrix, transient_mask, monitor)
        absorbed_mass = system.compute_exit_probabilities(start[transient_mask], exit_matrix)
        probabilities = probabilities + absorbed_mass
    return probabilities


def by_destination(
    matrix: Array | Sparse, classes: CommunicatingClasses, values: Array, monitor: SolveMonitor
) -> Array:
    """Return, for each initial state, the expected value of the class that absorbs the chain.

    `values` has an entry, or a row, for each closed class.
    """
    closed_indices = classes.closed_class_indices
    expected_values: Array = values[closed_indices]
    if (values != values[0]).any():
        transient_mask = (classes.class_indices >= 0) & (closed_indices < 0)
        exit_matrix = _build_exit_matrix(matrix, transient_mask, closed_indices, len(values))
        system = Transient.among(matrix, transient_mask, monitor)
        expected_values[transient_mask] = system.totals(exit_matrix @ values)
    return expected_values


def _build_exit_matrix(
    matrix: Array | Sparse, transient_mask: Array, closed_indices: Array, closed_count: int
) -> Sparse:
    """Return the total weight from each transient state into each closed class."""
    transient_rows = Sparse.from_matrix(matrix).select_rows(np.flatnonzero(transient_mask))
    return transient_rows.merge_columns(closed_indices, closed_count)
