"""The pytest plugin, run in a subprocess."""

import pytest

SCENARIO = "steps:\n  coin: {{estimate: given, states: [h, t], rows: [[{}, rest], [1, 0]]}}\n"


@pytest.fixture
def project(pytester):
    """A project with one Python test, one scenario, and a YAML file that is not a scenario."""
    pytester.makepyfile(**{"tests/test_example": "def test_example(): pass"})
    pytester.makefile(".yaml", **{"models/coin": SCENARIO.format(0.5), "models/ci": "jobs: {}"})
    return pytester


def test_scenario_is_collected_as_test_that_reports_differences(project):
    project.makeini("[pytest]\ntestpaths = tests\nmarkovkit_scenarios = models")
    project.runpytest_subprocess().assert_outcomes(passed=1, failed=1)
    project.runpytest_subprocess("--markovkit-update").assert_outcomes(passed=2)
    project.makefile(".yaml", **{"models/coin": SCENARIO.format(0.75)})
    (project.path / "models/golden/orphan.json").write_text('{"format": 1, "results": {}}')
    result = project.runpytest_subprocess()
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["coin.transitions.h.h: 0.5 -> 0.75*", "*has no scenario*"])


def test_unconfigured_plugin_collects_nothing_and_does_not_import_markovkit(project):
    project.makepyfile(
        test_imports="import sys\ndef test_imports(): assert 'markovkit' not in sys.modules"
    )
    project.runpytest_subprocess().assert_outcomes(passed=2)
