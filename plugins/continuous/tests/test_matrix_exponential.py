"""Transient analysis in continuous time, against SciPy and closed forms."""

import math

import numpy as np
import pytest
import scipy.sparse
from markovkit_continuous import matrix_exponential
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.stats import poisson

import markovkit as mk


def build_birth_death_chain(size, birth_rate, death_rate=0.0):
    diagonals = [np.full(size - 1, birth_rate), np.full(size - 1, death_rate)]
    return mk.estimate("rates", scipy.sparse.diags_array(diagonals, offsets=[1, -1]))


def test_distribution_power_and_skeleton_match_scipy_expm(generator_matrix):
    chain = mk.estimate("rates", generator_matrix)
    result = mk.solve("distribution", chain, start=0, after=2.5, every=1)
    assert result.trace["time"] == [0, 1, 2, 2.5]
    assert_allclose(result.distribution, expm(2.5 * generator_matrix)[0], rtol=1e-12)
    assert_allclose(mk.solve("power", chain, after=0.3).matrix, expm(0.3 * generator_matrix))
    assert_allclose(mk.estimate("discrete", chain, every=7).matrix, expm(7 * generator_matrix))


def test_reliability_is_accurate_for_rates_twenty_orders_apart():
    rates = {"a": {"b": 1e8}, "b": {"a": 1e8, "dead": 1e-12}, "dead": {}}
    chain = mk.estimate("rates", transitions=rates, start="a")
    for time in (1e3, 1e12, 1e14):
        result = mk.solve("availability", chain, down="dead", at=time)
        assert_allclose(result.at.reliability, math.exp(-time / 2e12), rtol=1e-10)
        assert_allclose(result.at.unreliability, -math.expm1(-time / 2e12), rtol=1e-10)
    assert (result.availability, result.mttf, result.mean_up_time) == (0, pytest.approx(2e12), None)


@pytest.mark.parametrize(("size", "mean"), [(60, 0.01), (60, 5), (5000, 3000)])
def test_poisson_process_has_accurate_tails(size, mean):
    result = mk.solve("distribution", build_birth_death_chain(size, 2.0), start=0, after=mean / 2)
    expected = poisson.pmf(np.arange(size - 1), mean)
    assert_allclose(result.distribution.array[:-1], expected, rtol=1e-9, atol=1e-240)


@pytest.fixture
def stiff_factors():
    slow = build_birth_death_chain(70, 1.0, 0.8).generator
    return slow, build_birth_death_chain(70, 1e8, 1.1e8).generator


def test_large_stiff_chain_matches_product_of_independent_factors(stiff_factors):
    slow, fast = stiff_factors
    chain = mk.estimate("rates", scipy.sparse.kronsum(fast, slow))
    fast_stationary = (1 / 1.1) ** np.arange(70)
    with pytest.warns(mk.Note, match="large and stiff"):
        distribution = mk.solve("distribution", chain, start=0, after=50).distribution.array
        hitting = mk.solve("hitting", chain, target=range(69 * 70, 4900), within=200)
    expected = np.kron(expm(50 * slow.toarray())[0], fast_stationary / fast_stationary.sum())
    assert np.abs(distribution - expected).sum() < 1e-9
    expected = 1 - expm(200 * slow.toarray()[:69, :69]).sum(axis=1)
    assert_allclose(hitting.probability.array[: 69 * 70], np.repeat(expected, 70), atol=1e-9)


def test_independent_components_with_rates_fifteen_orders_apart_match_closed_form():
    rates, expected = scipy.sparse.csr_array((1, 1)), np.ones(1)
    for failure, repair in zip(np.logspace(-9, 3, 13), np.logspace(-6, 6, 13), strict=True):
        rates = scipy.sparse.kronsum(rates, scipy.sparse.csr_array([[0, failure], [repair, 0]]))
        unavailability = -failure / (failure + repair) * math.expm1(-1000 * (failure + repair))
        expected = np.kron([1 - unavailability, unavailability], expected)
    with pytest.warns(mk.Note, match="large and stiff"):
        result = mk.solve("distribution", mk.estimate("rates", rates), start=0, after=1000)
    assert np.abs(result.distribution.array - expected).sum() < 1e-9


def test_reward_horizon_on_large_stiff_chain_is_rejected(stiff_factors):
    chain = mk.estimate("rates", scipy.sparse.kronsum(*stiff_factors))
    with pytest.raises(mk.InputError, match="half an hour"):
        mk.solve("rewards", chain, by_state=1, horizon=50)


def test_arnoldi_tracks_traveling_wave(monkeypatch):
    monkeypatch.setattr(matrix_exponential, "_ARNOLDI_THRESHOLD_SECONDS", 0)
    with pytest.warns(mk.Note, match="large and stiff"):
        result = mk.solve("distribution", build_birth_death_chain(500, 1.0), start=0, after=300)
    assert np.abs(result.distribution.array - poisson.pmf(np.arange(500), 300)).sum() < 1e-9
