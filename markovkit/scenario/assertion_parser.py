"""Parsing of the `expect` and `golden` keys of a step."""

from collections.abc import Iterator
from fractions import Fraction

from markovkit.component.option_types import Bounds
from markovkit.errors import ErrorCollector, InputError, attach_location
from markovkit.scenario.decoders.scalars import BooleanDecoder, NumberDecoder
from markovkit.scenario.nodes import (
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    format_key,
    require_mapping,
)
from markovkit.scenario.plan import Assertion, ExpectedLiteral, ResultReference, Tolerance
from markovkit.scenario.result_paths import infer_path_type, parse_result_path
from markovkit.scenario.scope import Scope


def parse_assertions(node: Node, result_type: type, scope: Scope) -> tuple[Assertion, ...]:
    """Return the assertions of the `expect` mapping `node`, with paths checked on `result_type`."""
    assertions: list[Assertion] = []
    errors = ErrorCollector()
    for key, value in require_mapping(node, "a mapping from paths to expected values").pairs:
        with errors.collect_errors(), attach_location(key.location):
            parts = parse_result_path(format_key(key)).parts
            infer_path_type(result_type, parts, "the result")
            assertions += _flatten_assertions(value, parts, Tolerance(), scope)
    errors.raise_errors()
    return tuple(assertions)


def parse_golden_tolerance(node: Node, scope: Scope) -> Tolerance | None:
    """Return the tolerance for comparison with the golden file, or None for `golden: false`."""
    if not isinstance(node, MappingNode):
        return Tolerance() if BooleanDecoder().decode_node(node, scope) else None
    node.validate_keys(["within"], '"golden"')
    return _parse_tolerance(node.to_dict()["within"], scope) if node.pairs else Tolerance()


def _flatten_assertions(
    node: Node, parts: tuple[str | int, ...], tolerance: Tolerance, scope: Scope
) -> Iterator[Assertion]:
    """Yield an assertion for each scalar, bound and list length in `node`."""
    if isinstance(node, SequenceNode):
        expected_length = ExpectedLiteral(None, Fraction(len(node.items)))
        yield Assertion(parts, node.location, "length", expected_length)
        for index, item in enumerate(node.items):
            yield from _flatten_assertions(item, (*parts, index), tolerance, scope)
        return
    if not isinstance(node, MappingNode):
        yield Assertion(
            parts, node.location, "value", _parse_expected_value(node, scope), tolerance
        )
        return
    children = node.to_dict()
    if not children:
        raise node.make_error("an empty mapping asserts nothing")
    if "within" in children or children.keys() == {"value"}:
        node.validate_keys(("value", "within"), "an expected value")
        if "value" not in children:
            raise node.make_error('"within" needs a "value"')
        if "within" in children:
            tolerance = _parse_tolerance(children["within"], scope)
        yield from _flatten_assertions(children["value"], parts, tolerance, scope)
    elif children.keys() <= {"min", "max"}:
        for comparison, bound in children.items():
            yield Assertion(parts, bound.location, comparison, _parse_expected_value(bound, scope))
    else:
        for name, child in children.items():
            yield from _flatten_assertions(child, (*parts, name), tolerance, scope)


def _parse_expected_value(node: Node, scope: Scope) -> ExpectedLiteral | ResultReference:
    if not isinstance(node, ScalarNode):
        raise node.make_error(f"expected a number, not {node}")
    if node.is_null:
        return ExpectedLiteral(None, None, "expected a number, not null")
    with attach_location(node.location):
        if node.plain and ("." in node.text or "[" in node.text) and scope.is_step_reference(node):
            step_name, *parts = scope.decode_result_path(node).parts
            return ResultReference(step_name, tuple(parts))
    text = scope.interpolate_text(node, lenient=True)
    try:
        return ExpectedLiteral(text, NumberDecoder(Fraction).decode_node(node, scope))
    except InputError as error:
        return ExpectedLiteral(text, None, error.full_message)


def _parse_tolerance(node: Node, scope: Scope) -> Tolerance:
    amount = NumberDecoder(float, Bounds(min=0)).decode_node(node, scope)
    is_percentage = isinstance(node, ScalarNode) and node.text.endswith("%")
    return Tolerance(relative=amount) if is_percentage else Tolerance(absolute=amount)
