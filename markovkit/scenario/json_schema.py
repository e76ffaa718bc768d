"""The JSON Schema of scenario files, for completion and validation in editors."""

from markovkit.component.base import COMPONENT_KINDS
from markovkit.component.docstrings import get_headline
from markovkit.errors import InputError
from markovkit.registry import ComponentEntry, Registry
from markovkit.scenario.decoders import get_record_decoder
from markovkit.scenario.decoders.base import JsonSchema
from markovkit.scenario.decoders.references import STEP_SCHEMA

_INTEGER_SCHEMA: JsonSchema = {"type": ["integer", "string"]}
_RESERVED_KEY_SCHEMAS: dict[str, JsonSchema] = {
    "of": {
        "anyOf": [{"type": "string"}, STEP_SCHEMA],
        "description": "The step whose result is the input.",
    },
    "expect": {"type": "object", "description": "Expected values, by their paths in the result."},
    "golden": {"type": ["boolean", "object"], "description": "false, or {within: ...}."},
    "seed": _INTEGER_SCHEMA | {"description": "The random seed for this step only."},
}


def build_scenario_schema(registry: Registry) -> JsonSchema:
    """Return the schema of a scenario that may use any component in `registry`."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "markovkit scenario",
        "type": "object",
        "required": ["steps"],
        "additionalProperties": False,
        "properties": {
            "title": {"type": "string"},
            "about": {"type": "string"},
            "seed": _INTEGER_SCHEMA,
            "exact": {"type": "boolean", "description": "Compute in fractions where possible."},
            "params": {"type": "object"},
            "steps": {"type": "object", "additionalProperties": STEP_SCHEMA},
        },
        "$defs": {"step": _build_step_schema(registry)},
    }


def _build_step_schema(registry: Registry) -> JsonSchema:
    entry_groups: dict[tuple[str, str], list[ComponentEntry]] = {}
    for entry in registry.entries:
        if entry.verb in COMPONENT_KINDS:
            entry_groups.setdefault((entry.verb, entry.name), []).append(entry)
    names_by_verb: dict[str, list[str]] = {verb: [] for verb in COMPONENT_KINDS}
    option_rules = []
    for (verb, name), entries in entry_groups.items():
        names = [name, *dict.fromkeys(f"{entry.plugin}:{name}" for entry in entries)]
        names_by_verb[verb] += names
        condition = _build_verb_schema(verb, names)
        if verb == "space":  # Beside another verb, "space" is an option.
            other_verbs = [{"required": [other]} for other in COMPONENT_KINDS if other != verb]
            condition["not"] = {"anyOf": other_verbs}
        option_schemas = [_build_options_schema(entry) for entry in entries]
        option_rules.append({"if": condition, "then": {"anyOf": option_schemas}})
    return {
        "type": "object",
        "anyOf": [_build_verb_schema(verb, names) for verb, names in names_by_verb.items()],
        "allOf": option_rules,
    }


def _build_verb_schema(verb: str, names: list[str]) -> JsonSchema:
    return {"required": [verb], "properties": {verb: {"enum": names}}}


def _build_options_schema(entry: ComponentEntry) -> JsonSchema:
    verb_schema: JsonSchema = {"description": get_headline(entry.cls)}
    try:
        return get_record_decoder(entry.cls).build_schema(
            _RESERVED_KEY_SCHEMAS | {entry.verb: verb_schema}
        )
    except InputError:  # A plugin's invalid option must break only the scenarios that use it.
        return {}
