"""Fixtures for the tests of the core and the plugins."""

import json
import os
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

import markovkit as mk
from markovkit.cli import main


@pytest.fixture
def data_directory():
    """The directory of public data sets."""
    if not os.environ.get("MARKOVKIT_DATA"):
        pytest.skip("MARKOVKIT_DATA is not set to the directory of public data sets")
    return Path(os.environ["MARKOVKIT_DATA"])


@pytest.fixture
def expected_values(data_directory):
    """Reference results for the public data sets."""
    return json.loads((data_directory / "answers.json").read_text())


@pytest.fixture
def write_file(tmp_path, monkeypatch):
    """A function that writes bytes or dedented text in a temporary working directory."""
    monkeypatch.chdir(tmp_path)

    def write_file(content, name="s.yaml"):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        is_binary = isinstance(content, bytes)
        path.write_bytes(content if is_binary else textwrap.dedent(content).encode())
        return path

    return write_file


@pytest.fixture
def run_scenario(write_file):
    """A function that runs a scenario from its YAML text."""
    return lambda text, **options: mk.run(write_file(text), **options)


@pytest.fixture
def get_error_message(run_scenario):
    """A function that runs an invalid scenario and returns the message of its `InputError`."""

    def get_error_message(text, **options):
        with pytest.raises(mk.InputError) as exception_info:
            run_scenario(text, **options)
        return str(exception_info.value)

    return get_error_message


@pytest.fixture
def invoke_cli(write_file):
    """A function that runs the command line in this process."""

    def invoke_cli(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return invoke_cli
