"""The syntax tree of a scenario. Nodes have source locations, and are untyped until decoded."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import overload

import attrs
import numpy as np

from markovkit.data.states import format_label
from markovkit.errors import InputError, SourceLocation, quoted, suggest_choice
from markovkit.numerics.arrays import Array

# A position in a file, or else the name of a Python argument or command-line flag.
type NodeLocation = SourceLocation | str | None

_NULL_LITERALS = ("", "~", "null", "Null", "NULL")
_KEY_SIMILARITY_CUTOFF = 0.74


@attrs.define(eq=False)
class Node:
    """The base class of nodes. `str(node)` describes the node for error messages."""

    location: NodeLocation

    def make_error(self, message: str, *, hint: str | None = None) -> InputError:
        """Return an `InputError` at the location of this node."""
        return InputError(message, location=self.location, hint=hint)

    @property
    def expanded(self) -> Node:
        """The equivalent scalar, sequence or mapping node, or this node if there is none."""
        return self

    @property
    def is_null(self) -> bool:
        return False


@attrs.define(eq=False)
class ScalarNode(Node):
    """A YAML scalar or a Python string."""

    text: str
    plain: bool = True  # YAML's plain style: written without quotes
    is_verbatim: bool = False  # passed from Python, where `$name` is not interpolated

    @property
    def is_null(self) -> bool:
        return self.plain and not self.is_verbatim and self.text in _NULL_LITERALS

    def __str__(self) -> str:
        return quoted(self.text) if self.text or not self.plain else "an empty value"


@attrs.define(eq=False)
class SequenceNode(Node):
    """A YAML sequence or a Python iterable."""

    items: Sequence[Node]

    def __str__(self) -> str:
        return "a list"


@attrs.define(eq=False)
class MappingNode(Node):
    """A mapping, as (key, value) pairs of nodes in source order."""

    pairs: list[tuple[Node, Node]]

    def to_dict(self) -> dict[str, Node]:
        """Return the value nodes by the text of their keys."""
        return {format_key(key): value for key, value in self.pairs}

    def validate_keys(self, allowed_keys: Sequence[str], description: str) -> None:
        """Raise an `InputError` for the first key that is not in `allowed_keys`."""
        for key, _ in self.pairs:
            if format_key(key) not in allowed_keys:
                raise make_unknown_key_error(key, allowed_keys, description)

    def exclude_keys(self, names: Iterable[str]) -> MappingNode:
        """Return a copy without the keys in `names`."""
        excluded_names = set(names)
        pairs = [pair for pair in self.pairs if format_key(pair[0]) not in excluded_names]
        return MappingNode(self.location, pairs)

    def __str__(self) -> str:
        return "a mapping"


@attrs.define(eq=False)
class PythonValueNode(Node):
    """A Python value. It is expanded into child nodes only if the option cannot use it as is."""

    value: object
    _expanded: Node | None = attrs.field(default=None, init=False)

    @property
    def is_null(self) -> bool:
        return self.value is None

    @property
    def expanded(self) -> Node:
        if self._expanded is None:
            self._expanded = self._expand_value()
        return self._expanded

    def _expand_value(self) -> Node:
        value = self.value
        location = self.location
        if isinstance(value, str):
            return ScalarNode(location, str(value), is_verbatim=True)
        if isinstance(value, Mapping):
            pairs = []
            for key, item in value.items():
                item_location = f"{location}.{key}" if location else str(key)
                pairs.append((wrap_value(key, item_location), wrap_value(item, item_location)))
            return MappingNode(location, pairs)
        if isinstance(value, np.ndarray):
            return SequenceNode(location, _LazyArrayItems(value, location))
        if isinstance(value, Iterable) and not isinstance(value, bytes):
            items = [wrap_value(item, f"{location}[{index}]") for index, item in enumerate(value)]
            return SequenceNode(location, items)
        return self

    def __str__(self) -> str:
        if isinstance(self.value, int | float | None):
            return repr(self.value)
        return f"a value of type {type(self.value).__name__}"


@attrs.frozen
class _LazyArrayItems(Sequence[Node]):
    """Nodes for an array's items, built on access because an option may use the array as is."""

    array: Array
    location: NodeLocation

    def __len__(self) -> int:
        return len(self.array)

    @overload
    def __getitem__(self, index: int) -> Node: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Node]: ...
    def __getitem__(self, index: int | slice) -> Node | Sequence[Node]:
        if isinstance(index, slice):
            return _LazyArrayItems(self.array[index], self.location)
        return wrap_value(self.array[index], f"{self.location}[{index}]")


def wrap_value(value: object, location: str | None = None) -> Node:
    """Return a node for a Python value. NumPy scalars become Python scalars."""
    if isinstance(value, Node):
        return value
    if isinstance(value, str):
        return ScalarNode(location, str(value), is_verbatim=True)
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        return PythonValueNode(location, value.item())
    return PythonValueNode(location, value)


def format_key(key: Node) -> str:
    """Return the text that identifies a mapping key."""
    if isinstance(key, ScalarNode):
        return key.text
    if isinstance(key, SequenceNode):
        return format_label([format_key(item) for item in key.items])
    if isinstance(key, PythonValueNode):
        return format_label(key.value)
    raise key.make_error("a mapping cannot be a key")


def require_mapping(node: Node, description: str) -> MappingNode:
    """Return `node` as a mapping, or raise an `InputError` that expects `description`."""
    if isinstance(node.expanded, MappingNode):
        return node.expanded
    has_colon = isinstance(node, ScalarNode) and ":" in node.text
    hint = "put a space after each colon" if has_colon else None
    raise node.make_error(f"expected {description}, not {node}", hint=hint)


def make_unknown_key_error(key: Node, allowed_keys: Iterable[str], description: str) -> InputError:
    """Return the error for an unknown `key` in the mapping that `description` names."""
    name = format_key(key)
    hint = suggest_choice(name, allowed_keys, _KEY_SIMILARITY_CUTOFF)
    return key.make_error(f"{description} has no option {quoted(name)}", hint=hint)


def find_location(node: Node, option_path: Iterable[Hashable]) -> NodeLocation:
    """Return the location of the longest prefix of `option_path` that exists under `node`."""
    location = node.location
    for depth, part in enumerate(option_path):
        parent = node.expanded
        if isinstance(parent, SequenceNode) and isinstance(part, int) and part < len(parent.items):
            node = parent.items[part]
            location = node.location
        elif isinstance(parent, MappingNode):
            matches = [pair for pair in parent.pairs if format_key(pair[0]) == format_label(part)]
            if not matches:
                break
            key, node = matches[0]
            location = (
                node.location if depth == 0 and isinstance(node, ScalarNode) else key.location
            )
        else:
            break
    return location
