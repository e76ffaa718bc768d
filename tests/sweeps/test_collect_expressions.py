"""Arithmetic on results and parameters in `collect`."""

from fractions import Fraction

import pytest
from pytest import approx

SCENARIO = """
params: {p: 0.5, price: 10, double: 2 * p, weights: {a: 3}, c: 7}
steps:
  chain:
    estimate: given
    transitions:
      a: {a: rest, 0-4: p}
      0-4: {a: 0.25, a + c: 0.25, 0-4: rest}
      a + c: {a: 1}
  long-run: {solve: stationary}
  hit: {solve: hitting, target: 0-4}
  points:
    sweep: grid
    over: {p: {first: 1/COUNT, last: 1, step: 1/COUNT}}
    collect:
      value: EXPRESSION
"""


def build_scenario(expression, point_count):
    return SCENARIO.replace("COUNT", str(point_count)).replace("EXPRESSION", expression)


def compute_share_of_a(p):
    return 1 / (1 + 2 * p + p / 2)


@pytest.mark.parametrize(("point_count", "method"), [(2, "point by point"), (16, "batch")])
@pytest.mark.parametrize(
    ("expression", "compute_expected"),
    [
        ("20000 * long-run.distribution.a - price", lambda p: 20000 * compute_share_of_a(p) - 10),
        ("long-run.distribution.0-4 / long-run.distribution.a", lambda p: 2 * p),
        ("hit.steps.a - price", lambda p: 1 / p - 10),
        ('hit.steps["a"]*$price', lambda p: 10 / p),
        ("max(hit.steps.a, 1.5) + weights.a", lambda p: max(1 / p, 1.5) + 3),
        ("1 if hit.steps.a > 1.01 else double", lambda p: 1 if p < 1 else 2),
        ("-hit.steps.a", lambda p: -1 / p),
        ("double", lambda p: 2 * p),
        ("price-double", lambda p: 10 - 2 * p),
        ("chain.transitions.a.0-4 * 2", lambda p: 2 * p),
        # A label takes priority over the arithmetic that it spells.
        ("long-run.distribution.a + c", lambda p: p / 2 * compute_share_of_a(p)),
        ("long-run.distribution.0-4", lambda p: 2 * p * compute_share_of_a(p)),
    ],
)
def test_collect_evaluates_expression(
    run_scenario, expression, compute_expected, point_count, method
):
    results = run_scenario(build_scenario(expression, point_count))
    table = results["points"].table
    assert table["value"] == approx([compute_expected(p) for p in table["p"]])
    assert results.diagnostics["points"].method == method


def test_exact_expression_stays_a_fraction(run_scenario):
    table = run_scenario("exact: true" + build_scenario("hit.steps.a / 3", 2))["points"].table
    assert table["value"] == [Fraction(2, 3), Fraction(1, 3)]


@pytest.mark.parametrize("point_count", [2, 16])
def test_expression_of_null_result_is_null(run_scenario, point_count):
    table = run_scenario(build_scenario("2 * hit.from_start", point_count))["points"].table
    assert table["value"] == [None] * point_count


@pytest.mark.parametrize("point_count", [2, 16])
@pytest.mark.parametrize(
    ("expression", "expected_message"),
    [
        ("2 * hit.step.a", '"hit" has no "step"; did you mean "steps"?'),
        ("2 * hit.steps.a - prise", 'there is no parameter "prise"; did you mean "price"?'),
        ("2 * hit.steps.b", 'there is no state "b"'),
        ("2 * hit.steps", "expected a number, not a vector"),
        ("2 * chain", '"chain" is a chain, expected a number'),
        ("2 * hit.steps.a +", 'expected a number or a formula, not "2 * hit.steps.a +"'),
        ("1 / (hit.steps.a - 1)", '"1 / (hit.steps.a - 1)" divides by zero (at p = 1)'),
        ("2 * points.table", '"points" must come before the step that uses it'),
        ("hits.steps.a", 'there is no step "hits"; did you mean "hit"?'),
    ],
)
def test_invalid_expression_is_located(
    get_error_message, expression, expected_message, point_count
):
    message = get_error_message(build_scenario(expression, point_count))
    assert message.startswith("s.yaml:16:")
    assert expected_message in message


def test_outer_sweep_changes_param_of_inner_expression(run_scenario):
    scenario = build_scenario("price * hit.steps.a", 2) + (
        "  outer: {sweep: grid, over: {price: {first: 1, last: 9}}, collect: {rows: points}}\n"
    )
    table = run_scenario(scenario)["outer"].table
    assert table["value"] == approx([price / p for price in range(1, 10) for p in (0.5, 1)])
