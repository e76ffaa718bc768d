"""Tests of `estimate: rule`."""

from fractions import Fraction

import pytest

import markovkit as mk


@pytest.mark.parametrize(("edges", "expected_target"), [("stay", 2), ("wrap", 0)])
def test_rule_applies_boundary_condition(edges, expected_target):
    options = {"space": {"space": "range", "last": 2}, "moves": {"state + 1": 1}}
    assert mk.estimate("rule", edges=edges, **options).probability(2, expected_target) == 1
    with pytest.raises(mk.InputError, match="state 2 has a transition to 3"):
        mk.estimate("rule", **options)


def test_ehrenfest_urn_has_binomial_stationary_distribution():
    transitions = {"state - 1": "state / 4", "state + 1": "rest"}
    chain = mk.estimate("rule", space=mk.space("range", last=4), moves=transitions, exact=True)
    expected = [Fraction(coefficient, 16) for coefficient in (1, 4, 6, 4, 1)]
    assert list(mk.solve("stationary", chain).distribution.values()) == expected
