"""Prevents a command from replacing a file that markovkit did not write."""

from collections.abc import Callable, Iterable
from pathlib import Path

from markovkit.errors import InputError, listed

_HEADER_BYTES = 1 << 16


def require_replaceable(paths: Iterable[Path], is_own_output: Callable[[Path], bool]) -> None:
    """Raise an `InputError` if one of `paths` is a non-empty file that fails `is_own_output`."""
    foreign_paths = [
        path for path in paths if path.is_file() and path.stat().st_size and not is_own_output(path)
    ]
    if foreign_paths:
        first_path, *other_paths = foreign_paths
        others = f" (and {listed(path.name for path in other_paths)})" if other_paths else ""
        raise InputError(
            f"{first_path}{others} has content that markovkit did not write",
            hint="choose another path, or add --force to replace it",
        )


def read_file_header(path: Path) -> bytes:
    """Return the first bytes of `path`, which are enough to recognize any output format."""
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)
