"""A streaming reader for JSON and JSON Lines files of any size."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import markovkit as mk

_SEPARATORS = re.compile(r"[\s,\[\]\0]*")
_MIN_READ_LENGTH = 1 << 20
_MAX_BUFFER_LENGTH = 1 << 28


def iterate_json_values(path: Path, encoding: str) -> Iterator[object]:
    """Yield the items of a JSON array, or the values of a JSON Lines file."""
    with mk.open_text(path, encoding) as file:
        yield from _decode_values(file, path.name)


def _decode_values(file: TextIO, file_name: str) -> Iterator[object]:
    decode_value = json.JSONDecoder(strict=False).raw_decode
    buffer = ""
    position = 0
    buffer_start_line = 1
    while True:
        if separators := _SEPARATORS.match(buffer, position):
            position = separators.end()
        try:
            value, position = decode_value(buffer, position)
        except RecursionError:
            raise mk.InputError(f"{file_name} is nested too deeply", "path") from None
        except json.JSONDecodeError as error:
            new_text = ""
            if _may_be_truncated(error) and len(buffer) < _MAX_BUFFER_LENGTH:
                new_text = file.read(max(_MIN_READ_LENGTH, len(buffer) - position))
            if not new_text:
                if position == len(buffer):
                    return
                line_number = buffer_start_line + error.lineno - 1
                raise mk.InputError(
                    f"line {line_number:,} of {file_name} is not JSON: {error.msg}", "path"
                ) from None
            buffer_start_line += buffer.count("\n", 0, position)
            buffer = buffer[position:] + new_text
            position = 0
        else:
            yield value


def _may_be_truncated(error: json.JSONDecodeError) -> bool:
    """Return whether `error` may only mean that the value continues past the end of the buffer."""
    # An unterminated string is reported at its start, and `json` identifies it only in `msg`.
    return error.pos > len(error.doc) - 20 or error.msg.startswith("Unterminated")
