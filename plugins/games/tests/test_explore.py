"""`markovkit.explore`, which builds the chains of the games."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import markovkit as mk


def test_explore_finds_reachable_states_and_sums_duplicate_successors():
    def list_successors(head_count):
        return [] if head_count == 2 else [(0, 0.25), (head_count + 1, 0.5), (0, 0.25), (9, 0)]

    chain = mk.explore(0, list_successors)
    assert np.asarray(chain).tolist() == [[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0, 1]]
    assert mk.solve("hitting", chain, target=2).from_start.steps == pytest.approx(6)


def test_explore_applies_label_key_and_exact_options():
    def get_successors(wealth):
        return {wealth + 1: Fraction(1, 3), wealth - 1: Fraction(2, 3)} if 0 < wealth < 3 else {}

    chain = mk.explore(2, get_successors, label="${}".format, key=int, exact=True)
    assert chain.states == ["$0", "$1", "$2", "$3"]
    assert mk.solve("hitting", chain, target="$3").from_start.probability == Fraction(3, 7)


@pytest.mark.parametrize(
    ("successors", "expected_message"),
    [
        (lambda state: {state + 1: 1}, "over 50 states"),
        (lambda _: ((target, 1e-9) for target in itertools.count()), "over 50 states"),
        (lambda _: {0: 0.9}, "0.9"),
        (lambda _: [(0, 1.5), (0, -0.5)], "probability -0.5"),
    ],
)
def test_explore_rejects_infinite_or_invalid_successors(successors, expected_message):
    with pytest.raises(mk.InputError, match=expected_message):
        mk.explore(0, successors, max_states=50)
