"""An inner sweep that sets the same parameter as an outer sweep."""

import pytest

import markovkit as mk

SCENARIO = """
    params: {p: 0.1}
    steps:
      chain: {estimate: given, rows: [[p, rest], [0.5, 0.5]]}
      inner: {sweep: cases, over: {a: {}, b: {p: VALUE}}, collect: {x: chain.transitions.0.0}}
      outer: {sweep: grid, over: {p: [0.2, 0.4]}, collect: {inner: inner.table}}
"""


def test_inner_sweep_expression_uses_outer_value(run_scenario):
    results = run_scenario(SCENARIO.replace("VALUE", "p / 2"))
    assert results["outer"].table["x"] == [0.2, 0.1, 0.4, 0.2]


def test_inner_sweep_constant_emits_note(run_scenario):
    with pytest.warns(mk.Note, match='"inner" sets the param "p" itself'):
        run_scenario(SCENARIO.replace("VALUE", "0.05"))
