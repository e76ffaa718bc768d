"""The `Context` protocol: the services that the runner provides to a component."""

from collections.abc import Callable, Iterable
from typing import Protocol

from markovkit.numerics.random.splitmix64 import Stream


class Context(Protocol):
    @property
    def stream(self) -> Stream:
        """The step's random stream, which depends only on the seed and the step's name."""

    @property
    def exact(self) -> bool:
        """Whether to compute with fractions where the result is rational."""

    def note(self, text: str) -> None:
        """Attach `text` to the step's result, as a warning or remark for the user."""

    def method(self, name: str) -> None:
        """Record the name of the algorithm that was used."""

    def error(self, bound: float, norm: str, *, proved: bool, tolerance: float = 0.0) -> None:
        """Record a bound on the error of the result.

        Args:
            bound: The error bound.
            norm: The name of the norm in which `bound` is measured.
            proved: Whether `bound` is rigorous, as opposed to an estimate.
            tolerance: An iterative solver's requested tolerance. A golden file ignores
                differences below it.
        """

    def progress(self, done: int, total: int) -> None:
        """Report that `done` of `total` units are complete. 1,000 calls a second are cheap."""

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """Apply `function` to each of `items` on the run's executor. Both must be picklable."""
