"""Large sparse solves, compared with deeptime and Storm, and at larger sizes without a peer.

markovkit's calls start from a SciPy matrix, so they include chain construction and validation.
Storm's model is built beforehand, and it runs at its default precision of 1e-6.
"""

import multiprocessing
import time
from functools import partial

import numpy as np
from scipy.sparse import csr_matrix
from synthetic_chains import build_clustered_chain, build_grid_walk, build_well_mixed_chain
from timing import Row, Timing, compare_with_peer, read_peak_memory

# The peers are lazy, so that they do not count toward the peak memory of the child processes.
lazy import stormpy
lazy from deeptime.markov.tools.analysis import mfpt, stationary_distribution
lazy from stormpy import datastructures, models

import markovkit as mk

LARGE_CHAIN_BUILDERS = {
    "well-mixed, 1e6 states": lambda: build_well_mixed_chain(10**6),
    "1,000 x 1,000 grid": lambda: build_grid_walk(1000, 1000),
    "line of 1e6 states with drift": lambda: build_grid_walk(10**6, drift=2),
    "100 clusters of 1,000 joined by 1e-9": lambda: build_clustered_chain(100, 1000),
}


def solve_stationary(matrix):
    return np.asarray(mk.solve("stationary", mk.Chain(matrix)).distribution)


def solve_hitting_times(matrix):
    return np.asarray(mk.solve("hitting", mk.Chain(matrix), target=0).steps)


def build_storm_solver(matrix):
    """Return a function that computes the mean hitting times of state 0 with Storm."""
    state_count = matrix.shape[0]
    entries = matrix.tocoo()
    builder = datastructures.SparseMatrixBuilder[float](state_count, state_count, entries.nnz)
    for entry in zip(entries.row.tolist(), entries.col.tolist(), entries.data, strict=True):
        builder.add_next_value(*entry)
    labels = models.StateLabeling(state_count)
    for label, state in (("target", 0), ("init", 1)):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    model = models.SparseDtmc[float](models.SparseModelComponents[float](builder.build(), labels))
    formula = stormpy.parse_property('T=? [F "target"]')
    return lambda: np.array(stormpy.model_checking(model, formula).get_value_vector())


def verify_and_compare(description, function, peer_name, peer_function, target_ratio, rtol=1e-7):
    np.testing.assert_allclose(function(), peer_function(), rtol=rtol)
    return compare_with_peer(description, function, peer_name, peer_function, target_ratio)


def benchmark_against_peers():
    well_mixed = csr_matrix(build_well_mixed_chain(5000))
    grid = csr_matrix(build_grid_walk(300, 300))
    yield verify_and_compare(
        "hitting times, well-mixed sparse 5,000",
        partial(solve_hitting_times, well_mixed),
        "Storm",
        build_storm_solver(well_mixed),
        target_ratio=50,
        rtol=1e-2,
    )
    hitting_solvers = solve_hitting_times, lambda matrix: mfpt(matrix, 0)
    stationary_solvers = solve_stationary, stationary_distribution
    for description, (solver, peer_solver), matrix, target_ratio in (
        ("the same", hitting_solvers, well_mixed, None),
        ("stationary, same chain", stationary_solvers, well_mixed, 100),
        ("hitting times, 300 x 300 grid", hitting_solvers, grid, 5),
        ("stationary, same grid", stationary_solvers, grid, 1),
    ):
        yield verify_and_compare(
            description,
            partial(solver, matrix),
            "deeptime",
            partial(peer_solver, matrix),
            target_ratio,
        )


def measure_large_solve(chain_name, solver):
    """Return the seconds that `solver` takes, and the peak MiB of the whole process."""
    matrix = LARGE_CHAIN_BUILDERS[chain_name]()
    start_time = time.perf_counter()
    solver(matrix)
    return time.perf_counter() - start_time, read_peak_memory()


def benchmark_large_chains():
    solvers = {"stationary": solve_stationary, "hitting": solve_hitting_times}
    for chain_name in LARGE_CHAIN_BUILDERS:
        for solver_name, solver in solvers.items():
            with multiprocessing.get_context("forkserver").Pool(1) as pool:
                seconds, peak_mib = pool.apply(measure_large_solve, (chain_name, solver))
            yield Row(f"{solver_name}, {chain_name}", Timing(seconds, peak_mib))


def run_benchmarks():
    yield from benchmark_large_chains()
    yield from benchmark_against_peers()
