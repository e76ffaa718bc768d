"""The commands `check` and `update`."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

GOLDEN_PATH = Path("golden/s.json")


def make_scenario(probability="0.25", extra_step=""):
    transitions = f"{{h: {{t: {probability}, h: rest}}, t: {{h: 1}}}}"
    return (
        "steps:\n"
        f"  coin: {{estimate: given, transitions: {transitions}}}\n"
        "  steady: {solve: stationary}\n"
        f"  {extra_step}"
    )


@pytest.fixture
def create_golden(invoke_cli, write_file):
    """A function that writes a scenario, runs `update`, and returns the golden file's content."""

    def create_golden(scenario):
        write_file(scenario)
        assert invoke_cli("update").exit_code == 0
        return GOLDEN_PATH.read_bytes()

    return create_golden


def test_check_fails_for_missing_golden_file_without_writing_it(invoke_cli, write_file):
    result = invoke_cli("check", write_file(make_scenario()))
    assert (result.exit_code, result.output.split()[0]) == (1, "missing")
    assert not GOLDEN_PATH.parent.exists()


def test_golden_file_contains_only_format_and_results(create_golden):
    document = json.loads(create_golden(make_scenario()))
    assert list(document) == ["format", "results"]
    expected_transitions = {"h": {"h": 0.75, "t": 0.25}, "t": {"h": 1}}
    assert document["results"]["coin"]["transitions"] == expected_transitions


def test_check_reports_path_and_size_of_changed_value(create_golden, invoke_cli, write_file):
    original = create_golden(make_scenario())
    result = invoke_cli("check", write_file(make_scenario("0.5")))
    assert result.exit_code == 1
    assert "coin.transitions.h.t: 0.25 -> 0.5 (+0.25, +100%)" in result.output
    assert "steady.distribution.h: 0.8 -> 0.666667 (-0.133, -16.7%)" in result.output
    assert GOLDEN_PATH.read_bytes() == original
    assert "0.25 -> 0.5" in invoke_cli("update").output
    assert invoke_cli("check").exit_code == 0


def test_check_detects_relative_change_in_tiny_probability(create_golden, invoke_cli, write_file):
    create_golden(make_scenario("1e-12"))
    assert invoke_cli("check", write_file(make_scenario("1.00001e-12"))).exit_code == 1


def test_update_keeps_file_that_matches_within_tolerance(create_golden, invoke_cli, write_file):
    original = create_golden(make_scenario())
    assert "match" in invoke_cli("update", write_file(make_scenario("0.25000000000001"))).output
    assert GOLDEN_PATH.read_bytes() == original


def test_check_reports_added_and_removed_steps(create_golden, invoke_cli, write_file):
    create_golden(make_scenario(extra_step="old: {solve: structure}"))
    result = invoke_cli("check", write_file(make_scenario(extra_step="new: {solve: structure}")))
    assert "old: step removed" in result.output
    assert "new: step added" in result.output


def test_golden_option_sets_tolerance_or_excludes_step(create_golden, invoke_cli, write_file):
    def make_tolerant_scenario(probability):
        scenario = make_scenario(probability).replace("given,", "given, golden: false,")
        return scenario.replace("stationary", "stationary, golden: {within: 1%}")

    create_golden(make_tolerant_scenario("0.25"))
    assert invoke_cli("check", write_file(make_tolerant_scenario("0.251"))).exit_code == 0
    assert invoke_cli("check", write_file(make_tolerant_scenario("0.26"))).exit_code == 1


@pytest.mark.parametrize(
    ("scenario", "expected_exit_code"),
    [
        (make_scenario("2"), 2),
        ("steps: [", 2),
        (make_scenario(extra_step="x: {solve: convergence, expect: {steps: 1}}"), 1),
    ],
)
def test_update_writes_nothing_for_invalid_input_or_failed_expect(
    create_golden, invoke_cli, write_file, scenario, expected_exit_code
):
    original = create_golden(make_scenario())
    assert invoke_cli("update", write_file(scenario)).exit_code == expected_exit_code
    assert GOLDEN_PATH.read_bytes() == original


def test_directory_check_continues_after_errors_and_skips_other_yaml(
    create_golden, invoke_cli, write_file
):
    create_golden(make_scenario())
    write_file("steps: {x: {solve: no}}", "a/invalid.yaml")
    write_file("jobs:\n  test:\n    steps: []", "workflow.yml")
    write_file(GOLDEN_PATH.read_bytes(), "golden/orphan.json")
    result = invoke_cli("check", ".", "--junit", "out.xml")
    assert (result.exit_code, result.output.splitlines()[-1]) == (2, "1 match, 1 orphan, 1 error")
    counts = ElementTree.parse("out.xml").getroot().attrib
    assert (counts["tests"], counts["failures"], counts["errors"]) == ("3", "1", "1")


def test_check_fails_if_there_is_no_scenario(invoke_cli):
    assert invoke_cli("check").exit_code == 2
    assert invoke_cli("check", "missing.yaml").exit_code == 2


def test_update_replaces_corrupt_file_but_not_newer_format(create_golden, invoke_cli):
    original = create_golden(make_scenario())
    GOLDEN_PATH.write_bytes(b"<<<<<<< HEAD\n" + original)
    assert invoke_cli("check").exit_code == 2
    invoke_cli("update")
    assert GOLDEN_PATH.read_bytes() == original
    GOLDEN_PATH.write_text('{"format": 99, "results": {}}')
    assert invoke_cli("update").exit_code == 2
    assert "99" in GOLDEN_PATH.read_text()


def test_large_values_are_stored_as_digests_and_array_file(create_golden, invoke_cli, write_file):
    def make_large_scenario(probability):
        return f"""
            steps:
              ring:
                estimate: rule
                space: {{space: range, last: 20000}}
                moves: {{state + 1: {probability} if state == 7 else 0.5, state: rest}}
                edges: wrap
              transient: {{solve: distribution, start: 7}}
              simulation: {{sample: paths, start: 7, length: 5, count: 4000}}
        """

    assert len(create_golden(make_large_scenario(0.5))) < 2000
    (array_path,) = GOLDEN_PATH.parent.glob("s.*.npz")
    assert invoke_cli("check").exit_code == 0
    output = invoke_cli("check", write_file(make_large_scenario(0.25))).output
    assert "ring.transitions.7.8: 0.5 -> 0.25" in output
    assert "transient.distribution.8: 0.5 -> 0.25" in output
    assert "simulation.paths: SHA-256" in output
    invoke_cli("update")
    assert len(list(GOLDEN_PATH.parent.iterdir())) == 2
    assert not array_path.exists()


def test_golden_file_stores_only_summary_of_data(create_golden, write_file):
    write_file("user,state\nsecret-name,a\nsecret-name,a\n", "log.csv")
    content = create_golden("steps:\n  log: {read: table, path: log.csv, id: user, state: state}")
    assert b"secret" not in content
