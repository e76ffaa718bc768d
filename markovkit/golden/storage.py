"""Reading and atomic writing of golden files and their array files."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from markovkit.component.result_access import get_result_fields
from markovkit.errors import InputError, quoted
from markovkit.golden.digests import Digest, to_golden_value
from markovkit.io.file_lock import acquire_file_lock
from markovkit.io.files import replacing, report_write_errors
from markovkit.numerics.arrays import Array
from markovkit.runner.run import Results

FORMAT_VERSION = 1
GOLDEN_DIRECTORY_NAME = "golden"
_DIGEST_KEY = "(large)"
_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False)
_MAX_LINE_WIDTH = 100
_ARRAY_FILE_SUFFIX_PATTERN = r"\.[0-9a-f]{12}\.npz"
# The start of a golden file, possibly with a merge conflict at the key "arrays".
_HEADER_PATTERN = re.compile(rb'"format": *\d+,\s*(?:(?:<{7}|={7}).*\s*)*"(?:results|arrays)"')
_HEADER_BYTES = 400

# The fields of each step's result, by step name, as JSON types and digests.
type Snapshot = Mapping[str, object]


class CorruptGoldenFileError(InputError):
    """A golden file that cannot be parsed, and that `update` may therefore replace."""


class ForeignGoldenFileError(InputError):
    """A file at a golden file's path that markovkit did not write."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is not a golden file",
            hint='move it, or replace it with "markovkit update --force"',
        )


def has_golden_header(path: Path) -> bool:
    """Return whether `path` begins as a golden file. Other tools also keep JSON under "golden"."""
    with suppress(OSError), path.open("rb") as file:
        return bool(_HEADER_PATTERN.search(file.read(_HEADER_BYTES)))
    return False


def get_golden_path(scenario_path: Path) -> Path:
    return scenario_path.parent / GOLDEN_DIRECTORY_NAME / f"{scenario_path.stem}.json"


def build_snapshot(results: Results) -> Snapshot:
    """Return the content of a golden file for `results`, without steps that set `golden: false`."""
    return {
        name: {field: to_golden_value(value) for field, value in get_result_fields(result).items()}
        for name, result in results.items()
        if results.plan.steps[name].golden_tolerance is not None
    }


def read_golden(path: Path) -> Snapshot:
    """Return the snapshot in the golden file at `path`, retrying after a concurrent update."""
    while True:
        content = path.read_bytes()
        try:
            return _parse_golden(content, path)
        except InputError, PermissionError:
            raise
        except Exception as error:  # On corrupt data, zipfile and NumPy raise many exception types.
            if path.read_bytes() != content:
                continue  # A concurrent update removed the array file.
            if content.strip() and not has_golden_header(path):
                raise ForeignGoldenFileError(path) from None
            reason = "it has a merge conflict" if b"\n=======" in content else error
            raise CorruptGoldenFileError(
                f"{path} is corrupt ({reason})", hint='restore it, or run "markovkit update"'
            ) from None


def _parse_golden(content: bytes, path: Path) -> Snapshot:
    match json.loads(content, object_pairs_hook=_reject_duplicate_keys):
        case {"format": int() | float() as version} if version > FORMAT_VERSION:
            raise InputError(f"{path} is in format {version}", hint="upgrade markovkit to read it")
        case {"format": 1, "results": dict(results), **metadata} if all(
            isinstance(fields, dict) for fields in results.values()
        ):
            arrays = _read_array_file(path, metadata["arrays"]) if "arrays" in metadata else {}
            return {name: _decode_digests(fields, arrays) for name, fields in results.items()}
    raise ForeignGoldenFileError(path)


def _reject_duplicate_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    json_object: dict[str, object] = {}
    for key, value in pairs:
        if key in json_object:
            raise ValueError(f"duplicate key {quoted(key)}")
        json_object[key] = value
    return json_object


def _read_array_file(golden_path: Path, file_name: object) -> dict[str, Array]:
    """Return the arrays by their recomputed hashes, so that a corrupt array matches no digest."""
    name_pattern = rf"[^/]*{_ARRAY_FILE_SUFFIX_PATTERN}"
    if not (isinstance(file_name, str) and re.fullmatch(name_pattern, file_name)):
        raise ValueError(f"{quoted(file_name)} is not the name of an array file")
    try:
        with golden_path.with_name(file_name).open("rb") as file, np.load(file) as archive:
            arrays = [archive[key].ravel() for key in archive]
            return {_hash_floats(array): array for array in arrays}
    except FileNotFoundError:
        raise ValueError(f"{file_name} is missing") from None
    except PermissionError:
        raise
    except Exception:
        raise ValueError(f"{file_name} is not a valid array file") from None


def _hash_floats(floats: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(floats, "<f8").data).hexdigest()[:16]


def _decode_digests(value: object, arrays: Mapping[str, Array]) -> object:
    """Return `value` with a `Digest` in place of each serialized one."""
    if isinstance(value, list):
        return [_decode_digests(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    fields = value.get(_DIGEST_KEY)
    if not (isinstance(fields, dict) and "sha256" in fields):
        return {key: _decode_digests(item, arrays) for key, item in value.items()}
    match fields:
        case {"shape": list(shape), "sha256": str(sha256)} if all(
            type(length) is int for length in shape
        ):
            if "floats" in fields and str(fields["floats"]) not in arrays:
                raise ValueError(f"its array file has no array {quoted(fields['floats'])}")
            return Digest(shape, sha256, arrays.get(fields.get("floats", "")))
    raise ValueError('expected the keys "shape" and "sha256" in a large value')


def write_golden(path: Path, snapshot: Snapshot) -> None:
    """Write the array file and then the golden file, each atomically.

    An interruption therefore leaves the old golden file intact, with its array file.
    """
    arrays: dict[str, Any] = {}  # NumPy's stubs check these keywords against `allow_pickle`.

    def encode_digest(digest: Digest) -> dict[str, object]:
        fields: dict[str, object] = {"shape": digest.shape, "sha256": digest.sha256}
        if digest.floats is not None:
            array_name = _hash_floats(digest.floats)
            fields["floats"] = array_name
            arrays[array_name] = digest.floats
        return {_DIGEST_KEY: fields}

    encoded_results = json.loads(json.dumps(snapshot, default=encode_digest))
    document: dict[str, object] = {"format": FORMAT_VERSION}
    path.parent.mkdir(exist_ok=True)
    with report_write_errors(path), _lock_for_update(path):
        if arrays:
            content_hash = hashlib.sha256("".join(arrays).encode()).hexdigest()[:12]
            array_path = path.with_name(f"{path.stem}.{content_hash}.npz")
            document["arrays"] = array_path.name
            with replacing(array_path) as file:
                np.savez_compressed(file, **arrays)
        document["results"] = encoded_results
        with replacing(path) as file:
            text = format_json(document) + "\n"
            file.write(text.encode(errors="backslashreplace"))


def remove_stale_files(golden_path: Path) -> None:
    """Remove the files that a killed update left, if the directory is writable."""
    if _find_stale_files(golden_path) or _get_lock_path(golden_path).exists():
        with suppress(OSError), _lock_for_update(golden_path):
            pass  # Releasing the lock removes them.


@contextmanager
def _lock_for_update(golden_path: Path) -> Iterator[None]:
    """Hold the update lock, and remove stale files on exit.

    Without the lock, one update could remove the array file that another is about to reference.
    """
    with acquire_file_lock(_get_lock_path(golden_path)):
        try:
            yield
        finally:
            with suppress(OSError):
                for stale_path in _find_stale_files(golden_path):
                    stale_path.unlink()


def _get_lock_path(golden_path: Path) -> Path:
    return golden_path.with_name(f".{golden_path.stem}.updating")


def _find_stale_files(golden_path: Path) -> list[Path]:
    """Return the temporary files, and the array files that the golden file does not reference.

    The references are found by text search, so that a corrupt golden file keeps its array file.
    """
    content = golden_path.read_bytes() if golden_path.is_file() else b""
    stem = re.escape(golden_path.stem)
    array_pattern = re.compile(rf"{stem}{_ARRAY_FILE_SUFFIX_PATTERN}")
    temporary_pattern = re.compile(
        rf"\.{stem}(?:\.json|{_ARRAY_FILE_SUFFIX_PATTERN})\.(?:\w*tmp|lock)"
    )

    def is_stale(path: Path) -> bool:
        if array_pattern.fullmatch(path.name):
            content_hash = path.name.split(".")[-2]
            return content_hash.encode() not in content
        return temporary_pattern.fullmatch(path.name) is not None

    return list(filter(is_stale, golden_path.parent.iterdir()))


def format_json(value: object, indent: str = "", key_width: int = 0) -> str:
    """Return JSON that diffs well: a short, flat container on one line, else one item per line.

    `key_width` is the number of columns between `indent` and `value` on its first line.
    """
    if type(value) is float and math.isfinite(value):
        return repr(value)  # The encoder's own result, at a fraction of its cost per call.
    if not isinstance(value, dict | list):
        return _JSON_ENCODER.encode(value)
    items = value.values() if isinstance(value, dict) else value
    if len(value) < _MAX_LINE_WIDTH and not any(isinstance(item, dict | list) for item in items):
        line = _JSON_ENCODER.encode(value)
        if len(indent) + key_width + len(line) < _MAX_LINE_WIDTH:
            return line
    item_indent = indent + "  "
    if isinstance(value, list):
        lines = [item_indent + format_json(item, item_indent) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    lines = []
    for key, item in value.items():
        prefix = f"{format_json(key)}: "
        lines.append(item_indent + prefix + format_json(item, item_indent, len(prefix)))
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
