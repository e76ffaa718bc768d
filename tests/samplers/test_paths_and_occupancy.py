"""Tests of `sample: paths` and `sample: occupancy`, and of their random streams."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.sparse import csr_array

import markovkit as mk
from markovkit.numerics.random.splitmix64 import generate_bits

MATRIX = np.array([[0.1, 0.5, 0.4, 0], [0.3, 0.6, 0.1, 0], [0.4, 0, 0.599, 0.001], [1, 0, 0, 0]])
CHAIN = mk.Chain(MATRIX)


def sample_paths(chain=CHAIN, start=0, **options):
    return np.asarray(mk.sample("paths", chain, start=start, **options).paths)


def test_generator_matches_published_splitmix64_output():
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431]
    assert generate_bits(np.array([1234567], np.uint64), np.arange(4)).tolist() == expected


@pytest.mark.parametrize(("count", "length"), [(1, 1_000_000), (2000, 500), (300_000, 4)])
def test_transition_frequencies_match_matrix(count, length):
    paths = sample_paths(count=count, length=length, seed=count)
    observed = np.zeros((4, 4))
    np.add.at(observed, (paths[:, :-1], paths[:, 1:]), 1)
    support_mask = MATRIX > 0
    assert not observed[~support_mask].any()
    expected = observed.sum(axis=1, keepdims=True) * MATRIX
    statistic = ((observed - expected)[support_mask] ** 2 / expected[support_mask]).sum()
    assert 0.001 < stats.chi2.sf(statistic, support_mask.sum() - 4) < 0.999


def test_draws_are_independent_within_and_across_paths():
    probabilities = np.arange(1, 6) / 15
    chain = mk.Chain(np.tile(probabilities, (5, 1)))
    paths = sample_paths(chain, start=probabilities, count=1000, length=300)
    for first, second in ((paths[:-1], paths[1:]), (paths[:, :-2], paths[:, 2:])):
        observed = np.bincount((5 * first + second).ravel())
        expected = np.outer(probabilities, probabilities).ravel() * first.size
        assert stats.chisquare(observed, expected).pvalue > 0.001
    assert stats.chisquare(np.bincount(paths[:, 0]), 1000 * probabilities).pvalue > 0.001


@pytest.mark.parametrize(("count", "length"), [(1, 40_000), (70, 90)])
def test_compiled_and_interpreted_paths_are_identical(monkeypatch, count, length):
    monkeypatch.setenv("MARKOVKIT_COMPILE", "never")
    expected = sample_paths(count=count, length=length)
    monkeypatch.setenv("MARKOVKIT_COMPILE", "always")
    assert (sample_paths(count=count, length=length) == expected).all()


@pytest.mark.parametrize(("count", "length"), [(1, 2_000_000), (3000, 500)])
def test_paths_do_not_depend_on_thread_count(monkeypatch, count, length):
    monkeypatch.setenv("MARKOVKIT_THREADS", "1")
    expected = sample_paths(count=count, length=length)
    for thread_count in ("2", "3"):
        monkeypatch.setenv("MARKOVKIT_THREADS", thread_count)
        assert (sample_paths(count=count, length=length) == expected).all()


def test_path_prefixes_do_not_depend_on_storage_count_or_length():
    paths = sample_paths(count=40, length=50_000)
    assert (sample_paths(mk.Chain(csr_array(MATRIX)), count=3, length=20) == paths[:3, :20]).all()
    assert (sample_paths(length=50_000)[0] == paths[0]).all()
    assert (sample_paths(count=3, length=20, seed=1) != paths[:3, :20]).any()


def test_long_path_follows_deterministic_cycle():
    cycle = mk.Chain(np.roll(np.eye(7), 1, axis=1))
    assert (sample_paths(cycle, length=100_000)[0] == np.arange(100_000) % 7).all()


def test_until_truncates_paths_at_first_hit():
    full_paths = sample_paths(count=50, length=200).tolist()
    stopped_paths = mk.sample("paths", CHAIN, start=0, count=50, until=2).paths
    assert list(stopped_paths) == [path[: path.index(2) + 1] for path in full_paths]


def test_until_rejects_chain_that_may_never_stop():
    chain = mk.Chain([[0, 0.5, 0.5], [0, 1, 0], [0, 0, 1]])
    with pytest.raises(mk.InputError, match=r'may never stop.* recurrent states "1"'):
        mk.sample("paths", chain, start=0, until=2)


@pytest.mark.parametrize(("count", "length"), [(1, 5000), (200, 30)])
def test_occupancy_matches_frequencies_in_paths(count, length):
    paths = sample_paths(count=count, length=length)
    result = mk.sample("occupancy", CHAIN, start=0, count=count, length=length)
    assert np.asarray(result.share) == approx(np.bincount(paths.ravel(), minlength=4) / paths.size)
    assert np.asarray(result.final) == approx(np.bincount(paths[:, -1], minlength=4) / count)


def test_occupancy_standard_error_accounts_for_autocorrelation():
    # The asymptotic variance is 19 times that of independent Bernoulli(1/2) draws.
    chain = mk.Chain([[0.95, 0.05], [0.05, 0.95]])
    result = mk.sample("occupancy", chain, start={0: 0.5, 1: 0.5}, count=500, length=2000)
    assert result.standard_error[0] == approx((19 / 4 / 1e6) ** 0.5, rel=0.1)


def test_step_stream_does_not_depend_on_other_steps(run_scenario):
    one_sampler_scenario = """
        steps:
          chain: {estimate: given, rows: [[.5, .5], [.5, .5]]}
          a: {sample: paths, start: 0, length: 40}
    """
    original = run_scenario(one_sampler_scenario)
    extended = run_scenario("""
        steps:
          chain: {estimate: given, rows: [[.5, .5], [.5, .5]]}
          b: {sample: paths, start: 0, length: 40}
          a: {sample: paths, start: 0, length: 40}
          seeded: {sample: paths, start: 0, length: 40, seed: 3}
    """)
    assert original["a"].paths == extended["a"].paths != extended["b"].paths
    expected_paths = mk.sample("paths", original["chain"], start=0, length=40, seed=3).paths
    assert extended["seeded"].paths == expected_paths
    assert run_scenario(one_sampler_scenario, seed=1)["a"].paths != original["a"].paths
