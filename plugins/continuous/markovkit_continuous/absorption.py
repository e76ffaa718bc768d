"""`solve: absorption` in continuous time."""

import attrs

import markovkit as mk
from markovkit.toolkit import AbsorptionOptions, FiniteModel, analyze_absorption
from markovkit_continuous.continuous_chain import ContinuousChain
lazy from markovkit.toolkit import ModelBatch


@attrs.frozen
class AbsorptionFromStart:
    probabilities: mk.Vector
    time: mk.Number
    variance: mk.Number | None
    time_in: mk.Vector


@attrs.frozen
class AbsorptionResult:
    probabilities: mk.Matrix | None
    time: mk.Vector
    variance: mk.Vector | None
    time_in: mk.Matrix | None
    from_start: AbsorptionFromStart | None


@attrs.frozen(kw_only=True)
class Absorption(AbsorptionOptions, mk.Solver[ContinuousChain, AbsorptionResult]):
    """Absorption probabilities and the expected time to absorption of a continuous-time chain.

    "time" and "variance" are the mean and variance of the time until an absorbing state or a
    closed class is entered. "time_in" is the fundamental matrix: the expected time spent in each
    transient state.
    """

    takes_batched_input = True

    def solve(self, chain: ContinuousChain, context: mk.Context) -> AbsorptionResult:
        return self._analyze_model(chain, context)

    def batch(self, chain: FiniteModel, context: mk.Context, size: int) -> AbsorptionResult:
        return self._analyze_model(ModelBatch.for_solver(chain, size), context)

    def _analyze_model(self, chain: FiniteModel, context: mk.Context) -> AbsorptionResult:
        probabilities, time, variance, time_in, from_start = analyze_absorption(
            chain, self, context
        )
        start_result = None if from_start is None else AbsorptionFromStart(*from_start)
        return AbsorptionResult(probabilities, time, variance, time_in, start_result)
