"""`solve: passage` in continuous time."""

from typing import Literal

import attrs

import markovkit as mk
from markovkit.toolkit import analyze_passage
from markovkit_continuous.continuous_chain import ContinuousChain


@attrs.frozen
class PassageResult:
    time: mk.Matrix | None
    return_time: mk.Vector
    kemeny: mk.Number | None


@attrs.frozen(kw_only=True)
class Passage(mk.Solver[ContinuousChain, PassageResult]):
    """Mean first-passage times, mean recurrence times and Kemeny's constant, in continuous time.

    "time" is {from: {to: time}}, with 0 on the diagonal. "return_time" is the mean time from one
    entry into a state to the next. Both are infinite where the chain may never arrive, so an
    absorbing state's "return_time" is too. "kemeny" is the mean time to a state drawn from the
    stationary distribution, and needs an irreducible chain.

    Options:
        include: Compute "time" and "kemeny" even above 1,000 states, or 200 in fractions.
    """

    include: tuple[Literal["time"], ...] = ()

    def solve(self, chain: ContinuousChain, context: mk.Context) -> PassageResult:
        return PassageResult(
            *analyze_passage(chain, context, joint=False, field="time", include=self.include)
        )
