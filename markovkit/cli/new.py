"""The scaffolding commands: `new scenario` and `new plugin`."""

import importlib.util
import json
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

import click

from markovkit.cli.options import load_registry, plugin_option
from markovkit.cli.output import print_lines
from markovkit.component.hookspecs import API_VERSION
from markovkit.errors import InputError, quoted
from markovkit.scenario.json_schema import build_scenario_schema
from markovkit.scenario.loader import SCENARIO_SUFFIXES

_TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
_SCHEMA_FILE_NAME = "markovkit.schema.json"
# Output path: template file.
_PLUGIN_TEMPLATES = {
    "README.md": "readme.txt",
    "pyproject.toml": "pyproject.txt",
    ".gitignore": "gitignore.txt",
    "src/markovkit_@name@/__init__.py": "module.txt",
    "scenarios/@name@.yaml": "example.txt",
    "scenarios/golden/@name@.json": "golden.txt",
    "tests/test_@name@.py": "tests.txt",
}


@click.group("new")
def new_group() -> None:
    """Create a scenario or a plugin. No file is overwritten."""


@new_group.command("scenario")
@click.argument("name")
@plugin_option
def create_scenario(name: str) -> None:
    """Write NAME.yaml, a commented, runnable scenario.

    The JSON Schema for editor completion is written to the same directory, unless it exists.
    """
    file_name = Path(name).name
    if name.endswith(("/", "\\")) or not file_name or file_name.startswith("."):
        raise InputError(
            f"invalid scenario name {quoted(name)}, expected a name such as churn or models/churn"
        )
    path = Path(name if name.endswith(SCENARIO_SUFFIXES) else f"{name}.yaml")
    for suffix in SCENARIO_SUFFIXES:  # NAME.yaml and NAME.yml would share a golden file.
        _require_unused_path(path.with_suffix(suffix))
    title = re.sub(r"[-_]+", " ", path.stem).capitalize()
    variables = {"title": json.dumps(title, ensure_ascii=False), "schema": _SCHEMA_FILE_NAME}
    files = {path: _render_template("scenario.txt", variables)}
    schema_path = path.with_name(_SCHEMA_FILE_NAME)
    if not schema_path.exists(follow_symlinks=False):
        files[schema_path] = json.dumps(build_scenario_schema(load_registry()), indent=2) + "\n"
    _write_files(files)
    quoted_path = shlex.quote(str(path))
    print_lines(
        [
            f"Wrote {' and '.join(map(str, files))}. Next:",
            f"  markovkit run {quoted_path}",
            f"  markovkit update {quoted_path}  # write the golden file",
        ]
    )


@new_group.command("plugin")
@click.argument("directory", metavar="NAME", type=click.Path(path_type=Path))
def create_plugin(directory: Path) -> None:
    """Write NAME/, a plugin that installs with pip.

    It has one solver, a scenario with its golden file, and tests.
    """
    _require_unused_path(directory)
    name = _normalize_plugin_name(directory.name)
    variables = {
        "name": name,
        "hyphenated_name": name.replace("_", "-"),
        "api_version": str(API_VERSION),
    }
    files = {
        directory / _substitute_variables(path, variables): _render_template(template, variables)
        for path, template in _PLUGIN_TEMPLATES.items()
    }
    _write_files(files)
    print_lines(
        [
            f"Wrote {directory}/. Its code is in src/markovkit_{name}/__init__.py. Next:",
            f"  cd {shlex.quote(str(directory))}",
            '  pip install -e ".[test]"',
            "  pytest",
            f"  markovkit run scenarios/{name}.yaml",
        ]
    )


def _normalize_plugin_name(directory_name: str) -> str:
    """Return the validated NAME of the plugin, of its solver and of its module markovkit_NAME."""
    name = directory_name.lower().replace("-", "_").removeprefix("markovkit_")
    if not re.fullmatch(r"[a-z](_?[a-z0-9]){0,40}", name):
        raise InputError(
            f"invalid plugin name {quoted(directory_name)}, expected a letter followed by up to "
            "40 letters and digits, optionally separated by - or _"
        )
    entries = load_registry().entries
    plugin_names = {entry.plugin for entry in entries}
    solver_names = {entry.name for entry in entries if entry.verb == "solve"}
    if name in plugin_names | solver_names or importlib.util.find_spec(f"markovkit_{name}"):
        raise InputError(
            f"the name {quoted(name)} is used by an installed plugin, solver or module",
            hint="choose another name",
        )
    return name


def _require_unused_path(path: Path) -> None:
    if path.exists(follow_symlinks=False):
        raise InputError(f"{path} already exists", hint="choose another name")


def _render_template(file_name: str, variables: Mapping[str, str]) -> str:
    template = (_TEMPLATE_DIRECTORY / file_name).read_text(encoding="utf-8")
    return _substitute_variables(template, variables)


def _substitute_variables(text: str, variables: Mapping[str, str]) -> str:
    """Replace each `@name@` in `text` with `variables[name]`."""
    return re.sub(r"@(\w+)@", lambda match: variables[match[1]], text)


def _write_files(files: Mapping[Path, str]) -> None:
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
