"""The optional methods that the runner looks for on components, models and results.

Test a class with `issubclass`, which is cached, and so much faster than `isinstance`.
"""

from pathlib import Path
from typing import Any, Protocol, Self, TypeIs, runtime_checkable

from markovkit.component.context import Context


@runtime_checkable
class SupportsSummary(Protocol):
    """A model or data set, which reports and golden files represent by its summary."""

    def summary(self) -> object: ...


@runtime_checkable
class SupportsFromPython(Protocol):
    """A class that Python callers may replace with a list, an array or a data frame."""

    @classmethod
    def from_python(cls, value: Any, /) -> Self: ...


@runtime_checkable
class SupportsBatch(Protocol):
    """A component that evaluates `size` sweep points in one call; see `vectorization`."""

    def batch(self, model: Any, context: Context, size: int, /) -> object: ...


@runtime_checkable
class SupportsSave(Protocol):
    """A model that `run --out` writes to a file."""

    def save(self, path: Path, /) -> None: ...


def takes_batched_input(component_class: type) -> bool:
    """Return whether the class's `batch` accepts a `ModelBatch`. A subclass must opt in again."""
    return bool(vars(component_class).get("takes_batched_input"))


def has_batch_form(component_class: type) -> bool:
    """Return whether the class has a `batch` that is known to agree with its main method."""
    # `issubclass` would cache its answer, and so miss a `batch` that is patched in or out.
    if not callable(getattr(component_class, "batch", None)):
        return False
    owner = next(base for base in component_class.__mro__ if "batch" in vars(base))
    return takes_batched_input(component_class) or not takes_batched_input(owner)


def has_summary(value_type: type) -> TypeIs[type[SupportsSummary]]:
    """Return whether `value_type` has a method `summary`, as opposed to a field of that name."""
    return issubclass(value_type, SupportsSummary) and callable(value_type.summary)
