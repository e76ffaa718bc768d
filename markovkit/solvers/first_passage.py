"""`solve: passage`."""

from typing import Literal

import attrs

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Number
from markovkit.data.labeled_arrays import Matrix, Vector
from markovkit.models.analysis.first_passage import analyze_passage
from markovkit.models.discrete_chain import Chain


@attrs.frozen
class PassageResult:
    steps: Matrix | None
    return_steps: Vector
    kemeny: Number | None


@attrs.frozen(kw_only=True)
class Passage(Solver[Chain, PassageResult]):
    """Mean first-passage times between all states, mean recurrence times and Kemeny's constant.

    "steps" is {from: {to: steps}}, with 0 on the diagonal. "return_steps" is the reciprocal of
    the stationary probability. Both are infinite where the chain may never arrive. "kemeny" is
    the mean time to a state drawn from the stationary distribution, which is the same from every
    start; texts that count recurrence times give 1 more. It needs an irreducible chain, and above
    order 1 it refers to histories.

    Options:
        joint: Above order 1, give times between histories, not between base states.
        include: Compute "steps" and "kemeny" even above 1,000 states, or 200 in fractions.
    """

    joint: bool = False
    include: tuple[Literal["steps"], ...] = ()

    def solve(self, chain: Chain, context: Context) -> PassageResult:
        return PassageResult(
            *analyze_passage(chain, context, joint=self.joint, field="steps", include=self.include)
        )
