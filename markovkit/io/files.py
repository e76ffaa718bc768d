"""Opening, globbing and atomic writing of the user's files."""

import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO, TextIO, cast
lazy import bz2
lazy import gzip
lazy import lzma
lazy import zipfile
lazy from compression import zstd

from markovkit.errors import InputError, find_close_match, quoted
from markovkit.io.file_lock import acquire_file_lock

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_ZIP_METADATA_PATTERN = r"/$|^__MACOSX/|\.DS_Store$"


@contextmanager
def open_text(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Open a plain or compressed text file, removing any byte-order mark and normalizing newlines.

    An I/O or decoding error becomes an `InputError` at the option `path` or `encoding`.
    """
    codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding
    try:
        "".encode(codec)
    except LookupError, UnicodeError:
        raise InputError(f"there is no encoding {quoted(encoding)}", "encoding") from None
    try:
        with open_bytes(path) as binary_file, io.TextIOWrapper(binary_file, codec) as text_file:
            yield text_file
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding} text",
            "path",
            hint='set its "encoding", such as cp1252 or utf-16',
        ) from None


def get_format_suffix(path: Path) -> str:
    """Return the lowercase suffix that identifies the file format: ".csv" for Log.CSV.gz.

    For a zip archive, it is the suffix of the file inside.
    """
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with open_bytes(path) as file:
            return Path(file.name).suffix.lower()
    return Path(path.stem if path.suffix.lower() in COMPRESSION_SUFFIXES else path).suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a file, decompressing it if it has one of `COMPRESSION_SUFFIXES`.

    An I/O error becomes an `InputError` at the option `path`.
    """
    try:
        with _open_decompressed(path) as file:
            yield cast(BinaryIO, file)
    except FileNotFoundError:
        match = find_close_match(path.name, (sibling.name for sibling in path.parent.glob("*")))
        hint = None if match is None else f"did you mean {quoted(match)}?"
        raise InputError(f"there is no file {path}", "path", hint=hint) from None
    except (
        OSError,
        EOFError,
        zlib.error,
        lzma.LZMAError,
        zstd.ZstdError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"cannot read {path}: {_describe_error(error)}", "path") from None


def _open_decompressed(path: Path) -> IO[bytes] | io.BufferedIOBase:
    match path.suffix.lower():
        case ".gz":
            return gzip.open(path)
        case ".bz2":
            return bz2.open(path)
        case ".xz":
            return lzma.open(path)
        case ".zst":  # Reddit's dumps use a 2 GiB window.
            return zstd.open(path, options={zstd.DecompressionParameter.window_log_max: 31})
        case ".zip":
            return _open_zip_member(path)
    return path.open("rb")


def _open_zip_member(path: Path) -> IO[bytes]:
    """Open the only file in an archive, apart from macOS metadata."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(_ZIP_METADATA_PATTERN, name)]
        if len(names) != 1:
            message = f"{path.name} contains {len(names)} files, expected one"
            raise InputError(message, "path", hint="extract the file to read")
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # It is encrypted, or its compression method is unsupported.
            raise zipfile.BadZipFile(error) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that atomically replaces `path` if the block succeeds.

    A lock serializes writers, and each deletes any temporary file left by one that was killed.
    An I/O error, such as a full disk, becomes an `InputError`.
    """
    lock_path = path.with_name(f".{path.name}.lock")
    with report_write_errors(path), acquire_file_lock(lock_path) as is_locked:
        # Without a lock, concurrent writers need distinct temporary files.
        unique_tag = "" if is_locked else os.urandom(6).hex()
        temporary_path = path.with_name(f".{path.name}.{unique_tag}tmp")
        try:
            temporary_path.unlink(missing_ok=True)
            with temporary_path.open("xb") as file:
                with suppress(OSError):
                    temporary_path.chmod(path.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` to an `InputError` that names `path`, not a temporary or lock file."""
    try:
        yield
    except OSError as error:
        message = f"cannot write {path}: {_describe_error(error)}"
        if path.is_file():
            message += "; the old file is unchanged"
        raise InputError(message) from error


def matching_files(pattern: Path) -> list[Path]:
    """Return the sorted files that match a glob such as books/*.txt, or else `[pattern]`.

    `pattern` is a glob only if it contains * or ? and is not the name of an existing file.
    """
    if pattern.exists() or not re.search(r"[*?]", str(pattern)):
        return [pattern]
    root = next(directory for directory in pattern.parents if directory.is_dir())
    return sorted(path for path in root.glob(str(pattern.relative_to(root))) if path.is_file())


def _describe_error(error: Exception) -> str:
    """Return the reason for `error`, without the number and path that an `OSError` adds."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error)
