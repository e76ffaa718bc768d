"""Tests of `estimate: reversible`."""

import numpy as np
import pytest
from pytest import approx

import markovkit as mk


@pytest.mark.parametrize("seed", range(5))
def test_reversible_matches_fixed_point_of_likelihood_equations(seed):
    rng = np.random.default_rng(seed)
    cycle_counts = np.roll(np.eye(6), 1, 1)  # Makes the chain irreducible.
    counts = rng.integers(50, size=(6, 6)) * rng.integers(2, size=(6, 6)) + cycle_counts
    flows = counts + counts.T
    for _ in range(20_000):
        ratios = counts.sum(axis=1) / flows.sum(axis=1)
        flows = (counts + counts.T) / np.add.outer(ratios, ratios)
    chain = mk.estimate("reversible", counts=counts.tolist())
    assert np.asarray(chain) == approx(flows / flows.sum(axis=1, keepdims=True), rel=1e-10, abs=0)
    assert mk.solve("structure", chain).reversible


@pytest.mark.parametrize("state_count", [3, 2000])
def test_reversible_equals_mle_for_skewed_birth_death_counts(state_count):
    counts = {
        state: {max(state - 1, 0): 1, min(state + 1, state_count - 1): 10**6}
        for state in range(state_count)
    }
    actual = mk.estimate("reversible", counts=counts).sparse_matrix
    expected = mk.estimate("mle", counts=counts).sparse_matrix
    assert actual.data == approx(expected.data, rel=1e-10, abs=0)


def test_reversible_requires_return_path_or_prior():
    with pytest.raises(mk.InputError, match='from "a" to "b" and has no path back'):
        mk.estimate("reversible", list("aaabbb"))
    with pytest.warns(mk.Note, match="the prior adds one"):
        chain = mk.estimate("reversible", list("aaabbb"), prior=1)
    assert chain.probability("b", "a") == approx(1 / 4)


def test_reversible_rejects_higher_order():
    with pytest.raises(mk.InputError, match="has order 1"):
        mk.estimate("reversible", list("abab"), order=2)


def test_reversible_excludes_start_and_end_from_detailed_balance():
    chain = mk.estimate("reversible", [list("abcabca")], ends=True)
    assert chain.probability("a", "(end)") == approx(1 / 3)
    assert chain.probability("b", "a") == approx(1 / 2)
