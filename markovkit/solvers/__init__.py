"""The built-in solvers."""

from markovkit.component.hookspecs import hookimpl
lazy from markovkit.solvers.absorption import Absorption
lazy from markovkit.solvers.communicating_classes import Structure
lazy from markovkit.solvers.convergence import Convergence
lazy from markovkit.solvers.first_passage import Passage
lazy from markovkit.solvers.hitting import Hitting
lazy from markovkit.solvers.hypothesis_tests import Diagnose
lazy from markovkit.solvers.likelihood import Likelihood
lazy from markovkit.solvers.matrix_power import Power
lazy from markovkit.solvers.mixing import Mixing
lazy from markovkit.solvers.posterior_intervals import Intervals
lazy from markovkit.solvers.predict import Predict
lazy from markovkit.solvers.rewards import Rewards
lazy from markovkit.solvers.sensitivity import Sensitivity
lazy from markovkit.solvers.stationary import Stationary
lazy from markovkit.solvers.summary_statistics import Summary
lazy from markovkit.solvers.transient_distribution import Distribution


@hookimpl
def markovkit_solvers() -> dict[str, type]:
    return {
        "distribution": Distribution,
        "power": Power,
        "stationary": Stationary,
        "convergence": Convergence,
        "structure": Structure,
        "absorption": Absorption,
        "hitting": Hitting,
        "rewards": Rewards,
        "passage": Passage,
        "mixing": Mixing,
        "sensitivity": Sensitivity,
        "likelihood": Likelihood,
        "predict": Predict,
        "diagnose": Diagnose,
        "intervals": Intervals,
        "summary": Summary,
    }
