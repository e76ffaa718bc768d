"""Selection of a step's component by verb, name and input type, and its construction."""

from collections.abc import Callable, Iterable, Sequence
from types import NoneType
from typing import Any, NamedTuple, get_args, get_origin

from markovkit.component.base import COMPONENT_KINDS
from markovkit.component.result_access import describe_type
from markovkit.component.type_introspection import list_allowed_types
from markovkit.component.vectorization import Unbatchable
from markovkit.errors import InputError, attach_location, find_close_match, listed, quoted
from markovkit.models.conversions import is_convertible
from markovkit.registry import RESERVED_STEP_KEYS, ComponentEntry, Registry, select_entry
from markovkit.scenario.decoders import get_record_decoder
from markovkit.scenario.nodes import (
    MappingNode,
    Node,
    NodeLocation,
    PythonValueNode,
    ScalarNode,
    format_key,
    require_mapping,
)
from markovkit.scenario.scope import Scope

# Predicates on (actual type, declared input type), in order of preference. The actual type is
# `object` if it is known only at run time.
_INPUT_PREDICATES: tuple[Callable[[type, type], bool], ...] = (
    issubclass,
    is_convertible,
    lambda actual_type, _: actual_type is object,
)


class ComponentCall(NamedTuple):
    """The `candidates` for a step's `verb: name`, its other keys, and the name's `location`."""

    candidates: list[ComponentEntry]
    arguments: MappingNode
    location: NodeLocation


class InputMatch(NamedTuple):
    """An `entry`, and the declared `input_type` by which it accepts an input."""

    entry: ComponentEntry
    input_type: type


def parse_call(node: Node, registry: Registry) -> ComponentCall:
    """Parse a step. From Python, a component class or instance may replace the name."""
    step = require_mapping(node, "a step, such as {solve: stationary}")
    step_values = step.to_dict()
    verb = _find_verb(step, step_values)
    name_node = step_values[verb]
    arguments = step.exclude_keys([verb])
    if isinstance(name_node, ScalarNode):
        with attach_location(name_node.location):
            return ComponentCall(
                registry.find_entries(verb, name_node.text), arguments, name_node.location
            )
    component = name_node.value if isinstance(name_node, PythonValueNode) else None
    cls = component if isinstance(component, type) else type(component)
    if not issubclass(cls, COMPONENT_KINDS[verb]):
        raise name_node.make_error(f"expected the name of a component, not {name_node}")
    entry = ComponentEntry.from_class(verb, cls.__name__, cls, cls.__module__)
    if component is not cls:
        options_node = PythonValueNode(
            step.location, get_record_decoder(cls).extract_options(component)
        )
        instance_options = require_mapping(options_node, "options").exclude_keys(step_values)
        arguments = MappingNode(step.location, instance_options.pairs + arguments.pairs)
    return ComponentCall([entry], arguments, name_node.location)


def _find_verb(step: MappingNode, step_values: dict[str, Node]) -> str:
    verbs = [name for name in step_values if name in COMPONENT_KINDS]
    if len(verbs) > 1 and "space" in verbs:  # Estimators have an option of that name.
        verbs.remove("space")
    if len(verbs) > 1:
        raise step_values[verbs[1]].make_error(f"a step has one verb, and this has {listed(verbs)}")
    if verbs:
        return verbs[0]
    for key, _ in step.pairs:
        name = format_key(key)
        if name != "seed" and (close_verb := find_close_match(name, COMPONENT_KINDS)):
            raise key.make_error(
                f"{quoted(name)} is not a verb", hint=f'did you mean "{close_verb}"?'
            )
    raise step.make_error(f"a step needs a verb: {listed(COMPONENT_KINDS)}")


def list_input_types(entries: Iterable[ComponentEntry]) -> list[type]:
    """Return the distinct input types of `entries`, except `NoneType`."""
    input_types = dict.fromkeys(input_type for entry in entries for input_type in entry.input_types)
    return [input_type for input_type in input_types if input_type is not NoneType]


def accepts_input(entry: ComponentEntry, actual_type: type) -> bool:
    """Return whether `entry` takes an `actual_type`, directly or after a conversion."""
    return entry.may_accept(actual_type) and any(
        is_convertible(actual_type, input_type) for input_type in list_input_types([entry])
    )


def describe_input_types(entries: Iterable[ComponentEntry]) -> str:
    """Describe the input types of `entries`, as in "sequences or edges"."""
    return " or ".join(map(describe_type, list_input_types(entries)))


def match_input(entries: Sequence[ComponentEntry], actual_type: type) -> InputMatch | None:
    """Select the entry that accepts `actual_type`, preferring one that needs no conversion."""
    entries = [entry for entry in entries if entry.may_accept(actual_type)]
    for is_accepted in _INPUT_PREDICATES:
        matches: dict[ComponentEntry, type] = {}
        for entry in entries:
            for input_type in list_input_types([entry]):
                if is_accepted(actual_type, input_type):
                    matches[entry] = input_type
                    break
        if matches:
            entry = select_entry(list(matches))
            return InputMatch(entry, matches[entry])
    return None


def build_component(entry: ComponentEntry, options: MappingNode, scope: Scope) -> Any:
    """Return the component with its `options` decoded, or `Unresolved` if one needs a result."""
    try:
        return get_record_decoder(entry.cls).build_instance(
            options, scope, f'"{entry}"', RESERVED_STEP_KEYS
        )
    except InputError, Unbatchable:
        raise
    except Exception as error:
        error.add_note(f'{options.location}: in "{entry}", from the plugin {entry.plugin}')
        raise


def build_inline_component(node: Node, annotation: Any, registry: Registry, scope: Scope) -> object:
    """Build the component for an option with an `annotation` such as `Solver[Chain, object]`."""
    call = parse_call(node, registry)
    first_candidate = call.candidates[0]
    expected_verb = (get_origin(annotation) or annotation).verb
    if first_candidate.verb != expected_verb:
        raise node.make_error(f'expected "{expected_verb}", not "{first_candidate.verb}"')
    for key, _ in call.arguments.pairs:
        if format_key(key) in RESERVED_STEP_KEYS:
            raise key.make_error(f'"{format_key(key)}" belongs to the enclosing step')
    type_arguments = get_args(annotation)
    if len(type_arguments) < 2:
        return build_component(select_entry(call.candidates), call.arguments, scope)
    input_type = list_allowed_types(type_arguments[0])[0]
    # The enclosing component calls this one directly, so its input is never converted.
    candidates = [
        entry
        for entry in call.candidates
        if entry.may_accept(input_type) and issubclass(input_type, entry.input_types)
    ]
    match = match_input(candidates, input_type)
    if match is None:
        raise node.make_error(f'"{first_candidate}" does not take {describe_type(input_type)}')
    return build_component(match.entry, call.arguments, scope)
