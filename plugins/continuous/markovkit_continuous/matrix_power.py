"""`solve: power` in continuous time."""

import attrs

import markovkit as mk
from markovkit_continuous.continuous_chain import ContinuousChain, Time
from markovkit_continuous.matrix_exponential import compute_matrix_exponential


@attrs.frozen
class PowerResult:
    matrix: mk.Matrix


@attrs.frozen(kw_only=True)
class Power(mk.Solver[ContinuousChain, PowerResult]):
    """The transition matrix over a period of time: the matrix exponential exp(Q after).

    Options:
        after: The time, in the unit of the rates.
    """

    after: Time

    def solve(self, chain: ContinuousChain, context: mk.Context) -> PowerResult:
        context.method("scaling and squaring")
        matrix = compute_matrix_exponential(chain, float(self.after))
        return PowerResult(mk.Matrix(chain.states, chain.states, matrix))
