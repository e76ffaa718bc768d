"""`solve: intervals` in continuous time."""

import attrs

import markovkit as mk
from markovkit.toolkit import IntervalOptions, compute_parameter_intervals, compute_result_intervals
from markovkit_continuous.continuous_chain import ContinuousChain


@attrs.frozen
class IntervalsResult:
    confidence: float
    rates: dict[str, object] | None
    result: dict[str, object] | None


@attrs.frozen(kw_only=True)
class Intervals(IntervalOptions, mk.Solver[ContinuousChain, IntervalsResult]):
    """Confidence intervals for fitted rates, or for any solver's result on them.

    Each number becomes an "estimate", a "low" and a "high", as in "rates.up.down.low" or
    "result.availability.high". A result is solved again on draws from the gamma posterior.
    The intervals assume exponential sojourn times and constant rates.

    Options:
        result: A solver as an inline step, such as {solve: stationary}. By default the
            intervals are for the rates.
    """

    result: mk.Solver[ContinuousChain, object] | None = None

    def check(self) -> None:
        self.check_options(has_result=self.result is not None)

    def solve(self, chain: ContinuousChain, context: mk.Context) -> IntervalsResult:
        if chain.fit is None:
            raise mk.InputError(
                "this chain was not fitted to data",
                hint='set "of" to a chain from "estimate: fit_rates"',
            )
        if self.result is None:
            rates = compute_parameter_intervals(chain, chain.fit, self, context)
            return IntervalsResult(self.confidence, rates, None)
        result = compute_result_intervals(chain, chain.fit, self.result, self, context)
        return IntervalsResult(self.confidence, None, result)
