"""Tests of the forms of a step's `expect`."""

import re

import pytest

from markovkit.scenario.loader import list_bundled_scenarios

COIN_SCENARIO = "steps:\n  coin: {estimate: given, states: [h, t], rows: [[.5, .5], [.25, .75]]}\n"


@pytest.mark.parametrize(
    ("assertion", "should_pass"),
    [
        ("distribution.h: 1/3", True),
        ("distribution.h: 0.3333", False),
        ("distribution.h: {value: 0.33, within: 0.01}", True),
        ("distribution.h: {value: 0.33, within: 1%}", False),
        ("distribution.h: {min: 0.3, max: 0.4}", True),
        ("distribution: {min: 0.4}", False),
        ("distribution: [1/3, 2/3]", True),
        ("distribution: [1/3]", False),
        ("distribution: 1/3", False),
        ("distribution: null", False),
        ('classes[0]["t"]: 2/3', True),
        ("distribution: {value: coin.transitions.t, within: 0.1}", True),
        ("distribution: coin.transitions.t", False),
    ],
)
def test_run_exit_code_reflects_assertion(invoke_cli, write_file, assertion, should_pass):
    path = write_file(
        f"{COIN_SCENARIO}  x:\n    solve: stationary\n    expect:\n      {assertion}\n"
    )
    assert invoke_cli("run", path).exit_code == (0 if should_pass else 1)


def test_check_reports_failed_assertion_on_exact_result_above_float_max(invoke_cli, write_file):
    text = list_bundled_scenarios()["drunkards-walk"].read_text("utf-8")
    result = invoke_cli("check", write_file(re.sub("by_state: .*", "by_state: -1e308", text)))
    assert result.exit_code == 1
    assert "e+308, but" in result.output
