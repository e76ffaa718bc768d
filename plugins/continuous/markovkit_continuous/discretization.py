"""`estimate: discrete` and `estimate: jumps`: the discrete-time chains within a CTMC."""

import attrs

import markovkit as mk
from markovkit.toolkit import Sparse
from markovkit_continuous.continuous_chain import ContinuousChain, Time
from markovkit_continuous.matrix_exponential import compute_matrix_exponential


@attrs.frozen(kw_only=True)
class Discrete(mk.Estimator[ContinuousChain, mk.Chain]):
    """The skeleton chain exp(Q every): a continuous-time chain observed at fixed intervals.

    Options:
        every: The duration of one step.
    """

    every: Time

    def estimate(self, chain: ContinuousChain, context: mk.Context) -> mk.Chain:
        matrix = compute_matrix_exponential(chain, float(self.every))
        return chain.build_discrete_chain(Sparse.from_matrix(matrix))


@attrs.frozen
class Jumps(mk.Estimator[ContinuousChain, mk.Chain]):
    """The embedded jump chain of a continuous-time chain: its transitions without their times."""

    def estimate(self, chain: ContinuousChain, context: mk.Context) -> mk.Chain:
        return chain.jump_chain
