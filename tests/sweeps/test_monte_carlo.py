"""`sweep: draws`, and `solve: summary` on the tables that it produces."""

import math
import statistics

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import markovkit as mk

MODEL = """\
params: {p: 0.5, q: 0.25, x: 1, row: {a: 0.5, b: rest}, name: "h"}
steps:
  coin: {estimate: given, transitions: {h: {t: p, h: rest}, t: {h: q, t: rest}}}
  steady: {solve: stationary}
"""
pytestmark = pytest.mark.filterwarnings("ignore:.*nothing that is collected")


def make_scenario(over, count=20_000):
    collect = "collect: {h: steady.distribution.h}"
    return f"{MODEL}  s: {{sweep: draws, count: {count}, over: {{{over}}}, {collect}}}\n"


@pytest.mark.parametrize(
    ("distribution", "reference"),
    [
        ("beta: {alpha: 0.5, beta: 3}", stats.beta(0.5, 3)),
        ("beta: {mean: 0.4, sd: 0.2}", stats.beta(2, 3)),
        ("gamma: {shape: 3, rate: 4}", stats.gamma(3, scale=0.25)),
        ("gamma: {shape: 0.2, scale: 4}", stats.gamma(0.2, scale=4)),
        ("gamma: {mean: 12, sd: 6}", stats.gamma(4, scale=3)),
        ("lognormal: {meanlog: log(2), sdlog: 0.5}", stats.lognorm(0.5, scale=2)),
        ("lognormal: {mean: 2, sd: 2}", stats.lognorm(math.log(2) ** 0.5, scale=2**0.5)),
        ("normal: {mean: -x, sd: 3}", stats.norm(-1, 3)),
        ("uniform: {min: 2, max: 5}", stats.uniform(2, 3)),
        ("uniform: {mean: 0, sd: 1}", stats.uniform(-(3**0.5), 12**0.5)),
    ],
)
def test_samples_pass_kolmogorov_smirnov_test(run_scenario, distribution, reference):
    samples = run_scenario(make_scenario(f"x: {{{distribution}}}"))["s"].table["x"]
    assert stats.kstest(samples, reference.cdf).pvalue > 0.001


def test_dirichlet_samples_are_vectors_with_beta_marginals(run_scenario):
    scenario = make_scenario("row: {dirichlet: {a: 2, b: 5, c: 0}}", count=5000)
    vectors = run_scenario(scenario)["s"].table["row"]
    assert stats.kstest([vector["a"] for vector in vectors], stats.beta(2, 5).cdf).pvalue > 0.001
    assert {vector["c"] for vector in vectors} == {0}
    assert [vector["a"] + vector["b"] for vector in vectors] == approx([1] * 5000)


def test_adding_draws_or_parameters_preserves_existing_samples(run_scenario):
    beta = "{beta: {alpha: 2, beta: 2}}"
    small_scenario = make_scenario(f"p: {beta}", count=5)
    small_table = run_scenario(small_scenario)["s"].table
    large_table = run_scenario(make_scenario(f"q: {beta}, p: {beta}", count=50))["s"].table
    assert small_table["draw"] == [1, 2, 3, 4, 5]
    assert small_table["p"] == large_table["p"][:5] != large_table["q"][:5]
    assert small_table["p"] != run_scenario(small_scenario, seed=1)["s"].table["p"]
    assert large_table["h"] == approx([row["q"] / (row["p"] + row["q"]) for row in large_table])


def test_zero_standard_deviation_yields_the_mean(run_scenario):
    scenario = make_scenario("x: {gamma: {mean: 0, sd: 0}}", count=3)
    assert run_scenario(scenario)["s"].table["x"] == [0, 0, 0]


@pytest.mark.parametrize(
    ("over", "expected_message"),
    [
        ("p: {beta: {mean: 0.5, sd: 0.5}}", '"sd" must be below 0.5'),
        ("p: {beta: {alpha: 1, sd: 0.5}}", 'expected "alpha" and "beta", or "mean" and "sd"'),
        ("p: {gamma: {shape: 0, rate: 1}}", '"shape" must be greater than 0'),
        ("p: {gama: {shape: 1, rate: 1}}", 'did you mean "gamma"'),
        ("p: {}", "expected exactly one distribution"),
        ("p: {uniform: {min: 1, max: 0}}", "must not be below"),
        ("x: {lognormal: {meanlog: 2000, sdlog: 1}}", "the samples overflow"),
        ("p: {dirichlet: {a: 1, b: 1}}", "generates a vector, but the parameter is a number"),
        ("name: {normal: {mean: 0, sd: 1}}", "generates a number, but the parameter is a string"),
        ("row: {dirichlet: {a: 0, b: 0}}", "at least one above 0"),
    ],
)
def test_invalid_distribution_is_rejected_with_location(get_error_message, over, expected_message):
    message = get_error_message(make_scenario(over))
    assert message.startswith("s.yaml:5:")
    assert expected_message in message


def test_error_in_draw_includes_sampled_values(get_error_message):
    message = get_error_message(make_scenario("p: {uniform: {min: 1.5, max: 1.6}}"))
    assert "(at draw = 1, p = 1.5" in message


def test_summary_matches_statistics_module(run_scenario):
    scenario = make_scenario("p: {uniform: {min: 0, max: 1}}", count=99)
    results = run_scenario(scenario + "  summary: {solve: summary}")
    assert results["summary"].table["column"] == ["p", "h"]
    values = results["s"].table["h"]
    quantiles = statistics.quantiles(values, n=40, method="inclusive")
    expected = {
        "mean": statistics.mean(values),
        "sd": statistics.stdev(values),
        "2.5%": quantiles[0],
        "50%": quantiles[19],
        "97.5%": quantiles[-1],
    }
    row = results["summary"].table[1]
    assert {name: row[name] for name in expected} == approx(expected)


def test_summary_groups_by_columns_that_distinguish_rows_of_a_draw():
    rows = [
        {"draw": draw, "case": case, "dose": dose, "fixed": dose + 1, "y": draw + dose * sign}
        for draw in (1, 2, 3, 4, 5)
        for case, sign in (("up", 1), ("down", -1))
        for dose in (10, 20)
    ]
    table = mk.solve("summary", rows, columns="y", quantiles=[]).table
    assert list(table.columns) == ["case", "dose", "column", "mean", "sd"]
    assert table["mean"] == [13, 23, -7, -17]
    assert mk.solve("summary", rows, columns="y", by=[]).table["mean"] == [3]


def test_summary_handles_vectors_infinity_and_missing_values():
    table = mk.Table(
        {
            "v": [mk.Vector("ab", [value, 0.1]) for value in (1, 2, 3)],
            "steps": np.array([1, 3, math.inf]),
            "partial": [1, None, 2],
            "won": [True, False, False],
            "word": ["a", "b", "c"],
        }
    )
    with pytest.warns(mk.Note, match='1 empty cell.* of "partial"'):
        rows = {row["column"]: row for row in mk.solve("summary", table).table}
    means = {name: row["mean"] for name, row in rows.items()}
    assert means == {"v.a": 2, "v.b": 0.1, "steps": math.inf, "partial": 1.5, "won": 1 / 3}
    assert rows["v.b"]["sd"] == 0
    assert [rows["steps"][name] for name in ("sd", "50%", "97.5%")] == [None, 3, math.inf]
    with pytest.raises(mk.InputError, match="is not numeric"):
        mk.solve("summary", table, columns="word")
