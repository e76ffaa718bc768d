"""Averaging per-state values over an initial distribution, or over a base state's histories."""

from typing import cast

import numpy as np

from markovkit.component.batch_partition import Unbatchable, resolve_mask
from markovkit.component.context import Context
from markovkit.component.option_types import Number
from markovkit.component.vectorization import label_vector
from markovkit.data.labeled_arrays import Vector
from markovkit.data.states import Histories, States
from markovkit.models.analysis.diagnostics import solving
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.analysis.stationary_distribution import shares_within_classes
from markovkit.numerics.arrays import Array, as_number_array, make_zeros, sum_by
from markovkit.numerics.graph import classes
from markovkit.numerics.linear.transient_system import Transient


class HistoryAggregator:
    """Labels values that are indexed by initial state, for all states or for `members`.

    Above order 1, unless `joint`, a base state gets the weighted mean of the histories that end
    in it. The weights are the observed counts. Without counts they are the stationary
    probabilities, else the expected visits from the model's initial distribution, else uniform.
    """

    def __init__(
        self, model: FiniteModel, joint: bool, context: Context, members: Array | None = None
    ) -> None:
        self.states: States = model.states
        self._weights: Array | None = None
        if joint or not isinstance(model.states, Histories):
            if members is not None:
                self.states = model.states.select_states(members)
            self.group_indices: Array = np.arange(len(self.states))
            return
        base_states, base_indices = model.base_mapping
        members = np.arange(model.size) if members is None else members
        used_indices, self.group_indices = np.unique(base_indices[members], return_inverse=True)
        self.states = base_states.select_states(used_indices)
        self._weights = self._compute_weights(model, members, context)

    def _compute_weights(self, model: FiniteModel, members: Array, context: Context) -> Array:
        counts = model.get_observation_counts()
        if counts is not None:
            weights = as_number_array(counts, model.exact)[members]
        elif model.batch_shape:
            raise Unbatchable  # Each point has its own weights.
        else:
            with solving(context, report=False) as monitor:
                stationary = shares_within_classes(model.storage, classes(model.storage), monitor)
            weights = stationary[members]
            unweighted_mask = self._sum_groups(weights) == 0
            if model.start is not None and unweighted_mask.any():
                visits = _compute_transient_visits(model, model.start.array, context)
                weights[unweighted_mask] = visits[members][unweighted_mask]
        weights[self._sum_groups(weights) == 0] += 1
        normalized_weights: Array = weights / self._sum_groups(weights)
        return normalized_weights

    def _sum_groups(self, values: Array) -> Array:
        """Return, for each member, the sum of `values` over its group."""
        return self.sum_values(values)[self.group_indices]

    def sum_values(self, values: Array) -> Array:
        return sum_by(self.group_indices, values, len(self.states))

    def average_values(self, values: Array) -> Array:
        if self._weights is None:
            return values
        weighted_mask = self._weights != 0
        terms = (values[weighted_mask].T * self._weights[weighted_mask]).T
        totals = sum_by(self.group_indices[weighted_mask], terms, len(self.states))
        # Dividing by the rounded sum of the weights keeps a probability of 1 exactly 1.
        means: Array = totals.T / self.sum_values(self._weights)
        return means.T

    def build_vector(self, values: Array) -> Vector:
        return label_vector(self.states, self.average_values(values))


def compute_expectation(distribution: Array, values: Array) -> Number:
    """Return the mean of `values`, ignoring infinite ones that have probability 0."""
    support_mask = resolve_mask(distribution != 0)
    weights = distribution[support_mask]
    mean = np.asarray((weights * values[support_mask]).sum(axis=0) / weights.sum(axis=0))
    return cast(Number, mean if mean.ndim else mean.item())


def _compute_transient_visits(model: FiniteModel, start: Array, context: Context) -> Array:
    """Return the expected visits to each transient state, and 0 for the recurrent ones."""
    transient_mask = classes(model.storage).closed_class_indices < 0
    visits = make_zeros(model.size, model.exact)
    with solving(context, report=False) as monitor:
        system = Transient.among(model.storage, transient_mask, monitor)
        visits[transient_mask] = system.visits(start[transient_mask])
    return visits
