"""Input errors with source locations, notes, and formatting helpers for their messages."""

import inspect
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from pathlib import Path
from typing import NamedTuple
lazy import difflib


class SourceLocation(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class InputError(ValueError):
    """An error in the user's input, which is reported without a traceback.

    Args:
        message: The cause, with the invalid value.
        option_path: The option at fault, then any keys or list indices inside it. The runner
            resolves it to a `location`.
        location: The position in the scenario, or the command-line flag that set the value.
        hint: How to fix the input. It is printed after `message`.
    """

    def __init__(
        self,
        message: str,
        *option_path: Hashable,
        location: SourceLocation | str | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.option_path = option_path
        self.location = location
        self.hint = hint

    @property
    def full_message(self) -> str:
        """The message and the hint, without the location."""
        return f"{self.message}; {self.hint}" if self.hint else self.message

    @property
    def errors(self) -> Sequence[InputError]:
        """The individual errors: this one, or the members of an `InputErrorGroup`."""
        return [self]

    def __str__(self) -> str:
        prefix = self.location or ".".join(map(str, self.option_path))
        return f"{prefix}: {self.full_message}" if prefix else self.full_message


class UnknownStateError(InputError):
    """A `label` that is not in the state space."""

    def __init__(self, label: str, *, hint: str | None = None) -> None:
        super().__init__(f"there is no state {quoted(label)}", hint=hint)
        self.label = label


class InputErrorGroup(InputError):
    """Several errors from one pass. An empty group stands for an error already reported."""

    def __init__(self, errors: Iterable[InputError]) -> None:
        self._errors = [member for error in errors for member in error.errors]
        super().__init__("")
        self.args = (self._errors,)

    @property
    def errors(self) -> Sequence[InputError]:
        return self._errors

    def __str__(self) -> str:
        return "\n".join(dict.fromkeys(map(str, self._errors)))


class ErrorCollector:
    """Collects up to `MAX_ERRORS` input errors, so that they are reported together."""

    MAX_ERRORS = 50

    def __init__(self) -> None:
        self.errors: list[InputError] = []
        self.has_errors = False

    def add_error(self, error: InputError) -> None:
        self.has_errors = True
        self.errors.extend(error.errors)
        if len(self.errors) >= self.MAX_ERRORS:
            self.raise_errors()

    @contextmanager
    def collect_errors(self) -> Iterator[None]:
        """Catch and record an `InputError` that the block raises."""
        try:
            yield
        except InputError as error:
            self.add_error(error)

    def raise_errors(self) -> None:
        """Raise the collected errors, if there are any."""
        if len(self.errors) == 1:
            raise self.errors[0]
        if self.has_errors:
            raise InputErrorGroup(self.errors[: self.MAX_ERRORS])


class Note(UserWarning):
    """A warning about how the input was interpreted or adjusted, such as a rescaled row."""


_note_handler: ContextVar[Callable[[str], None] | None] = ContextVar("note_handler", default=None)


@contextmanager
def capture_notes(handler: Callable[[str], None]) -> Iterator[None]:
    """Route `emit_note` calls in the block to `handler`."""
    with _note_handler.set(handler):
        yield


def emit_note(text: str) -> None:
    """Add a note to the running step, or else warn at the first caller outside markovkit."""
    if handler := _note_handler.get():
        handler(text)
        return
    package_directory = Path(__file__).parent
    frame, stack_level = inspect.currentframe(), 1
    while frame and Path(frame.f_code.co_filename).is_relative_to(package_directory):
        frame, stack_level = frame.f_back, stack_level + 1
    warnings.warn(text, Note, stacklevel=stack_level)


class _ErrorAnnotator:
    """A context manager class: it wraps every decoded value, and a generator is much slower."""

    __slots__ = ("_location", "_option_path")

    def __init__(
        self, option_path: tuple[Hashable, ...], location: SourceLocation | str | None
    ) -> None:
        self._option_path, self._location = option_path, location

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, exception: BaseException | None, __: object) -> None:
        if isinstance(exception, InputError):
            for error in exception.errors:
                error.option_path = (*self._option_path, *error.option_path)
                error.location = error.location or self._location


def blame(*option_path: Hashable) -> _ErrorAnnotator:
    """Prepend `option_path` to that of any `InputError` raised in the block."""
    return _ErrorAnnotator(option_path, None)


def attach_location(location: SourceLocation | str | None) -> _ErrorAnnotator:
    """Set `location` on any `InputError` raised in the block that has none."""
    return _ErrorAnnotator((), location)


def quoted(text: object) -> str:
    """Return `text` in double quotes, truncated to 60 characters."""
    text = str(text)
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(names: Iterable[object], most: int = 12) -> str:
    """Return up to `most` of `names`, quoted and separated by commas."""
    quoted_names = [quoted(name) for name in islice(names, most + 1)]
    return ", ".join(quoted_names[:most]) + (", ..." if len(quoted_names) > most else "")


def find_close_match(name: object, choices: Iterable[object], cutoff: float = 0.65) -> str | None:
    """Return the choice most similar to `name`, if its similarity ratio reaches `cutoff`."""
    by_folded_name = {str(choice).casefold(): str(choice) for choice in islice(choices, 10_000)}
    matches = difflib.get_close_matches(str(name).casefold()[:200], by_folded_name, 1, cutoff)
    return by_folded_name[matches[0]] if matches else None


def suggest_choice(
    name: object, choices: Iterable[object], cutoff: float = 0.65, *, fallback: str | None = None
) -> str | None:
    """Return the hint for an unknown `name`: a close match, else `fallback`, else `choices`."""
    choices = list(islice(choices, 10_000))
    if (match := find_close_match(name, choices, cutoff)) is not None:
        return f"did you mean {quoted(match)}?"
    if fallback is not None:
        return fallback
    return f"choose from {listed(choices)}" if choices else None


def suggestion(name: object, choices: Iterable[object], cutoff: float = 0.65) -> str:
    """Return the hint of `suggest_choice` as a suffix for a message: "; did you mean ...?"."""
    hint = suggest_choice(name, choices, cutoff)
    return f"; {hint}" if hint else ""
