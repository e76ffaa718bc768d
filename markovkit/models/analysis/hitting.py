"""Hitting probabilities and expected hitting times."""

from collections.abc import Callable
from typing import NamedTuple

import attrs

from markovkit.component.context import Context
from markovkit.component.option_types import Number, Start
from markovkit.data.labeled_arrays import Vector
from markovkit.data.states import State
from markovkit.errors import InputError
from markovkit.models.analysis.diagnostics import resolve_optional_start, solving
from markovkit.models.analysis.history_aggregation import HistoryAggregator, compute_expectation
from markovkit.models.finite_model import FiniteModel
from markovkit.models.state_selection import require_disjoint_masks, state_mask
from markovkit.numerics.analysis.reachability import Reaching
from markovkit.numerics.arrays import Array
from markovkit.numerics.linear.solve_monitor import FloatOverflowError, SolveMonitor

# (target mask, mask of the other states that can reach it, monitor) -> probabilities
type BoundedReachability = Callable[[Array, Array, SolveMonitor], Array]


@attrs.frozen(kw_only=True)
class HittingOptions:
    """
    Options:
        target: The state or states to reach.
        leave: In place of "target", a set of states to exit.
        avoid: Taboo states, at which the attempt fails. "probability" is then the committor.
        start: A state or a distribution, for "from_start".
        joint: Above order 1, give a value for each history, not a mean for each base state.
    """

    target: tuple[State, ...] = ()
    leave: tuple[State, ...] = ()
    avoid: tuple[State, ...] = ()
    start: Start | None = None
    joint: bool = False

    def check(self) -> None:
        if self.target and self.leave:
            raise InputError('set "target" or "leave", not both', "leave")
        if not self.target and not self.leave:
            raise InputError('set "target" or "leave" to at least one state')


class HittingAnalysis(NamedTuple):
    probability: Vector
    time: Vector | None
    from_start: tuple[Number, Number | None] | None  # (probability, time)


def analyze_hitting(
    model: FiniteModel,
    options: HittingOptions,
    context: Context,
    bounded_reachability: BoundedReachability | None = None,
) -> HittingAnalysis:
    """Return the probability of reaching the target, and the expected time, from each state.

    With a time bound, `bounded_reachability` computes the probabilities, and times that
    overflow are omitted rather than an error.
    """
    target_mask = state_mask(model, options.target, "target")
    avoid_mask = state_mask(model, options.avoid, "avoid")
    if options.leave:
        target_mask = ~state_mask(model, options.leave, "leave") & ~avoid_mask
    require_disjoint_masks(model, target_mask, avoid_mask)
    start = resolve_optional_start(model, options.start, context)
    with solving(context) as monitor:
        reachability = Reaching(model.storage, target_mask, monitor, avoid_mask)
        try:
            times = reachability.steps()
        except FloatOverflowError:
            if bounded_reachability is None:
                raise
            times = None
            context.note("the expected hitting time overflows a float (1e308), and is omitted")
        if bounded_reachability is None:
            probabilities = reachability.compute_probabilities()
        else:
            active_mask = reachability.reachable_mask & ~target_mask
            probabilities = bounded_reachability(target_mask, active_mask, monitor)
    aggregator = HistoryAggregator(model, options.joint, context)
    from_start = None
    if start is not None:
        mean_time = None if times is None else compute_expectation(start, times)
        from_start = compute_expectation(start, probabilities), mean_time
    return HittingAnalysis(
        probability=aggregator.build_vector(probabilities),
        time=None if times is None else aggregator.build_vector(times),
        from_start=from_start,
    )
