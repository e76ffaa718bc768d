"""The execution plan: a validated scenario with its dependencies resolved. It is picklable."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from markovkit.component.option_types import Number, ResultPath
from markovkit.io.files import matching_files
from markovkit.registry import ComponentEntry, Registry
from markovkit.scenario.nodes import MappingNode, Node, NodeLocation
from markovkit.scenario.params import Params
from markovkit.scenario.scope import FileAccess


@attrs.frozen
class ResultReference:
    """A reference to the result of an earlier `step`, or to the value at a path inside it."""

    step: str
    parts: tuple[str, ...] = ()


@attrs.frozen
class ConstantInput:
    """An input value that was passed from Python."""

    value: object


@attrs.frozen
class Tolerance:
    """A tolerance: an `absolute` difference, or `relative` times the expected value."""

    relative: float = 1e-9
    absolute: float = 0.0


@attrs.frozen
class ExpectedLiteral:
    """An expected scalar, as text and as a number. The actual value's type selects one."""

    text: str | None
    number: Number | None
    number_error: str = ""  # the error message, if the text is not a number


@attrs.frozen
class Assertion:
    """One assertion from a step's `expect`, about the value at a path into its result."""

    parts: tuple[str | int, ...]  # An integer is a list index.
    location: NodeLocation
    comparison: str  # "value", "min", "max" or "length"
    expected: ExpectedLiteral | ResultReference
    tolerance: Tolerance = Tolerance()


@attrs.frozen(eq=False, kw_only=True)
class Step:
    """One call of a component, with the steps and parameters that it depends on."""

    name: str
    entry: ComponentEntry
    options: MappingNode
    component: Any  # the decoded instance, or None if an option needs another step's result
    input: ResultReference | ConstantInput | None
    input_type: type
    references: Mapping[
        NodeLocation, ResultReference
    ]  # keyed by the location of the referring option
    result_paths: Mapping[str, ResultPath]  # the decoded options of that type, by their text
    dependencies: tuple[str, ...]  # the steps that must run first
    collected_steps: tuple[str, ...]  # the steps that a sweep repeats
    direct_params: frozenset[str]  # the parameters of its options and its seed
    transitive_params: frozenset[str]  # the same, plus those of upstream steps
    fixed_params: frozenset[str]  # the parameters that a sweep sets independently of their values
    seed: Node | None
    stream_name: str
    is_inline: bool
    reads_files: bool
    assertions: tuple[Assertion, ...] = ()
    assertion_params: frozenset[str] = frozenset()  # Overriding one of these skips the assertions.
    golden_tolerance: Tolerance | None = Tolerance()  # None excludes the step from the golden file.


@attrs.frozen(eq=False, kw_only=True)
class Plan:
    """The steps of a scenario in dependency order, with its parameters and settings."""

    registry: Registry
    params: Params
    steps: Mapping[str, Step]  # An inline step precedes the step that contains it.
    files: FileAccess = attrs.Factory(FileAccess)
    path: Path | None = None
    title: str = ""
    about: str = ""
    seed: int = 0
    exact: bool = False

    @property
    def step_names(self) -> list[str]:
        """The names of the steps that are not inline."""
        return [name for name, step in self.steps.items() if not step.is_inline]

    def list_input_files(self) -> list[Path]:
        """Return the scenario file and the existing files that it has referenced so far."""
        patterns = filter(None, (self.path, *self.files.referenced_paths))
        return [path for pattern in patterns for path in matching_files(pattern) if path.is_file()]
