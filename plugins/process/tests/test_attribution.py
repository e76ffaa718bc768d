"""`solve: attribution`."""

import itertools
import json
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import pytest

import markovkit as mk


def test_public_channel_paths_match_reference_values(run_scenario, data_directory, expected_values):
    expected = expected_values["channel_paths.csv"]
    results = run_scenario(f"""
        steps:
          paths: {{read: paths, path: {json.dumps(str(data_directory / "channel_paths.csv"))}}}
          credit: {{solve: attribution}}
    """)
    journeys = results["paths"]
    for key in ("rows", "conversions", "nulls"):
        assert journeys.summary()[key] == expected[key]
    assert len(set(map(tuple, journeys.paths))) == expected["distinct_paths"]

    result = results["credit"]
    assert result.conversion == pytest.approx(expected["p_conversion"], rel=1e-12)
    assert dict(result.removal_effect) == pytest.approx(expected["removal_effect"], rel=1e-9)
    assert dict(result.conversions) == pytest.approx(expected["attributed"], rel=1e-9)
    assert sum(result.value.values()) == pytest.approx(journeys.value.sum())

    counts = Counter()
    rows = zip(journeys.paths, journeys.conversions, journeys.nulls, strict=True)
    for path, conversions, nulls in rows:
        counts.update({(path[-1], "<conv>"): conversions, (path[-1], "<null>"): nulls})
        for transition in itertools.pairwise(["<start>", *path]):
            counts[transition] += conversions + nulls
    states = expected["states"]
    count_matrix = [[counts[source, target] for target in states] for source in states]
    assert count_matrix == expected["counts"]


@pytest.mark.parametrize(
    "steps",
    [
        """estimate: given
            transitions:
              start: {a: 1/2, b: 1/2}
              a: {b: 1/2, lost: 1/2}
              b: {buy: 1/2, lost: 1/2}
              buy: {buy: 1}
              lost: {lost: 1}
          credit: {solve: attribution, start: start, target: buy}""",
        """read: paths
            items: {a: [0, 2], a > b: [1, 1], b: [2, 2]}
          credit: {solve: attribution}""",
    ],
    ids=["chain", "paths"],
)
def test_two_channels_have_exact_removal_effects(run_scenario, steps):
    result = run_scenario(f"""
        exact: true
        steps:
          model:
            {steps}
    """)["credit"]
    assert result.conversion == Fraction(3, 8)
    assert dict(result.removal_effect) == {"a": Fraction(1, 3), "b": 1}
    assert dict(result.share) == {"a": Fraction(1, 4), "b": Fraction(3, 4)}


def solve_without_channel(items, order, removed_channel):
    """Return the expected conversions and value after deleting the states of `removed_channel`."""
    transition_counts = Counter()
    visit_counts = Counter()
    rewards = defaultdict(lambda: np.zeros(2))
    for path, (conversions, nulls, value) in items.items():
        channels = [None] * order + path.split(" > ")
        histories = [
            tuple(channels[start : start + order]) for start in range(len(channels) - order + 1)
        ]
        for source, target in itertools.pairwise([*histories, None]):
            transition_counts[source, target] += conversions + nulls
            visit_counts[source] += conversions + nulls
        rewards[histories[-1]] += conversions, value
    states = [state for state in visit_counts if state[-1] != removed_channel]
    count_matrix = [[transition_counts[source, target] for target in states] for source in states]
    system = np.diag([visit_counts[state] for state in states]) - count_matrix
    return np.linalg.solve(system, [rewards[state] for state in states])[0]


@pytest.mark.parametrize("order", [1, 2, 3])
def test_removal_effects_match_deleting_each_channel(order):
    rng = np.random.default_rng(order)
    items = {}
    for _ in range(80):
        conversions = int(rng.integers(3))
        path = rng.choice(list("abcd"), rng.integers(1, 6))
        nulls = int(rng.integers(0 if conversions else 1, 5))
        items[" > ".join(path)] = [conversions, nulls, conversions * rng.random()]
    result = mk.solve("attribution", mk.read("paths", items=items), order=order)
    baseline = solve_without_channel(items, order, "")
    conversion_effects, value_effects = np.transpose(
        [1 - solve_without_channel(items, order, channel) / baseline for channel in result.share]
    )
    total_value = sum(value for _, _, value in items.values())
    assert result.conversion == pytest.approx(baseline[0])
    assert np.asarray(result.removal_effect) == pytest.approx(conversion_effects)
    expected_value = total_value * value_effects / value_effects.sum()
    assert np.asarray(result.value) == pytest.approx(expected_value)


@pytest.mark.parametrize("order", [1, 2])
def test_tiny_removal_effect_is_accurate_and_zero_effect_is_exact(order):
    journeys = mk.read("paths", items={"a": [1e15, 0], "b": [1, 0], "c": [0, 5]})
    effects = mk.solve("attribution", journeys, order=order).removal_effect
    assert effects["b"] == pytest.approx(1e-15, rel=1e-12, abs=0)
    assert effects["c"] == 0
