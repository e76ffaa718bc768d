"""`solve: hitting` in continuous time."""

from functools import partial

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    Array,
    FiniteModel,
    HittingOptions,
    SolveMonitor,
    analyze_hitting,
)
from markovkit_continuous.continuous_chain import ContinuousChain, Time
from markovkit_continuous.matrix_exponential import propagate_backward
lazy from markovkit.toolkit import ModelBatch


@attrs.frozen
class HittingFromStart:
    probability: mk.Number
    time: mk.Number | None


@attrs.frozen
class HittingResult:
    probability: mk.Vector
    time: mk.Vector | None
    from_start: HittingFromStart | None


@attrs.frozen(kw_only=True)
class Hitting(HittingOptions, mk.Solver[ContinuousChain, HittingResult]):
    """The hitting probability of a target, and the expected hitting time, in continuous time.

    "time" is 0 at the target, and infinite wherever the target may never be reached.

    Options:
        within: A time bound, for "probability". It has no effect on "time".
    """

    takes_batched_input = True

    within: Time | None = None

    def solve(self, chain: ContinuousChain, context: mk.Context) -> HittingResult:
        bounded_reachability = None
        if self.within is not None:
            bounded_reachability = partial(
                _compute_bounded_probabilities, chain, float(self.within), context
            )
        return _build_result(*analyze_hitting(chain, self, context, bounded_reachability))

    def batch(self, chain: FiniteModel, context: mk.Context, size: int) -> HittingResult:
        if self.within is not None:
            raise mk.Unbatchable  # Each point needs its own matrix exponential.
        return _build_result(*analyze_hitting(ModelBatch.for_solver(chain, size), self, context))


def _build_result(
    probability: mk.Vector,
    time: mk.Vector | None,
    from_start: tuple[mk.Number, mk.Number | None] | None,
) -> HittingResult:
    return HittingResult(
        probability, time, None if from_start is None else HittingFromStart(*from_start)
    )


def _compute_bounded_probabilities(
    chain: ContinuousChain,
    time_bound: float,
    context: mk.Context,
    target_mask: Array,
    active_mask: Array,
    _: SolveMonitor,
) -> Array:
    stopped_chain = chain.make_absorbing(~active_mask)
    probabilities = propagate_backward(stopped_chain, target_mask, time_bound, context)
    return np.where(active_mask, probabilities, target_mask)
