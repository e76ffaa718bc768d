"""The abstract decoder, and the ranks by which a union selects one of its members."""

import enum
from abc import ABC, abstractmethod
from typing import cast

from markovkit.errors import InputError, attach_location
from markovkit.scenario.nodes import Node
from markovkit.scenario.scope import Scope

type JsonSchema = dict[str, object]


class MatchRank(enum.IntEnum):
    """How well a node matches a decoder, from worst to best."""

    NONE = enum.auto()
    FALLBACK = enum.auto()  # an undefined step name, or a value that `from_python` may convert
    IMPLICIT = enum.auto()  # a single value as a list, or NaN as null
    COERCIBLE = enum.auto()  # a number as text, or a float as an integer
    PARTIAL = enum.auto()  # a mapping in which only some keys are fields of the record
    COMPATIBLE = enum.auto()  # the expected kind of node
    LABELED = enum.auto()  # a pandas object with labels, as a mapping rather than a list
    ARRAY = enum.auto()  # an array that `from_python` converts in one call
    EXACT = enum.auto()  # a keyword, a defined name, or an instance of the expected type


class Decoder[T](ABC):
    """Converts nodes to values of one option type, and describes that type."""

    expected: str  # a noun phrase for help and error messages, such as "an integer"

    @abstractmethod
    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        """Return how well `node` matches. This runs for every value, so it must be cheap."""

    @abstractmethod
    def convert_node(self, node: Node, scope: Scope) -> T:
        """Return the value of a `node` whose rank is not `NONE`."""

    @abstractmethod
    def build_schema(self) -> JsonSchema:
        """Return the JSON Schema of the accepted YAML."""

    def decode_node(self, node: Node, scope: Scope) -> T:
        """Return the value of `node`, or raise an `InputError` at its location."""
        with attach_location(node.location):
            if self.rank_node(node, scope) is MatchRank.NONE:
                raise self.make_mismatch_error(node)
            return self.convert_node(node, scope)

    def decode_child(self, node: Node, scope: Scope) -> T:
        """Return `decode_node`'s value. In a sweep, one that no point changes is decoded once."""
        constant_values = scope.constant_values
        if constant_values is None:
            return self.decode_node(node, scope)
        if (self, node) in constant_values:
            return cast(T, constant_values[self, node])
        previous_varying_count = scope.varying_count
        value = self.decode_node(node, scope)
        if scope.varying_count == previous_varying_count:
            constant_values[self, node] = value
        return value

    def count_known_keys(self, node: Node) -> int:
        """Return how many keys of `node` are fields. This breaks ties between `PARTIAL` ranks."""
        return 0

    def make_mismatch_error(self, node: Node) -> InputError:
        return node.make_error(f"expected {self.expected}, not {node}")
