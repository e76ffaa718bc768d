"""Decoders for null, text, booleans, choices, numbers, formulas and file paths."""

import enum
import math
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from markovkit.component.option_types import Bounds, Formula, Number
from markovkit.component.vectorization import Unbatchable
from markovkit.errors import InputError, quoted, suggest_choice
from markovkit.models.probability_entries import RoundedLiteral, format_number
from markovkit.numerics.arrays import Array
from markovkit.scenario.decoders.base import Decoder, JsonSchema, MatchRank
from markovkit.scenario.expressions import Expression, compile_expression
from markovkit.scenario.nodes import MappingNode, Node, PythonValueNode, ScalarNode, find_location
from markovkit.scenario.operators import as_number
from markovkit.scenario.scope import Scope
lazy from markovkit.scenario.downloads import resolve_remote_file

MAX_MAGNITUDE = 1.7e308

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTERPOLATED_STRING_SCHEMA = {"type": "string", "pattern": r"\$"}
_REMOTE_FILE_KEYS = ("url", "sha256")


def has_python_type(node: Node, *types: type) -> bool:
    """Return whether `node` is a Python value that is an instance of one of `types`."""
    return isinstance(node, PythonValueNode) and isinstance(node.value, types)


def get_python_value(node: Node) -> object:
    """Return the value of a node that is known to be a Python value."""
    assert isinstance(node, PythonValueNode)
    return node.value


def evaluate_node(node: Node, scope: Scope) -> object:
    """Return the value of an expression or of a Python number."""
    if isinstance(node, ScalarNode):
        expression = compile_expression(node.text)
        return expression(scope.bind_params(expression))
    value = get_python_value(node)
    if not isinstance(value, float | Decimal):
        return as_number(value)
    if math.isnan(value):
        raise InputError("expected a number, not NaN")
    return RoundedLiteral.from_shortest_repr(float(value))


def _is_nan(node: Node) -> bool:
    return (
        isinstance(node, PythonValueNode)
        and isinstance(node.value, float)
        and math.isnan(node.value)
    )


def _is_string(node: Node) -> bool:
    """Return whether `node` is a scalar other than an omitted YAML value."""
    return isinstance(node, ScalarNode) and (bool(node.text) or not node.plain or node.is_verbatim)


def _get_string(node: Node, scope: Scope) -> str:
    return (
        scope.interpolate_text(node)
        if isinstance(node, ScalarNode)
        else str(get_python_value(node))
    )


class NullDecoder(Decoder[None]):
    expected = "null"

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        if node.is_null:
            return MatchRank.EXACT
        return MatchRank.IMPLICIT if _is_nan(node) else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> None:
        return None

    def build_schema(self) -> JsonSchema:
        return {"type": "null"}


class StringDecoder(Decoder[str]):
    expected = "text"

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        if _is_string(node):
            return MatchRank.COMPATIBLE
        is_number = has_python_type(node, int, float) and not _is_nan(node)
        is_time = has_python_type(node, date, timedelta)
        return MatchRank.COERCIBLE if is_number or is_time else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> str:
        return _get_string(node, scope)

    def build_schema(self) -> JsonSchema:
        # Editors parse 010 as a number and no as a boolean.
        return {"type": ["string", "number", "boolean"]}


class BooleanDecoder(Decoder[bool]):
    expected = "true or false"

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        is_keyword = (
            isinstance(node, ScalarNode) and scope.interpolate_text(node).lower() in _BOOLEANS
        )
        return MatchRank.EXACT if is_keyword or has_python_type(node, bool) else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> bool:
        return _BOOLEANS[_get_string(node, scope).lower()]

    def build_schema(self) -> JsonSchema:
        keyword_schema = {"enum": list(_BOOLEANS)}
        return {"anyOf": [{"type": "boolean"}, keyword_schema, _INTERPOLATED_STRING_SCHEMA]}


class ChoiceDecoder(Decoder[object]):
    """Decodes one of the `choices` of a `Literal` or an `Enum`."""

    def __init__(self, choices: Iterable[object]) -> None:
        self._choices = {str(_unwrap_enum(choice)): choice for choice in choices}
        self.expected = " or ".join(map(quoted, self._choices))

    def _get_choice_name(self, node: Node, scope: Scope) -> str | None:
        if isinstance(node, ScalarNode):
            return scope.interpolate_text(node, lenient=True)
        if isinstance(node, PythonValueNode) and isinstance(node.value, enum.Enum | int):
            return str(_unwrap_enum(node.value))
        return None

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        is_choice = self._get_choice_name(node, scope) in self._choices
        return MatchRank.EXACT if is_choice else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> object:
        return self._choices[self._get_choice_name(node, scope) or ""]

    def make_mismatch_error(self, node: Node) -> InputError:
        error = super().make_mismatch_error(node)
        if isinstance(
            node, ScalarNode
        ):  # The message lists the choices, so only a close match helps.
            error.hint = suggest_choice(node.text, self._choices, fallback="") or None
        return error

    def build_schema(self) -> JsonSchema:
        values = [_unwrap_enum(choice) for choice in self._choices.values()]
        return {"anyOf": [{"enum": values}, _INTERPOLATED_STRING_SCHEMA]}


def _unwrap_enum(choice: object) -> object:
    return choice.value if isinstance(choice, enum.Enum) else choice


class NumberDecoder(Decoder[Any]):
    """Decodes an expression to `number_type`: `int`, `float` or `Fraction`.

    For `Fraction`, an irrational value stays a float. In a batched sweep the value is an array.
    """

    def __init__(self, number_type: type, bounds: Bounds | None = None) -> None:
        self._number_type = number_type
        self._bounds = bounds or Bounds()
        self.expected = "an integer" if number_type is int else "a number"

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        if isinstance(node, ScalarNode):
            return MatchRank.NONE if node.is_null else MatchRank.COMPATIBLE
        if self._number_type is int and has_python_type(node, float):
            return MatchRank.COERCIBLE
        is_number = has_python_type(node, int, float, Fraction, Decimal)
        return MatchRank.COMPATIBLE if is_number else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> Number | Array:
        value = as_number(evaluate_node(node, scope))
        if not isinstance(value, np.ndarray):
            return self.validate_number(value, node)
        if self._number_type is int:
            raise Unbatchable
        is_exact = self._number_type is Fraction and value.dtype == object
        values = value.astype(object if is_exact else float)
        self.validate_number(values.min(), node)
        self.validate_number(values.max(), node)
        return values

    def validate_number(self, value: Number, node: Node) -> Number:
        """Check the range of `value`, and return it converted to `number_type`."""
        bounds = self._bounds
        if not isinstance(value, float) and abs(value) > MAX_MAGNITUDE:
            raise InputError(f"{node} is too large: the limit is 1e308")
        if bounds.min is not None and float(value) < bounds.min:
            raise InputError(f"expected at least {bounds.min:g}, not {format_number(value)}")
        if bounds.max is not None and float(value) > bounds.max:
            raise InputError(f"expected at most {bounds.max:g}, not {format_number(value)}")
        if self._number_type is int:
            if not math.isfinite(value) or value % 1:
                raise InputError(f"expected an integer, not {format_number(value)}")
            return int(value)
        return value if self._number_type is Fraction else float(value)

    def build_schema(self) -> JsonSchema:
        json_type = "integer" if self._number_type is int else "number"
        schema: JsonSchema = {"type": [json_type, "string"]}
        if self._bounds.min is not None:
            schema["minimum"] = self._bounds.min
        if self._bounds.max is not None:
            schema["maximum"] = self._bounds.max
        return schema


class FormulaDecoder(Decoder[Formula]):
    """Decodes an expression to a `Formula`, with parameters bound and `variables` left free."""

    def __init__(self, variables: tuple[str, ...]) -> None:
        self._variables = variables
        self.expected = f"a formula of {', '.join(variables)}" if variables else "a formula"

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        is_formula = _is_string(node) or has_python_type(node, Formula, int, float, Fraction)
        return MatchRank.COMPATIBLE if is_formula else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> Formula:
        source = node.text if isinstance(node, ScalarNode) else get_python_value(node)
        if isinstance(source, Formula):
            return source
        expression = compile_expression(str(source))
        params = scope.bind_params(expression, self._variables)
        return Formula(expression.text, partial(_evaluate_formula, expression, params))

    def build_schema(self) -> JsonSchema:
        return {"type": ["number", "string"]}


def _evaluate_formula(
    expression: Expression, params: Mapping[str, object], variables: Mapping[str, object]
) -> Number | Array:
    return as_number(expression({**params, **variables}))


class PathDecoder(Decoder[Path]):
    """Decodes a path relative to the scenario, or a remote file, and registers it as an input."""

    expected = "a file path, or {url, sha256}"

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        if (
            _is_string(node)
            or has_python_type(node, PathLike)
            or isinstance(node.expanded, MappingNode)
        ):
            return MatchRank.COMPATIBLE
        return MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> Path:
        scope.uses_files = True
        if isinstance(node.expanded, MappingNode):
            path = self._resolve_remote_path(node.expanded, scope)
        else:
            path = self._resolve_local_path(node, scope)
        scope.files.register_path(path)
        return path

    def _resolve_local_path(self, node: Node, scope: Scope) -> Path:
        text = _get_string(node, scope)
        if "://" in text:
            raise InputError("write a remote file as {url: ..., sha256: ...}")
        if "\0" in text:
            raise self.make_mismatch_error(node)
        path = Path(text).expanduser() if text.startswith("~/") else Path(text)
        return scope.files.base_directory / path

    def _resolve_remote_path(self, node: MappingNode, scope: Scope) -> Path:
        node.validate_keys(_REMOTE_FILE_KEYS, "a remote file")
        children = node.to_dict()
        if len(children) < len(_REMOTE_FILE_KEYS):
            raise InputError('a remote file needs both "url" and "sha256"')
        url = StringDecoder().decode_node(children["url"], scope)
        sha256 = StringDecoder().decode_node(children["sha256"], scope)
        try:
            return resolve_remote_file(url, sha256, scope.files.allow_download)
        except InputError as error:
            error.location = find_location(node, error.option_path)
            raise

    def build_schema(self) -> JsonSchema:
        remote_file_schema = {
            "type": "object",
            "properties": {key: {"type": "string"} for key in _REMOTE_FILE_KEYS},
            "required": list(_REMOTE_FILE_KEYS),
        }
        return {"anyOf": [{"type": "string"}, remote_file_schema]}
