"""Absorption probabilities, the time to absorption, and the fundamental matrix."""

from typing import Literal, NamedTuple

import attrs
import numpy as np

from markovkit.component.context import Context
from markovkit.component.option_types import Number, Start
from markovkit.component.vectorization import label_matrix, label_vector
from markovkit.data.labeled_arrays import Matrix, Vector
from markovkit.data.states import States, format_label
from markovkit.models.analysis.diagnostics import (
    resolve_optional_start,
    should_include_field,
    solving,
)
from markovkit.models.analysis.history_aggregation import HistoryAggregator, compute_expectation
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.arrays import (
    Array,
    as_number_array,
    is_exact,
    make_identity,
    subtract_with_tolerance,
    sum_by,
)
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import classes
from markovkit.numerics.linear.solve_monitor import FloatOverflowError
from markovkit.numerics.linear.transient_system import Transient

_MAX_MEMBERS_IN_LABEL = 4
# With this few closed classes "probabilities" is linear in the states, and is always computed.
_MAX_UNLIMITED_COLUMNS = 10


@attrs.frozen(kw_only=True)
class AbsorptionOptions:
    """
    Options:
        start: A state or a distribution, for "from_start".
        joint: Above order 1, give a value for each history, not a mean for each base state.
        include: Compute "probabilities" or the fundamental matrix ("visits") even if it has over
            a million entries, or 40,000 fractions.
    """

    start: Start | None = None
    joint: bool = False
    include: tuple[Literal["probabilities", "visits"], ...] = ()


class AbsorptionAnalysis(NamedTuple):
    probabilities: Matrix | None
    time: Vector
    variance: Vector | None
    fundamental_matrix: Matrix | None
    # (probabilities, time, variance, expected time in each transient state)
    from_start: tuple[Vector, Number, Number | None, Vector] | None


def analyze_absorption(
    model: FiniteModel, options: AbsorptionOptions, context: Context
) -> AbsorptionAnalysis:
    """Return which closed class each transient state ends in, and after how long."""
    start = resolve_optional_start(model, options.start, context)
    class_labels, class_indices = _label_closed_classes(model, options.joint)
    transient_mask = class_indices < 0
    transient_states = np.flatnonzero(transient_mask)
    if not len(transient_states):
        context.note('no state is transient; for the time to reach a state, use "solve: hitting"')
    aggregator = HistoryAggregator(model, options.joint, context, transient_states)
    row_labels = aggregator.states
    exit_matrix = model.sparse_matrix.select_rows(transient_states).merge_columns(
        class_indices, len(class_labels)
    )
    probabilities = fundamental_matrix = from_start = None
    with solving(context) as monitor:
        system = Transient.among(model.storage, transient_mask, monitor)
        times = model.make_zeros(model.size)
        times[transient_mask] = system.totals(np.ones(system.exit_weights.shape))
        try:
            variances = _compute_variances(model, system, transient_mask, times)
        except FloatOverflowError:
            variances = None
            context.note('"variance" overflows a float (1e308), and is omitted')

        is_limited = len(class_labels) > _MAX_UNLIMITED_COLUMNS
        entry_count = len(transient_states) * len(class_labels) if is_limited else 0
        if should_include_field("probabilities", entry_count, options.include, model, context):
            values = aggregator.average_values(_compute_probabilities(system, exit_matrix))
            probabilities = label_matrix(row_labels, class_labels, values)

        entry_count = len(transient_states) * len(row_labels)
        if should_include_field("visits", entry_count, options.include, model, context):
            indicators = make_identity(len(row_labels), model.exact)[aggregator.group_indices]
            values = aggregator.average_values(system.totals(model.broadcast_points(indicators)))
            fundamental_matrix = label_matrix(row_labels, row_labels, values)

        if start is not None:
            transient_start = start[transient_mask]
            closed_mask = ~transient_mask
            absorbed = sum_by(class_indices[closed_mask], start[closed_mask], len(class_labels))
            if transient_start.any():
                absorbed += system.compute_exit_probabilities(transient_start, exit_matrix)
            mean_time = compute_expectation(start, times)
            total_variance = None
            if variances is not None:
                moments = _compute_moments_about(mean_time, times, variances)
                total_variance = compute_expectation(start, moments)
            from_start = (
                label_vector(class_labels, absorbed / absorbed.sum(axis=0)),
                mean_time,
                total_variance,
                label_vector(row_labels, aggregator.sum_values(system.visits(transient_start))),
            )

    time = aggregator.build_vector(times[transient_mask])
    variance = None
    if variances is not None:
        group_means = time.array[aggregator.group_indices]
        variance = aggregator.build_vector(
            _compute_moments_about(group_means, times[transient_mask], variances[transient_mask])
        )
    return AbsorptionAnalysis(probabilities, time, variance, fundamental_matrix, from_start)


def _compute_probabilities(system: Transient, exit_matrix: Sparse) -> Array:
    if exit_matrix.column_count == 1:
        return as_number_array(np.ones(system.exit_weights.shape), is_exact(exit_matrix.data))[
            :, None
        ]
    solution = system.totals(exit_matrix.to_dense())
    probabilities: Array = solution / solution.sum(axis=1, keepdims=True)
    return probabilities


def _compute_moments_about(center: Array | Number, times: Array, variances: Array) -> Array:
    """Return E[(T - center)^2] for each initial state, for the law of total variance."""
    moments: Array = variances + subtract_with_tolerance(times, np.asarray(center)) ** 2
    return moments


def _compute_variances(
    model: FiniteModel, system: Transient, transient_mask: Array, times: Array
) -> Array:
    """Return the variance of the time to absorption, whose means are `times`."""
    transition_duration = 0 if model.is_continuous_time else 1
    means = times[transient_mask]
    second_moments = system.totals(2 * means - transition_duration)
    transient_variances = second_moments - means**2
    # The subtraction cancels where the time is nearly deterministic. There, sum the squared
    # increments of the martingale "elapsed time + expected remaining time" instead.
    cancellation_mask = transient_variances < second_moments / 100
    if not model.exact and cancellation_mask.any():
        rows = model.sparse_matrix.select_rows(np.flatnonzero(transient_mask))
        increments = subtract_with_tolerance(
            times[rows.indices] + transition_duration, means[rows.row_indices]
        )
        quadratic_variation = system.totals(rows.with_data(rows.data * increments**2).sum_rows())
        transient_variances = np.where(cancellation_mask, quadratic_variation, transient_variances)
    variances: Array = times * 0
    variances[transient_mask] = transient_variances
    return variances


def _label_closed_classes(model: FiniteModel, joint: bool) -> tuple[States, Array]:
    """Return the closed classes' labels, and each state's index among them (-1 if transient)."""
    states, label_indices = (model.states, np.arange(model.size)) if joint else model.base_mapping
    decomposition = classes(model.storage)
    index_by_label: dict[object, int] = {}
    class_indices = np.full(model.size, -1)
    for members in decomposition.list_members(np.flatnonzero(decomposition.closed_mask)):
        label = _format_class_label(states, sorted(set(label_indices[members].tolist())))
        class_indices[members] = index_by_label.setdefault(label, len(index_by_label))
    return States(index_by_label), class_indices


def _format_class_label(states: States, indices: list[int]) -> object:
    if len(indices) == 1:
        return states[indices[0]]
    label = " + ".join(format_label(states[index]) for index in indices[:_MAX_MEMBERS_IN_LABEL])
    if len(indices) > _MAX_MEMBERS_IN_LABEL:
        label += f" + {len(indices) - _MAX_MEMBERS_IN_LABEL:,} more"
    while label in states:
        label = f"({label})"
    return label
