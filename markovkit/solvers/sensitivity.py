"""`solve: sensitivity`."""

from typing import Literal

import attrs

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.models.analysis.sensitivity import (
    SensitivityOptions,
    SensitivityResult,
    analyze_sensitivity,
)
from markovkit.models.discrete_chain import Chain


@attrs.frozen(kw_only=True)
class Sensitivity(SensitivityOptions, Solver[Chain, SensitivityResult]):
    """Sensitivity analysis: the derivative of a stationary or hitting result by each transition.

    "moves" is ranked by the absolute "derivative": the change in the result per unit added to
    that probability, with the rest of its row rescaled in proportion, as in "estimate: adjust".
    "elasticity" is the percent change for a change of 1%. Transitions of probability 0 or 1 are
    omitted. The whole table costs about three linear solves.

    Options:
        measure: With "target", the hitting result. By default "steps" if that is finite.
    """

    measure: Literal["probability", "steps"] | None = None

    def check(self) -> None:
        self.check_options(self.measure)

    def solve(self, chain: Chain, context: Context) -> SensitivityResult:
        return analyze_sensitivity(chain, self, self.measure, context)
