"""The sparse linear solvers: method selection, fallback and proved error bounds."""

import gc
import math
import os
import re
import subprocess
import sys
import weakref
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy.linalg import circulant
from scipy.sparse import block_array, coo_array, csr_array, diags_array, kron, save_npz

import markovkit as mk
from markovkit import toolkit
from markovkit.numerics.analysis import eigenvalues
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.linear import incomplete_gth, method_selection, transient_system
from markovkit.numerics.linear.solve_monitor import SolveError, SolveMonitor
from markovkit.numerics.linear.transient_system import Transient

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")

METHOD_BUILDERS = {
    "lu": lambda factory: factory.provisional_method,
    "gth": lambda factory: factory._ensure_range(factory.planar_gth),
    "bicgstab": lambda factory: factory._build_bicgstab(),
    "aggregation": lambda factory: factory._build_aggregation(coupling_threshold=1e-4),
    "incomplete_gth": lambda factory: factory._build_incomplete_gth(),
    "gauss_seidel": lambda factory: factory._build_gauss_seidel(),
}


def make_monitor():
    return SolveMonitor(memory_limit=1 << 32, progress=lambda *_: None)


def build_reversible_chain(sources, targets, weights):
    """Return the random walk on a weighted undirected graph, and its stationary distribution."""
    size = max(sources.max(), targets.max()) + 1
    graph = coo_array((weights, (sources, targets)), (size, size))
    graph = csr_array(graph + graph.T)
    degrees = graph.sum(axis=1)
    return csr_array(diags_array(1 / degrees) @ graph), degrees / degrees.sum()


def build_edges(topology, rng):
    """Return the sources, targets and weight scales of a graph's edges."""
    size = 6400
    states = np.arange(size)
    sources = np.repeat(states, 4)
    random_targets = rng.integers(size, size=len(sources))
    match topology:
        case "grid":
            with_left_neighbor = states[states % 80 > 0]
            sources = np.r_[with_left_neighbor, states[80:]]
            return sources, np.r_[with_left_neighbor - 1, states[:-80]], 1
        case "tree":
            return states[1:], (states[1:] - 1) // 3, 1
        case "wheel":
            hub = np.zeros(size - 1, int)
            return np.r_[states[2:], states[1:]], np.r_[states[1:-1], hub], 1
        case "expander":
            return sources, random_targets, 1
        case "clusters":
            cluster_targets = sources // 400 * 400 + random_targets % 400
            scales = np.r_[np.ones(len(sources)), np.full(size, 1e-12)]
            return np.r_[sources, states], np.r_[cluster_targets, random_targets[:size]], scales
        case "expander with a long path":
            path = np.arange(size, size + 3000)
            return np.r_[sources, path], np.r_[random_targets, path - 1], 1
    raise ValueError(f"unknown topology {topology!r}")


def build_birth_death_matrix(birth, death):
    diagonal = 1 - birth - death
    diagonal[0] = 1 - birth[0]
    diagonal[-1] = 1 - death[-1]
    return csr_array(diags_array([death[1:], diagonal, birth[:-1]], offsets=[-1, 0, 1]))


@pytest.mark.parametrize("method", METHOD_BUILDERS)
def test_true_error_never_exceeds_proved_bound(monkeypatch, method):
    def generate_one_method(factory):
        yield METHOD_BUILDERS[method](factory)

    monkeypatch.setattr(transient_system, "MAX_DENSE_STATES", 3)
    monkeypatch.setattr(transient_system, "_MAX_SPARSE_DENSITY", 2)
    monkeypatch.setattr(incomplete_gth, "_MAX_COARSE_STATES", 3)
    monkeypatch.setattr(incomplete_gth, "_MAX_ROW_LENGTH", 3)
    monkeypatch.setattr(method_selection.MethodFactory, "generate_methods", generate_one_method)
    convert_to_fractions = np.frompyfunc(Fraction, 1, 1)
    size = 12
    solved_count = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        matrix = (rng.random((size, size)) < 0.3) * 10 ** -(seed / 2 * rng.random((size, size)))
        matrix += np.kron(np.eye(3), np.roll(np.eye(4), 1, axis=1))
        exit_weights = 10 ** -(seed / 2 * rng.random(size)) * (np.arange(size) % 4 == 0)
        right_hand_side = rng.random(size) * (np.arange(size) % 2) if seed % 3 else np.ones(size)
        exact_system = Transient(
            convert_to_fractions(matrix), convert_to_fractions(exit_weights), make_monitor()
        )
        for solve, norm in ((Transient.totals, np.max), (Transient.visits, np.sum)):
            expected = solve(exact_system, convert_to_fractions(right_hand_side))
            monitor = make_monitor()
            system = Transient(Sparse.from_matrix(matrix), exit_weights, monitor)
            try:
                actual = solve(system, right_hand_side)
            except SolveError:  # A method may fail when it is forced on an unsuitable chain.
                continue
            solved_count += 1
            true_error = norm(np.abs(convert_to_fractions(actual) - expected)) / norm(expected)
            assert monitor.is_proved
            assert true_error <= monitor.error_bound < 1e-8
    if method == "gth":
        assert solved_count == 80
    else:
        assert solved_count > 50


@pytest.mark.parametrize(
    ("topology", "expected_method"),
    [
        ("grid", "sparse LU with iterative refinement"),
        ("tree", "sparse LU with iterative refinement"),
        ("wheel", "sparse LU with iterative refinement"),
        ("expander", "BiCGSTAB"),
        ("clusters", "BiCGSTAB with aggregation"),
        ("expander with a long path", "BiCGSTAB with aggregation"),
    ],
)
def test_method_selection_follows_graph_topology(topology, expected_method):
    rng = np.random.default_rng(0)
    sources, targets, scales = build_edges(topology, rng)
    weights = scales * rng.uniform(0.1, 1, len(sources))
    matrix, expected_distribution = build_reversible_chain(sources, targets, weights)
    chain = mk.Chain(matrix)
    distribution = mk.solve("stationary", chain).distribution
    assert np.asarray(distribution) == approx(expected_distribution, rel=1e-9, abs=0)

    monitor = make_monitor()
    system = Transient.among(chain.sparse_matrix, np.arange(chain.size) > 0, monitor)
    hitting_times = system.totals(np.ones(chain.size - 1))
    # By Kac's formula, the mean return time is 1 / the stationary probability.
    return_time = 1 + (matrix[:, 1:] @ hitting_times)[0]
    assert return_time == approx(1 / expected_distribution[0], rel=1e-9)
    assert monitor.is_proved
    assert monitor.error_bound < 1e-8
    assert monitor.methods == [expected_method]


@pytest.mark.parametrize("topology", ["grid", "tree", "wheel"])
def test_large_planar_graph_is_solved_by_elimination(monkeypatch, topology):
    monkeypatch.setattr(method_selection, "_MAX_LU_ENTRIES", 0)
    sources, targets, _ = build_edges(topology, np.random.default_rng(0))
    matrix, expected = build_reversible_chain(sources, targets, np.ones(len(sources)))
    transitions = mk.Chain(matrix).sparse_matrix
    monitor = make_monitor()
    system = Transient.among(transitions, np.arange(len(expected)) > 0, monitor)
    visits = system.visits(matrix[[0]].toarray()[0, 1:])
    assert visits == approx(expected[1:] / expected[0], rel=1e-12)
    assert monitor.methods == ["sparse GTH elimination"]


@pytest.mark.parametrize("topology", ["grid", "tree", "expander"])
def test_moderate_size_does_not_import_numba(tmp_path, topology):
    rng = np.random.default_rng(0)
    sources, targets, _ = build_edges(topology, rng)
    matrix, _ = build_reversible_chain(sources, targets, rng.uniform(0.1, 1, len(sources)))
    save_npz(tmp_path / "chain.npz", matrix)
    script = (
        "import sys, markovkit as mk; from scipy.sparse import load_npz;"
        "chain = mk.Chain(load_npz('chain.npz'));"
        "mk.solve('stationary', chain); mk.solve('hitting', chain, target=0);"
        "sys.exit('numba' in sys.modules)"
    )
    environment = os.environ | {"MARKOVKIT_COMPILE": "always"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)


def test_power_law_graph_with_wide_weights_is_solved_by_incomplete_elimination():
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(1, 8000), 5)
    targets = (sources * rng.random(len(sources)) ** 2).astype(int)
    weights = 10 ** rng.uniform(-6, 3, len(sources))
    matrix, expected = build_reversible_chain(sources, targets, weights)
    transitions = mk.Chain(matrix).sparse_matrix
    monitor = make_monitor()
    distribution = toolkit.shares_within_classes(transitions, toolkit.classes(transitions), monitor)
    assert distribution == approx(expected, rel=1e-9, abs=0)
    assert monitor.methods == ["BiCGSTAB with incomplete GTH elimination"]
    assert monitor.is_proved


def test_factors_are_released_without_garbage_collection(monkeypatch):
    monkeypatch.setattr(transient_system, "MAX_DENSE_STATES", 3)
    system = Transient(Sparse.from_matrix(np.eye(20, k=1) / 2), np.full(20, 0.5), make_monitor())
    system.totals(np.ones(20))
    factors_reference = weakref.ref(system._solver._method)
    gc.disable()
    try:
        del system
        assert factors_reference() is None
    finally:
        gc.enable()


def test_iterative_solve_has_small_relative_error_for_rare_states():
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(12_000), 4)
    target_layers = np.minimum(sources // 2000 + rng.integers(2, size=len(sources)), 5)
    targets = target_layers * 2000 + rng.integers(2000, size=len(sources))
    matrix, expected = build_reversible_chain(sources, targets, 1e-15**target_layers)
    distribution = mk.solve("stationary", matrix).distribution
    assert np.asarray(distribution) == approx(expected, rel=1e-9, abs=0)


def test_long_birth_death_chain_with_drift_matches_closed_form_and_reports_overflow():
    matrix = build_birth_death_matrix(np.full(50_000, 0.25), np.full(50_000, 0.5))
    distribution = np.asarray(mk.solve("stationary", matrix).distribution)
    assert distribution[:900] == approx(0.5 ** np.arange(1, 901), rel=1e-11, abs=0)
    assert not distribution[1100:].any()
    assert mk.solve("hitting", matrix, target=0).steps[20_000] == approx(80_000, rel=1e-11)
    with pytest.raises(mk.InputError, match="finite, but too large"):
        mk.solve("hitting", matrix, target=49_999)


def test_sparse_stationary_preserves_two_modes_when_states_between_them_underflow():
    birth = np.where(np.arange(6000) < 3000, 0.25, 0.5)
    distribution = mk.solve("stationary", build_birth_death_matrix(birth, birth[::-1])).distribution
    assert (distribution[0], distribution[5999]) == approx((0.25, 0.25), rel=1e-12)


def test_large_gamblers_ruin_matches_closed_form():
    size = 30_000
    transitions = {"state + 1": "1/2", "state - 1": "1/2"}
    chain = mk.estimate(
        "rule", space=mk.space("range", last=size), moves=transitions, absorbing=[0, size]
    )
    result = mk.solve("absorption", chain, start=9000)
    transient_states = np.arange(1, size)
    expected_steps = transient_states * (size - transient_states)
    assert result.visits is None
    assert np.asarray(result.probabilities)[:, 1] == approx(transient_states / size, rel=1e-10)
    assert np.asarray(result.steps) == approx(expected_steps, rel=1e-10)
    assert result.from_start.visits[9000] == approx(2 * 9000 * 21_000 / size, rel=1e-10)
    values = mk.solve("rewards", chain, by_state=1, discount_factor=0.99).value
    assert np.asarray(values) == approx(np.full(size + 1, 100), rel=1e-10)


def test_stationary_solves_thousands_of_closed_classes():
    chain = mk.Chain(kron(diags_array(np.ones(3000)), [[0.5, 0.5], [0.25, 0.75]]))
    distribution = mk.solve("stationary", chain, start=np.full(6000, 1 / 6000)).distribution
    assert np.asarray(distribution) == approx(np.tile([1, 2], 3000) / 9000, rel=1e-12)


def test_spectral_gap_of_long_path_matches_closed_form():
    size = 3000
    result = mk.solve("mixing", build_birth_death_matrix(np.full(size, 0.25), np.full(size, 0.25)))
    assert result.spectral_gap == approx(math.sin(math.pi / size / 2) ** 2, abs=1e-12)


def test_diagnostics_report_method_and_error_norm(run_scenario):
    diagnostics = run_scenario("""
        steps:
          ring:
            estimate: rule
            space: {space: range, last: 9999}
            moves: {state + 1: 0.6, state - 1: rest}
            edges: wrap
          stationary: {solve: stationary}
    """).diagnostics["stationary"]
    assert diagnostics.method == "sparse LU with iterative refinement"
    assert (diagnostics.error["norm"], diagnostics.error["proved"]) == ("relative L1", True)


@pytest.mark.parametrize("size", [5, 5000])
def test_rate_matrix_gives_continuous_time_results(size):
    # An M/M/1 queue with arrival rate 300 and service rate 600 drains at a net rate of 300.
    entries = diags_array([600.0, 300.0], offsets=[-1, 1], shape=(size, size)).tocoo()
    rates = toolkit.Sparse.from_entries(entries.row, entries.col, entries.data, entries.shape)
    distribution = toolkit.shares_within_classes(rates, toolkit.classes(rates), make_monitor())
    assert distribution[:3] == approx(np.array([4, 2, 1]) / 8 / (1 - 0.5**size))
    hitting_times = toolkit.Reaching(rates, np.arange(size) == 0, make_monitor()).steps()
    assert hitting_times[1] == approx((1 - 0.5 ** (size - 1)) / 300)


@pytest.mark.parametrize("has_transient_state", [False, True])
def test_gap_of_clustered_spectrum_is_within_reported_error(monkeypatch, has_transient_state):
    # A walk on the integers modulo a prime has the Fourier transform of its steps as eigenvalues.
    size = 4001
    rng = np.random.default_rng(0)
    steps = np.bincount(rng.integers(size, size=10), rng.dirichlet(np.ones(10)), size)
    matrix = csr_array(circulant(steps))
    if has_transient_state:
        matrix = block_array([[matrix, None], [np.full((1, size), 0.9 / size), np.array([[0.1]])]])
    monkeypatch.setattr(eigenvalues, "_ARNOLDI_OPERATION_BUDGET", 0)
    with pytest.warns(mk.Note) as notes:
        result = mk.solve("mixing", matrix)
    (error,) = re.findall(r"to about ([\d.e-]+)", " ".join(str(note.message) for note in notes))
    assert result.eigenvalues is None
    assert float(error) < 0.002
    assert result.spectral_gap == approx(1 - np.abs(np.fft.fft(steps)[1:]).max(), abs=float(error))
