"""Continuous-time Markov chains (CTMCs)."""

import markovkit as mk
lazy from markovkit_continuous.absorption import Absorption
lazy from markovkit_continuous.availability import Availability
lazy from markovkit_continuous.communicating_classes import Structure
lazy from markovkit_continuous.continuous_chain import ContinuousChain
lazy from markovkit_continuous.discretization import Discrete, Jumps
lazy from markovkit_continuous.first_passage import Passage
lazy from markovkit_continuous.fit_rates import FitRates
lazy from markovkit_continuous.generator_estimation import Generator
lazy from markovkit_continuous.hitting import Hitting
lazy from markovkit_continuous.likelihood import Likelihood
lazy from markovkit_continuous.matrix_power import Power
lazy from markovkit_continuous.matrix_root import Root
lazy from markovkit_continuous.paths import RandomPaths
lazy from markovkit_continuous.posterior_intervals import Intervals
lazy from markovkit_continuous.rates import Rates
lazy from markovkit_continuous.rewards import Rewards
lazy from markovkit_continuous.sensitivity import Sensitivity
lazy from markovkit_continuous.stationary import Stationary
lazy from markovkit_continuous.transient_distribution import Distribution

__all__ = [
    "Absorption",
    "Availability",
    "ContinuousChain",
    "Discrete",
    "Distribution",
    "FitRates",
    "Generator",
    "Hitting",
    "Intervals",
    "Jumps",
    "Likelihood",
    "Passage",
    "Power",
    "RandomPaths",
    "Rates",
    "Rewards",
    "Root",
    "Sensitivity",
    "Stationary",
    "Structure",
]


@mk.hookimpl
def markovkit_estimators() -> dict[str, type]:
    return {
        "rates": Rates,
        "fit_rates": FitRates,
        "generator": Generator,
        "root": Root,
        "discrete": Discrete,
        "jumps": Jumps,
    }


@mk.hookimpl
def markovkit_solvers() -> dict[str, type]:
    return {
        "absorption": Absorption,
        "availability": Availability,
        "distribution": Distribution,
        "hitting": Hitting,
        "intervals": Intervals,
        "likelihood": Likelihood,
        "passage": Passage,
        "power": Power,
        "rewards": Rewards,
        "sensitivity": Sensitivity,
        "stationary": Stationary,
        "structure": Structure,
    }


@mk.hookimpl
def markovkit_samplers() -> dict[str, type]:
    return {"paths": RandomPaths}
