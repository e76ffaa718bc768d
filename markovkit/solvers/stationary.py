"""`solve: stationary`."""

import attrs

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.models.analysis.stationary import (
    StationaryOptions,
    StationaryResult,
    analyze_stationary,
)
from markovkit.models.discrete_chain import Chain
from markovkit.models.finite_model import FiniteModel
lazy from markovkit.models.model_batch import ModelBatch


@attrs.frozen(kw_only=True)
class Stationary(StationaryOptions, Solver[Chain, StationaryResult]):
    """The stationary (steady-state) distribution: the long-run fraction of time in each state.

    "classes" has one stationary distribution for each closed class. With several,
    "distribution" is the mixture that is reached from the start, and null without one.
    GTH elimination is subtraction-free, so even tiny probabilities have about 12 correct digits.
    A large, rapidly mixing chain is solved iteratively, to a proved error bound.
    """

    takes_batched_input = True

    def solve(self, chain: Chain, context: Context) -> StationaryResult:
        return analyze_stationary(chain, self, context)

    def batch(self, chain: FiniteModel, context: Context, size: int) -> StationaryResult:
        return analyze_stationary(ModelBatch.for_solver(chain, size), self, context)
