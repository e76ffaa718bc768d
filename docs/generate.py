"""Generates components.md from the docstrings and fields of the installed components."""

import re
from collections.abc import Iterator
from pathlib import Path

from markovkit.component.docstrings import get_description
from markovkit.registry import CORE_PLUGIN, ComponentEntry, get_default_registry
from markovkit.report.component_reference import (
    describe_options,
    describe_signature,
    group_entries_by_verb,
)

OUTPUT_PATH = Path(__file__).with_name("components.md")


def escape_markdown(text: str) -> str:
    return re.sub(r"[|*<\[\\]", r"\\\g<0>", text)


def render_component(entry: ComponentEntry) -> Iterator[str]:
    plugin_suffix = "" if entry.plugin == CORE_PLUGIN else f" ({entry.plugin} plugin)"
    yield from ["", f"### `{entry}`{plugin_suffix}"]
    yield from ["", escape_markdown(get_description(entry.cls))]
    if signature := describe_signature(entry):
        yield from ["", signature]
    if options := describe_options(entry):
        yield from ["", "| Option | Type | Default | Meaning |", "|---|---|---|---|"]
    for option in options:
        cells = (option.type_name, option.default.removeprefix("default "), option.help)
        yield f"| `{option.name}` | {' | '.join(map(escape_markdown, cells))} |"


def render_reference() -> str:
    lines = [
        "# Components",
        "",
        "`docs/generate.py` writes this page. `markovkit list NAME` shows the same in a terminal.",
    ]
    for verb, entries in group_entries_by_verb(get_default_registry()).items():
        lines += ["", f"## {verb}"]
        for entry in entries:
            lines += render_component(entry)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_reference(), encoding="utf-8")
