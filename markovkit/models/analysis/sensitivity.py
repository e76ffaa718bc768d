"""Derivatives of a stationary or hitting result with respect to each transition."""

from typing import NamedTuple

import attrs
import numpy as np

from markovkit.component.context import Context
from markovkit.component.option_types import Number, Positive, Start
from markovkit.data.labeled_arrays import Table
from markovkit.data.states import State
from markovkit.errors import InputError
from markovkit.models.analysis.diagnostics import solving
from markovkit.models.analysis.history_aggregation import compute_expectation
from markovkit.models.finite_model import FiniteModel
from markovkit.models.state_selection import require_disjoint_masks, state_mask
from markovkit.numerics.analysis.reachability import Reaching
from markovkit.numerics.analysis.stationary_distribution import (
    by_destination,
    compute_limiting_distribution,
    exclude_reference_states,
    shares_within_classes,
)
from markovkit.numerics.arrays import (
    Array,
    as_number_array,
    make_zeros,
    subtract_with_tolerance,
    sum_by,
)
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import classes, propagate_labels
from markovkit.numerics.linear.solve_monitor import SolveMonitor
from markovkit.numerics.linear.transient_system import Transient

_TIE_TOLERANCE = 1e-9


@attrs.frozen(kw_only=True)
class SensitivityOptions:
    """
    Options:
        share: The state or states whose stationary probability is the result.
        target: The state or states to reach, if the result is a hitting probability or time.
        avoid: With "target", taboo states at which the attempt fails.
        start: A state or a distribution. "share" needs it only with several closed classes.
        top: The number of transitions to list.
    """

    share: tuple[State, ...] = ()
    target: tuple[State, ...] = ()
    avoid: tuple[State, ...] = ()
    start: Start | None = None
    top: Positive = 20

    def check_options(self, measure: str | None) -> None:
        if bool(self.share) == bool(self.target):
            raise InputError('set exactly one of "share" and "target"')
        if self.share and (measure or self.avoid):
            option = "measure" if measure else "avoid"
            raise InputError(f'"{option}" needs "target", not "share"', option)


@attrs.frozen
class SensitivityResult:
    value: Number
    moves: Table


class _AdjointSolution(NamedTuple):
    """The derivative by entry (i, j) is `occupancy[i]` x the change in potential that it causes.

    A potential is kept as a column to add and a column to subtract, to delay cancellation.
    There is a row for each entry of the sparse matrix, at its source and at its target.
    """

    value: Number
    occupancy: Array
    source_potentials: Array
    target_potentials: Array


def analyze_sensitivity(
    model: FiniteModel, options: SensitivityOptions, measure: str | None, context: Context
) -> SensitivityResult:
    """Return the `options.top` transitions with the largest absolute derivatives.

    With `options.target`, `measure` is "probability", the name of the hitting time, or None to
    choose the time whenever it is finite.
    """
    with solving(context) as monitor:
        if options.share:
            adjoint = _solve_stationary_adjoint(model, options, context, monitor)
        else:
            adjoint = _solve_hitting_adjoint(model, options, measure, context, monitor)
    matrix = model.sparse_matrix
    if model.is_continuous_time:  # A higher rate displaces time in the source state.
        entries = np.arange(len(matrix.data))
        displaced = adjoint.source_potentials
    else:  # A higher probability displaces the rest of its row, in proportion.
        entries = np.flatnonzero(np.diff(matrix.indptr)[matrix.row_indices] > 1)
        displaced = _average_other_entries(matrix, adjoint.target_potentials, entries)
    added = adjoint.target_potentials[entries]
    changes = subtract_with_tolerance(added[:, 0] + displaced[:, 1], added[:, 1] + displaced[:, 0])
    # Adding 0 turns -0.0 into 0.0.
    derivatives = adjoint.occupancy[matrix.row_indices[entries]] * changes + 0

    ranking = _rank_descending(np.abs(as_number_array(derivatives, False)))[: options.top]
    entries, derivatives = entries[ranking], derivatives[ranking]
    weights = matrix.data[entries]
    base_states, base_indices = model.base_mapping
    columns = {
        "from": [model.states[index] for index in matrix.row_indices[entries]],
        "to": [base_states[index] for index in base_indices[matrix.indices[entries]]],
        "rate" if model.is_continuous_time else "probability": weights,
        "derivative": derivatives,
        "elasticity": (
            [None] * len(entries) if adjoint.value == 0 else derivatives * weights / adjoint.value
        ),
    }
    return SensitivityResult(adjoint.value, Table(columns))


def _solve_stationary_adjoint(
    model: FiniteModel, options: SensitivityOptions, context: Context, monitor: SolveMonitor
) -> _AdjointSolution:
    storage, matrix = model.storage, model.sparse_matrix
    decomposition = classes(storage)
    indicator = as_number_array(state_mask(model, options.share, "share").astype(int), model.exact)
    class_indices = decomposition.closed_class_indices
    class_count = int(decomposition.closed_mask.sum())
    recurrent_mask = class_indices >= 0
    stationary = shares_within_classes(storage, decomposition, monitor)
    class_means = sum_by(
        class_indices[recurrent_mask], (stationary * indicator)[recurrent_mask], class_count
    )
    limits = by_destination(storage, decomposition, class_means, monitor)

    # In a closed class the potential solves Poisson's equation, and is 0 at a reference state.
    # For a transition out of a transient state, it is the limit itself.
    unknown_mask, system = exclude_reference_states(storage, decomposition, stationary, monitor)
    right_hand_side = np.column_stack([indicator, limits]) * recurrent_mask[:, None]
    recurrent_potentials = make_zeros((model.size, 2), model.exact)
    recurrent_potentials[unknown_mask] = system.totals(right_hand_side[unknown_mask])
    transient_potentials = np.column_stack([limits, limits * 0])
    is_recurrent_entry = recurrent_mask[matrix.row_indices, None]
    source_potentials, target_potentials = (
        np.where(is_recurrent_entry, recurrent_potentials[states], transient_potentials[states])
        for states in (matrix.row_indices, matrix.indices)
    )

    value, occupancy = class_means.item(0), stationary
    if class_count > 1 or options.start is not None:
        start = model.initial(options.start, context.note)
        value = compute_expectation(start, limits)
        occupancy = compute_limiting_distribution(
            storage, decomposition, stationary, start, monitor
        )
        transient_system = Transient.among(storage, ~recurrent_mask, monitor)
        occupancy[~recurrent_mask] = transient_system.visits(start[~recurrent_mask])
    return _AdjointSolution(value, occupancy, source_potentials, target_potentials)


def _solve_hitting_adjoint(
    model: FiniteModel,
    options: SensitivityOptions,
    measure: str | None,
    context: Context,
    monitor: SolveMonitor,
) -> _AdjointSolution:
    target_mask = state_mask(model, options.target, "target")
    avoid_mask = state_mask(model, options.avoid, "avoid")
    require_disjoint_masks(model, target_mask, avoid_mask)
    start = model.initial(options.start, context.note)
    reachability = Reaching(model.storage, target_mask, monitor, avoid_mask)
    almost_sure_mask = reachability.almost_sure_mask
    is_time_finite = almost_sure_mask[start != 0].all()
    if measure is None:
        time_name = "time" if model.is_continuous_time else "steps"
        measure = time_name if is_time_finite else "probability"
        context.note(f'the result is the hitting "{measure}"; set "measure" to change it')
    if measure == "probability":
        values = reachability.compute_probabilities()
        active_mask = reachability.reachable_mask & ~almost_sure_mask
    elif is_time_finite:
        values = reachability.steps()
        values[~almost_sure_mask] = 0  # No path from the start visits these states.
        active_mask = almost_sure_mask & ~target_mask
    else:
        raise InputError(
            f'the target may never be reached, so "{measure}" is infinite',
            "measure",
            hint='use "probability"',
        )
    matrix = model.sparse_matrix
    active_mask &= propagate_labels(matrix, (start != 0) & active_mask, active_mask) > 0
    occupancy = make_zeros(model.size, model.exact)
    system = Transient.among(model.storage, active_mask, monitor)
    occupancy[active_mask] = system.visits(start[active_mask])
    potentials = np.column_stack([values, values * 0])
    return _AdjointSolution(
        compute_expectation(start, values),
        occupancy,
        potentials[matrix.row_indices],
        potentials[matrix.indices],
    )


def _average_other_entries(matrix: Sparse, potentials: Array, entries: Array) -> Array:
    """Return, for each of `entries`, the weighted mean potential of the rest of its row."""
    rows = matrix.row_indices
    terms = np.column_stack([potentials, matrix.data * 0 + 1]) * matrix.data[:, None]
    # Subtracting a probability near 1 from its row's sum would leave only rounding error.
    is_dominant = (matrix.data > 0.75)[:, None]
    nondominant_sums = sum_by(rows, terms * ~is_dominant, matrix.column_count)[rows[entries]]
    row_sums = sum_by(rows, terms, matrix.column_count)[rows[entries]]
    other_sums = np.where(is_dominant[entries], nondominant_sums, row_sums - terms[entries])
    means: Array = other_sums[:, :2] / other_sums[:, 2:]
    return means


def _rank_descending(magnitudes: Array) -> Array:
    """Return the indices by descending magnitude. Ties, up to rounding, keep their order."""
    order = np.argsort(-magnitudes, kind="stable")
    ranked = magnitudes[order]
    tie_groups = np.cumsum(ranked < np.append(0, ranked[:-1]) * (1 - _TIE_TOLERANCE))
    ranking: Array = order[np.lexsort((order, tie_groups))]
    return ranking
