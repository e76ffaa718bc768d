"""The runner's implementation of `Context`, and the diagnostics that it records."""

from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypedDict

import attrs

from markovkit.component.base import Executor
from markovkit.numerics.random.splitmix64 import Stream

MAX_NOTES = 20

# Called with a step's name, its completed units of work, and its total units of work.
type ProgressCallback = Callable[[str, int, int], None]


class ErrorBound(TypedDict):
    bound: float
    norm: str
    proved: bool


@attrs.define
class Diagnostics:
    """How a result was computed. This may differ between machines, so golden files omit it."""

    method: str | None = None
    error: ErrorBound | None = None
    notes: list[str] = attrs.Factory(list)
    seconds: float = 0.0
    _tolerance: float = 0.0  # Private, so that `run --json` omits it.

    @property
    def tolerance(self) -> float:
        """The solver's absolute tolerance, below which differences are not significant."""
        return self._tolerance

    @classmethod
    def from_steps(cls, step_diagnostics: Iterable[Diagnostics]) -> Self:
        """Return the combined notes and the largest tolerance of several steps."""
        combined = cls()
        for diagnostics in step_diagnostics:
            combined.merge_from(diagnostics)
        return combined

    def merge_from(self, other: Diagnostics) -> None:
        """Add the notes of `other`, and keep the larger tolerance."""
        self.widen_tolerance(other.tolerance)
        self.add_notes(other.notes)

    def widen_tolerance(self, tolerance: float) -> None:
        self._tolerance = max(self._tolerance, tolerance)

    def add_notes(self, notes: Iterable[str]) -> None:
        """Add the `notes` that are new, up to `MAX_NOTES` and a truncation marker."""
        for note in notes:
            if note in self.notes:
                continue
            if len(self.notes) < MAX_NOTES:
                self.notes.append(note)
            elif len(self.notes) == MAX_NOTES:
                self.notes.append("further notes are omitted")


@attrs.frozen
class StepContext:
    """The `Context` of one step."""

    step_name: str
    stream: Stream
    exact: bool
    executor: Executor
    progress_callback: ProgressCallback | None
    diagnostics: Diagnostics = attrs.Factory(Diagnostics)

    def note(self, text: str) -> None:
        self.diagnostics.add_notes([text])

    def method(self, name: str) -> None:
        self.diagnostics.method = name

    def error(self, bound: float, norm: str, *, proved: bool, tolerance: float = 0.0) -> None:
        self.diagnostics.error = {"bound": float(bound), "norm": norm, "proved": proved}
        self.diagnostics.widen_tolerance(tolerance)

    def progress(self, done: int, total: int) -> None:
        if self.progress_callback is not None:
            self.progress_callback(self.step_name, done, total)

    def map[T, U](self, function: Callable[[T], U], items: Iterable[T]) -> list[U]:
        return list(self.map_lazily(function, items))

    def map_lazily[T, U](self, function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
        """Yield the results of `map` as they complete, in the order of `items`."""
        items = list(items)
        for completed_count, result in enumerate(self.executor.map(function, items), 1):
            self.progress(completed_count, len(items))
            yield result
