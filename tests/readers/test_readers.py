"""The readers on real files, `read: sequences`, and conversions of results."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import markovkit as mk
from markovkit.report.exports import write_exports

SEQUENCES = [["a", "b"], ["c", "b"]]


@pytest.mark.parametrize("separator", [" ", ",", " > ", "\t", ";"])
def test_sequence_file_separator_is_detected(write_file, separator):
    path = write_file(f"a{separator}b\n\nc{separator}b\n", "s.txt")
    assert list(mk.read("sequences", path=path)) == SEQUENCES


def test_inline_sequences():
    assert list(mk.read("sequences", items=SEQUENCES)) == SEQUENCES
    assert list(mk.read("sequences", items=["ab", "cb"], separator="")) == SEQUENCES


def test_seattle_weather_matches_reference_values(expected_values):
    results = mk.run(Path(__file__).parents[2] / "examples/seattle-weather.yaml")
    expected = expected_values["seattle-weather.csv"]
    counts = results["weather"].counts
    assert [[counts[a][b] for b in expected["states"]] for a in expected["states"]] == expected[
        "counts"
    ]
    assert dict(results["long_run"].distribution) == approx(expected["stationary"], rel=1e-12)


def test_road_traffic_log_matches_reference_values(run_scenario, data_directory, expected_values):
    expected = expected_values["roadtraffic100traces.csv"]
    results = run_scenario(f"""
        steps:
          log:
            read: table
            path: {data_directory}/roadtraffic100traces.csv
            id: case:concept:name
            state: concept:name
            time: time:timestamp
            expect: {{sequences: 100, items: 390, states: 10}}
          fines: {{estimate: mle, ends: true}}
          top_variant: {{solve: likelihood, sequence: {expected["top_variant"]["trace"]}}}
    """)
    states = [state.replace("<", "(").replace(">", ")") for state in expected["states"]]
    log, counts = results["log"], results["fines"].counts
    assert [[counts[a][b] for b in states] for a in states] == expected["counts"]
    assert results["top_variant"].probability == approx(
        expected["top_variant"]["order1_probability"]
    )
    days = (log.times[log.offsets[1:] - 1] - log.times[log.offsets[:-1]]) / np.timedelta64(1, "D")
    assert (days.mean(), np.median(days)) == approx(
        (expected["mean_days"], expected["median_days"])
    )


def test_msnbc_sequences_match_reference_values(run_scenario, data_directory, expected_values):
    expected = expected_values["msnbc323.seq"]
    results = run_scenario(f"""
        steps:
          clicks:
            read: sequences
            path: {data_directory}/msnbc323.seq
            expect: {{sequences: 323, items: 27380}}
          site: {{estimate: mle}}
          stationary: {{solve: stationary}}
    """)
    counts = results["site"].counts
    assert [[counts[a][b] for b in expected["states"]] for a in expected["states"]] == expected[
        "counts"
    ]
    assert dict(results["stationary"].distribution) == approx(expected["stationary"], rel=1e-12)


def test_results_convert_to_pandas():
    chain = mk.Chain([[0, 1], [0.5, 0.5]], ["a", "b"])
    assert chain.transitions.to_pandas().loc["a"].to_dict() == {"a": 0, "b": 1}
    stationary = mk.solve("stationary", chain).distribution
    assert stationary.to_pandas().to_dict() == approx({"a": 1 / 3, "b": 2 / 3})
    paths = mk.sample("paths", chain, start="a", length=2, count=2).paths.to_pandas()
    assert paths.to_numpy().tolist() == [[0, 0, "a"], [0, 1, "b"], [1, 0, "a"], [1, 1, "b"]]
    table = mk.Table({"n": np.arange(2), "p": [mk.Vector("ab", [1, 2])] * 2}).to_pandas()
    assert table.to_dict("list") == {"n": [0, 1], "p.a": [1, 1], "p.b": [2, 2]}


def test_exported_labels_are_not_spreadsheet_formulas(run_scenario, tmp_path):
    results = run_scenario("""
        exact: true
        steps:
          chain: {estimate: given, states: ["=1+1", "-2"], rows: [[0, 1], [1/2, 1/2]]}
          stationary: {solve: stationary}
          Stationary: {solve: structure}
          sample: {sample: paths, start: "=1+1", length: 2}
    """)
    paths = write_exports(results, tmp_path / "new/out")
    rows_by_file = {p.name: list(csv.reader(p.read_text("utf-8-sig").splitlines())) for p in paths}
    assert len({name.lower() for name in rows_by_file}) == len(paths)
    assert rows_by_file["stationary.distribution.csv"][1:] == [
        ["'=1+1", str(1 / 3)],
        ["-2", str(2 / 3)],
    ]
    assert rows_by_file["chain.transitions.csv"][:2] == [
        ["from", "'=1+1", "-2"],
        ["'=1+1", "0.0", "1.0"],
    ]
    assert rows_by_file["sample.paths.csv"][1:] == [["0", "0", "'=1+1"], ["0", "1", "-2"]]
    assert not any(
        cell[:1] == "=" for rows in rows_by_file.values() for row in rows for cell in row
    )
    with pytest.raises(mk.InputError, match="cannot write"):
        write_exports(results, paths[0])


def test_labeled_pandas_objects_are_accepted_as_mappings():
    counts = pd.crosstab(pd.Series(list("aaab")), pd.Series(list("abba")))
    chain = mk.estimate("mle", counts=counts)
    assert chain.transitions["a"]["b"] == approx(2 / 3)
    rewards = mk.solve("rewards", chain, by_state=pd.Series({"b": 5, "a": 1}), horizon=1)
    assert rewards.value == {"a": 1, "b": 5}
