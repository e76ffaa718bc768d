"""The parameters of a scenario, their dependencies and their overrides."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from markovkit.data.labeled_arrays import Vector
from markovkit.errors import ErrorCollector, InputError, attach_location, quoted, suggest_choice
from markovkit.scenario.decoders import PARAM_VALUE_DECODER, VECTOR_DECODER
from markovkit.scenario.decoders.scalars import NumberDecoder, evaluate_node
from markovkit.scenario.expression_parser import KEYWORDS, DateLiteralError
from markovkit.scenario.expressions import CONSTANTS, UnknownNameError
from markovkit.scenario.nodes import MappingNode, Node, ScalarNode, format_key, wrap_value
from markovkit.scenario.scope import FileAccess, Scope, Unresolved
from markovkit.scenario.yaml_parser import parse_yaml

_RESERVED_NAMES = (*KEYWORDS, *CONSTANTS, "rest")


class Params:
    """The `params` section. Each parameter may use earlier ones; an invalid one is `Unresolved`."""

    def __init__(self, section: MappingNode, errors: ErrorCollector) -> None:
        self.values: dict[str, object] = {}
        self.definitions = section.to_dict()
        self._dependencies: dict[str, frozenset[str]] = {}
        self._dependents: dict[frozenset[str], frozenset[str]] = {}
        for key, node in section.pairs:
            name = format_key(key)
            scope = Scope(self.values, FileAccess())
            value: object = Unresolved()
            with errors.collect_errors():
                _validate_name(name, key)
                value = _evaluate_definition(node, scope)
            self._dependencies[name] = self.find_dependencies(scope.used_params) | {name}
            self.values[name] = value

    def find_dependencies(self, names: Iterable[str]) -> frozenset[str]:
        """Return `names` and all the parameters that they depend on, transitively."""
        return frozenset().union(*(self._dependencies[name] for name in names))

    def find_dependents(self, names: frozenset[str]) -> frozenset[str]:
        """Return `names` and all the parameters that depend on them, transitively."""
        if names not in self._dependents:
            self._dependents[names] = frozenset(
                name for name, used in self._dependencies.items() if not used.isdisjoint(names)
            )
        return self._dependents[names]

    def decode_override(self, name: str, value: object, location: str) -> object:
        """Decode an override, a Python value or text, to the type of the parameter `name`."""
        if name not in self.values:
            hint = suggest_choice(name, self.values) or "this scenario has none"
            raise InputError(f"there is no parameter {quoted(name)}", location=location, hint=hint)
        node = wrap_value(value, location)
        try:
            if isinstance(value, str) and isinstance(self.values[name], Vector):
                errors = ErrorCollector()
                node = parse_yaml(value, location, errors)
                errors.raise_errors()
            decoder = PARAM_VALUE_DECODER.select_decoder(self.values[name])
            return decoder.decode_node(node, Scope(self.values, FileAccess()))
        except InputError as error:
            first_error = error.errors[0]
            raise InputError(
                first_error.message, location=location, hint=first_error.hint
            ) from None

    def apply_overrides(self, overrides: Mapping[str, object]) -> dict[str, object]:
        """Return all values with `overrides` applied and their dependents re-evaluated."""
        values = dict(self.values)
        for name, dependencies in self._dependencies.items():
            if name in overrides:
                values[name] = overrides[name]
            elif not dependencies.isdisjoint(overrides):
                values[name] = _evaluate_definition(
                    self.definitions[name], Scope(values, FileAccess())
                )
        return values


def _validate_name(name: str, key: Node) -> None:
    if name in _RESERVED_NAMES:
        raise key.make_error(f"the name {quoted(name)} is reserved")
    if not name.isidentifier():
        raise key.make_error(f"the name {quoted(name)} must be letters, digits and _")


def _evaluate_definition(node: Node, scope: Scope) -> object:
    if isinstance(node, MappingNode):
        return VECTOR_DECODER.decode_node(node, scope)
    if not isinstance(node, ScalarNode) or node.is_null:
        raise node.make_error(
            f"a parameter is a number, quoted text or {{label: number}}, not {node}"
        )
    with attach_location(node.location):
        if not node.plain:
            return scope.interpolate_text(node)
        try:
            value = evaluate_node(node, scope)
        except InputError as error:
            _add_quoting_hint(error, node.text)
            raise
        if isinstance(value, Fraction):
            # No option accepts a fraction beyond the float range, and no report can display it.
            return NumberDecoder(Fraction).validate_number(value, node)
        return value


def _add_quoting_hint(error: InputError, text: str) -> None:
    """Suggest quotes if the invalid expression `text` may have been meant as a string."""
    is_unrecognized_name = isinstance(error, UnknownNameError) and not error.has_close_match
    if error.hint is None:
        if any(character.isalpha() for character in text):
            error.hint = "if this is text, put quotes around it"
    elif is_unrecognized_name or isinstance(error, DateLiteralError):
        error.hint += ", or put quotes around text"
