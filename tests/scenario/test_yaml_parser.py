"""Tests of YAML scalars, anchors and aliases."""

import pytest

COIN_SCENARIO = "steps:\n  coin: {estimate: given, states: [h, t], rows: [[.5, .5], [.25, .75]]}\n"


def test_labels_are_not_converted_to_yaml_types(run_scenario):
    labels = ["no", "on", "010", "1.10", "null", "1e3"]
    results = run_scenario(f"steps:\n  s: {{space: labels, states: [{', '.join(labels)}]}}")
    assert list(results["s"]) == labels


def test_explicit_key_overrides_merged_anchor(run_scenario):
    steps = "  a: &a {solve: distribution, start: h, after: 5}\n  b: {<<: *a, after: 1}"
    assert run_scenario(COIN_SCENARIO + steps)["b"].distribution["t"] == 0.5


@pytest.mark.parametrize("template", ["[{}]", "{{<<: [{}]}}"])
def test_exponential_alias_expansion_is_rejected(get_error_message, template):
    levels = (f"a{n + 1}: &a{n + 1} " + template.format(f"*a{n}, " * 9) for n in range(30))
    assert "aliases may repeat" in get_error_message("a0: &a0 {x: y}\n" + "\n".join(levels))
