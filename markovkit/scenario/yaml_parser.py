"""YAML text to nodes. Only PyYAML's events are used, so no types are inferred or constructed."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

import yaml

from markovkit.errors import ErrorCollector, InputError, SourceLocation, attach_location, quoted
from markovkit.io.files import open_text
from markovkit.scenario.nodes import MappingNode, Node, ScalarNode, SequenceNode, format_key

MAX_CHARACTERS = 10_000_000
MAX_DEPTH = 50
MAX_ALIASED_VALUES = 250_000
CHARACTERS_PER_VALUE = 100  # A long scalar counts as several values toward MAX_ALIASED_VALUES.

_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


def read_scenario_text(path: Path) -> str:
    with attach_location(str(path)), open_text(path) as file:
        try:
            text = file.read(MAX_CHARACTERS + 1)
        except UnicodeError:
            raise InputError("a scenario must be saved as UTF-8") from None
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"a scenario has at most {MAX_CHARACTERS:,} characters")
        return text


def parse_yaml(text: str, file_name: str, errors: ErrorCollector) -> Node:
    """Return the root node of `text`. Recoverable errors are added to `errors`, others raised."""
    try:
        return _Composer(yaml.parse(text, _LOADER), file_name, errors).compose_document()
    except yaml.MarkedYAMLError as error:
        raise _make_syntax_error(error, text, file_name) from None
    except yaml.YAMLError:
        raise _make_control_character_error(text, file_name) from None


def _make_control_character_error(text: str, file_name: str) -> InputError:
    match = yaml.reader.Reader.NON_PRINTABLE.search(text)
    preceding_lines = text[: match.start() if match else 0].split("\n")
    return InputError(
        "a scenario must be UTF-8 text without control characters",
        location=SourceLocation(file_name, len(preceding_lines), len(preceding_lines[-1]) + 1),
    )


def _make_syntax_error(error: yaml.MarkedYAMLError, text: str, file_name: str) -> InputError:
    # PyYAML has no error codes: only `context` names the construct that was being parsed.
    context = str(error.context)
    is_unterminated = "simple key" in context or "quoted" in context
    mark = error.context_mark if is_unterminated else error.problem_mark
    assert mark
    lines = text.split("\n")
    line = lines[mark.line] if mark.line < len(lines) else ""
    previous_line = lines[mark.line - 1] if 0 < mark.line <= len(lines) else ""
    if "\t" in line:
        hint = "indent with spaces, not tabs"
    elif "\u00a0" in previous_line + line:
        hint = "use ASCII spaces: this line or the previous one has a no-break space"
    elif "flow" in context:
        hint = "close each bracket, and put quotes around a value that contains [ ] { } or a comma"
    elif "quoted" in context:
        hint = "close the quotes, and use single quotes around a backslash"
    elif line.count(": ") > 1 or "token" in context:
        hint = "put quotes around text that contains a colon or begins with a symbol"
    else:
        hint = "check the indentation"
    location = SourceLocation(file_name, mark.line + 1, mark.column + 1)
    return InputError(f"this is not valid YAML ({error.problem})", location=location, hint=hint)


class _Subtree(NamedTuple):
    """A node, with its size and height after alias expansion."""

    node: Node
    value_count: int
    height: int


class _Composer:
    """Builds nodes from parser events, and enforces the limits on nesting and aliases."""

    def __init__(
        self, events: Iterator[yaml.Event], file_name: str, errors: ErrorCollector
    ) -> None:
        self._events = events
        self._file_name = file_name
        self._errors = errors
        self._anchors: dict[str | None, _Subtree] = {}
        self._aliased_value_count = 0

    def compose_document(self) -> Node:
        roots = [
            self._compose_node(event, depth=0).node
            for event in self._events
            if isinstance(event, yaml.NodeEvent)
        ]
        roots = [root for root in roots if not root.is_null]
        if len(roots) > 1:
            raise roots[1].make_error(
                "a file must contain only one scenario", hint='remove the "---" above this line'
            )
        return roots[0] if roots else ScalarNode(SourceLocation(self._file_name, 1, 1), "")

    def _compose_node(self, event: yaml.NodeEvent, depth: int) -> _Subtree:
        mark = event.start_mark
        assert mark
        location = SourceLocation(self._file_name, mark.line + 1, mark.column + 1)
        if isinstance(event, yaml.AliasEvent):
            return self._resolve_alias(event.anchor, location, depth)
        event = cast("yaml.ScalarEvent | yaml.CollectionStartEvent", event)
        if event.tag is not None:
            raise InputError(
                "YAML tags are not supported", location=location, hint="put quotes around text"
            )
        if isinstance(event, yaml.ScalarEvent):
            node = ScalarNode(location, event.value, not event.style)
            subtree = _Subtree(node, 1 + len(event.value) // CHARACTERS_PER_VALUE, 0)
        else:
            subtree = self._compose_collection(event, location, depth)
        if event.anchor is not None:
            self._anchors[event.anchor] = subtree
        return subtree

    def _compose_collection(
        self, event: yaml.CollectionStartEvent, location: SourceLocation, depth: int
    ) -> _Subtree:
        _validate_depth(depth + 1, location)
        self._anchors.pop(event.anchor, None)  # An alias to an enclosing collection is an error.
        children = []
        while isinstance(child_event := next(self._events), yaml.NodeEvent):
            children.append(self._compose_node(child_event, depth + 1))
        child_nodes = [child.node for child in children]
        node: Node
        if isinstance(event, yaml.SequenceStartEvent):
            node = SequenceNode(location, child_nodes)
        else:
            node = self._compose_mapping(child_nodes, location, bool(event.flow_style))
        value_count = 1 + sum(child.value_count for child in children)
        height = 1 + max((child.height for child in children), default=0)
        return _Subtree(node, value_count, height)

    def _resolve_alias(self, anchor: str | None, location: SourceLocation, depth: int) -> _Subtree:
        if anchor not in self._anchors:
            raise InputError(
                f'no anchor "&{anchor}" is complete before this alias', location=location
            )
        subtree = self._anchors[anchor]
        _validate_depth(depth + subtree.height, location)
        self._aliased_value_count += subtree.value_count
        if self._aliased_value_count > MAX_ALIASED_VALUES:
            raise InputError(
                f"aliases may repeat at most {MAX_ALIASED_VALUES:,} values", location=location
            )
        return subtree

    def _compose_mapping(
        self, keys_and_values: list[Node], location: SourceLocation, is_flow_style: bool
    ) -> MappingNode:
        pairs: dict[str, tuple[Node, Node]] = {}
        explicit_names: set[str] = set()  # as opposed to merged ones, which may be overridden
        for key, value in zip(keys_and_values[::2], keys_and_values[1::2], strict=True):
            name = format_key(key)
            if is_flow_style and isinstance(value, ScalarNode) and value.plain and not value.text:
                raise _make_missing_value_error(key, name)
            if name in explicit_names:
                self._errors.add_error(key.make_error(f"duplicate key {quoted(name)}"))
            elif name == "<<" and isinstance(key, ScalarNode) and key.plain:
                for merged_pair in _iterate_merged_pairs(value):
                    pairs.setdefault(format_key(merged_pair[0]), merged_pair)
            else:
                pairs[name] = key, value
            explicit_names.add(name)
        return MappingNode(location, list(pairs.values()))


def _iterate_merged_pairs(value: Node) -> Iterator[tuple[Node, Node]]:
    """Yield the pairs of the mapping, or list of mappings, under a `<<` merge key."""
    for source in value.items if isinstance(value, SequenceNode) else [value]:
        if not isinstance(source, MappingNode):
            raise source.make_error(f'"<<" merges mappings, not {source}')
        yield from source.pairs


def _make_missing_value_error(key: Node, name: str) -> InputError:
    if ":" in name:
        hint = "put a space after the colon"
    else:
        hint = "a comma ends an entry, so write 0.5 for 0,5 and put quotes around max(a, b)"
    return key.make_error(f"{quoted(name)} has no value", hint=hint)


def _validate_depth(depth: int, location: SourceLocation) -> None:
    if depth > MAX_DEPTH:
        raise InputError(
            f"lists and mappings may be nested at most {MAX_DEPTH} levels deep", location=location
        )
