"""`sweep: grid` and `sweep: cases`, and how the runner repeats steps at their points."""

import pickle

import attrs
import pytest
from pytest import approx

import markovkit as mk
from markovkit.registry import get_default_registry
from markovkit.runner.run import run_plan
from markovkit.scenario.loader import load_scenario

MODEL = """\
params: {p: 0.5, q: 0.25}
steps:
  coin: {estimate: given, transitions: {h: {t: p, h: rest}, t: {h: q, t: rest}}}
  steady: {solve: stationary}
"""
COLLECT = "collect: {h: steady.distribution.h}"


def test_grid_evaluates_cartesian_product(run_scenario):
    over = "{p: [0.1, 1/2], q: {first: 0.1, last: 0.3, step: 0.1}}"
    table = run_scenario(f"{MODEL}  s: {{sweep: grid, over: {over}, {COLLECT}}}")["s"].table
    points = [(p, q) for p in (0.1, 0.5) for q in (0.1, 0.2, 0.3)]
    assert list(zip(table["p"], table["q"], strict=True)) == points
    assert table["h"] == approx([q / (p + q) for p, q in points])


def test_nested_sweep_adds_inner_columns(run_scenario):
    table = run_scenario(
        f"{MODEL}  inner: {{sweep: cases, over: {{base: {{}}, even: {{q: p}}}}, {COLLECT}}}\n"
        "  outer: {sweep: grid, over: {p: [0.25, 0.75]}, collect: {all: inner.table}}"
    )["outer"].table
    assert list(table.columns) == ["p", "case", "h"]
    assert table["h"] == approx([0.5, 0.5, 0.25, 0.5])


def test_grid_over_column_values_refits_each_group(run_scenario, write_file):
    write_file("shop,state\nx,a\nx,a\nx,b\nx,a\ny,a\ny,b\ny,a\n", "log.csv")
    table = run_scenario("""
        params: {shop: "x"}
        steps:
          log: {read: table, path: log.csv, state: state, where: {shop: $shop}}
          fit: {estimate: mle}
          by_shop:
            sweep: grid
            over: {shop: {path: log.csv, column: shop}}
            collect: {p: fit.transitions.a.b}
    """)["by_shop"].table
    assert list(table) == [{"shop": "x", "p": 0.5}, {"shop": "y", "p": 1}]


def test_points_use_common_random_numbers(run_scenario):
    results = run_scenario(
        f"{MODEL}  walk: {{sample: paths, start: h, length: 30}}\n"
        "  s: {sweep: grid, over: {p: [0.5, 0.1, 0.5]}, collect: {path: walk.paths.0}}"
    )
    first_path, second_path, third_path = results["s"].table["path"]
    assert first_path == third_path == results["walk"].paths[0] != second_path


def test_step_independent_of_swept_parameters_runs_once(run_scenario):
    call_count = 0

    @attrs.frozen
    class CountingReader(mk.Reader[mk.States]):
        def read(self, context):
            nonlocal call_count
            call_count += 1
            return mk.States("ht")

    class Plugin:
        @mk.hookimpl
        def markovkit_readers(self):
            return {"counting": CountingReader}

    scenario = MODEL.replace("given,", "given, space: {read: counting},")
    scenario += f"  s: {{sweep: grid, over: {{p: [0.1, 0.2]}}, {COLLECT}}}\n"
    scenario += "  t: {sweep: grid, over: {q: [0.1, 0.2]}, collect: {s: s}}"
    run_scenario(scenario, plugins=[Plugin()])
    assert call_count == 1


def test_error_at_point_includes_parameter_values(get_error_message):
    message = get_error_message(f"{MODEL}  s: {{sweep: grid, over: {{p: [0.5, 1.5]}}, {COLLECT}}}")
    assert message.startswith("s.yaml:3:")
    assert message.endswith("(at p = 1.5)")


def test_sweep_warns_about_parameter_without_effect(run_scenario):
    model = MODEL.replace("q: 0.25", "q: 0.25, r: 1")
    with pytest.warns(mk.Note, match='depends on the param "r"'):
        run_scenario(f"{model}  s: {{sweep: grid, over: {{r: [1, 2]}}, {COLLECT}}}")


def test_executor_receives_picklable_function_and_items(write_file):
    class PicklingExecutor(mk.Executor):
        def map(self, function, items):
            function, items = pickle.loads(pickle.dumps((function, items)))
            return iter(pickle.loads(pickle.dumps(list(map(function, items)))))

    path = write_file(f"{MODEL}  s: {{sweep: grid, over: {{p: [0.25, 0.75]}}, {COLLECT}}}")
    results = run_plan(load_scenario(path, get_default_registry()), executor=PicklingExecutor())
    assert results["s"].table["h"] == [0.5, 0.25]


def test_swept_seed_parameter_matches_literal_seeds(run_scenario):
    def make_step(name, seed):
        return f"  {name}: {{sample: occupancy, start: h, length: 500, seed: {seed}}}\n"

    seeds = list(range(9))
    results = run_scenario(
        MODEL.replace("q: 0.25", "q: 0.25, replicate: 0")
        + "".join(make_step(f"seed{seed}", seed) for seed in seeds)
        + make_step("walk", "replicate")
        + f"  s: {{sweep: grid, over: {{replicate: {seeds}}}, collect: {{h: walk.share.h}}}}"
    )
    expected = [results[f"seed{seed}"].share["h"] for seed in seeds]
    assert list(results["s"].table["h"]) == expected
    assert len(set(expected)) > 5


def test_expect_of_upstream_step_is_checked_unless_override_changes_value(invoke_cli, write_file):
    path = write_file(MODEL.replace("t: rest}}}", "t: rest}}, expect: {transitions.h.t: 0.9}}"))
    assert invoke_cli("run", path, "--step", "steady", "--set", "p=1/2").exit_code == 1
    assert invoke_cli("run", path, "--step", "steady", "--set", "p=0.4").exit_code == 0
