"""Tests of `sample: bridge`."""

import numpy as np
import pytest
from scipy import stats

import markovkit as mk

MATRIX = np.array([[0.1, 0.5, 0.4, 0], [0.3, 0.6, 0.1, 0], [0.4, 0, 0.599, 0.001], [1, 0, 0, 0]])


def sample_bridges(matrix=MATRIX, start=0, **options):
    return np.asarray(mk.sample("bridge", matrix, start=start, **options).paths)


def test_bridge_frequencies_match_conditional_distribution():
    start = np.array([0.5, 0.3, 0.2, 0])
    probabilities = np.einsum("a,ab,bc,cd,d->abcd", start, MATRIX, MATRIX, MATRIX, [0, 1, 0, 1])
    bridges = sample_bridges(start=start, end=[1, 3], length=4, count=200_000)
    observed = np.zeros_like(probabilities)
    np.add.at(observed, tuple(bridges.T), 1)
    support_mask = probabilities > 0
    assert not observed[~support_mask].any()
    expected = probabilities / probabilities.sum() * observed.sum()
    assert stats.chisquare(observed[support_mask], expected[support_mask]).pvalue > 1e-3


def test_bridge_samples_path_whose_probability_underflows():
    matrix = np.eye(41, k=1) * 1e-20
    matrix[:, 0] = 1
    assert sample_bridges(matrix, end=40, length=41).tolist() == [list(range(41))]


def test_larger_count_preserves_earlier_bridges():
    expected = sample_bridges(end=2, length=9, count=3)
    assert (sample_bridges(end=2, length=9, count=50)[:3] == expected).all()


def test_bridge_rejects_unreachable_end():
    with pytest.raises(mk.InputError, match="no path of 2 states"):
        sample_bridges(end=3, length=2)
