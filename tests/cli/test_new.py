"""`markovkit new`. The scaffolded plugin is installed and tested in test_packaging.py."""

import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest
import yaml

import markovkit as mk


def test_new_scenario_runs_and_validates_against_its_schema(invoke_cli):
    assert invoke_cli("new", "scenario", "models/my churn").exit_code == 0
    path = Path("models/my churn.yaml")
    schema_name = re.match(r"# yaml-language-server: \$schema=(\S+)", path.read_text())[1]
    schema = json.loads((path.parent / schema_name).read_text())
    jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    assert mk.run(path)["long_run"].distribution["active"] == pytest.approx(3 / 4)
    assert invoke_cli("update", path).exit_code == 0
    assert invoke_cli("check", "models").exit_code == 0


def test_new_scenario_runs_with_commented_steps_enabled(invoke_cli, write_file):
    invoke_cli("new", "scenario", "s.yaml")
    text = re.sub(r"  customers:\n(    .*\n)+", "", Path("s.yaml").read_text())
    write_file(re.sub(r"# (log|customers):", r"\1:", text))
    write_file("customer,month,status\na,0,active\na,1,active\na,2,idle\na,3,active\n", "log.csv")
    assert invoke_cli("run", "s.yaml", "--step", "customers").exit_code == 0


@pytest.mark.parametrize(
    ("subcommand", "existing_path"),
    [("scenario", "x.yaml"), ("scenario", "x.yml"), ("plugin", "x/README.md")],
)
def test_new_does_not_overwrite_existing_file(invoke_cli, write_file, subcommand, existing_path):
    write_file("original", existing_path)
    result = invoke_cli("new", subcommand, "x")
    assert result.exit_code == 2
    assert "already exists" in result.output
    assert [path.read_text() for path in Path().rglob("*") if path.is_file()] == ["original"]


def test_new_scenario_preserves_existing_schema(invoke_cli, write_file):
    schema_path = write_file("{}", "markovkit.schema.json")
    assert invoke_cli("new", "scenario", "x").exit_code == 0
    assert schema_path.read_text() == "{}"


@pytest.mark.parametrize("name", ["2fast", "a b", 'a"', "x-", "stationary", "text", "pytest"])
def test_new_plugin_rejects_invalid_or_conflicting_name(invoke_cli, name):
    assert invoke_cli("new", "plugin", name).exit_code == 2
    assert not list(Path().iterdir())


def test_new_plugin_does_not_list_markovkit_as_dependency(invoke_cli):
    invoke_cli("new", "plugin", "markovkit-My-Solver")
    pyproject = tomllib.loads(Path("markovkit-My-Solver/pyproject.toml").read_text())
    project = pyproject["project"]
    assert project["entry-points"]["markovkit"] == {"my_solver": "markovkit_my_solver"}
    assert "markovkit" not in str(project["dependencies"])
    assert "markovkit" not in str(project["optional-dependencies"])
    assert "markovkit" not in str(pyproject["build-system"])
