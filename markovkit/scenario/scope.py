"""Name resolution during decoding: parameters, files and references to other steps."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from fractions import Fraction
from pathlib import Path

import attrs

from markovkit.component.option_types import ResultPath
from markovkit.component.vectorization import Unbatchable, is_batched_value
from markovkit.data.labeled_arrays import Vector
from markovkit.errors import InputError, InputErrorGroup
from markovkit.models.probability_entries import format_number
from markovkit.scenario.expressions import Expression, make_unknown_name_error
from markovkit.scenario.nodes import Node, ScalarNode

MAX_INTERPOLATED_CHARACTERS = 1_000_000

_PLACEHOLDER_REGEX = re.compile(
    r"\$(?:(?P<escape>\$)|\{(?P<braced_name>\w+)\}|(?P<name>[^\W\d]\w*))"
)


class Unresolved:
    """A placeholder for the result of a step that has not run, or for an invalid parameter."""


@attrs.define(eq=False)
class FileAccess:
    """The base directory of a scenario's relative paths, and the files referenced so far."""

    base_directory: Path = Path()
    allow_download: bool = False
    referenced_paths: dict[Path, None] = attrs.Factory(dict)  # an ordered set
    _is_frozen: bool = False

    def register_path(self, path: Path) -> None:
        if self._is_frozen and path not in self.referenced_paths:
            raise InputError(
                "an edited parameter cannot select another file", hint="change the scenario"
            )
        self.referenced_paths[path] = None

    def freeze_paths(self) -> None:
        """Reject downloads, and any path that is not registered yet."""
        self._is_frozen = True
        self.allow_download = False


@attrs.define
class SweptParam:
    """A parameter that a sweep sets. It `is_relative` if the new values use its current value."""

    name: str
    is_relative: bool = False


class Scope:
    """Resolves parameters and files, and records their use. Subclasses resolve earlier steps."""

    def __init__(self, params: Mapping[str, object], files: FileAccess) -> None:
        self.params = params
        self.files = files
        self.used_params: set[str] = set()
        self.uses_files = False
        self.unresolved_count = 0  # the number of references that have returned `Unresolved`
        self.swept_params: list[SweptParam] = []  # The values of the last are being decoded.
        # In a sweep: the values that `Decoder.decode_child` reuses, the parameters that differ
        # between points, and the number of times that such a parameter or a result was read.
        self.constant_values: dict[Hashable, object] | None = None
        self.varying_params: frozenset[str] = frozenset()
        self.varying_count = 0

    def get_param(
        self, name: str, other_names: Iterable[str] = (), fallback_hint: str | None = None
    ) -> object:
        """Return the value of the parameter `name`, and record its use.

        Args:
            other_names: Other valid names, to suggest if `name` is undefined.
            fallback_hint: The hint if no valid name is similar.
        """
        if name not in self.params:
            choices = [*self.params, *other_names]
            raise make_unknown_name_error("parameter", name, choices, fallback_hint)
        if isinstance(self.params[name], Unresolved):
            raise InputErrorGroup([])  # The error in its definition is already reported.
        self.used_params.add(name)
        self.varying_count += name in self.varying_params
        return self.params[name]

    def bind_params(
        self, expression: Expression, variables: Collection[str] = ()
    ) -> dict[str, object]:
        """Return the value of each name in `expression` that is not one of `variables`."""
        if self.swept_params and self.swept_params[-1].name in expression.names:
            self.swept_params[-1].is_relative = True
        return {
            name: self.get_param(name, [*variables, "rest"])
            for name in expression.names
            if name not in variables
        }

    def interpolate_text(self, node: ScalarNode, lenient: bool = False) -> str:
        """Return the text with each `$name` interpolated. If `lenient`, keep undefined names."""
        if node.is_verbatim or "$" not in node.text:
            return node.text
        interpolated_length = 0

        def replace_placeholder(match: re.Match[str]) -> str:
            nonlocal interpolated_length
            if match["escape"]:
                return "$"
            name = match["braced_name"] or match["name"]
            if lenient and name not in self.params:
                return match[0]
            value = self.get_param(name, fallback_hint="write $$ for a dollar sign")
            replacement = format_param_value(value)
            interpolated_length += len(replacement)
            if interpolated_length > MAX_INTERPOLATED_CHARACTERS:
                raise InputError(
                    f"parameters may add at most {MAX_INTERPOLATED_CHARACTERS:,} characters "
                    "to a string"
                )
            return replacement

        return _PLACEHOLDER_REGEX.sub(replace_placeholder, node.text)

    def is_step_reference(self, node: Node, /) -> bool:
        """Return whether `node` is the name of an earlier step, or a path into its result."""
        return False

    def resolve_reference(self, node: Node, expected_type: type, /) -> object:
        """Return the result that a step name, a result path or an inline step refers to."""
        raise node.make_error("another step cannot be used here")

    def decode_result_path(self, node: ScalarNode, /) -> ResultPath:
        """Return a result path without resolving it; the runner does that at each sweep point."""
        raise node.make_error("another step cannot be used here")

    def decode_component(self, node: Node, annotation: object, /) -> object:
        """Return the component that an inline step describes, without running it."""
        raise node.make_error("another step cannot be used here")


def format_param_value(value: object) -> str:
    """Format a parameter's value in scenario syntax."""
    if is_batched_value(value):
        raise Unbatchable
    if isinstance(value, Vector):
        entries = (f"{label}: {format_param_value(entry)}" for label, entry in value.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, Fraction) and value.is_integer():
        return str(value)
    if isinstance(value, Fraction | float):
        return format_number(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
