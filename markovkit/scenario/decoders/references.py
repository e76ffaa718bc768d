"""Decoders for options that refer to other steps or to parameters."""

from fractions import Fraction
from typing import Any, get_origin

from markovkit.component.base import COMPONENT_KINDS
from markovkit.component.option_types import ResultPath
from markovkit.component.protocols import SupportsFromPython, has_summary
from markovkit.component.result_access import describe_type
from markovkit.data.labeled_arrays import Vector
from markovkit.errors import InputError
from markovkit.models.conversions import convert_value, is_convertible
from markovkit.scenario.decoders.base import Decoder, JsonSchema, MatchRank
from markovkit.scenario.decoders.scalars import (
    BooleanDecoder,
    NumberDecoder,
    StringDecoder,
    get_python_value,
    has_python_type,
)
from markovkit.scenario.nodes import MappingNode, Node, PythonValueNode, ScalarNode
from markovkit.scenario.scope import Scope, SweptParam

STEP_SCHEMA: JsonSchema = {"$ref": "#/$defs/step"}


def is_inline_step(node: Node) -> bool:
    """Return whether `node` is a mapping with a verb among its keys."""
    if isinstance(node, PythonValueNode) and not isinstance(node.value, (dict, frozendict)):
        return False
    mapping = node.expanded
    return isinstance(mapping, MappingNode) and not COMPONENT_KINDS.keys().isdisjoint(
        mapping.to_dict()
    )


def convert_python_value(value: object, expected_type: type) -> object:
    """Convert `value` to `expected_type`. Plain values use its classmethod `from_python`."""
    value_type = type(value)
    if is_convertible(value_type, expected_type):
        return convert_value(value, expected_type)
    if issubclass(expected_type, SupportsFromPython) and not has_summary(value_type):
        return expected_type.from_python(value)
    raise InputError(f"expected {describe_type(expected_type)}, not {describe_type(value_type)}")


def _is_array_like(value: object) -> bool:
    """Return whether `value`, or the first item of a list, is an array of any library."""
    candidate = value[0] if isinstance(value, list) and value else value
    return bool(getattr(candidate, "ndim", 0))


class StepReferenceDecoder(Decoder[object]):
    """Decodes a state space, data or a model from a step name, a result path or an inline step."""

    def __init__(self, expected_type: type) -> None:
        self._expected_type = expected_type
        self._supports_from_python = issubclass(expected_type, SupportsFromPython)
        self.expected = f"a step that returns {describe_type(expected_type)}"

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        if is_inline_step(node) or scope.is_step_reference(node):
            return MatchRank.EXACT
        if not isinstance(node, PythonValueNode):
            return (
                MatchRank.FALLBACK
                if isinstance(node, ScalarNode) and not node.is_null
                else MatchRank.NONE
            )
        if is_convertible(type(node.value), self._expected_type):
            return MatchRank.EXACT
        if not self._supports_from_python:
            return MatchRank.NONE
        # Converting an array in one call is much faster than decoding it as a list.
        return MatchRank.ARRAY if _is_array_like(node.value) else MatchRank.FALLBACK

    def convert_node(self, node: Node, scope: Scope) -> object:
        if isinstance(node, PythonValueNode) and not is_inline_step(node):
            return convert_python_value(node.value, self._expected_type)
        return scope.resolve_reference(node, self._expected_type)

    def build_schema(self) -> JsonSchema:
        return {"anyOf": [{"type": "string"}, STEP_SCHEMA]}


class InlineComponentDecoder(Decoder[object]):
    """Decodes a component that the step calls itself, such as `Solver[Chain, object]`."""

    def __init__(self, annotation: Any) -> None:
        self._annotation = annotation
        self._base_class = get_origin(annotation) or annotation
        self.expected = f"an inline step such as {{{self._base_class.verb}: ...}}"

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        is_component = has_python_type(node, self._base_class) or is_inline_step(node)
        return MatchRank.EXACT if is_component else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> object:
        if has_python_type(node, self._base_class):
            node = PythonValueNode(node.location, {self._base_class.verb: get_python_value(node)})
        return scope.decode_component(node, self._annotation)

    def build_schema(self) -> JsonSchema:
        return STEP_SCHEMA


class PythonInstanceDecoder(Decoder[object]):
    """Passes through an instance of a type that YAML cannot represent, such as an array."""

    expected = ""

    def __init__(self, expected_type: type) -> None:
        self._expected_type = expected_type

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        return MatchRank.EXACT if has_python_type(node, self._expected_type) else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> object:
        return get_python_value(node)

    def build_schema(self) -> JsonSchema:
        return {}


class ResultPathDecoder(Decoder[ResultPath]):
    expected = "a path into an earlier result"

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        return MatchRank.COMPATIBLE if isinstance(node, ScalarNode) else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> ResultPath:
        assert isinstance(node, ScalarNode)
        return scope.decode_result_path(node)

    def build_schema(self) -> JsonSchema:
        return StringDecoder().build_schema()


class ParamNameDecoder(StringDecoder):
    """Decodes the name of a parameter, and records that the step sweeps it."""

    expected = "a parameter name"

    def convert_node(self, node: Node, scope: Scope) -> str:
        name = super().convert_node(node, scope)
        scope.get_param(name)
        scope.swept_params.append(SweptParam(name))
        return name


class ParamValueDecoder(Decoder[object]):
    """Decodes a new value for the most recently named parameter, to that parameter's type."""

    expected = "a value for the parameter"

    def __init__(self, vector_decoder: Decoder[object]) -> None:
        self._vector_decoder = vector_decoder
        self._number_decoder = NumberDecoder(Fraction)

    def select_decoder(self, current_value: object) -> Decoder[object]:
        """Return the decoder for values of the same type as `current_value`."""
        if isinstance(current_value, Vector):
            return self._vector_decoder
        if isinstance(current_value, bool):
            return BooleanDecoder()
        return StringDecoder() if isinstance(current_value, str) else self._number_decoder

    def _select_swept_decoder(self, scope: Scope) -> Decoder[object]:
        if not scope.swept_params:
            return self._number_decoder
        return self.select_decoder(scope.params[scope.swept_params[-1].name])

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        if not scope.swept_params:
            return MatchRank.NONE
        return self._select_swept_decoder(scope).rank_node(node, scope)

    def decode_node(self, node: Node, scope: Scope) -> object:
        return self._select_swept_decoder(scope).decode_node(node, scope)

    def convert_node(self, node: Node, scope: Scope) -> object:
        return self.decode_node(node, scope)

    def build_schema(self) -> JsonSchema:
        return {"type": ["number", "string", "boolean", "object"]}
