"""Sampling, transition counting and dense solvers, compared with QuantEcon and deeptime.

Each timed call starts from raw arrays, so it includes model construction and validation.
"""

import os
import sys
import tempfile
from functools import partial

import numpy as np
import quantecon
from deeptime.markov import TransitionCountEstimator
from deeptime.markov.tools.analysis import stationary_distribution
from scipy.sparse import csr_array, csr_matrix
from timing import Row, compare_with_peer, time_process

import markovkit as mk

QUANTECON_MOOD_SCRIPT = """
import numpy as np, quantecon
P = np.array([[5/6, 1/6], [1/2, 1/2]])
chain = quantecon.MarkovChain(P, ["happy", "sad"])
print(np.linalg.matrix_power(P, 2)[0], chain.stationary_distributions)
print(chain.simulate(7, init="happy", random_state=7))
print([np.linalg.matrix_power(P, 7 * week)[0] for week in range(53)])
bored = quantecon.MarkovChain([[2/3, 1/6, 1/6], [1/4, 1/2, 1/4], [1/2, 0, 1/2]])
print(bored.stationary_distributions)
"""
SAMPLING_SCRIPT = """
import markovkit as mk
mk.sample("paths", [[.5, .5], [.2, .8]], start=0, length=1000, count=10_000)
"""
RNG = np.random.default_rng(0)


def build_dense_matrix(state_count):
    weights = RNG.random((state_count, state_count))
    return weights / weights.sum(axis=1, keepdims=True)


def build_sparse_matrix(state_count, out_degree=10):
    probabilities = RNG.dirichlet(np.ones(out_degree), state_count).ravel()
    sources = np.repeat(np.arange(state_count), out_degree).astype(np.int32)
    targets = RNG.integers(state_count, size=state_count * out_degree).astype(np.int32)
    return csr_array((probabilities, (sources, targets)), (state_count, state_count))


def compare_sampling(description, matrix, path_count, length, target_ratio):
    peer_matrix = matrix if isinstance(matrix, np.ndarray) else csr_matrix(matrix)

    def sample_paths():
        return np.asarray(
            mk.sample("paths", mk.Chain(matrix), start=0, length=length, count=path_count).paths
        )

    def sample_with_quantecon():
        chain = quantecon.MarkovChain(peer_matrix)
        return chain.simulate_indices(length, 0, path_count, random_state=0)

    return compare_with_peer(
        description, sample_paths, "QuantEcon", sample_with_quantecon, target_ratio
    )


def benchmark_startup():
    run_mood = partial(time_process, sys.executable, "-m", "markovkit", "run", "mood")
    run_peer_mood = partial(time_process, sys.executable, "-c", QUANTECON_MOOD_SCRIPT)
    yield compare_with_peer("mood scenario, whole process", run_mood, "QuantEcon", run_peer_mood, 5)
    with tempfile.TemporaryDirectory() as cache_directory:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}
        for cache_state in ("first-ever run, which compiles", "later runs"):
            seconds = time_process(sys.executable, "-c", SAMPLING_SCRIPT, env=environment)
            yield Row(f"10,000 x 1,000 steps, whole process: {cache_state}", seconds)


def benchmark_sampling():
    for state_count, target_ratio in ((3, 5), (100, 15), (1000, 15)):
        description = f"10,000 paths x 1,000 steps, {state_count:,} states"
        yield compare_sampling(
            description, build_dense_matrix(state_count), 10_000, 1000, target_ratio
        )
    yield compare_sampling(
        "the same, 1e6 sparse states", build_sparse_matrix(10**6), 10_000, 1000, 15
    )
    for state_count in (3, 100, 1000):
        description = f"one path of 1e7 steps, {state_count:,} states"
        yield compare_sampling(description, build_dense_matrix(state_count), 1, 10**7, 2)


def benchmark_counting():
    sequence = RNG.integers(100, size=10**7, dtype=np.int32)
    fit_chain = partial(mk.estimate, "mle", sequence)
    count_with_deeptime = partial(TransitionCountEstimator(1, "sliding").fit_fetch, sequence)
    assert (np.asarray(fit_chain().counts) == count_with_deeptime().count_matrix).all()
    description = "count 1e7 transitions, 100 states"
    yield compare_with_peer(description, fit_chain, "deeptime", count_with_deeptime, 4)


def benchmark_stationary():
    matrix = build_dense_matrix(2000)

    def solve_stationary():
        return np.asarray(mk.solve("stationary", mk.Chain(matrix)).distribution)

    def solve_with_quantecon():
        return quantecon.MarkovChain(matrix).stationary_distributions[0]

    np.testing.assert_allclose(solve_stationary(), solve_with_quantecon(), rtol=1e-12)
    description = "stationary, 2,000 dense states"
    yield compare_with_peer(description, solve_stationary, "QuantEcon", solve_with_quantecon, 12)
    solve_with_deeptime = partial(stationary_distribution, matrix)
    yield compare_with_peer("the same", solve_stationary, "deeptime", solve_with_deeptime, 2)
    yield compare_with_peer(
        "the same, 0.3 s after the previous call",
        solve_stationary,
        "deeptime",
        solve_with_deeptime,
        2,
        pause_seconds=0.3,
    )


def run_benchmarks():
    yield from benchmark_startup()
    yield from benchmark_sampling()
    yield from benchmark_counting()
    yield from benchmark_stationary()
