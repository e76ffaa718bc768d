"""Tests of `estimate: adjust`."""

from fractions import Fraction

import numpy as np
import pytest
from pytest import approx

import markovkit as mk

TRANSITIONS = {"a": {"a": 0.5, "b": 0.3, "c": 0.2}, "b": {"a": 1}, "c": {"c": 1}}


@pytest.mark.parametrize(
    ("options", "expected_row"),
    [
        ({"set": {"a": {"a": 0}}}, [0, 0.6, 0.4]),
        ({"scale": {"a": {"b": 2}}, "balance": "stay"}, [0.2, 0.6, 0.2]),
        ({"add": {"a": {"a": 0.2}}, "balance": "c"}, [0.7, 0.3, 0]),
    ],
)
def test_adjust_rebalances_row_without_mutating_input(options, expected_row):
    chain = mk.estimate("given", transitions=TRANSITIONS)
    adjusted_chain = mk.estimate("adjust", chain, **options)
    assert np.asarray(adjusted_chain)[0] == approx(expected_row, abs=0, rel=1e-14)
    assert chain.probability("a", "a") == 0.5


def test_adjust_rejects_row_sum_above_one():
    chain = mk.estimate("given", transitions=TRANSITIONS)
    with pytest.raises(mk.InputError, match=r"would sum to 1\.2, expected at most 1"):
        mk.estimate("adjust", chain, set={"a": {"b": 1.2}})


def test_adjust_without_changes_preserves_higher_order_results():
    sequences = [list("ab")] * 9 + [list("cbd"), list("cb")]
    fitted_chain = mk.estimate("mle", sequences, order=2, ends=True, exact=True)
    for chain in (fitted_chain, mk.estimate("adjust", fitted_chain, exact=True)):
        assert mk.solve("hitting", chain, target="d").probability["b"] == Fraction(1, 11)
