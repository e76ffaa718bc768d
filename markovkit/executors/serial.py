"""The executor `serial`."""

from collections.abc import Callable, Iterable, Iterator

from markovkit.component.base import Executor


class Serial(Executor):
    """Sequential execution in the main process."""

    shares_files = True

    def map[T, U](self, function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
        return map(function, items)
