"""Recognizes the files of an earlier `run --out`, whose formats have no room for a marker."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from markovkit.io.files import replacing

RECORD_FILE_NAME = ".markovkit-out.json"


def read_export_record(output_directory: Path) -> dict[str, str]:
    """Return the SHA-256 hash of each file that was exported to `output_directory`, by name."""
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        hashes = json.loads((output_directory / RECORD_FILE_NAME).read_bytes())
        if isinstance(hashes, dict):
            return hashes
    return {}


def record_exports(output_directory: Path, paths: Iterable[Path]) -> None:
    """Add the hashes of `paths` to the record, which also keeps those of other scenarios."""
    new_hashes = {path.name: hash_file(path) for path in paths}
    with replacing(output_directory / RECORD_FILE_NAME) as file:  # Its lock covers the read.
        hashes = read_export_record(output_directory) | new_hashes
        file.write(json.dumps(hashes, indent=2, sort_keys=True).encode() + b"\n")


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
