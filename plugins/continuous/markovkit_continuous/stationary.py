"""`solve: stationary` in continuous time."""

import attrs

import markovkit as mk
from markovkit.toolkit import (
    FiniteModel,
    StationaryOptions,
    StationaryResult,
    analyze_stationary,
)
from markovkit_continuous.continuous_chain import ContinuousChain
lazy from markovkit.toolkit import ModelBatch


@attrs.frozen(kw_only=True)
class Stationary(StationaryOptions, mk.Solver[ContinuousChain, StationaryResult]):
    """The stationary (steady-state) distribution of a continuous-time chain.

    "classes" has one stationary distribution for each closed class. With several,
    "distribution" is the mixture that is reached from the start, and null without one.
    """

    takes_batched_input = True

    def solve(self, chain: ContinuousChain, context: mk.Context) -> StationaryResult:
        return analyze_stationary(chain, self, context)

    def batch(self, chain: FiniteModel, context: mk.Context, size: int) -> StationaryResult:
        return analyze_stationary(ModelBatch.for_solver(chain, size), self, context)
