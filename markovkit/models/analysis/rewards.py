"""Expected total, discounted and long-run average rewards of a Markov reward process."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Annotated

import attrs
import numpy as np

from markovkit.component.batch_partition import resolve_condition, resolve_mask
from markovkit.component.context import Context
from markovkit.component.option_types import Bounds, Number, Start
from markovkit.data.labeled_arrays import Vector
from markovkit.data.states import State
from markovkit.errors import InputError, quoted
from markovkit.models.analysis.diagnostics import resolve_optional_start, solving
from markovkit.models.analysis.history_aggregation import HistoryAggregator, compute_expectation
from markovkit.models.finite_model import FiniteModel
from markovkit.models.reward_structure import RewardStructure
from markovkit.models.state_selection import state_mask
from markovkit.numerics.analysis.stationary_distribution import (
    by_destination,
    shares_within_classes,
)
from markovkit.numerics.arrays import (
    Array,
    as_fraction,
    as_number_array,
    subtract_with_tolerance,
    sum_by,
)
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import CommunicatingClasses, classes, propagate_labels
from markovkit.numerics.linear.solve_monitor import SolveMonitor
from markovkit.numerics.linear.transient_system import Transient

# (matrix, exit weights, columns of nonnegative rewards, monitor) -> totals up to the horizon
type FiniteHorizonSolver = Callable[[Sparse, Array, Array, SolveMonitor], Array]


@attrs.frozen(kw_only=True)
class RewardOptions:
    """
    Options:
        by_state: State rewards per unit of time, as {state: reward} or one number for all.
        by_move: Transition rewards, as {from: {to: reward}}.
        discount_factor: The present value of a reward of 1 after one unit of time, such as 1/1.03.
        until: States that end the accumulation. The transition into one is rewarded; the state
            is not.
        average: Give the long-run average reward per unit of time, in place of a total.
        start: A state or a distribution, for "from_start".
        joint: Above order 1, give a value for each history, not a mean for each base state.
    """

    by_state: Mapping[State, Number] | Number | np.ndarray | None = None
    by_move: Mapping[State, Mapping[State, Number]] | None = None
    discount_factor: Annotated[Number, Bounds(0, 1)] = Fraction(1)
    until: tuple[State, ...] = ()
    average: bool = False
    start: Start | None = None
    joint: bool = False

    @property
    def is_discounted(self) -> bool:
        return resolve_condition(self.discount_factor != 1)

    def check_options(self, horizon: Number | None) -> None:
        if self.by_state is None and self.by_move is None:
            raise InputError('set the rewards with "by_state" or "by_move"')
        if self.average and (horizon is not None or self.is_discounted or self.until):
            raise InputError(
                'a long-run average has no "horizon", "discount_factor" or "until"', "average"
            )


@attrs.frozen
class RewardsFromStart:
    value: Number


@attrs.frozen
class RewardsResult:
    value: Vector
    from_start: RewardsFromStart | None


def analyze_rewards(
    model: FiniteModel,
    options: RewardOptions,
    context: Context,
    finite_horizon_solver: FiniteHorizonSolver | None = None,
) -> RewardsResult:
    """Return the expected reward from each state.

    Without `finite_horizon_solver` the horizon is infinite. A continuous-time `model` must hold
    floats if the rewards are discounted.
    """
    start = resolve_optional_start(model, options.start, context)
    stop_mask = state_mask(model, options.until, "until")
    structure = RewardStructure(options.by_state, options.by_move)
    rewards = structure.compute_expected_rewards(model, context)
    rewards[stop_mask] *= 0
    with solving(context) as monitor:
        if options.average:
            decomposition = classes(model.storage)
            class_means = _compute_class_means(model.storage, decomposition, rewards, monitor)
            values = by_destination(model.storage, decomposition, class_means, monitor)
        elif finite_horizon_solver is None and not options.is_discounted:
            values = _compute_unbounded_totals(model, rewards, stop_mask, monitor, context)
        elif model.is_continuous_time and resolve_condition(options.discount_factor == 0):
            values = model.make_zeros(model.size)
        else:
            matrix, exit_weights = _apply_discount(model, options.discount_factor, stop_mask)
            if finite_horizon_solver is None:
                system = Transient(matrix, exit_weights, monitor)
                totals = system.totals(rewards[~stop_mask])
            else:
                totals = finite_horizon_solver(matrix, exit_weights, rewards[~stop_mask], monitor)
            values = model.make_zeros(model.size)
            values[~stop_mask] = _subtract_losses(totals)
    with np.errstate(invalid="ignore"):
        by_state = HistoryAggregator(model, options.joint, context).build_vector(values)
        mean = None if start is None else compute_expectation(start, values)
    # An average of +inf and -inf is NaN, the only value that differs from itself.
    if (by_state.array != by_state.array).any() or np.any(mean != mean):
        raise _build_undefined_total_error("this initial distribution")
    return RewardsResult(by_state, None if mean is None else RewardsFromStart(mean))


def _subtract_losses(gains_and_losses: Array) -> Array:
    return subtract_with_tolerance(gains_and_losses[:, 0], gains_and_losses[:, 1])


def _apply_discount(
    model: FiniteModel, discount_factor: Number, stop_mask: Array
) -> tuple[Sparse, Array]:
    """Return the matrix outside `stop_mask`, and its exit weights, with discounting as killing."""
    factors = np.asarray(discount_factor).ravel().tolist()  # one, or one for each point
    weights = [_split_discount(model, factor) for factor in factors]
    survival, killing = as_number_array(weights, model.exact).T
    active_states = np.flatnonzero(~stop_mask)
    matrix = model.sparse_matrix
    if stop_mask.any():
        matrix = matrix.select_submatrix(active_states)
    matrix = matrix.with_data(matrix.data * survival)
    stop_weights = model.sparse_matrix @ as_number_array(stop_mask.astype(int), model.exact)
    exit_weights = killing + survival * stop_weights[active_states]
    return matrix.select_entries(resolve_mask(matrix.data != 0)), exit_weights


def _split_discount(model: FiniteModel, discount_factor: Number) -> tuple[Number, Number]:
    """Return the factor on each transition, and the probability or rate of killing."""
    discount = as_fraction(discount_factor)
    if model.is_continuous_time:
        return 1.0, _compute_discount_rate(discount)
    return discount, 1 - discount


def _compute_discount_rate(discount: Fraction) -> float:
    """Return -ln(`discount`), to full precision near both 0 and 1."""
    if discount > 0.5:
        return -math.log1p(discount - 1)
    return math.log(discount.denominator) - math.log(discount.numerator)


def _compute_class_means(
    matrix: Array | Sparse,
    decomposition: CommunicatingClasses,
    rewards: Array,
    monitor: SolveMonitor,
) -> Array:
    """Return the long-run average reward of each closed class."""
    class_indices = decomposition.closed_class_indices
    recurrent_mask = class_indices >= 0
    stationary = shares_within_classes(matrix, decomposition, monitor)
    terms = (stationary[:, None] * rewards)[recurrent_mask]
    class_count = int(decomposition.closed_mask.sum())
    return _subtract_losses(sum_by(class_indices[recurrent_mask], terms, class_count))


def _compute_unbounded_totals(
    model: FiniteModel, rewards: Array, stop_mask: Array, monitor: SolveMonitor, context: Context
) -> Array:
    """Return the undiscounted totals: infinite where a rewarded closed class is reachable."""
    matrix = model.sparse_matrix.select_entries(~stop_mask[model.sparse_matrix.row_indices])
    decomposition = classes(matrix)
    recurrent_mask = decomposition.closed_class_indices >= 0
    if stop_mask.any() and (recurrent_mask & ~stop_mask).any():
        context.note('some paths never reach "until"; all of their rewards are included')
    values = model.make_zeros(model.size)
    unknown_mask = ~recurrent_mask
    if resolve_condition(_subtract_losses(rewards)[recurrent_mask].astype(bool).any(axis=0)):
        positive_mask, negative_mask = _find_divergent_states(
            model, matrix, decomposition, rewards, monitor
        )
        if (undefined_mask := positive_mask & negative_mask).any():
            raise _build_undefined_total_error(quoted(model.states[int(undefined_mask.argmax())]))
        values[positive_mask] = math.inf
        values[negative_mask] = -math.inf
        unknown_mask &= ~positive_mask & ~negative_mask
    system = Transient.among(matrix, unknown_mask, monitor)
    totals = system.totals(rewards[unknown_mask])
    values[unknown_mask] = _subtract_losses(totals)
    return values


def _find_divergent_states(
    model: FiniteModel,
    matrix: Sparse,
    decomposition: CommunicatingClasses,
    rewards: Array,
    monitor: SolveMonitor,
) -> tuple[Array, Array]:
    """Return the masks of the states whose totals can diverge to +inf and to -inf."""
    transpose = matrix.to_pattern().to_transpose()
    recurrent_mask = decomposition.closed_class_indices >= 0

    def find_ancestors(mask: Array) -> Array:
        source_mask = resolve_mask(model.broadcast_points(recurrent_mask) & mask)
        return propagate_labels(transpose, source_mask) > 0

    net_rewards = _subtract_losses(rewards)
    positive_mask, negative_mask = find_ancestors(net_rewards > 0), find_ancestors(net_rewards < 0)
    mixed_mask = recurrent_mask & positive_mask & negative_mask
    if not mixed_mask.any():
        return positive_mask, negative_mask
    # A class with rewards of both signs diverges with its mean, and both ways if that is 0.
    class_means = _compute_class_means(matrix, decomposition, rewards, monitor)
    means = class_means[decomposition.closed_class_indices]
    mixed_mask, positive_mask, negative_mask = map(
        model.broadcast_points, (mixed_mask, positive_mask, negative_mask)
    )
    return (
        find_ancestors(np.where(mixed_mask, means >= 0, positive_mask)),
        find_ancestors(np.where(mixed_mask, means <= 0, negative_mask)),
    )


def _build_undefined_total_error(origin: str) -> InputError:
    return InputError(
        f"from {origin}, both the gains and the losses are infinite, so there is no total",
        hint='set "horizon", "discount_factor", "until" or "average"',
    )
