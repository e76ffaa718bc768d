"""Escapes, measures, wraps and truncates text for a terminal."""

import re
import textwrap
from collections.abc import Iterator

lazy from rich.cells import cell_len

# Control characters, bidirectional overrides and surrogates.
_CONTROL_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_control_characters(text: str) -> str:
    return _CONTROL_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)


def measure_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies."""
    return len(text) if text.isascii() else cell_len(text)


def wrap_text(
    text: str, width: int, indent: str = "", hanging_indent: str | None = None
) -> list[str]:
    """Escape `text` and wrap it to `width` columns. A long word, such as a path, is not split."""
    if not text.isascii():  # textwrap counts characters, and some occupy two columns.
        width = width * len(text) // max(measure_width(text), len(text))
    return textwrap.wrap(
        escape_control_characters(text),
        width,
        initial_indent=indent,
        subsequent_indent=indent if hanging_indent is None else hanging_indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def split_paragraphs(text: str) -> list[str]:
    return [paragraph for paragraph in re.split(r"\n\s*\n", text.strip()) if paragraph]


def wrap_paragraphs(text: str, width: int, indent: str = "") -> Iterator[str]:
    for index, paragraph in enumerate(split_paragraphs(text)):
        if index > 0:
            yield ""
        yield from wrap_text(" ".join(paragraph.split()), width, indent)


def truncate_middle(text: str, max_width: int) -> str:
    """Replace the middle of a long `text` with "...", since labels often differ at their ends."""
    length = min(len(text), max_width)
    while measure_width(text) > max_width:
        length -= 1
        head_length = (length - 2) * 2 // 3
        tail_length = (length - 2) // 3
        text = text[:head_length] + "..." + text[-tail_length:]
    return text
