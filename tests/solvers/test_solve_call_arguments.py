"""How `markovkit.solve` interprets `exact` and `start`."""

from fractions import Fraction

import pytest

import markovkit as mk

CYCLIC_CHAIN = mk.Chain([[0, 1, 0], [0, 0, 1], [1, 0, 0]])


def test_exact_returns_fractions_or_rejects_float_chain():
    result = mk.solve("stationary", [[0.7, 0.3], [0.2, 0.8]], exact=True)
    assert result.distribution[0] == Fraction(2, 5)
    with pytest.raises(mk.InputError, match="has float probabilities"):
        mk.solve("stationary", CYCLIC_CHAIN, exact=True)


@pytest.mark.parametrize("start", [[0, 1, 0], [0.25, "1/2", 0.25]])
def test_start_list_is_initial_distribution(start):
    distribution = mk.solve("distribution", CYCLIC_CHAIN, start=start, after=0).distribution
    assert list(distribution.values()) == [Fraction(probability) for probability in start]
