"""No command replaces a file that markovkit did not write."""

import json
import shutil
from pathlib import Path

import pytest

import markovkit as mk
from markovkit.cli import golden

SCENARIO = """
    params: {leave: 0.25}
    steps:
      visits: {estimate: given, transitions: {h: {t: leave, h: rest}, t: {h: 1}}}
      steady: {solve: stationary}
      model: {estimate: ngram, text: Dogs nap. Cats nap.}
"""
COMMANDS = [
    ("check --junit results.xml", "results.xml", '<?xml version="1.0"?><testsuite name="pytest"/>'),
    ("check --junit results.xml --report site", "site/index.html", "<h1>markovkit</h1>"),
    ("check --junit results.xml --report site", "results.xml", "steps: {}"),
    ("check s.yaml mood --report site", "site/mood.html", "<p>mine</p>"),
    ("run s.yaml --out data --report site", "site/index.html", "<!doctype html><body>"),
    ("run s.yaml --out data --report site", "data/steady.distribution.csv", "state,share\nh,1\n"),
    ("run s.yaml --out data", "data/visits.transitions.csv", "from,h,t\nh,1,2\n"),
    ("run s.yaml --out data", "data/model.csv", "\ufefffield,value\r\nowner,amy\r\n"),
    ("run s.yaml --out data", "data/visits.dot", "digraph chain { a -> b }"),
    ("run s.yaml --out data", "data/visits.mmd", "flowchart LR\n  a --> b\n"),
    ("run s.yaml --out data", "data/model.npz", "not an archive"),
    ("demo", "markovkit-demo/index.html", "<p>mine</p>"),
    ("update", "golden/s.json", '{"name": "mine"}'),
    ("update", "golden/s.json", '{"format": 1, "results": [1, 2]}'),
    ("update", "golden/s.json", '{"line": 1}\n{"line": 2}\n'),
]


@pytest.fixture(autouse=True)
def write_scenario(write_file, monkeypatch):
    path = write_file(SCENARIO)
    monkeypatch.setattr(golden, "list_bundled_scenarios", lambda: {"s": path})


def read_all_files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(("command", "file_name", "content"), COMMANDS)
def test_foreign_file_is_kept_until_force_and_own_output_is_replaced(
    invoke_cli, write_file, command, file_name, content
):
    path = write_file(content.encode(), file_name)
    original_files = read_all_files()
    result = invoke_cli(*command.split())
    assert result.exit_code == 2
    assert str(path) in result.output
    assert "--force" in result.output
    assert read_all_files() == original_files

    assert invoke_cli(*command.split(), "--force").exit_code != 2
    assert path.read_bytes() != content.encode()
    write_file(SCENARIO.replace("h:", "heads:"))
    assert invoke_cli(*command.split()).exit_code != 2


def test_junit_does_not_replace_scenario(invoke_cli):
    original = Path("s.yaml").read_text()
    assert invoke_cli("check", "--junit", "s.yaml").exit_code == 2
    assert Path("s.yaml").read_text() == original


def test_empty_file_is_replaced(invoke_cli, write_file):
    path = write_file("", "results.xml")
    invoke_cli("check", "--junit", path)
    assert "<testsuite" in path.read_text()


def test_out_keeps_export_that_user_edited(invoke_cli):
    invoke_cli("run", "s.yaml", "--out", "data")
    path = Path("data/steady.distribution.csv")
    path.write_bytes(path.read_bytes() + b"total,1\r\n")
    assert invoke_cli("run", "s.yaml", "--out", "data").exit_code == 2
    assert path.read_bytes().endswith(b"total,1\r\n")


def test_out_replaces_an_unrecorded_export_only_if_it_is_identical(invoke_cli):
    invoke_cli("run", "s.yaml", "--out", "data")
    Path("data/.markovkit-out.json").unlink()
    assert invoke_cli("run", "s.yaml", "--out", "data").exit_code == 0
    Path("data/.markovkit-out.json").unlink()
    with Path("data/steady.distribution.csv").open("a") as file:
        file.write("my note,1\n")
    assert invoke_cli("run", "s.yaml", "--out", "data").exit_code == 2
    assert "my note" in Path("data/steady.distribution.csv").read_text()


def test_out_recognizes_exports_of_several_scenarios(invoke_cli, write_file):
    invoke_cli("run", "s.yaml", "--out", "data")
    invoke_cli("run", "mood", "--out", "data")
    write_file(SCENARIO.replace("h:", "heads:"))
    assert invoke_cli("run", "s.yaml", "--out", "data").exit_code == 0


def test_python_update_keeps_file_that_is_not_golden(write_file):
    path = write_file('{"name": "mine"}', "golden/s.json")
    (check_result,) = mk.check("s.yaml", update=True)
    assert check_result.status == "error"
    assert path.read_text() == '{"name": "mine"}'


@pytest.mark.parametrize(
    "corrupt_text",
    [
        lambda text: text[:100],
        lambda text: "",
        lambda text: text.replace(
            '  "results"', '<<<<<<< HEAD\n=======\n  "arrays": "x",\n>>>>>>> b\n  "results"'
        ),
        lambda text: json.dumps(json.loads(text.replace("0.25", "0.3")), sort_keys=True, indent=8),
    ],
)
def test_update_replaces_damaged_or_reformatted_golden_file(invoke_cli, corrupt_text):
    invoke_cli("update")
    path = Path("golden/s.json")
    original = path.read_text()
    path.write_text(corrupt_text(original))
    assert invoke_cli("update").exit_code == 0
    assert path.read_text() == original


def test_new_scenario_keeps_existing_files(invoke_cli, write_file):
    schema_path = write_file("mine", "markovkit.schema.json")
    shutil.copy("s.yaml", "copy.txt")
    assert invoke_cli("new", "scenario", "s").exit_code == 2
    assert invoke_cli("new", "scenario", "other").exit_code == 0
    assert Path("s.yaml").read_text() == Path("copy.txt").read_text()
    assert schema_path.read_text() == "mine"
