"""Reversible estimation compared with deeptime, and the cost of hypothesis tests and intervals."""

import warnings
from functools import partial

import numpy as np
from deeptime.markov import TransitionCountEstimator
from deeptime.markov.tools.estimation import transition_matrix
from timing import Row, compare_with_peer, time_function

import markovkit as mk


def simulate_ring_walk(state_count, length):
    """Return a sample path of a random walk on a ring, which mixes slowly."""
    return np.cumsum(np.random.default_rng(0).integers(-3, 4, length)) % state_count


def run_benchmarks():
    warnings.simplefilter("ignore", mk.Note)
    sequence = simulate_ring_walk(200, 10**6)

    def fit_reversible():
        return np.asarray(mk.estimate("reversible", sequence))

    def fit_with_deeptime():
        counts = TransitionCountEstimator(1, "sliding").fit_fetch(sequence).count_matrix
        return transition_matrix(counts, reversible=True, maxerr=1e-12)

    np.testing.assert_allclose(fit_reversible(), fit_with_deeptime(), rtol=1e-7)
    description = "reversible fit, 200 states, 1e6 transitions"
    yield compare_with_peer(description, fit_reversible, "deeptime", fit_with_deeptime)
    seconds = time_function(lambda: mk.estimate("mle", sequence, order="auto"))
    yield Row("order: auto, the same", seconds)
    for state_count, length in ((10, 1500), (200, 10**6)):
        chain = mk.estimate("mle", simulate_ring_walk(state_count, length))
        seconds = time_function(partial(mk.solve, "diagnose", chain))
        yield Row(f"diagnose, {state_count} states, {length:,} transitions", seconds)
    small_chain = mk.estimate("mle", simulate_ring_walk(10, 1500))
    seconds = time_function(lambda: mk.solve("intervals", small_chain, result=mk.Stationary()))
    yield Row("intervals for stationary, 10 states, 1,000 draws", seconds)
