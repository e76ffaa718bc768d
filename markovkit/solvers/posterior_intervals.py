"""`solve: intervals`."""

import attrs

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.inference.count_fit import get_count_fit
from markovkit.inference.intervals import (
    IntervalOptions,
    compute_parameter_intervals,
    compute_result_intervals,
)
from markovkit.models.discrete_chain import Chain


@attrs.frozen
class IntervalsResult:
    confidence: float
    transitions: dict[str, object] | None
    result: dict[str, object] | None


@attrs.frozen(kw_only=True)
class Intervals(IntervalOptions, Solver[Chain, IntervalsResult]):
    """Confidence intervals for a fitted chain's transition probabilities, or any solver's result.

    Each number becomes an "estimate", a "low" and a "high", as in "transitions.sun.rain.low" or
    "result.distribution.rain.high". A result is solved again on draws from the Dirichlet
    posterior. The intervals assume that the data is Markov and time-homogeneous, which
    "diagnose" tests.

    Options:
        result: A solver as an inline step, such as {solve: stationary}. By default the
            intervals are for the transition probabilities.
    """

    result: Solver[Chain, object] | None = None

    def check(self) -> None:
        self.check_options(has_result=self.result is not None)

    def solve(self, chain: Chain, context: Context) -> IntervalsResult:
        fit = get_count_fit(chain)
        if self.result is None:
            transitions = compute_parameter_intervals(chain, fit, self, context)
            return IntervalsResult(self.confidence, transitions, None)
        result = compute_result_intervals(chain, fit, self.result, self, context)
        return IntervalsResult(self.confidence, None, result)
