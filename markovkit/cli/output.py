"""Prints to stdout and stderr."""

import io
import os
import sys
from collections.abc import Iterable
from typing import TextIO

import click

from markovkit.report.text_wrapping import wrap_text

_MIN_WIDTH = 40
_DEFAULT_WIDTH = 80
_MAX_WIDTH = 120


def get_terminal_width() -> int:
    """Return `COLUMNS` or the terminal's width. `shutil` would import every compression library."""
    setting = os.environ.get("COLUMNS", "")
    width = int(setting) if setting.isdecimal() else 0
    if not width and os.isatty(1):
        width = os.get_terminal_size(1).columns
    return min(max(width or _DEFAULT_WIDTH, _MIN_WIDTH), _MAX_WIDTH)


def get_message_width(stream: TextIO) -> int:
    """Return the width at which to wrap messages: unlimited in a pipe, for editors and grep."""
    return get_terminal_width() if stream.isatty() else sys.maxsize


def print_lines(lines: Iterable[str], to_stderr: bool = False) -> None:
    """Print `lines` without leading or trailing blank lines."""
    text = "\n".join(lines).strip("\n")
    if text:
        print_text(text + "\n", to_stderr)


def print_text(text: str, to_stderr: bool = False) -> None:
    """Print `text`, unstyled if `NO_COLOR` is set. Output to a broken pipe is discarded.

    The command then still writes its files, and exits with its usual status.
    """
    color = False if os.environ.get("NO_COLOR") else None
    try:
        click.echo(text, nl=False, err=to_stderr, color=color)
    except BrokenPipeError:
        stream = sys.stderr if to_stderr else sys.stdout
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def configure_streams() -> None:
    """Replace a closed stdout or stderr with the null device, and escape unencodable text."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_WRONLY)
            os.set_inheritable(descriptor, True)  # Worker processes need it too.
            setattr(sys, name, os.fdopen(descriptor, "w", closefd=False))
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def print_errors(messages: Iterable[str]) -> None:
    width = get_message_width(sys.stderr)
    lines = [line for message in messages for line in wrap_text(message, width, "", "    ")]
    print_lines(lines, to_stderr=True)
