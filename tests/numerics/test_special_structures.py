"""Inputs with a special structure, for which the solvers have fast paths."""

from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy.sparse import block_diag, csr_array

import markovkit as mk

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")


def test_passage_times_between_transient_states_match_closed_form():
    size = 300
    matrix = (np.eye(size, k=1) + np.eye(size, k=-1)) / 2
    matrix[0, 1] = 1  # The first state reflects, and the last absorbs.
    matrix[-1] = np.eye(size)[-1]
    sources, targets = np.indices(matrix.shape)
    expected = np.where(sources <= targets, targets**2 - sources**2, np.inf)
    np.testing.assert_allclose(mk.solve("passage", matrix).steps, expected, rtol=1e-11)


def test_batched_closed_classes_each_have_their_own_stationary_distribution():
    self_loops = np.random.default_rng(0).uniform(0.1, 0.9, (400, 60))
    rings = [np.diag(row) + np.roll(np.diag(1 - row), 1, axis=1) for row in self_loops]
    chain = mk.Chain(block_diag(list(map(csr_array, rings))))
    start = np.full(self_loops.size, 1 / self_loops.size)
    distribution = mk.solve("stationary", chain, start=start).distribution
    holding_times = 1 / (1 - self_loops)
    expected = (holding_times / holding_times.sum(axis=1)[:, None]).ravel() / 400
    np.testing.assert_allclose(distribution, expected, rtol=1e-11)
    assert mk.solve("mixing", chain).eigenvalues["real"] == [1] * 5


def test_power_sums_histories_by_last_state():
    chain = mk.estimate("mle", list("aabaabbaabaa"), order=2, exact=True)
    # "a > b" leads to "b > a" with probability 2/3. "a" always follows "b > a" and "b > b".
    one_step_row = mk.solve("power", chain, after=1).matrix["a > b"]
    assert dict(one_step_row) == {"a": Fraction(2, 3), "b": Fraction(1, 3)}
    assert dict(mk.solve("power", chain, after=2).matrix["a > b"]) == {"a": 1, "b": 0}


def test_grouped_summary_matches_statistics_of_each_group():
    rng = np.random.default_rng(0)
    groups = rng.integers(50, size=1000)
    values = rng.normal(size=1000)
    values[groups == 7] = np.nan
    table = mk.Table({"group": groups, "value": values})
    summary = mk.solve("summary", table, by="group", quantiles=0.3).table
    assert summary["group"] == list(dict.fromkeys(groups.tolist()))
    for row in summary:
        actual = [row["mean"], row["sd"], row["30%"]]
        if row["group"] == 7:
            assert actual == [None, None, None]
        else:
            sample = values[groups == row["group"]]
            assert actual == approx([sample.mean(), sample.std(ddof=1), np.quantile(sample, 0.3)])
