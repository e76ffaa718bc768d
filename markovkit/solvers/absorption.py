"""`solve: absorption`."""

import attrs

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Number
from markovkit.data.labeled_arrays import Matrix, Vector
from markovkit.models.analysis.absorption import AbsorptionOptions, analyze_absorption
from markovkit.models.discrete_chain import Chain
from markovkit.models.finite_model import FiniteModel
lazy from markovkit.models.model_batch import ModelBatch


@attrs.frozen
class AbsorptionFromStart:
    probabilities: Vector
    steps: Number
    variance: Number | None
    visits: Vector


@attrs.frozen
class AbsorptionResult:
    probabilities: Matrix | None
    steps: Vector
    variance: Vector | None
    visits: Matrix | None
    from_start: AbsorptionFromStart | None


@attrs.frozen(kw_only=True)
class Absorption(AbsorptionOptions, Solver[Chain, AbsorptionResult]):
    """Absorption probabilities and the expected time to absorption, from each transient state.

    A column of "probabilities" is an absorbing state, or a closed class, labeled "a + b".
    "steps" and "variance" are the mean and variance of the time until one is entered. "visits" is
    the fundamental matrix: the expected visits to each transient state, the first included.
    """

    takes_batched_input = True

    def solve(self, chain: Chain, context: Context) -> AbsorptionResult:
        return self._analyze_model(chain, context)

    def batch(self, chain: FiniteModel, context: Context, size: int) -> AbsorptionResult:
        return self._analyze_model(ModelBatch.for_solver(chain, size), context)

    def _analyze_model(self, chain: FiniteModel, context: Context) -> AbsorptionResult:
        probabilities, steps, variance, visits, from_start = analyze_absorption(
            chain, self, context
        )
        start_result = None if from_start is None else AbsorptionFromStart(*from_start)
        return AbsorptionResult(probabilities, steps, variance, visits, start_result)
