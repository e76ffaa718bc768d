"""Chains on which other libraries give wrong results, with closed-form expected values."""

import math
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy.sparse import csr_array

import markovkit as mk

TWO_CLASS_ROWS = [[0, 1 / 4, 0, 3 / 4], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
PERIODIC_ROWS = [[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]]


@pytest.fixture(params=[np.array, lambda rows: csr_array(np.array(rows))], ids=["dense", "sparse"])
def build_matrix(request):
    """A function that converts a list of rows to dense or sparse storage."""
    return request.param


def test_two_closed_classes_give_two_stationary_distributions(build_matrix):
    chain = mk.Chain(build_matrix(TWO_CLASS_ROWS))
    with pytest.warns(mk.Note, match="2 closed classes"):
        result = mk.solve("stationary", chain)
    assert result.distribution is None
    assert np.array(result.classes).tolist() == [[0, 0.5, 0.5, 0], [0, 0, 0, 1]]
    distribution = mk.solve("stationary", chain, start=0).distribution
    assert np.asarray(distribution) == approx([0, 1 / 8, 1 / 8, 3 / 4])
    with pytest.warns(mk.Note, match="no limit"):
        assert mk.solve("convergence", chain, start=0).steps == math.inf


def test_integer_label_is_not_read_as_index(build_matrix):
    chain = mk.Chain(build_matrix(TWO_CLASS_ROWS), [10, 20, 30, 40])
    closed_classes = [
        (row["states"], row["period"])
        for row in mk.solve("structure", chain).classes
        if row["closed"]
    ]
    assert closed_classes == [(["20", "30"], 2), (["40"], 1)]
    with pytest.raises(mk.InputError, match='no state "0"'):
        mk.solve("distribution", chain, start=0)


def test_periodic_chain_has_stationary_distribution_but_no_limit(build_matrix):
    chain = mk.Chain(build_matrix(PERIODIC_ROWS))
    assert mk.solve("structure", chain).classes[0]["period"] == 2
    assert np.asarray(mk.solve("stationary", chain).distribution) == approx([0.25, 0.5, 0.25])
    with pytest.warns(mk.Note, match="period 2"):
        assert mk.solve("convergence", chain).steps == math.inf
    for step_count, expected in ((10**9, [0.5, 0, 0.5]), (10**9 + 1, [0, 1, 0])):
        distribution = mk.solve("distribution", chain, start=0, after=step_count).distribution
        assert np.asarray(distribution).tolist() == expected


@pytest.mark.parametrize("epsilon", [1e-14, 1e-17])
def test_stationary_is_accurate_for_nearly_decomposable_chain(build_matrix, epsilon):
    rows = [
        [0.5 - epsilon, 0.5, epsilon, 0],
        [0.5, 0.5, 0, 0],
        [0, 0, 0.5, 0.5],
        [3 * epsilon, 0, 0.5, 0.5 - 3 * epsilon],
    ]
    distribution = mk.solve("stationary", mk.Chain(build_matrix(rows))).distribution
    assert np.asarray(distribution) == approx([3 / 8, 3 / 8, 1 / 8, 1 / 8], rel=1e-13)


def test_tiny_exit_probabilities_determine_absorption(build_matrix):
    epsilon = 1e-20
    rows = [
        [0, 1 - epsilon, epsilon, 0],
        [1 - 3 * epsilon, 0, 0, 3 * epsilon],
        [0, 0, 1, 0],
        [0, 0, 0, 1],
    ]
    matrix = build_matrix(rows)
    assert mk.solve("stationary", mk.Chain(matrix), start=0).distribution[2] == approx(0.25)
    assert mk.solve("hitting", matrix, target=2).probability[0] == approx(0.25, rel=1e-14)
    assert mk.solve("absorption", matrix).probabilities[0][2] == approx(0.25, rel=1e-14)


def test_absorption_reports_probability_per_closed_class(build_matrix):
    result = mk.solve("absorption", mk.Chain(build_matrix(TWO_CLASS_ROWS), [10, 20, 30, 40]))
    assert dict(result.probabilities[10]) == {"20 + 30": 0.25, 40: 0.75}


def test_periodic_chain_has_finite_hitting_times(build_matrix):
    result = mk.solve("hitting", build_matrix(PERIODIC_ROWS), target=2)
    assert np.asarray(result.steps).tolist() == [4, 3, 0]


def test_hitting_time_is_infinite_if_probability_is_below_one(build_matrix):
    rows = [[0.5, 0.25, 0.25, 0], [0, 1, 0, 0], [0, 0, 0.7, 0.3], [0, 0, 0.1, 0.9]]
    result = mk.solve("hitting", build_matrix(rows), target=1)
    assert np.asarray(result.probability).tolist() == [0.5, 1, 0, 0]
    assert np.asarray(result.steps).tolist() == [math.inf, 0, math.inf, math.inf]


@pytest.mark.parametrize(("switch_probability", "expected_steps"), [(0.1, 4), (0.001, 347)])
def test_two_state_mixing_time_matches_closed_form(
    build_matrix, switch_probability, expected_steps
):
    row = [1 - switch_probability, switch_probability]
    assert mk.solve("mixing", build_matrix([row, row[::-1]])).mixing_time == expected_steps


def test_rewards_accepts_negative_values(build_matrix):
    rows = [[0, 0.75, 0.25], [0.5, 0, 0.5], [0, 0, 1]]
    values = mk.solve("rewards", build_matrix(rows), by_state=-5, until=2).value
    assert np.asarray(values) == approx([-14, -12, 0])


def test_hitting_with_avoid_gives_removal_effects():
    transitions = {
        "start": {"a": 0.5, "b": 0.5},
        "a": {"b": 0.5, "lost": 0.5},
        "b": {"buy": 0.5, "lost": 0.5},
        "buy": {"buy": 1},
        "lost": {"lost": 1},
    }
    chain = mk.estimate("given", transitions=transitions, exact=True)

    def compute_conversion_probability(avoid):
        return mk.solve("hitting", chain, target="buy", avoid=avoid).probability["start"]

    baseline = compute_conversion_probability(avoid=[])
    assert baseline == Fraction(3, 8)
    assert 1 - compute_conversion_probability(avoid="a") / baseline == Fraction(1, 3)
    assert 1 - compute_conversion_probability(avoid="b") / baseline == 1


def test_rest_is_zero_when_other_entries_sum_to_one():
    transitions = {"a": {"a": 0.7, "b": 0.3, "c": "rest"}, "b": {"a": 1}, "c": {"c": 1}}
    assert mk.estimate("given", transitions=transitions).probability("a", "c") == 0


def test_gamblers_ruin_matches_closed_form():
    transitions = {"state + 1": "1/2", "state - 1": "rest"}
    chain = mk.estimate(
        "rule", space=mk.space("range", last=1000), moves=transitions, absorbing=[0, 1000]
    )
    assert mk.solve("stationary", chain, start=300).distribution[1000] == approx(0.3, rel=1e-12)
    result = mk.solve("absorption", chain, start=300).from_start
    assert (result.probabilities[1000], result.steps) == approx((0.3, 210_000), rel=1e-12)
    assert result.variance == approx(210_000 * (300**2 + 700**2 - 2) / 3, rel=1e-11)


def test_state_with_small_exit_probability_is_not_absorbing(build_matrix):
    result = mk.solve("structure", mk.Chain(build_matrix([[1 - 1e-6, 1e-6], [0.5, 0.5]])))
    assert result.irreducible
    assert list(result.absorbing) == []


def test_absorption_is_accurate_with_expected_time_near_2_to_the_60(run_scenario):
    results = run_scenario("""
        steps:
          walk:
            estimate: rule
            space: {space: range, last: 120}
            absorbing: [0, 120]
            moves:
              state - 1: 0.7 if state == 60 else 1/2 if state < 60 else 0
              state + 1: 0.3 if state == 60 else 1/2 if state > 60 else 0
              60: rest
          stationary: {solve: stationary, start: 60}
          hitting: {solve: hitting, target: 0}
          absorption: {solve: absorption}
    """)
    assert results["stationary"].distribution[0] == approx(0.7, rel=1e-12)
    assert results["hitting"].probability[60] == approx(0.7, rel=1e-12)
    assert results["absorption"].probabilities[60][0] == approx(0.7, rel=1e-12)


def test_dead_end_error_lists_applicable_options():
    with pytest.raises(mk.InputError, match=r'"c".*ends.*absorbing.*dead_ends'):
        mk.estimate("mle", list("abaac"))


def test_mle_counts_no_transition_between_sequences():
    assert np.asarray(mk.estimate("mle", [list("aaa"), list("bbb")])).tolist() == [[1, 0], [0, 1]]


def test_mle_does_not_assume_reversibility():
    chain = mk.estimate("mle", [0, 1, 2, 0, 1, 2, 0])
    assert np.asarray(chain).tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert not mk.solve("structure", chain).reversible


def test_chain_of_fractions_gives_exact_results():
    rows = [[Fraction(5, 6), Fraction(1, 6)], [Fraction(1, 2), Fraction(1, 2)]]
    chain = mk.Chain(rows, ["happy", "sad"])
    distribution = mk.solve("distribution", chain, start="happy", after=2).distribution
    assert distribution["sad"] == Fraction(2, 9)
    likelihood = mk.solve("likelihood", chain, sequence=["happy", "sad", "sad"])
    assert likelihood.probability == Fraction(1, 12)
