"""Tests of `estimate: dirichlet`."""

from fractions import Fraction

import numpy as np
import pytest
from pytest import approx

import markovkit as mk


def test_dirichlet_adds_prior_to_every_transition():
    chain = mk.estimate("dirichlet", list("aabaab"), prior=Fraction(1, 2), exact=True)
    assert chain.matrix.tolist() == [
        [Fraction(1, 2), Fraction(1, 2)],
        [Fraction(3, 4), Fraction(1, 4)],
    ]
    assert chain.states == ["a", "b"]
    assert np.asarray(chain.counts).tolist() == [[2, 2], [1, 0]]


@pytest.mark.parametrize("prior", [{"b": {"b": 3}}, [[0, 0], [0, 3]]])
def test_dirichlet_accepts_prior_per_transition(prior):
    chain = mk.estimate("dirichlet", list("aabaab"), prior=prior)
    assert chain.matrix.tolist() == [[0.5, 0.5], [0.25, 0.75]]


@pytest.mark.filterwarnings("ignore::markovkit.Note")
@pytest.mark.parametrize("order", [1, 2, 3])
def test_dirichlet_allows_unseen_sequences_and_keeps_structural_zeros(order):
    chain = mk.estimate("dirichlet", [["a", "b"], ["a"]], ends=True, order=order, exact=True)
    assert chain.probability("(start)", "b") == Fraction(1, 4)
    assert chain.probability("(start)", "(end)") == chain.probability(["a"], "(start)") == 0
    assert chain.probability("(end)", "(end)") == 1
    assert mk.solve("likelihood", chain, sequence=list("bbbaab")).probability > 0


def test_dirichlet_dead_end_follows_prior_by_default():
    sequence = list("abaabbaabaac")
    with pytest.warns(mk.Note, match='out of "c"'):
        assert mk.estimate("dirichlet", sequence).probability("c", "a") == approx(1 / 3)
    assert mk.estimate("dirichlet", sequence, dead_ends="absorb").probability("c", "c") == 1
    with pytest.warns(mk.Note, match="dropped"):
        assert mk.estimate("dirichlet", sequence, dead_ends="drop").states == ["a", "b"]
