"""The manifest, and the imports that it avoids."""

import json
import subprocess
import sys
from itertools import product

import markovkit as mk
from markovkit.component.manifest import MANIFEST
from markovkit.registry import Registry
from markovkit.testing.manifest_generator import generate_records

RUN_MOOD = """
import sys
from markovkit.__main__ import run_cli
sys.argv[1:] = ["run", "mood"]
try:
    run_cli()
except SystemExit as error:
    assert error.code == 0
"""
MOOD_COMPONENTS = {"given", "distribution", "stationary", "paths", "serial"}


def list_imported_modules(code):
    script = f"{code}\nimport json, sys; print(json.dumps(list(sys.modules)))"
    return set(json.loads(subprocess.check_output([sys.executable, "-c", script]).splitlines()[-1]))


def test_manifest_is_current():
    assert tuple(generate_records()) == MANIFEST, (
        "run python -m markovkit.testing.manifest_generator"
    )


def test_manifest_entries_agree_with_entries_from_hooks():
    def describe_entry(entry):
        return (
            entry.plugin,
            entry.cls,
            entry.is_input_optional,
            entry.takes_input,
            entry.instead_of_input,
        )

    registry = Registry()
    hook_registry = Registry()
    hook_entries = [
        entry for entry in hook_registry.entries if entry.verb not in ("view", "executor")
    ]
    result_types = {entry.result_type for entry in hook_entries}
    for verb, name in {(entry.verb, entry.name) for entry in hook_entries}:
        entries = registry.find_entries(verb, name)
        expected = hook_registry.find_entries(verb, name)
        assert list(map(describe_entry, entries)) == list(map(describe_entry, expected))
        for entry, result_type in product(entries, result_types):
            assert entry.may_accept(result_type) or not issubclass(result_type, entry.input_types)


def test_component_missing_from_manifest_is_found_through_hooks(monkeypatch):
    outdated_manifest = [record for record in MANIFEST if record.name != "mixing"]
    monkeypatch.setattr("markovkit.registry.MANIFEST", outdated_manifest)
    assert Registry().find_entries("solve", "mixing")[0].cls is mk.Mixing


def test_import_markovkit_loads_no_library():
    modules = list_imported_modules("import markovkit")
    assert modules.isdisjoint({"attrs", "numpy", "pluggy", "yaml", "markovkit.registry"})


def test_every_public_name_resolves():
    assert [name for name in mk.__all__ if getattr(mk, name) is None] == []


def test_chain_has_notebook_display_before_any_api_function_is_used():
    code = "import markovkit as mk; assert '<table' in mk.Chain([[1]])._repr_html_()"
    assert "markovkit.api" not in list_imported_modules(code)


def test_small_scenario_imports_no_unused_component_or_slow_library():
    modules = list_imported_modules(RUN_MOOD)
    assert modules.isdisjoint({"jinja2", "numba", "pooch", "pyarrow", "scipy"})
    entries = Registry().entries
    used_modules = {
        entry.cls.__module__
        for entry in entries
        if entry.name in MOOD_COMPONENTS and entry.plugin == "markovkit"
    }
    used_modules.add(mk.Power.__module__)  # `distribution` shares its code.
    assert modules & {entry.cls.__module__ for entry in entries} <= used_modules
