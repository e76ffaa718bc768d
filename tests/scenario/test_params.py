"""Tests of scenario parameters and their overrides."""

from fractions import Fraction

import pytest

import markovkit as mk

PARAMS_SCENARIO = """\
params: {p: 0.5, q: p / 2, side: "h", first: {h: p, t: rest}}
steps:
  coin:
    estimate: given
    transitions: {h: {t: p, h: rest}, t: {h: q, t: rest}}
  one: {solve: distribution, start: $side}
  mixed: {solve: distribution, start: first, after: 0}
"""


def test_override_updates_dependent_params(run_scenario):
    results = run_scenario(PARAMS_SCENARIO, params={"p": 0.2, "side": "t"})
    assert results["one"].distribution["h"] == 0.1
    assert results["mixed"].distribution["t"] == 0.8
    assert run_scenario(PARAMS_SCENARIO, params={"first": "{t: 1}"})["mixed"].distribution["t"] == 1


def test_exact_scenario_keeps_params_as_fractions(run_scenario):
    assert run_scenario("exact: true\n" + PARAMS_SCENARIO)["one"].distribution["t"] == Fraction(
        1, 2
    )


def test_expect_is_skipped_only_if_its_params_are_overridden(run_scenario):
    text = PARAMS_SCENARIO + "  x: {solve: stationary, expect: {distribution.h: 0.9}}"
    run_scenario(text, params={"q": 0.3})
    with pytest.raises(mk.ExpectationError, match=r"s.yaml:8:\d+: x.distribution.h is 0.333"):
        run_scenario(text, params={"side": "t"})


STEPS_SECTION = "steps: {x: {estimate: given, transitions: {a: {a: 1}}}}"
DOUBLING_PARAMS = "".join(f'  p{n + 1}: "$p{n}$p{n}"\n' for n in range(60))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("  p: é\x01\n", "2:7: a scenario must be UTF-8 text without control characters"),
        ("  since: 2024-01-02\n", '2:10: "2024-01-02" looks like a date'),
        ("  p:\u00a01\n  q: 2\n", "has a no-break space"),
        ("  since: 1/2/2024\n", "looks like a date"),
        ("  p: 10^400 / 3\n", "too large"),
        ("  p: 0^-0.5\n", "divides by zero"),
        (f"  p: {'(0 < ' * 60}1{' < 2)' * 60}\n", 'with "and"'),
        (f'  p0: "x"\n{DOUBLING_PARAMS}', "22:8: parameters may add at most 1,000,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_ambiguous_or_exponential_param_is_rejected(get_error_message, params, message):
    assert message in get_error_message(f"params:\n{params}{STEPS_SECTION}")


@pytest.mark.parametrize(
    ("value", "expected_suffix"),
    [
        ("sunny", 'choose from "rate", "rest", or put quotes around text'),
        ("rates", 'there is no parameter "rates"; did you mean "rate"?'),
        ("very sunny", "; if this is text, put quotes around it"),
        ("2024-01-02", "add spaces to it, or put quotes around text"),
        ("rate = 1", "; compare with =="),
        ("1/0", "divides by zero"),
    ],
)
def test_invalid_param_suggests_quotes_only_if_it_may_be_text(
    get_error_message, value, expected_suffix
):
    message = get_error_message(f"params:\n  rate: 1\n  p: {value}\n{STEPS_SECTION}")
    assert message.endswith(expected_suffix)
