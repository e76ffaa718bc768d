"""Batched sweeps of a cohort model give the same results and errors as scalar evaluation."""

import pytest
from markovkit_cohort import Cohort
from pytest import approx

import markovkit as mk
from markovkit.golden.serialization import to_json_value

BASE_SCENARIO = """\
params:
  p: 0.1
  q: 0.2
  risk: 0.5
  effect: 1
  age: 60
  rate: 3%
  years: 6
  row: {well: 0.2, ill: 0.5, dead: 0.3}
  initial: {well: 1 - q, ill: q}
  counting: "half-cycle"
steps:
  people:
    solve: cohort
    life_table: {read: life_table, values: {50: 0.01, 62: 0.02, 65+: 0.1}}
    transitions:
      well:
        well: rest
        ill: p * (effect if cycle < 3 else row.ill)
        dead: life_table[age + cycle]
      ill: row
      dead: {dead: 1}
    start: initial
    cycles: years
    counting: $counting
    inflow: {well: q / cycle}
    rewards:
      cost: {well: 10 * (p + q == 0.3), ill: 1000 * q}
      effect: {well: 1}
    move_rewards: {cost: {well: {ill: 50 * effect}}}
    discount_rate: {cost: rate}
  options:
    sweep: cases
    over: {none: {}, drug: {effect: risk}, longer: {years: 9, counting: end, p: 0.1}}
    collect: {cost: people.totals.cost, effect: people.totals.effect}
  doses:
    sweep: grid
    over: {effect: [1, 0.5]}
    collect: {cost: people.totals.cost, trace: people.trace}
"""
DRAWS_SWEEP = """sweep: draws
    count: 24
    over:
      p: {beta: {mean: p, sd: 0.05}}
      q: {uniform: {min: 0, max: 1}}
      risk: {lognormal: {mean: risk, sd: 0.1}}
      age: {normal: {mean: age, sd: 2}}
      rate: {gamma: {mean: rate, sd: 0.01}}
      row: {dirichlet: {well: 2, ill: 5, dead: 3}}"""
GRID_SWEEP = "sweep: grid\n    over: {p: [0.1, 0.2, 0.3], q: [0, 0.1, 0.2], age: [55, 64]}"
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*nothing that is collected",
    'ignore:.*sets the param "p" itself',  # The case "longer" overrides "p".
)


def build_scenario(sweep, collect):
    return f"{BASE_SCENARIO}  outer:\n    {sweep}\n    collect: {{{collect}}}\n"


def flatten_json(value, convert_float=lambda number: number):
    """Return the keys, leaf types and leaves of `value` as a flat list."""
    if not isinstance(value, dict | list):
        return [type(value), convert_float(value) if isinstance(value, float) else value]
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [leaf for key, item in items for leaf in (key, *flatten_json(item, convert_float))]


@pytest.mark.parametrize("sweep", [DRAWS_SWEEP, GRID_SWEEP], ids=["draws", "grid"])
@pytest.mark.parametrize(
    ("collect", "expected_method"),
    [
        ("cost: people.totals.cost, all: people.totals, correction: people.counting", "batch"),
        ("trace: people.trace, last: people.trace.-1.dead", "batch"),
        ("options: options.table, base: people.totals.cost", "batch"),
        ("options: options", "batch"),
        ("drug: options.table.drug.cost, first: options.table.0.effect", "batch"),
        ("doses: doses.table", "batch"),
        ("dead: people.trace.dead", "point by point"),
        ("drug: options.table.drug", "point by point"),
    ],
)
def test_batched_sweep_matches_scalar_sweep(
    run_scenario, monkeypatch, sweep, collect, expected_method
):
    scenario = build_scenario(sweep, collect)
    batched = run_scenario(scenario, steps="outer")
    monkeypatch.delattr(Cohort, "batch")
    scalar = run_scenario(scenario, steps="outer")
    assert batched.diagnostics["outer"].method == expected_method
    assert scalar.diagnostics["outer"].method == "point by point"
    expected = flatten_json(
        to_json_value(scalar["outer"]), lambda number: approx(number, rel=1e-12, abs=0)
    )
    assert flatten_json(to_json_value(batched["outer"])) == expected


@pytest.mark.parametrize("collect", ["cost: people.totals.cost", "options: options.table"])
@pytest.mark.parametrize(
    "distribution",
    [
        "p: {normal: {mean: 0.5, sd: 0.22}}",
        "age: {normal: {mean: 59, sd: 4}}",
        "rate: {normal: {mean: 0.5, sd: 0.22}}",
        "years: {normal: {mean: 5, sd: 1}}",
    ],
)
def test_batched_sweep_reports_error_of_first_failing_point(
    get_error_message, monkeypatch, distribution, collect
):
    scenario = build_scenario(f"sweep: draws\n    over: {{{distribution}}}", collect)
    batched_message = get_error_message(scenario, steps="outer")
    monkeypatch.delattr(Cohort, "batch")
    assert batched_message == get_error_message(scenario, steps="outer")
    assert "(at draw = " in batched_message


def test_nested_sweeps_batch_the_larger_inner_sweep(run_scenario, monkeypatch):
    batch_sizes = []
    original_batch = Cohort.batch

    def record_batch_size(self, chain, context, size):
        batch_sizes.append(size)
        return original_batch(self, chain, context, size)

    monkeypatch.setattr(Cohort, "batch", record_batch_size)
    scenario = build_scenario(DRAWS_SWEEP, "cost: people.totals.cost") + (
        "  outermost:\n"
        "    sweep: grid\n"
        "    over: {effect: {first: 0, last: 1, step: 1/8}}\n"
        "    collect: {draws: outer}\n"
    )
    assert len(run_scenario(scenario, steps="outermost")["outermost"].table) == 9 * 24
    assert batch_sizes == [24] * 9


def test_chain_that_depends_on_drawn_param_is_rebuilt_for_each_draw(run_scenario):
    table = run_scenario("""
        params: {p: 0.5}
        steps:
          chain: {estimate: given, transitions: {a: {a: p, b: rest}, b: {b: 1}}}
          people: {solve: cohort, start: a, cycles: 2, counting: end, rewards: {years: {a: 1}}}
          draws:
            sweep: draws
            count: 10
            over: {p: {uniform: {min: 0, max: 1}}}
            collect: {years: people.totals.years}
    """)["draws"].table
    assert table["years"] == approx([p + p * p for p in table["p"]])


def test_sweep_rejects_collected_traces_above_max_rows(get_error_message, monkeypatch):
    monkeypatch.setattr(mk.Tables, "MAX_ROWS", 100)
    message = get_error_message(build_scenario(DRAWS_SWEEP, "trace: people.trace"))
    assert "at most 100 rows" in message
