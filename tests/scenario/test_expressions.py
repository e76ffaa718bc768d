"""Tests of expression parsing and evaluation."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

import markovkit as mk
from markovkit.scenario.expressions import compile_expression

BINDINGS = {
    "lambda": Fraction(2),
    "x": Fraction(0),
    "plan": "A",
    "cost": mk.Vector(["well", 3], [5.0, 7.0]),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5/6", Fraction(5, 6)),
        ("1e-3", Fraction(1, 1000)),
        ("12% - 1", Fraction(-22, 25)),
        ("010", 10),
        ("2^3", 8),
        ("-2**2", -4),
        ("2^3^2", 512),
        ("2 * 3^2", 18),
        ("1 - 0.7 - 0.3", 0),
        ("1 - exp(-lambda)", 1 - math.exp(-2)),
        ("sqrt(4/9) + abs(-1) + floor(2.5)", Fraction(11, 3)),
        ("max(1, $lambda, mod(-1, 4)) - min(1, 2)", 2),
        ("1/x if x else 9", 9),
        ("0 <= x < 1 and not lambda == 3", True),
        ("3 if plan == 'A' else 4", 3),
        ("cost.well + cost['well'] + cost[3]", 17),
        ("0.5^100000", 0),
    ],
)
def test_expression_evaluates_to_expected_value(text, expected):
    assert compile_expression(text)(BINDINGS) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("9**9**9", "too large"),
        ("3999999^3999999", "too large"),
        ("1e308 * 10.0^300 * exp(1)", "too large"),
        ("1e-999999999", "out of range"),
        ("1/x", "divides by zero"),
        ("log(0)", "is undefined"),
        ("(-8)^(1/3)", "is undefined"),
        ("0,5", "point"),
        ("lambda % 2", "mod"),
        ("2(3)", r"write \*"),
        ("plan + 1", "text"),
        ("__import__('os')", "no function"),
        ("x.__class__", "only a vector"),
        ("[1][0]", "expected a number"),
        ("-" * 900 + "1", "nested|expected"),
        ("(" * 400 + "1" + ")" * 400, "expected"),
        ("1+" * 600 + "1", "at most"),
    ],
)
def test_invalid_expression_raises_input_error(text, message):
    with pytest.raises(mk.InputError, match=message):
        compile_expression(text)(BINDINGS)


@pytest.mark.parametrize("dtype", [object, float])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 / x", "divides by zero"),
        ("x / x", "divides by zero"),
        ("mod(1, x)", "divides by zero"),
        ("x ^ -1", "divides by zero"),
        ("log(x)", "is undefined"),
        ("sqrt(x - 1)", "is undefined"),
        ("exp(1000 * x)", "is too large"),
    ],
)
def test_array_evaluation_reports_the_cause_of_an_arithmetic_error(text, message, dtype):
    with pytest.raises(mk.InputError, match=message):
        compile_expression(text)({"x": np.array([Fraction(0), Fraction(2)], dtype)})


def generate_formula(rng, depth):
    if not depth:
        return rng.choice(["x", "x", "2", "3", "-1"])
    a, b, c = (generate_formula(rng, depth - 1) for _ in range(3))
    formulas = [
        f"({a} + {b})",
        f"({a} * {b})",
        f"max({a}, {b})",
        f"({a} if {b} < {c} else {b})",
        f"({a} / x if x != 0 else {b})",
        f"({a} - ({b} > 0 or {c} > 0))",
    ]
    return rng.choice(formulas)


@pytest.mark.parametrize("seed", range(40))
def test_array_evaluation_matches_elementwise_python(seed):
    text = generate_formula(random.Random(seed), 3)
    points = [Fraction(n) for n in (-4, -1, 0, 1, 2)]
    expected = [float(eval(text, {"x": x})) for x in points]
    for array in (np.array(points, object), np.array(points, float)):
        actual = np.broadcast_to(compile_expression(text)({"x": array}), len(points))
        assert actual.astype(float) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    ["x*0.1 <= 0.3", "x*0.1 > 1.2", "x*0.1 == 0.7", "floor(x*0.1/0.3)", "mod(x*0.1, 0.3) == 0"],
)
def test_float_thresholds_match_exact_arithmetic(text):
    expression = compile_expression(text)
    expected = [float(expression({"x": Fraction(x)})) for x in range(100)]
    assert expression({"x": np.arange(100.0)}).astype(float).tolist() == expected
