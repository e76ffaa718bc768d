"""Annotation types for a component's options, from which the scenario decoder is derived."""

import enum
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Annotated, Any, NewType

import attrs
import numpy as np

from markovkit.data.labeled_arrays import Vector
from markovkit.data.states import State
from markovkit.limits import MAX_ORDER

# A `Number` option is a fraction if its value is rational. A `float` option is always rounded.
Number = Fraction | float


class Rest(enum.Enum):
    """The keyword `rest`: 1 minus the sum of the other entries in a row or distribution."""

    REST = "rest"


ProbabilityEntry = Number | Rest
Start = State | Mapping[State, ProbabilityEntry] | np.ndarray[Any, Any]


@attrs.frozen
class Bounds:
    """The inclusive range of a number: `Annotated[int, Bounds(min=1)]`."""

    min: float | None = None
    max: float | None = None


Count = Annotated[int, Bounds(min=0, max=10**18)]
Positive = Annotated[int, Bounds(min=1, max=10**18)]
Order = Annotated[int, Bounds(min=1, max=MAX_ORDER)]


@attrs.frozen
class Formula:
    """An expression that the component evaluates itself: `formula(state=np.arange(9))`."""

    text: str
    _evaluate: Callable[[Mapping[str, object]], object] = attrs.field(eq=False, repr=False)

    def __call__(self, **variables: object) -> Any:
        return self._evaluate(variables)

    def __str__(self) -> str:
        return self.text


@attrs.frozen(init=False)
class Variables:
    """The variables of a formula, besides parameters: `Annotated[Formula, Variables("t")]`."""

    names: tuple[str, ...]

    def __init__(self, *names: str) -> None:
        object.__setattr__(self, "names", names)


ParamName = NewType("ParamName", str)
# In a mapping with `ParamName` keys, a value of the same type as the named parameter.
ParamValue = Annotated[Number | str | Vector, "param"]


@attrs.frozen
class ResultPath:
    """A path into an earlier step's result, such as `long_run.distribution["(end)"]`."""

    text: str
    parts: tuple[str, ...]
