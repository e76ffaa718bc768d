"""The commands that describe the installed components: `list` and `schema`."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain

import click

from markovkit.cli.options import load_registry, plugin_option
from markovkit.cli.output import get_terminal_width, print_lines, print_text
from markovkit.errors import InputError, quoted, suggest_choice
from markovkit.registry import ComponentEntry, Registry
from markovkit.report.component_reference import (
    group_entries_by_verb,
    render_component_help,
    render_component_list,
)
from markovkit.report.text_wrapping import wrap_text
from markovkit.scenario.json_schema import build_scenario_schema
from markovkit.scenario.loader import list_bundled_scenarios


@click.command("list")
@click.argument("name", required=False)
@plugin_option
def list_components(name: str | None) -> None:
    """List the components, or print the help of one.

    NAME is a component, a verb, a plugin, or a bundled scenario whose source is printed.
    """
    registry = load_registry()
    width = get_terminal_width()
    if name is None:
        print_lines(_render_overview(registry, width))
        return
    entries = list(chain.from_iterable(group_entries_by_verb(registry).values()))
    if matches := _find_entries(name, entries):
        print_lines(
            line for entry in matches for line in (*render_component_help(entry, width), "")
        )
    elif name in list_bundled_scenarios():
        print_text(list_bundled_scenarios()[name].read_text(encoding="utf-8"))
    elif name in registry.load_errors:
        raise InputError(f"the plugin {quoted(name)} failed to load: {registry.load_errors[name]}")
    else:
        hint = suggest_choice(name, [*(entry.name for entry in entries), *list_bundled_scenarios()])
        raise InputError(f"there is no component {quoted(name)}", hint=hint)


def _render_overview(registry: Registry, width: int) -> Iterator[str]:
    yield from render_component_list(registry, width)
    yield ""
    yield "bundled scenarios:"
    yield from wrap_text(", ".join(list_bundled_scenarios()), width, "  ")
    yield ""
    yield "\"markovkit list NAME\" shows a component's options, or a scenario's source."


def _find_entries(name: str, entries: Sequence[ComponentEntry]) -> list[ComponentEntry]:
    """Return the components called `name`, or else those of the verb or plugin called `name`."""
    matches = [entry for entry in entries if name in (entry.name, f"{entry.plugin}:{entry.name}")]
    return matches or [entry for entry in entries if name in (entry.verb, entry.plugin)]


@click.command("schema")
@plugin_option
def print_schema() -> None:
    """Print the JSON Schema of scenarios, for editors."""
    print_lines([json.dumps(build_scenario_schema(load_registry()), indent=2)])
