"""`markovkit run`."""

import json
from pathlib import Path

import markovkit as mk


def test_json_output_applies_set_and_step(invoke_cli):
    result = invoke_cli("run", "mood", "--json", "--set", "cheer=1/3", "--step", "long_run")
    document = json.loads(result.stdout)
    assert list(document["results"]) == list(document["diagnostics"]) == ["long_run"]
    assert document["results"]["long_run"]["distribution"] == {"happy": "2/3", "sad": "1/3"}


def test_json_output_encodes_infinity_as_string(invoke_cli, write_file):
    scenario_path = write_file("""
        steps:
          chain: {estimate: given, rows: [[0, 1], [1, 0]]}
          convergence: {solve: convergence}
    """)
    document = json.loads(invoke_cli("run", scenario_path, "--json").stdout)
    assert document["results"]["convergence"] == {"steps": "inf"}


def test_run_escapes_control_characters_and_ignores_markup(invoke_cli, write_file):
    scenario_path = write_file(
        r'steps: {chain: {estimate: given, states: ["[red]x\e]0;y\a"], rows: [[1]]}}'
    )
    assert r"[red]x\x1b]0;y\x07" in invoke_cli("run", scenario_path).output


def test_run_prints_exact_hitting_time_above_float_max(invoke_cli, write_file):
    scenario_path = write_file("""
        exact: true
        steps:
          chain: {estimate: given, rows: [[rest, 1e-200 * 1e-200], [0, 1]]}
          hitting: {solve: hitting, target: 1}
    """)
    result = invoke_cli("run", scenario_path)
    assert result.exit_code == 0
    assert "1" + "0" * 40 in result.output
    assert mk.run(scenario_path)["hitting"].steps[0] == 10**400


def test_out_does_not_overwrite_input_file(invoke_cli, write_file):
    write_file("page\na\nb\na\n", "visits.csv")
    scenario_path = write_file("""
        steps:
          visits: {read: table, path: visits.csv, state: page}
          chain: {estimate: mle}
    """)
    result = invoke_cli("run", scenario_path, "--out", ".")
    assert result.exit_code == 2
    assert "which the scenario reads" in result.stderr
    assert Path("visits.csv").read_text() == "page\na\nb\na\n"
    assert not Path("chain.csv").exists()
