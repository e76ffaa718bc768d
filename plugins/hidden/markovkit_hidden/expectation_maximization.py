"""The expectation-maximization (EM) loop of the Baum-Welch algorithm."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from markovkit_hidden.emissions import normalize_rows
from markovkit_hidden.forward_backward import (
    SufficientStatistics,
    require_nonzero_likelihood,
    run_forward_backward,
)
from markovkit_hidden.hidden_markov_model import HmmParameters
from markovkit_hidden.observations import Observations

# A change this small is rounding error, so it says nothing about the rate of convergence.
_ROUNDING_TOLERANCE = 1e-13


class EmResult(NamedTuple):
    parameters: HmmParameters
    log_likelihood: float
    iteration_count: int
    error: float  # The estimated distance from `parameters` to their limit.


def run_em(
    parameters: HmmParameters,
    data: Observations,
    max_iterations: int,
    tolerance: float,
    min_sd: float,
    report_progress: Callable[[int, int], None] = lambda done, total: None,
) -> EmResult:
    """Alternate E and M steps, from `parameters` to a local maximum of the likelihood.

    The loop stops after `max_iterations`, or when the estimated distance to the limit, and not
    merely the last change, is within `tolerance`. `min_sd` bounds Gaussian standard deviations.
    """
    # E step: the expected counts under the initial parameters.
    statistics = run_forward_backward(parameters, data)
    require_nonzero_likelihood(statistics.log_likelihoods, data)
    changes: list[float] = []
    error = math.inf
    while len(changes) < max_iterations and error > tolerance:
        # M step: the parameters that maximize the expected complete-data log-likelihood.
        previous = parameters
        parameters = _reestimate_parameters(previous, statistics, data, min_sd)
        # E step: the expected counts, and the likelihood, under the new parameters.
        statistics = run_forward_backward(parameters, data, previous=statistics)

        changes.append(_compute_distance(parameters, previous))
        error = _estimate_error(changes)
        report_progress(len(changes), max_iterations)
    return EmResult(parameters, statistics.sum_log_likelihoods(data), len(changes), float(error))


def _reestimate_parameters(
    parameters: HmmParameters, statistics: SufficientStatistics, data: Observations, min_sd: float
) -> HmmParameters:
    return HmmParameters(
        normalize_rows(statistics.initial_counts, fallback=parameters.initial_distribution),
        normalize_rows(statistics.transition_counts, fallback=parameters.transition_matrix),
        parameters.emissions.reestimate_parameters(data, statistics.posteriors, min_sd),
    )


def _compute_distance(current: HmmParameters, previous: HmmParameters) -> float:
    distance: float = max(
        np.abs(current.initial_distribution - previous.initial_distribution).max(),
        np.abs(current.transition_matrix - previous.transition_matrix).max(),
        current.emissions.compute_distance(previous.emissions),
    )
    return distance


def _estimate_error(changes: Sequence[float]) -> float:
    """Return the distance to the limit, given each iteration's change, or inf if it is unknown.

    Near a maximum, EM converges linearly at a rate r, so the changes sum to change / (1 - r).
    """
    if changes[-1] < _ROUNDING_TOLERANCE:
        return changes[-1]
    if len(changes) < 3:
        return math.inf
    oldest, previous, latest = changes[-3:]
    if not latest < previous < oldest:
        return math.inf
    convergence_rate = max(latest / previous, previous / oldest)
    return latest / (1 - convergence_rate)
