"""`solve: sensitivity` in continuous time."""

from typing import Literal

import attrs

import markovkit as mk
from markovkit.toolkit import SensitivityOptions, SensitivityResult, analyze_sensitivity
from markovkit_continuous.continuous_chain import ContinuousChain


@attrs.frozen(kw_only=True)
class Sensitivity(SensitivityOptions, mk.Solver[ContinuousChain, SensitivityResult]):
    """Sensitivity analysis: the derivative of a stationary or hitting result by each rate.

    "moves" is ranked by the absolute "derivative": the change in the result per unit added to
    that "rate", with the other rates fixed. "elasticity" is the percent change for a change of 1%.
    Rates of 0 are omitted.

    Options:
        measure: With "target", the hitting result. By default "time" if that is finite.
    """

    measure: Literal["probability", "time"] | None = None

    def check(self) -> None:
        self.check_options(self.measure)

    def solve(self, chain: ContinuousChain, context: mk.Context) -> SensitivityResult:
        return analyze_sensitivity(chain, self, self.measure, context)
