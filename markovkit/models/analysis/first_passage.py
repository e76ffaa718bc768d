"""Mean first-passage times, mean recurrence times and the Kemeny constant."""

import math
from typing import NamedTuple

import numpy as np

from markovkit.component.context import Context
from markovkit.component.option_types import Number
from markovkit.data.labeled_arrays import Matrix, Vector
from markovkit.limits import MAX_FIELD_ENTRIES
from markovkit.models.analysis.diagnostics import should_include_field, solving
from markovkit.models.analysis.history_aggregation import HistoryAggregator, compute_expectation
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.analysis.mean_first_passage import compute_passage_times
from markovkit.numerics.analysis.reachability import Reaching
from markovkit.numerics.analysis.stationary_distribution import shares_within_classes
from markovkit.numerics.arrays import Array, is_exact, sum_by
from markovkit.numerics.graph import CommunicatingClasses, classes
from markovkit.numerics.linear.solve_monitor import FloatOverflowError

_MIN_ENTRY_FREQUENCY = 1e-300


class PassageAnalysis(NamedTuple):
    times: Matrix | None
    return_times: Vector
    kemeny: Number | None


def analyze_passage(
    model: FiniteModel, context: Context, *, joint: bool, field: str, include: tuple[str, ...]
) -> PassageAnalysis:
    """Return the mean times between all pairs of states.

    `field` is the result's name for that matrix, which a large model omits unless in `include`.
    """
    decomposition = classes(model.storage)
    aggregator = HistoryAggregator(model, joint, context)
    group_count = len(aggregator.states)
    is_irreducible = len(decomposition.closed_mask) == 1
    passage_matrix = kemeny = None
    with solving(context) as monitor:
        stationary = shares_within_classes(model.storage, decomposition, monitor)
        if should_include_field(field, model.size * group_count, include, model, context):
            is_aggregated = group_count < model.size
            needs_kemeny = is_irreducible and (model.size**2 <= MAX_FIELD_ENTRIES or include)
            if needs_kemeny or not is_aggregated:
                times = compute_passage_times(model.dense(copies=8), decomposition, monitor)
                kemeny = compute_expectation(stationary, times[0]) if is_irreducible else None
            if is_aggregated:
                target_masks = (aggregator.group_indices == group for group in range(group_count))
                columns = [Reaching(model.storage, mask, monitor).steps() for mask in target_masks]
                times = np.column_stack(columns)
            else:  # Each base state has one history, possibly in another order.
                times = times[:, np.argsort(aggregator.group_indices)]
            labels = aggregator.states
            passage_matrix = Matrix(labels, labels, aggregator.average_values(times))
        return_times = _compute_return_times(model, decomposition, stationary, aggregator)
    return PassageAnalysis(passage_matrix, Vector(aggregator.states, return_times), kemeny)


def _compute_return_times(
    model: FiniteModel,
    decomposition: CommunicatingClasses,
    stationary: Array,
    aggregator: HistoryAggregator,
) -> Array:
    """Apply Kac's formula. A base state in several closed classes gets the mean over its visits."""
    recurrent_mask = decomposition.closed_class_indices >= 0
    entry_frequencies = stationary
    if model.is_continuous_time:
        exit_rates = model.sparse_matrix.sum_rows()
        entry_frequencies = stationary * exit_rates
        recurrent_mask &= exit_rates != 0  # An absorbing state is never entered again.
    group_count = len(aggregator.states)
    keys = decomposition.closed_class_indices * group_count + aggregator.group_indices
    groups = np.unique(keys[recurrent_mask]) % group_count
    class_counts = sum_by(groups, np.ones(len(groups), np.int64), group_count)
    is_recurrent = class_counts > 0
    frequencies = aggregator.sum_values(entry_frequencies)[is_recurrent]
    if not is_exact(frequencies) and (frequencies < _MIN_ENTRY_FREQUENCY).any():
        raise FloatOverflowError
    times = np.full(group_count, math.inf, stationary.dtype)
    times[is_recurrent] = class_counts[is_recurrent].astype(stationary.dtype) / frequencies
    return times
