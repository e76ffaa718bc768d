"""`solve: stationary` for a hidden Markov model."""

import math

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_hidden.emissions import Gaussian
from markovkit_hidden.hidden_markov_model import HiddenModel

# A mean this small, relative to the magnitudes of its terms, is cancellation error.
_CANCELLATION_TOLERANCE = 1e-14


@attrs.frozen
class Moments:
    mean: float
    sd: float


@attrs.frozen
class StationaryResult:
    distribution: mk.Vector
    observed: mk.Vector | Moments


@attrs.frozen(kw_only=True)
class Stationary(mk.Solver[HiddenModel, StationaryResult]):
    """The stationary (steady state) distribution of the hidden states and of the observations.

    "observed" is the long-run probability of each symbol, or for Gaussian emissions the mean and
    standard deviation of an observation.

    Options:
        start: The initial state or distribution. It matters only with several closed classes.
    """

    start: mk.Start | None = None

    def solve(self, model: HiddenModel, context: mk.Context) -> StationaryResult:
        distribution = mk.Stationary(start=self.start).solve(model.chain, context).distribution
        assert distribution is not None  # A hidden chain always has an initial distribution.
        weights = distribution.array.astype(np.float64)
        emissions = model.emissions
        if isinstance(emissions, Gaussian):
            return StationaryResult(distribution, _compute_mixture_moments(weights, emissions))
        symbol_distribution = mk.Vector(emissions.symbols, weights @ emissions.probabilities)
        return StationaryResult(distribution, symbol_distribution)


def _compute_mixture_moments(weights: Array, emissions: Gaussian) -> Moments:
    mean = float(weights @ emissions.means)
    if abs(mean) <= _CANCELLATION_TOLERANCE * float(weights @ np.abs(emissions.means)):
        mean = math.copysign(0.0, mean)
    variance = weights @ (emissions.sds**2 + (emissions.means - mean) ** 2)
    return Moments(mean, float(np.sqrt(variance)))
