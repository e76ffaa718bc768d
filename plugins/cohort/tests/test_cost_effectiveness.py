"""Comparison of strategies by `solve: icer` and `solve: acceptability`."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import markovkit as mk


def build_rows(**outcomes):
    """Return a table row for each keyword, whose value is (cost, effect)."""
    return [
        {"case": strategy, "cost": cost, "effect": effect}
        for strategy, (cost, effect) in outcomes.items()
    ]


def build_draws(effects):
    """Return one draw for each of `effects`, which a new strategy achieves at a cost of 10."""
    return [
        {"draw": draw} | row
        for draw, effect in enumerate(effects)
        for row in build_rows(old=(0, 0), new=(10, effect))
    ]


def classify_strategies(**outcomes):
    table = mk.solve("icer", build_rows(**outcomes)).table
    return [(row["case"], row["status"], row["against"], row["icer"]) for row in table]


def test_icer_extended_dominance_removes_several_earlier_strategies():
    rows = classify_strategies(e=(200, 9), a=(0, 0), b=(10, 1), c=(30, 2), x=(35, 2), d=(40, 8))
    assert rows == [
        ("a", "efficient", None, None),
        ("b", "extended", None, None),
        ("c", "extended", None, None),
        ("x", "dominated", "c", None),
        ("d", "efficient", "a", 5),
        ("e", "efficient", "d", 160),
    ]


def test_icer_ignores_rounding_error():
    assert classify_strategies(a=(0.1 + 0.2, 1), b=(0.3, 1), c=(0.3, 0.5)) == [
        ("a", "efficient", "c", 0),
        ("b", "tied", "a", None),
        ("c", "dominated", "a", None),
    ]
    collinear_rows = build_rows(**{str(index): (0.7 * index, 0.1 * index) for index in range(9)})
    assert len(mk.solve("icer", collinear_rows).frontier) == 9


def test_icer_frontier_equals_net_benefit_maximizers_over_all_thresholds():
    costs, effects = np.random.default_rng(0).random((2, 200))
    table = mk.Table({"case": range(200), "cost": costs + effects**2, "effect": effects})
    net_benefits = np.geomspace(1e-4, 1e4, 20_000)[:, None] * effects - table["cost"]
    maximizers = dict.fromkeys(net_benefits.argmax(axis=1).tolist())
    assert mk.solve("icer", table).frontier == list(map(str, maximizers))


def test_sweep_distinguishes_dominant_from_dominated_strategy(run_scenario):
    table = run_scenario("""
        params: {change: 0, treated: 0}
        steps:
          people:
            solve: cohort
            transitions: {alive: {alive: 1}}
            start: alive
            cycles: 1
            counting: end
            rewards:
              cost: {alive: 100 - 50 * change * treated}
              effect: {alive: 5 + 2 * change * treated}
          strategies:
            sweep: cases
            over: {usual: {treated: 0}, drug: {treated: 1}}
            collect: {cost: people.totals.cost, effect: people.totals.effect}
          value: {solve: icer}
          outcomes: {sweep: grid, over: {change: [1, -1]}, collect: {icer: value.table.drug.icer}}
    """)["outcomes"].table
    assert list(table["icer"]) == [-25, None]


def test_dominant_strategy_of_equal_effect_has_icer_of_minus_infinity():
    assert classify_strategies(a=(2, 1), b=(1, 1))[0] == ("b", "efficient", "a", -np.inf)


def test_icer_compares_means_of_draws():
    assert mk.solve("icer", build_draws([1, 4])).table["new"]["icer"] == 4


def test_acceptability_and_evpi_match_closed_forms_for_normal_effects():
    effects = stats.norm(1, 0.5).ppf((np.arange(4000) + 0.5) / 4000)
    result = mk.solve("acceptability", build_draws(effects), thresholds=[0, 5, 20])
    assert result.table["new"] == approx([0, stats.norm.cdf(-2), stats.norm.cdf(1)], abs=1e-3)
    assert result.frontier["best"] == ["old", "old", "new"]
    assert result.frontier["evpi"][0] == 0
    assert result.frontier["evpi"][2] == approx(10 * (stats.norm.pdf(1) - stats.norm.sf(1)), 1e-2)


def test_acceptability_splits_ties_and_selects_highest_expected_net_benefit():
    result = mk.solve("acceptability", build_draws([0, 0, 1, 100]), thresholds=10)
    assert result.table[0] == {"threshold": 10, "old": 0.625, "new": 0.375}
    assert result.frontier[0] == {"threshold": 10, "best": "new", "probability": 0.375, "evpi": 5}


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        (build_rows(a=(1, 1)) * 2, '"a" has 2 rows'),
        (build_draws([1, 2])[:3], "every draw needs a row for every strategy"),
        (build_rows(a=(1, 1), b=(None, 1)), "a finite number in every row"),
        ([{"case": "a", "cost": 1, "qalys": 1}], 'no column "effect", so "effect" must name'),
    ],
)
def test_icer_rejects_invalid_table(table, expected_message):
    with pytest.raises(mk.InputError, match=expected_message):
        mk.solve("icer", table)
