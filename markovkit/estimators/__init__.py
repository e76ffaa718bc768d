"""The built-in estimators."""

from markovkit.component.hookspecs import hookimpl
lazy from markovkit.estimators.adjust import Adjust
lazy from markovkit.estimators.dirichlet import Dirichlet
lazy from markovkit.estimators.explicit_matrix import Given
lazy from markovkit.estimators.maximum_likelihood import MaximumLikelihood
lazy from markovkit.estimators.reversible import Reversible
lazy from markovkit.estimators.transition_rules import Rule


@hookimpl
def markovkit_estimators() -> dict[str, type]:
    return {
        "given": Given,
        "rule": Rule,
        "adjust": Adjust,
        "mle": MaximumLikelihood,
        "dirichlet": Dirichlet,
        "reversible": Reversible,
    }
