"""Abstract base classes for each kind of component.

A step's component is a frozen attrs class with one main method. Its fields are its options, and
its docstring is its help text, whose `Options:` section has an entry `name: text` for each field.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar

import attrs

from markovkit.component.context import Context
from markovkit.component.option_types import ResultPath
from markovkit.data.labeled_arrays import Table
from markovkit.data.states import States


class Component(ABC):
    """The base class of everything that can be a scenario step."""

    __slots__ = ()
    verb: ClassVar[str]  # The key that selects this kind in a scenario, such as "solve".
    method: ClassVar[str]  # The name of the main method.
    # Options that replace the input. If one of them is set, the step receives None as input.
    instead_of_input: ClassVar[tuple[str, ...]] = ()

    def check(self) -> None:  # noqa: B027 - optional
        """Raise an `InputError` for options that are invalid regardless of the input.

        It is called before any step runs, unless an option depends on another step's result.
        """


class StateSpace(Component):
    """Defines the states of a model."""

    __slots__ = ()
    verb = "space"
    method = "build"

    @abstractmethod
    def build(self, context: Context) -> States: ...


class Reader[Output](Component):
    """Loads data from files or inline values. The data must be picklable."""

    __slots__ = ()
    verb = method = "read"

    @abstractmethod
    def read(self, context: Context) -> Output: ...


class Estimator[Input, Output](Component):
    """Builds a model from data, from another model or, if the input is None, from its options."""

    __slots__ = ()
    verb = method = "estimate"

    @abstractmethod
    def estimate(self, data: Input, context: Context, /) -> Output: ...


class Solver[Input, Output](Component):
    """Computes a result from a model or a table."""

    __slots__ = ()
    verb = method = "solve"

    @abstractmethod
    def solve(self, model: Input, context: Context, /) -> Output: ...


class Sampler[Input, Output](Component):
    """Samples from a model, with `context.stream` as the only source of randomness."""

    __slots__ = ()
    verb = method = "sample"

    @abstractmethod
    def sample(self, model: Input, context: Context, /) -> Output: ...


@attrs.frozen
class Point:
    """One run of a sweep: the `params` to set, and the leading `cells` of its table row."""

    params: Mapping[str, Any]
    cells: Mapping[str, Any]


@attrs.frozen
class SweepResult:
    table: Table

    def as_table(self) -> Table:
        return self.table


@attrs.frozen(kw_only=True)
class Sweep(Component):
    """Generates parameter values, at each of which the runner reevaluates earlier steps.

    Options:
        collect: The table's columns, each a path into an earlier result.
    """

    verb = "sweep"
    method = "points"
    MAX_POINTS: ClassVar[int] = 1_000_000
    # Whether `points` accepts options that are arrays, as they are inside a batched outer sweep.
    takes_arrays: ClassVar[bool] = False

    collect: Mapping[str, ResultPath]

    @abstractmethod
    def points(self, context: Context) -> Iterable[Point]: ...


class Executor(ABC):
    """Evaluates the points of a sweep and the items of `Context.map`, possibly in parallel.

    Its constructor receives the keywords `jobs` and `scheduler`, if it has them and they are set.
    """

    # Whether the workers can read the scenario's files.
    shares_files: ClassVar[bool] = False

    @abstractmethod
    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `function(item)` for each of `items`, in order."""

    def close(self) -> None:  # noqa: B027 - optional
        """Stop any workers. It is called at the end of every run, including one that fails."""


class View[Input]:
    """Renders one type of result. If a method returns None, the default tables are used."""

    def text(self, result: Input, width: int) -> str | None:
        """Return plain text for a terminal of `width` columns."""
        return None

    def html(self, result: Input) -> str | None:
        """Return an HTML fragment that includes its own styles and scripts, with user text escaped.

        The page defines the CSS colors --text, --muted, --accent, --card, --wash and --line.
        """
        return None


COMPONENT_KINDS: dict[str, type[Component]] = {
    kind.verb: kind for kind in (StateSpace, Reader, Estimator, Solver, Sampler, Sweep)
}
