"""The decoder for attrs classes: components, and options that have fields of their own."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Protocol, cast, runtime_checkable

import attrs

from markovkit.component.docstrings import get_description, parse_option_help
from markovkit.errors import ErrorCollector, InputError, listed
from markovkit.scenario.decoders.base import Decoder, JsonSchema, MatchRank
from markovkit.scenario.decoders.scalars import get_python_value, has_python_type
from markovkit.scenario.nodes import (
    MappingNode,
    Node,
    PythonValueNode,
    find_location,
    format_key,
    make_unknown_key_error,
)
from markovkit.scenario.scope import Scope, Unresolved


@runtime_checkable
class SupportsCheck(Protocol):
    """A record that validates its fields after construction, as every component does."""

    def check(self) -> None: ...


class RecordDecoder(Decoder[object]):
    """Decodes a mapping of fields to an instance of the attrs class `cls`.

    Args:
        build_field_decoders: Returns the decoder of each field. It is called on first use, so a
            record may contain itself.
    """

    def __init__(
        self, cls: type, build_field_decoders: Callable[[], Mapping[str, Decoder[object]]]
    ) -> None:
        self._cls = cls
        self._build_field_decoders = build_field_decoders
        self._has_check = issubclass(cls, SupportsCheck)
        self.fields = get_init_fields(cls)
        self.required_names = [
            name for name, field in self.fields.items() if field.default is attrs.NOTHING
        ]
        self.expected = "{" + ", ".join(self.required_names or self.fields) + "}"

    @cached_property
    def field_decoders(self) -> Mapping[str, Decoder[object]]:
        """The decoder of each field, by option name."""
        return self._build_field_decoders()

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        if has_python_type(node, self._cls):
            return MatchRank.EXACT
        if not isinstance(node.expanded, MappingNode):
            return MatchRank.NONE
        keys = node.expanded.to_dict().keys()
        if keys.isdisjoint(self.fields):
            return MatchRank.COERCIBLE
        return MatchRank.COMPATIBLE if keys <= self.fields.keys() else MatchRank.PARTIAL

    def count_known_keys(self, node: Node) -> int:
        if not isinstance(node.expanded, MappingNode):
            return 0
        return len(node.expanded.to_dict().keys() & self.fields.keys())

    def convert_node(self, node: Node, scope: Scope) -> object:
        if has_python_type(node, self._cls):
            node = PythonValueNode(node.location, self.extract_options(get_python_value(node)))
        assert isinstance(node.expanded, MappingNode)
        return self.build_instance(node.expanded, scope, "this mapping")

    def extract_options(self, instance: object) -> dict[str, object]:
        """Return the non-default options of `instance`, so that decoding can validate them."""
        options = {}
        for name, field in self.fields.items():
            value = getattr(instance, field.name)
            if value is not field.default:
                options[name] = value
        return options

    def build_instance(
        self, node: MappingNode, scope: Scope, description: str, other_keys: Sequence[str] = ()
    ) -> object:
        """Return the validated instance, or `Unresolved` if a field needs a step's result.

        Args:
            description: How to refer to the record in error messages.
            other_keys: Keys to suggest for an unknown key, in addition to the fields.
        """
        previous_unresolved_count = scope.unresolved_count
        values = self._decode_fields(node, scope, description, other_keys)
        if scope.unresolved_count > previous_unresolved_count:
            return Unresolved()
        try:
            instance = self._cls(**values)
            if self._has_check:
                cast(SupportsCheck, instance).check()
        except InputError as error_group:
            for error in error_group.errors:
                error.location = error.location or find_location(node, error.option_path)
            raise
        except ValueError as validator_error:  # from an attrs validator
            message = validator_error.args[0] if validator_error.args else validator_error
            raise node.make_error(str(message)) from None
        return instance

    def _decode_fields(
        self, node: MappingNode, scope: Scope, description: str, other_keys: Sequence[str]
    ) -> dict[str, object]:
        values = {}
        errors = ErrorCollector()
        for key, value_node in node.pairs:
            with errors.collect_errors():
                name = format_key(key)
                if name not in self.fields:
                    raise make_unknown_key_error(key, [*self.fields, *other_keys], description)
                values[name] = self.field_decoders[name].decode_child(value_node, scope)
        keys = node.to_dict().keys()
        missing_names = [name for name in self.required_names if name not in keys]
        # An unknown key is probably the missing one, misspelled, and is already reported.
        if missing_names and keys <= self.fields.keys():
            errors.add_error(node.make_error(f"{description} needs {listed(missing_names)}"))
        errors.raise_errors()
        return values

    def build_schema(self, extra_properties: Mapping[str, JsonSchema] = frozendict()) -> JsonSchema:
        """Return the JSON Schema of the fields and of any `extra_properties`."""
        option_help = parse_option_help(self._cls)
        properties = {
            name: decoder.build_schema() | {"description": option_help.get(name, "")}
            for name, decoder in self.field_decoders.items()
        }
        return {
            "type": "object",
            "description": get_description(self._cls),
            "properties": {**properties, **extra_properties},
            "required": self.required_names,
            "additionalProperties": False,
        }


def get_init_fields(cls: type) -> dict[str, attrs.Attribute[object]]:
    """Return the fields that the constructor of `cls` takes, by option name."""
    return {field.alias: field for field in attrs.fields(cls) if field.init}
