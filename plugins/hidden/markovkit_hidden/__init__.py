"""Hidden Markov models (HMMs) with categorical or Gaussian emissions."""

import markovkit as mk
lazy from markovkit_hidden.baum_welch import BaumWelch
lazy from markovkit_hidden.emissions import Categorical, Gaussian
lazy from markovkit_hidden.explicit_model import Hidden
lazy from markovkit_hidden.hidden_markov_model import HiddenModel
lazy from markovkit_hidden.likelihood import Likelihood
lazy from markovkit_hidden.paths import RandomPaths
lazy from markovkit_hidden.state_posteriors import Posteriors
lazy from markovkit_hidden.stationary import Stationary
lazy from markovkit_hidden.viterbi import Viterbi

__all__ = [
    "BaumWelch",
    "Categorical",
    "Gaussian",
    "Hidden",
    "HiddenModel",
    "Likelihood",
    "Posteriors",
    "RandomPaths",
    "Stationary",
    "Viterbi",
]


@mk.hookimpl
def markovkit_estimators() -> dict[str, type]:
    return {"hidden": Hidden, "baum_welch": BaumWelch}


@mk.hookimpl
def markovkit_solvers() -> dict[str, type]:
    return {
        "likelihood": Likelihood,
        "posteriors": Posteriors,
        "stationary": Stationary,
        "viterbi": Viterbi,
    }


@mk.hookimpl
def markovkit_samplers() -> dict[str, type]:
    return {"paths": RandomPaths}
