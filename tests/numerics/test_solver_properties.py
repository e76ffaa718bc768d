"""Seeded property tests, against reference arithmetic that shares no code with the solvers."""

import math
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import markovkit as mk

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")


def make_random_matrix(rng, size, density=0.4, decades=0):
    """Return a transition matrix whose entries span `decades` orders of magnitude."""
    weights = (rng.random((size, size)) < density) * 10 ** -(decades * rng.random((size, size)))
    weights[np.arange(size), rng.integers(size, size=size)] += rng.random(size)
    return weights / weights.sum(axis=1, keepdims=True)


def convert_to_fractions(matrix):
    fractions = np.array([[Fraction(value) for value in row] for row in matrix])
    return fractions / fractions.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(40))
def test_stationary_is_exact_in_fractions_and_accurate_in_floats(seed):
    rng = np.random.default_rng(seed)
    float_matrix = make_random_matrix(rng, rng.integers(1, 10), rng.random() / 2, decades=20)
    exact_matrix = convert_to_fractions(float_matrix)
    expected = np.asarray(mk.solve("stationary", mk.Chain(exact_matrix), start=0).distribution)
    assert (expected @ exact_matrix == expected).all()
    assert expected.sum() == 1
    for matrix in (float_matrix, csr_array(float_matrix)):
        actual = np.asarray(mk.solve("stationary", mk.Chain(matrix), start=0).distribution)
        assert actual == approx(expected.astype(float), rel=1e-12, abs=0)


@pytest.mark.parametrize("size", [17, 257, 700])
def test_blocked_elimination_has_small_relative_error_in_every_entry(size):
    rng = np.random.default_rng(size)
    weights = 10 ** (-20 * rng.random((size, size)))
    state_scales = 10 ** (-20 * rng.random(size))
    weights *= np.outer(state_scales, state_scales)
    weights += weights.T
    row_sums = weights.sum(axis=1)
    distribution = mk.solve("stationary", mk.Chain(weights / row_sums[:, None])).distribution
    assert np.asarray(distribution) == approx(row_sums / row_sums.sum(), rel=1e-12, abs=0)


def test_dense_stationary_preserves_two_modes_when_states_between_them_underflow():
    transitions = {
        "state + 1": "1e-3 if state < 150 else 0.5",
        "state - 1": "1e-3 if state > 150 else 0.5",
        "state": "rest",
    }
    chain = mk.estimate("rule", space=mk.space("range", last=300), moves=transitions, edges="stay")
    distribution = mk.solve("stationary", chain).distribution
    assert (distribution[0], distribution[300]) == approx((0.499, 0.499), rel=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_classes_match_scipy_and_periods_match_return_times(seed):
    matrix = make_random_matrix(np.random.default_rng(seed), 12, density=0.04)
    class_count, labels = connected_components(matrix, connection="strong")
    classes = mk.solve("structure", mk.Chain(matrix)).classes
    assert len(classes) == class_count
    for row in classes:
        members = list(map(int, row["states"]))
        state = members[0]
        assert members == np.flatnonzero(labels == labels[state]).tolist()
        assert row["closed"] == (not np.delete(matrix[members], members, axis=1).any())
        return_times = [
            step for step in range(1, 60) if np.linalg.matrix_power(matrix, step)[state, state]
        ]
        assert (row["period"] or 0) == math.gcd(*return_times)


@pytest.mark.parametrize("seed", range(20))
def test_convergence_time_is_one_after_the_last_step_outside_tolerance(seed):
    matrix = 0.9 * make_random_matrix(np.random.default_rng(seed), 5, 0.1) + 0.1 * np.eye(5)
    powers = [np.linalg.matrix_power(matrix, step) for step in range(3000)]
    for start, rows in ((None, slice(None)), (0, 0)):
        unconverged_steps = [
            step
            for step, power in enumerate(powers)
            if np.abs(power - powers[-1])[rows].max() > 2e-4
        ]
        actual = mk.solve("convergence", mk.Chain(matrix), tolerance=2e-4, start=start).steps
        assert actual == max(unconverged_steps, default=-1) + 1


@pytest.mark.parametrize("step_count", [0, 1, 7, 1000, 10**9, 10**18])
def test_two_state_power_and_distribution_match_closed_form(step_count):
    forward, backward = 1e-9, 2e-9
    chain = mk.Chain(np.array([[1 - forward, forward], [backward, 1 - backward]]))
    expected = -math.expm1(step_count * math.log1p(-forward - backward)) / 3
    assert mk.solve("power", chain, after=step_count).matrix[0][1] == approx(expected, rel=1e-12)
    distribution = mk.solve("distribution", chain, start=0, after=step_count).distribution
    assert distribution[1] == approx(expected, rel=1e-12)


def test_distribution_of_large_doubly_stochastic_chain_is_uniform_after_a_billion_steps():
    size = 20_000
    rng = np.random.default_rng(0)
    columns = np.concatenate([rng.permutation(size) for _ in range(4)])
    matrix = csr_array((np.full(4 * size, 0.25), (np.tile(np.arange(size), 4), columns)))
    distribution = mk.solve("distribution", mk.Chain(matrix), start=0, after=10**9).distribution
    assert np.asarray(distribution) == approx(np.full(size, 1 / size), rel=1e-11)


def test_log_probability_of_long_sequence_does_not_underflow():
    chain = mk.Chain([[0.5, 0.5], [1, 0]])
    result = mk.solve("likelihood", chain, sequence=[0] * 2001)
    assert result.log_probability == approx(-2000 * math.log(2))
    assert mk.solve("likelihood", chain, sequence=[1, 1]).log_probability == -math.inf
