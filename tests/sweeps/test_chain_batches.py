"""A batched sweep of chains gives the values, notes and errors of single points."""

import itertools
import math
import random

import pytest
from pytest import approx

import markovkit as mk
from markovkit.golden.serialization import to_json_value
from markovkit.runner import sweep_execution

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")

GRID = "sweep: grid, over: {p: [0, 0.25, 1], q: [0, 0.5, 1], r: {first: 1, last: 9}}"
DRAWS = (
    "sweep: draws, count: 90, over: {x: {normal: {mean: 0.5, sd: 0.7}}, "
    "y: {normal: {mean: 0.2, sd: 0.3}}, r: {uniform: {min: 1, max: 9}}}"
)
SOLVERS = [
    "solve: stationary",
    "solve: stationary, start: {0: q, 1: rest}",
    "solve: hitting, target: 0, start: 1",
    "solve: hitting, target: 0, avoid: 2, start: {1: r / 10, 2: rest}",
    "solve: absorption, start: {0: 0.5, 1: rest}",
    "solve: rewards, by_state: {0: r, 1: -2}, discount_factor: q * 0.9, start: 0",
    "solve: rewards, by_state: r, until: 0, start: 1",
    "solve: rewards, by_state: {0: r - 4.1}, by_move: {1: {0: q, 2: 3}}",
    "solve: rewards, by_state: {0: r, 1: -3.7, 2: 1}, average: true",
]
DISCRETE_SOLVERS = [
    "solve: hitting, target: [0, 1], within: 21",
    "solve: distribution, start: {0: q, 2: rest}, after: 37, every: 20",
    "solve: rewards, by_state: {0: r, 1: -2}, horizon: 45, until: 2, discount_factor: 0.97",
]


def build_scenario(model_steps, solver, sweep, collect="all: result"):
    if "distribution," in solver:
        collect = "final: result.distribution, trace: result.trace"
    return (
        "params:\n  x: 0.5\n  y: 0.5\n  p: min(max(x, 0), 1)\n  q: min(max(y, 0), 1)\n  r: 2\n"
        f"steps:\n  {model_steps}\n  result: {{{solver}, of: chain}}\n"
        f"  points: {{{sweep}, collect: {{{collect}}}}}\n"
    ).replace("'PLAIN_Q'", "(y > 0) * (y if y < 1 else 1)")


def generate_chain(seed, estimator="given"):
    """Return a step with a random sparse matrix, some of whose entries vanish with p or q."""
    generator = random.Random(seed)
    state_count = generator.randint(3, 6)
    entries = ["0"] * 5 + ["p / 8", "q / 8", "(1 - p) / 8", "r / 100", "0.1", "1e-12 * r"]
    rows = [generator.choices(entries, k=state_count) for _ in range(state_count)]
    rows[0][1] = "p / 8"
    for index, row in enumerate(rows):
        row[index] = "rest" if estimator == "given" else "0"
    return f"chain: {{estimate: {estimator}, rows: {rows}}}"


def flatten_json(value):
    if not isinstance(value, dict | list):
        return [value]
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [leaf for key, item in items for leaf in (key, *flatten_json(item))]


@pytest.fixture
def compare_with_single_points(run_scenario, monkeypatch):
    """A function that asserts equal outcomes, and returns the sweep's method or error message."""

    def get_outcome(scenario):
        try:
            results = run_scenario(scenario, steps="points")
        except mk.InputError as error:
            return str(error), [str(error)], []
        diagnostics = results.diagnostics["points"]
        return diagnostics.method, flatten_json(to_json_value(results["points"])), diagnostics.notes

    def compare_with_single_points(scenario):
        method, values, notes = get_outcome(scenario)
        with monkeypatch.context() as patch:
            patch.setattr(sweep_execution, "MIN_BATCH_SIZE", math.inf)
            _, expected_values, expected_notes = get_outcome(scenario)
        assert values == [
            approx(value, rel=1e-10, abs=0) if isinstance(value, float) else value
            for value in expected_values
        ]
        assert notes == expected_notes
        return method

    return compare_with_single_points


@pytest.mark.parametrize("solver", SOLVERS + DISCRETE_SOLVERS)
def test_random_chains_match_single_points(compare_with_single_points, solver):
    methods = [
        compare_with_single_points(build_scenario(generate_chain(f"{solver}{seed}"), solver, sweep))
        for seed, sweep in itertools.product(range(2), [GRID, DRAWS])
    ]
    assert "batch" in methods


@pytest.mark.parametrize("solver", SOLVERS)
def test_random_rates_match_single_points(compare_with_single_points, solver):
    methods = [
        compare_with_single_points(
            build_scenario(generate_chain(f"{solver}{seed}", "rates"), solver, sweep)
        )
        for seed, sweep in enumerate([GRID, DRAWS])
    ]
    assert "batch" in methods


BASE = "base: {estimate: given, rows: [[rest, p / 2, 0.1], [0.3, 0.3, 0.4], [0, r / 10, rest]]}"
RANGE = "space: {space: range, first: 0, last: 5}"


@pytest.mark.parametrize("sweep", [GRID, DRAWS], ids=["grid", "draws"])
@pytest.mark.parametrize(
    "model_steps",
    [
        "chain: {estimate: given, rows: [[p, 1 - p, 0], [0, q, 1 - q], [1, 0, 0]]}",
        "chain: {estimate: given, columns: [[p, q, 1], [rest, 0, 0], [0, rest, 0]]}",
        "chain: {estimate: given, normalize: true, rows: [[p, r, q], [1, 1, 1], [r, 0, p]]}",
        "chain: {estimate: given, "
        "rows: [[r, 100 - r, 0], [0, 50, 50], [100 * q, 0, 100 - 100 * q]]}",
        "chain: {estimate: given, rows: [[0.3333, 0.3333, 0.3333], [p, rest, 0], [0, 1, 0]]}",
        f"{BASE}\n  chain: {{estimate: adjust, scale: {{1: {{0: r / 4}}}}, "
        f"set: {{0: {{2: q / 2}}}}}}",
        f"{BASE}\n  chain: {{estimate: adjust, add: {{2: {{0: q / 20}}}}, balance: stay}}",
        f"{BASE}\n  chain: {{estimate: adjust, set: {{1: {{0: q, 1: 1 - q, 2: 0}}}}}}",
        f"{BASE}\n  chain: {{estimate: adjust, scale: {{1: {{0: 2}}}}}}",
        f"chain: {{estimate: rule, {RANGE}, edges: stay, "
        "moves: {state + 1: p, state - 1: rest}}",
        f"chain: {{estimate: rule, {RANGE}, absorbing: 5, "
        "moves: {state + 1: q / (state + 1), state - 1: state * r / 100, state: rest}}",
        f"chain: {{estimate: rule, {RANGE}, edges: wrap, "
        "moves: {state + 1: p if state < 3 else q, state + 7: 0, 0: rest}}",
        "chain: {estimate: rates, start: {0: q, 1: rest}, "
        "rows: [[-p - r, p, r], [0, 0, 0], [q, 0, -q]]}",
    ],
)
def test_estimators_match_single_points(compare_with_single_points, model_steps, sweep):
    collect = "model: chain, all: result"
    scenario = build_scenario(model_steps, "solve: stationary", sweep, collect)
    assert compare_with_single_points(scenario) == "batch"


@pytest.mark.parametrize(
    "model_steps",
    [
        "chain: {estimate: given, rows: [[x, rest], [0.5, 0.5]]}",
        "chain: {estimate: given, rows: [[p, 0.5], [0.5, 0.5]]}",
        "chain: {estimate: given, normalize: true, rows: [[p, q], [1, 1]]}",
        f"{BASE}\n  chain: {{estimate: adjust, scale: {{1: {{0: r / 2}}}}}}",
        f"{BASE}\n  chain: {{estimate: adjust, add: {{1: {{0: y}}}}}}",
        f"chain: {{estimate: rule, {RANGE}, moves: {{state + 1: q * (p == 1), state: rest}}}}",
        f"chain: {{estimate: rule, {RANGE}, moves: {{0: state * y, state: rest}}}}",
        "chain: {estimate: rates, rows: [[0, y], [1, 0]]}",
        "chain: {estimate: rates, rows: [[0.5, 0.5 + q], [1, 0]]}",
    ],
)
def test_error_is_that_of_first_failing_point(compare_with_single_points, model_steps):
    scenario = build_scenario(model_steps, "solve: stationary", DRAWS)
    assert "(at draw = " in compare_with_single_points(scenario)


@pytest.mark.parametrize(
    ("model_steps", "solver"),
    [
        (generate_chain(1), "solve: power, after: 3"),
        (generate_chain(1), "solve: structure"),
        (generate_chain(1), "sample: paths, start: 0, length: 5"),
        (generate_chain(1, "rates"), "solve: hitting, target: 0, within: 2"),
        (
            f"chain: {{estimate: rule, {RANGE}, edges: wrap, moves: {{state + floor(r): 1}}}}",
            "solve: stationary",
        ),
        (
            "chain: {estimate: given, rows: [[rest, 1e-200 * r], [1e-210, rest]]}",
            "solve: stationary",
        ),
    ],
)
def test_unbatchable_step_matches_single_points(compare_with_single_points, model_steps, solver):
    scenario = build_scenario(model_steps, solver, DRAWS)
    assert compare_with_single_points(scenario) == "point by point"


def test_points_beyond_float_range_leave_the_others_batched(compare_with_single_points):
    chain = "chain: {estimate: given, rows: [[rest, 1e-200 if r > 8 else r / 10], [1e-210, rest]]}"
    assert compare_with_single_points(build_scenario(chain, "solve: stationary", DRAWS)) == "batch"


def test_draws_around_cases_of_chains_are_batched(compare_with_single_points):
    scenario = build_scenario(
        f"{BASE}\n  chain: {{estimate: adjust, scale: {{1: {{0: q}}}}}}",
        "solve: hitting, target: 0",
        "sweep: cases, over: {low: {q: 0.5 * p}, high: {q: 2}}",
        "time: result.steps.2",
    ).replace("points:", "plans:")
    scenario += f"  points: {{{DRAWS}, collect: {{plans: plans}}}}\n"
    assert compare_with_single_points(scenario) == "batch"


def test_batch_is_split_by_memory_limit(compare_with_single_points, monkeypatch):
    monkeypatch.setattr("markovkit.component.batch_partition.MAX_BATCH_ENTRIES", 4 * 16)
    scenario = build_scenario(
        "chain: {estimate: given, rows: [[rest, r / 10], [1, 0]]}", "solve: stationary", DRAWS
    )
    assert compare_with_single_points(scenario) == "batch"


@pytest.mark.parametrize("solver", SOLVERS[:1] + SOLVERS[3:] + DISCRETE_SOLVERS)
def test_drawn_vector_as_row_matches_single_points(compare_with_single_points, solver):
    chain = "chain: {estimate: given, transitions: {0: row, 1: {0: q, 2: rest}, 2: {2: 1}}}"
    sweep = "sweep: draws, count: 12, over: {row: {dirichlet: {0: 1, 1: 0, 2: 3}}}"
    scenario = build_scenario(chain, solver.replace("{0: r, 1: -2}", "row"), sweep)
    scenario = scenario.replace("params:", "params:\n  row: {0: 0.5, 1: 0.25, 2: 0.25}")
    assert compare_with_single_points(scenario) == "batch"


@pytest.mark.parametrize(
    "solver",
    [
        "solve: stationary",
        "solve: hitting, target: 0",
        "solve: absorption, start: 0",
        "solve: rewards, by_state: r, until: 0",
        "solve: rewards, by_state: r, until: 0, horizon: 3",
        "solve: rewards, by_state: r, horizon: 0",
        "solve: distribution, start: 0, after: 0",
    ],
)
@pytest.mark.parametrize("rows", ["[[r / r]]", "[[0, r / r], [1, 0]]"])
def test_degenerate_chain_matches_single_points(compare_with_single_points, rows, solver):
    sweep = "sweep: grid, over: {r: {first: 1, last: 8}}"
    scenario = build_scenario(f"chain: {{estimate: given, rows: {rows}}}", solver, sweep)
    assert compare_with_single_points(scenario) == "batch"


@pytest.mark.parametrize(
    ("solver", "expected_method"),
    [
        ("solve: stationary", "batch"),
        ("solve: distribution, after: 3", "batch"),
        ("solve: hitting, target: b, joint: true", "batch"),
        ("solve: hitting, target: b", "point by point"),
    ],
)
def test_adjusted_second_order_chain(compare_with_single_points, solver, expected_method):
    model_steps = (
        "data: {read: sequences, items: [[a, a, b, a, b, b, a, a, a, b, b, b, a]]}\n"
        "  fit: {estimate: mle, order: 2}\n"
        "  chain: {estimate: adjust, set: {a > a: {b: r / 10}}}"
    )
    assert compare_with_single_points(build_scenario(model_steps, solver, DRAWS)) == expected_method
