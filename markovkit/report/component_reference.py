"""Describes the registered components, for `markovkit list` and docs/components.md."""

import enum
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from markovkit.component.base import COMPONENT_KINDS
from markovkit.component.docstrings import get_description, get_headline, parse_option_help
from markovkit.component.protocols import has_summary
from markovkit.component.result_access import describe_type
from markovkit.registry import CORE_PLUGIN, ComponentEntry, Registry
from markovkit.report.text_wrapping import wrap_paragraphs, wrap_text
from markovkit.scenario.decoders import get_record_decoder
from markovkit.scenario.dispatch import describe_input_types
from markovkit.scenario.scope import format_param_value


class OptionDescription(NamedTuple):
    name: str
    type_name: str
    default: str  # "required", "default VALUE" or empty.
    help: str


def describe_options(entry: ComponentEntry) -> list[OptionDescription]:
    """Return the options of a component, with the required ones first."""
    if entry.verb not in COMPONENT_KINDS:
        return []
    decoder = get_record_decoder(entry.cls)
    help_by_name = parse_option_help(entry.cls)
    return [
        OptionDescription(
            name,
            type_name=decoder.field_decoders[name].expected,
            default=_describe_default(decoder.fields[name].default),
            help=help_by_name.get(name, ""),
        )
        for name in sorted(decoder.fields, key=lambda name: name not in decoder.required_names)
    ]


def _describe_default(default: object) -> str:
    if default is attrs.NOTHING:
        return "required"
    # The attrs stubs declare the class `Factory` as a function.
    is_factory = isinstance(default, attrs.Factory)  # type: ignore[arg-type]
    if default is None or default == () or is_factory:
        return ""
    if isinstance(default, tuple | list):
        return f"default [{', '.join(map(format_param_value, default))}]"
    if isinstance(default, enum.Enum):
        default = default.value
    return f"default {format_param_value(default)}"


def describe_signature(entry: ComponentEntry) -> str:
    """Return a component's input types, and its result type or result fields."""
    if entry.verb not in COMPONENT_KINDS:
        return ""
    result_type = entry.result_type
    if not has_summary(result_type) and attrs.has(result_type):
        names = [field.name for field in attrs.fields(result_type)]
        output = ", ".join(f'"{name}"' for name in names if not name.startswith("_"))
    else:
        output = describe_type(entry.result_type)
    inputs = describe_input_types([entry])
    return f"Input: {inputs}. Output: {output}." if inputs else f"Output: {output}."


def group_entries_by_verb(registry: Registry) -> dict[str, list[ComponentEntry]]:
    """Return the step components and the executors, in display order. Views are not listed."""
    return {
        verb: [entry for entry in registry.entries if entry.verb == verb]
        for verb in (*COMPONENT_KINDS, "executor")
    }


def render_component_list(registry: Registry, width: int) -> Iterator[str]:
    """Yield a headline for each component, then the error of each plugin that failed to load."""
    for index, (verb, entries) in enumerate(group_entries_by_verb(registry).items()):
        if index > 0:
            yield ""
        yield f"{verb}:"
        for entry in entries:
            line = f"{entry.name:<13} {get_headline(entry.cls)}{_format_plugin_suffix(entry)}"
            yield from wrap_text(line, width, "  ", " " * 16)
    for name, reason in registry.load_errors.items():
        yield ""
        yield from wrap_text(f'The plugin "{name}" failed to load: {reason}', width)


def render_component_help(entry: ComponentEntry, width: int) -> Iterator[str]:
    yield f"{entry}{_format_plugin_suffix(entry)}"
    description = f"{get_description(entry.cls)}\n\n{describe_signature(entry)}"
    yield from wrap_paragraphs(description, width, "  ")
    options = describe_options(entry)
    if options:
        yield ""
    for option in options:
        type_and_default = "; ".join(filter(None, (option.type_name, option.default)))
        yield from wrap_text(f"{option.name} ({type_and_default})", width, "  ", "    ")
        yield from wrap_text(option.help, width, "      ")


def _format_plugin_suffix(entry: ComponentEntry) -> str:
    return "" if entry.plugin == CORE_PLUGIN else f" [{entry.plugin}]"
