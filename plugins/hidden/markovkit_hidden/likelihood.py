"""`solve: likelihood` for a hidden Markov model."""

import math

import attrs

import markovkit as mk
from markovkit_hidden.emissions import Gaussian
from markovkit_hidden.forward_backward import require_trellis_memory, run_forward_backward
from markovkit_hidden.hidden_markov_model import HiddenModel
from markovkit_hidden.observation_options import ObservationOptions


@attrs.frozen
class LikelihoodResult:
    probability: float | None
    log_probability: float


@attrs.frozen(kw_only=True)
class Likelihood(ObservationOptions, mk.Solver[HiddenModel, LikelihoodResult]):
    """The likelihood of observations, summed over all hidden paths by the forward algorithm.

    "log_probability", the natural log-likelihood, stays accurate at any sequence length. For
    Gaussian emissions it is a log-density, and "probability" is null.
    """

    def solve(self, model: HiddenModel, context: mk.Context) -> LikelihoodResult:
        with self.prepare_inputs(model, context) as (parameters, data):
            require_trellis_memory(data, len(model.states))
            log_likelihood = run_forward_backward(parameters, data).sum_log_likelihoods(data)
        return LikelihoodResult(convert_to_probability(model, log_likelihood), log_likelihood)


def convert_to_probability(model: HiddenModel, log_probability: float) -> float | None:
    """Return exp(`log_probability`), or None if that is a density under `model`."""
    if isinstance(model.emissions, Gaussian):
        return None
    return math.exp(min(log_probability, 0))
