"""Decoders for unions, lists, mappings and vectors."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from markovkit.component.vectorization import Vectors, is_batched_value
from markovkit.data.labeled_arrays import Vector
from markovkit.data.sequences import Sequences
from markovkit.errors import ErrorCollector, InputError, quoted
from markovkit.models.probability_entries import fill_rest
from markovkit.scenario.decoders.base import Decoder, JsonSchema, MatchRank
from markovkit.scenario.decoders.scalars import NullDecoder, get_python_value, has_python_type
from markovkit.scenario.nodes import (
    MappingNode,
    Node,
    PythonValueNode,
    ScalarNode,
    SequenceNode,
    wrap_value,
)
from markovkit.scenario.scope import Scope, Unresolved


class UnionDecoder(Decoder[object]):
    """Tries the `members` of the highest rank in order. If all fail, it raises the first error."""

    def __init__(self, members: Sequence[Decoder[object]], description: str = "") -> None:
        self._members = members
        member_descriptions = (
            member.expected
            for member in members
            if member.expected and not isinstance(member, NullDecoder)
        )
        self.expected = description or " or ".join(dict.fromkeys(member_descriptions))

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        return max(member.rank_node(node, scope) for member in self._members)

    def count_known_keys(self, node: Node) -> int:
        return max(member.count_known_keys(node) for member in self._members)

    def decode_node(self, node: Node, scope: Scope) -> object:
        ranks = [member.rank_node(node, scope) for member in self._members]
        best_rank = max(ranks)
        if best_rank is MatchRank.NONE:
            raise self.make_mismatch_error(node)
        if best_rank is MatchRank.PARTIAL:  # Report the unknown keys of the closest record.
            closest_member = max(self._members, key=lambda member: member.count_known_keys(node))
            return closest_member.decode_node(node, scope)
        errors = []
        for member, rank in zip(self._members, ranks, strict=True):
            if rank is best_rank:
                try:
                    return member.decode_node(node, scope)
                except InputError as error:
                    errors.append(error)
        raise errors[0]

    def convert_node(self, node: Node, scope: Scope) -> object:
        return self.decode_node(node, scope)

    def build_schema(self) -> JsonSchema:
        schemas = [member.build_schema() for member in self._members]
        return {"anyOf": [schema for schema in schemas if schema]}


class ListDecoder(Decoder[object]):
    """Decodes a list and passes it to `constructor`. A single value is a list of one item."""

    expected = "a list"

    def __init__(
        self, item_decoder: Decoder[object], constructor: Callable[[list[object]], object]
    ) -> None:
        self._item_decoder = item_decoder
        self._constructor = constructor

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        # Expanding `Sequences` only to rank them would take longer than most steps.
        if has_python_type(node, Sequences) or isinstance(node.expanded, SequenceNode):
            return MatchRank.COMPATIBLE
        if node.is_null or isinstance(self._item_decoder, ListDecoder):
            return MatchRank.NONE
        is_item = self._item_decoder.rank_node(node, scope) is not MatchRank.NONE
        return MatchRank.IMPLICIT if is_item else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> object:
        item_nodes = node.expanded.items if isinstance(node.expanded, SequenceNode) else [node]
        items = []
        errors = ErrorCollector()
        for item_node in item_nodes:
            try:  # `collect_errors` is too slow for a loop over every item.
                items.append(self._item_decoder.decode_child(item_node, scope))
            except InputError as error:
                errors.add_error(error)
        errors.raise_errors()
        return self._constructor(items)

    def build_schema(self) -> JsonSchema:
        item_schema = self._item_decoder.build_schema()
        return {"anyOf": [{"type": "array", "items": item_schema}, item_schema]}


class MappingDecoder(Decoder[object]):
    """Decodes a mapping or a pandas object to a dict.

    If it `accepts_vector`, a `Vector`, a vector parameter or a path to a vector is also valid, and
    the vector is returned unchanged.
    """

    expected = "a mapping"

    def __init__(
        self, key_decoder: Decoder[object], value_decoder: Decoder[object], accepts_vector: bool
    ) -> None:
        self._key_decoder = key_decoder
        self._value_decoder = value_decoder
        self._accepts_vector = accepts_vector

    def rank_node(self, node: Node, scope: Scope) -> MatchRank:
        if self._accepts_vector and isinstance(node, ScalarNode):
            is_vector_param = isinstance(scope.params.get(node.text.strip("${}")), Vector)
            is_result_path = node.plain and "." in node.text and scope.is_step_reference(node)
            return MatchRank.EXACT if is_vector_param or is_result_path else MatchRank.NONE
        if (pandas_object := _get_pandas_object(node)) is not None:
            has_labels = not isinstance(pandas_object.index, sys.modules["pandas"].RangeIndex)
            return MatchRank.LABELED if has_labels else MatchRank.COERCIBLE
        return MatchRank.COMPATIBLE if isinstance(node.expanded, MappingNode) else MatchRank.NONE

    def convert_node(self, node: Node, scope: Scope) -> object:
        if isinstance(node, ScalarNode):
            name = node.text.strip("${}")
            vector = (
                scope.get_param(name)
                if name in scope.params
                else scope.resolve_reference(node, Vector)
            )
            if isinstance(vector, Unresolved):
                return vector
            node = PythonValueNode(node.location, vector)
        if (
            self._accepts_vector
            and isinstance(node, PythonValueNode)
            and isinstance(node.value, Vector)
        ):
            return node.value
        entries = {}
        errors = ErrorCollector()
        for key_node, value_node in _list_pairs(node):
            try:  # `collect_errors` is too slow for a loop over every entry.
                key = self._key_decoder.decode_child(key_node, scope)
                if key in entries:
                    raise key_node.make_error(f"duplicate key {quoted(key)}")
                entries[key] = self._value_decoder.decode_child(value_node, scope)
            except InputError as error:
                errors.add_error(error)
        errors.raise_errors()
        return entries

    def build_schema(self) -> JsonSchema:
        schema: JsonSchema = {
            "type": "object",
            "additionalProperties": self._value_decoder.build_schema(),
        }
        return {"anyOf": [schema, {"type": "string"}]} if self._accepts_vector else schema


class FrozenDictDecoder(MappingDecoder):
    """Decodes a mapping or a vector to a `frozendict`."""

    def convert_node(self, node: Node, scope: Scope) -> object:
        entries = super().convert_node(node, scope)
        return frozendict(entries) if isinstance(entries, Mapping) else entries


class VectorDecoder(MappingDecoder):
    """Decodes a mapping from labels to numbers or `rest` to a `Vector`."""

    def convert_node(self, node: Node, scope: Scope) -> object:
        entries = super().convert_node(node, scope)
        if not isinstance(entries, dict):
            return entries
        if not entries:
            raise InputError("a vector needs at least one entry")
        if any(map(is_batched_value, entries.values())):
            return Vectors.from_entries(entries)
        return Vector(entries, np.array(list(fill_rest(entries).values()), object))


def _get_pandas_object(node: Node) -> Any:
    """Return the pandas series or data frame in `node`, or None."""
    pandas = sys.modules.get("pandas")  # No pandas object exists unless pandas is imported.
    if pandas and has_python_type(node, pandas.Series, pandas.DataFrame):
        return get_python_value(node)
    return None


def _list_pairs(node: Node) -> list[tuple[Node, Node]]:
    """Return the key and value nodes of a mapping, a series or the rows of a data frame."""
    if (pandas_object := _get_pandas_object(node)) is not None:
        rows = pandas_object.iterrows() if pandas_object.ndim > 1 else pandas_object.items()
        location = str(node.location)
        return [(wrap_value(label, location), wrap_value(row, location)) for label, row in rows]
    assert isinstance(node.expanded, MappingNode)
    return node.expanded.pairs
