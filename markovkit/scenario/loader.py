"""Loading of a scenario file, or of a single Python call, into a plan."""

import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TypedDict

from markovkit.errors import (
    ErrorCollector,
    InputError,
    SourceLocation,
    attach_location,
    quoted,
    suggest_choice,
)
from markovkit.registry import Registry
from markovkit.scenario.decoders.scalars import BooleanDecoder
from markovkit.scenario.nodes import (
    MappingNode,
    Node,
    PythonValueNode,
    ScalarNode,
    format_key,
    make_unknown_key_error,
    require_mapping,
)
from markovkit.scenario.params import Params
from markovkit.scenario.plan import Plan
from markovkit.scenario.plan_builder import SEED_DECODER, PlanBuilder
from markovkit.scenario.scope import FileAccess, Scope
from markovkit.scenario.yaml_parser import parse_yaml, read_scenario_text

TOP_LEVEL_KEYS = ("title", "about", "seed", "exact", "params", "steps")
SCENARIO_SUFFIXES = (".yaml", ".yml")

_STEP_NAME_PATTERN = r"\w[\w -]{0,99}"


class _Settings(TypedDict, total=False):
    title: str
    about: str
    seed: int
    exact: bool


def list_bundled_scenarios() -> dict[str, Path]:
    """Return the paths of the scenarios that are distributed with markovkit, by name."""
    directory = Path(import_module("markovkit_scenarios").__path__[0])
    return {path.stem: path for path in sorted(directory.glob("*.yaml"))}


def resolve_scenario_path(name: str | Path) -> Path:
    """Resolve `name` to a file, with or without its suffix, or else to a bundled scenario."""
    for path in (Path(name), *(Path(f"{name}{suffix}") for suffix in SCENARIO_SUFFIXES)):
        if path.exists() and not path.is_dir():
            return path
    bundled_paths = list_bundled_scenarios()
    if str(name) in bundled_paths:
        return bundled_paths[str(name)]
    if Path(name).is_dir():
        raise InputError(f"{name} is a directory", hint="name one scenario in it")
    siblings = [
        path for path in sorted(Path(name).parent.glob("*")) if path.suffix in SCENARIO_SUFFIXES
    ]
    hint = suggest_choice(name, [*siblings, *bundled_paths])
    raise InputError(f"there is no scenario {name}", hint=hint)


def load_scenario(path: Path, registry: Registry, download: bool = False) -> Plan:
    """Validate the scenario at `path` and return its plan, or raise all its errors together.

    Args:
        download: Whether to download remote files that have no local copy.
    """
    errors = ErrorCollector()
    document = parse_yaml(read_scenario_text(path), str(path), errors)
    root = require_mapping(document, 'a scenario, with "steps"')
    for key, _ in root.pairs:
        if format_key(key) not in TOP_LEVEL_KEYS:
            errors.add_error(make_unknown_key_error(key, TOP_LEVEL_KEYS, "a scenario"))
    params_section = _get_section(root, "params", errors)
    steps_section = _get_section(root, "steps", errors)
    if not steps_section.pairs and not errors.has_errors:
        errors.add_error(root.make_error('a scenario needs "steps"'))

    params = Params(params_section, errors)
    settings = _decode_settings(root, errors)
    files = FileAccess(path.parent, download)
    builder = PlanBuilder(registry, params, files, steps_section.to_dict())
    for key, node in steps_section.pairs:
        with errors.collect_errors(), attach_location(key.location):
            name = format_key(key)
            if not re.fullmatch(_STEP_NAME_PATTERN, name):
                raise key.make_error(f"a step name is letters, digits, _ and -, not {quoted(name)}")
            builder.add_step(name, node)
    errors.errors.sort(key=_get_line_and_column)
    errors.raise_errors()
    return Plan(
        registry=registry, params=params, steps=builder.steps, files=files, path=path, **settings
    )


def build_call_plan(step: Mapping[str, object], registry: Registry, exact: bool) -> Plan:
    """Return a plan with one step, named "". `step` holds Python values, and its verb first."""
    params = Params(MappingNode(None, []), ErrorCollector())
    builder = PlanBuilder(registry, params, FileAccess())
    try:
        builder.add_step("", PythonValueNode(None, step))
    except InputError as error_group:
        verb = next(iter(step))
        for error in error_group.errors:
            if error.location in (verb, "of"):  # The caller passed these by position.
                error.location = None
        raise
    return Plan(registry=registry, params=params, steps=builder.steps, exact=exact)


def _get_section(root: MappingNode, name: str, errors: ErrorCollector) -> MappingNode:
    """Return the mapping under the key `name`, or an empty one if it is missing or invalid."""
    node = root.to_dict().get(name)
    if node is not None and not node.is_null:
        with errors.collect_errors():
            return require_mapping(node, f"a mapping from names to {name}")
    return MappingNode(root.location, [])


def _decode_settings(root: MappingNode, errors: ErrorCollector) -> _Settings:
    settings: _Settings = {}
    empty_scope = Scope({}, FileAccess())
    for name, node in root.to_dict().items():
        if node.is_null:
            continue
        with errors.collect_errors():
            match name:
                case "title":
                    settings["title"] = _require_text(node)
                case "about":
                    settings["about"] = _require_text(node)
                case "seed":
                    settings["seed"] = SEED_DECODER.decode_node(node, empty_scope)
                case "exact":
                    settings["exact"] = BooleanDecoder().decode_node(node, empty_scope)
    return settings


def _require_text(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        raise node.make_error(f"expected text, not {node}")
    return node.text


def _get_line_and_column(error: InputError) -> tuple[int, int]:
    location = error.location
    return (location.line, location.column) if isinstance(location, SourceLocation) else (0, 0)
