"""`markovkit demo` and `markovkit check` on the scenarios in the repository."""

from pathlib import Path

from markovkit.scenario.loader import list_bundled_scenarios


def test_demo_matches_every_bundled_golden_file(invoke_cli):
    result = invoke_cli("demo")
    assert result.exit_code == 0
    assert f"{len(list_bundled_scenarios())} match" in result.output


def test_check_passes_on_examples_directory(invoke_cli, data_directory):
    assert invoke_cli("check", Path(__file__).parents[2] / "examples").exit_code == 0
