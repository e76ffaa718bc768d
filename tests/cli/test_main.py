"""Behavior that all commands share: output width, exit statuses and startup imports."""

import subprocess
import sys

import pytest

from markovkit.scenario.loader import list_bundled_scenarios


@pytest.mark.parametrize(
    "arguments",
    [["list"], ["list", "solve"], *(["run", name] for name in list_bundled_scenarios())],
)
def test_output_fits_80_columns(invoke_cli, monkeypatch, arguments):
    monkeypatch.setenv("COLUMNS", "80")
    result = invoke_cli(*arguments)
    assert result.exit_code == 0
    assert max(map(len, result.output.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["run", "moood"], 'did you mean "mood"'),
        (["run", "mood", "--set", "chear=1"], 'did you mean "cheer"'),
        (["run", "mood", "--set", "cheer=high"], "cheer"),
        (["run", "mood", "--set", "cheer"], "NAME=VALUE"),
        (["run", "mood", "--step", "weak"], 'did you mean "week"'),
        (["run", "mood", "--plugin", "none.py"], "no plugin file"),
        (["run", "."], "is a directory"),
        (["list", "pathz"], 'did you mean "paths"'),
    ],
)
def test_invalid_input_exits_2_without_traceback(invoke_cli, arguments, expected_message):
    result = invoke_cli(*arguments)
    assert result.exit_code == 2
    assert expected_message in result.stderr
    assert "Traceback" not in result.output


def test_small_scenario_imports_no_slow_library():
    slow_modules = {"numba", "scipy", "pyarrow", "matplotlib", "pooch", "jinja2", "rich"}
    code = f"""
        import sys, markovkit.cli
        markovkit.run("mood")
        print({slow_modules} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
