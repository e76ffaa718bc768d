"""The trace, totals, life tables and option validation of `solve: cohort`."""

from fractions import Fraction

import numpy as np
import pytest
from pytest import approx

import markovkit as mk

TRANSITIONS = {"alive": {"alive": 0.5, "dead": "rest"}, "dead": {"dead": 1}}
DEFAULT_OPTIONS = {
    "start": "alive",
    "cycles": 2,
    "counting": "end",
    "rewards": {"years": {"alive": 1}},
}
LIFE_TABLE_SCENARIO = """\
params: {age: 63, sex: "f"}
steps:
  people:
    solve: cohort
    life_table: {read: life_table, path: life.csv, value: qx, where: {sex: $sex}}
    transitions:
      alive: {alive: rest, dead: "life_table[age + cycle - 1]"}
      dead: {dead: 1}
    start: alive
    cycles: 3
    counting: end
"""
LIFE_TABLE_CSV = "Age;sex;qx\n60-64;f;0,1\n60-64;m;0,5\n65-69;f;0,2\n65+;m;1\n"


def solve_cohort(chain=None, **options):
    if chain is None:
        options.setdefault("transitions", TRANSITIONS)
    return mk.solve("cohort", chain, **(DEFAULT_OPTIONS | options))


def test_hiv_therapy_scenario_reproduces_published_results():
    monotherapy, combination = mk.run("hiv-therapy")["value"].table
    assert "{cost:.2f} {effect:.6f}".format(**monotherapy) == "44663.45 7.991207"
    assert (
        "{cost:.2f} {effect:.6f} {icer:.3f}".format(**combination) == "50601.65 8.937389 6275.956"
    )


def test_sick_sicker_scenario_reproduces_published_results():
    results = mk.run("sick-sicker")
    table = results["choice"].table
    assert ["{case} {cost:.0f} {effect:.3f} {status}".format(**row) for row in table] == [
        "standard 151580 20.711 efficient",
        "B 259100 22.184 efficient",
        "A 284805 21.499 dominated",
        "AB 378875 23.137 efficient",
    ]
    assert [round(table[name]["icer"]) for name in ("B", "AB")] == [72988, 125764]
    assert "{cost:.0f} {effect:.3f}".format(**results["half_cycle"].totals) == "152262 21.038"


@pytest.mark.parametrize(
    ("counting", "expected_description", "expected_years"),
    [  # The discounted trace rows are 1, 2/5 and 4/25.
        ("start", "start", Fraction(7, 5)),
        ("end", "end", Fraction(14, 25)),
        ("half-cycle", "half-cycle", Fraction(49, 50)),
        ({"weights": [3, 2, 1]}, "weights 3, 2, 1", Fraction(99, 25)),
        ({"weights": "3 - cycle"}, "weights 3 - cycle", Fraction(99, 25)),
    ],
)
def test_cycle_correction_weights_trace_rows(counting, expected_description, expected_years):
    exact_result = solve_cohort(counting=counting, discount_rate="25%", exact=True)
    assert exact_result.counting == expected_description
    assert exact_result.totals["years"] == expected_years
    float_result = solve_cohort(counting=counting, discount_rate=0.25)
    assert float_result.totals["years"] == approx(expected_years)


@pytest.mark.parametrize("counting", ["start", "end", "half-cycle"])
def test_two_cycle_reward_accrues_twice_under_every_correction(counting):
    rewards = {"cost": {"alive": "100 if cycle <= 2 else 0", "dead": "100 * (cycle <= 2)"}}
    assert solve_cohort(counting=counting, cycles=5, rewards=rewards).totals["cost"] == 200


def test_transition_reward_accrues_once_at_its_own_discount_rate():
    transition_rewards = {"cost": {"alive": {"dead": 100}}}
    result = solve_cohort(move_rewards=transition_rewards, discount_rate={"cost": 1})
    assert dict(result.totals) == {"years": 0.75, "cost": 50 / 2 + 25 / 4}
    result = solve_cohort(move_rewards=transition_rewards, discount_rate=1, counting="start")
    assert result.totals["cost"] == 62.5


def test_inflow_is_added_at_end_of_cycle():
    trace = solve_cohort(start={"alive": 80}, inflow={"alive": "10 * cycle"}).trace
    assert trace["alive"] == [80, 50, 45]
    assert trace["dead"] == [0, 40, 65]
    assert solve_cohort(size=0, cycles=200, inflow={"alive": 7}).trace[-1]["alive"] == approx(14)


def test_size_scales_initial_proportions():
    trace = solve_cohort(start={"alive": 0.25, "dead": "rest"}, size=8).trace
    assert trace["alive"] == [2, 1, 0.5]


def test_trace_of_chain_matches_matrix_powers():
    matrix = np.random.default_rng(0).dirichlet(np.ones(40), 40)
    trace = solve_cohort(mk.Chain(matrix), start=3, cycles=700, rewards={}).trace
    for cycle in (2, 700):
        assert list(trace[cycle].values())[1:] == approx(np.linalg.matrix_power(matrix, cycle)[3])


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"start": None}, 'initial cohort is missing; set "start"'),
        ({"start": {"alive": 0.9, "dead": 0.2}}, "sums to 1.1"),
        ({"rewards": {"years": {"alve": 1}}}, 'did you mean "alive"'),
        ({"rewards": {"years": {"alive": "inf"}}}, "infinite"),
        ({"discount_rate": {"yeras": 0.1}}, 'did you mean "years"'),
        ({"discount_rate": 3}, "at most 1"),
        ({"discount_rate": -0.5, "cycles": 2000}, "too large"),
        ({"counting": {"weights": [1, 1]}}, "expected 3 weights"),
        ({"inflow": {"alive": -1}}, "cannot be negative"),
        ({"move_rewards": {"x": {"dead": {"alive": 1}}}}, 'no transition from "dead" to "alive"'),
        ({"transitions": {"alive": {"dead": 1}}}, 'no state "dead"'),
        ({"transitions": {"alive": {"alive": 0.9}}}, "sums to 0.9"),
        ({"transitions": {"alive": {"alive": "1 / cycle"}}}, "in cycle 2, .* sums to 0.5"),
        ({"transitions": TRANSITIONS | {"dead": {"alive": "cycle", "dead": "rest"}}}, "in cycle 2"),
        ({"rewards": {"years": {"alive": "life_table[cycle]"}}}, '"life_table" is not set'),
    ],
)
def test_cohort_rejects_invalid_options(options, expected_message):
    with pytest.raises(mk.InputError, match=expected_message):
        solve_cohort(**options)


def test_cohort_requires_counting_option():
    with pytest.raises(mk.InputError, match='"counting" is required'):
        mk.solve("cohort", transitions=TRANSITIONS, start="alive", cycles=2)


def test_life_table_looks_up_age_band_in_filtered_rows(run_scenario, write_file):
    write_file(LIFE_TABLE_CSV, "life.csv")
    female_cohort = run_scenario(LIFE_TABLE_SCENARIO)["people"]
    assert female_cohort.trace["alive"] == approx([1, 0.9, 0.81, 0.648])
    male_cohort = run_scenario(LIFE_TABLE_SCENARIO, params={"sex": "m", "age": 99})["people"]
    assert male_cohort.trace["alive"] == [1, 0, 0, 0]


def test_life_table_rejects_age_out_of_range(get_error_message, write_file):
    write_file(LIFE_TABLE_CSV, "life.csv")
    assert "ends before age 70" in get_error_message(LIFE_TABLE_SCENARIO, params={"age": 68})
    assert "begins at age 60" in get_error_message(LIFE_TABLE_SCENARIO, params={"age": 59})


def test_life_table_rejects_missing_duplicate_and_noncontiguous_rows(get_error_message, write_file):
    write_file(LIFE_TABLE_CSV, "life.csv")
    assert 'no row has "x"' in get_error_message(LIFE_TABLE_SCENARIO, params={"sex": "x"})
    unfiltered_scenario = LIFE_TABLE_SCENARIO.replace(", where: {sex: $sex}", "")
    assert "occurs twice" in get_error_message(unfiltered_scenario)
    write_file(LIFE_TABLE_CSV.replace("65-69", "70-74"), "life.csv")
    assert 'after "60-64", the next row is for age 70' in get_error_message(LIFE_TABLE_SCENARIO)


def test_exact_totals_stay_fractions_with_comparisons_and_life_tables():
    result = solve_cohort(
        life_table={"read": "life_table", "values": {"0+": "1/3"}},
        rewards={"years": {"alive": "life_table[cycle] * (cycle > 1) + life_table[0]"}},
        exact=True,
    )
    assert result.totals["years"] == Fraction(1, 3)


def test_formulas_select_life_tables_by_name():
    life_tables = {
        "risk": mk.read("life_table", values={"<1": 0.5, "1-4": 0.25}),
        "quality": {"read": "life_table", "values": {0: 1, 2: 0.5}},
    }
    alive_row = {"alive": "rest", "dead": "life_table.risk[cycle - 1]"}
    result = solve_cohort(
        life_table=life_tables,
        transitions=TRANSITIONS | {"alive": alive_row},
        rewards={"years": {"alive": "life_table.quality[cycle]"}},
    )
    assert result.totals["years"] == 0.5 + 0.375 * 0.5
