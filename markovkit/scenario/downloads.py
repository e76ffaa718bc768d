"""Remote files, identified by URL and SHA-256 hash, and downloaded only on request."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any
lazy import gzip
lazy import hashlib
lazy import shutil
lazy import zlib

lazy import pooch

from markovkit.errors import InputError
lazy from markovkit.scenario.download_names import (
    add_content_suffix,
    add_response_suffix,
    derive_file_name,
)


def resolve_remote_file(url: str, sha256: str, allow_download: bool) -> Path:
    """Return the file with the hash `sha256` from `MARKOVKIT_DATA`, the cache, or else `url`."""
    sha256 = sha256.lower()
    if not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise InputError("expected a SHA-256 hash of 64 hexadecimal digits", "sha256")
    if not re.match(r"https?://[^\[\]\s]+$", url):
        raise InputError("expected a URL that begins with https://", "url")
    file_name = derive_file_name(url)
    if local_path := _search_data_directories(file_name, sha256):
        return local_path

    cache_directory = Path(os.environ.get("MARKOVKIT_CACHE") or pooch.os_cache("markovkit"), sha256)
    for path in sorted(cache_directory.glob("*"), key=lambda path: path.name != file_name):
        if _has_hash(path, sha256):
            return _rename_download(path, path.name)
    if not allow_download:
        raise InputError(
            f"{file_name} is not on this machine",
            hint=f"add --download to fetch it from {url}, or put it in a MARKOVKIT_DATA directory",
        )
    pooch.get_logger().setLevel("WARNING")
    downloader = _Downloader(sha256, file_name)
    try:
        path = Path(
            pooch.retrieve(
                url, f"sha256:{sha256}", file_name, cache_directory, downloader=downloader
            )
        )
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot download {url}: {error}", "url") from None
    except ValueError:
        raise InputError(f"the file at {url} does not have this hash", "sha256") from None
    return _rename_download(path, downloader.file_name)


class _Downloader:
    """A pooch downloader that accepts the hash of the body with or without its gzip encoding.

    Browsers decode `Content-Encoding: gzip` and curl does not, so a user may have either hash.
    """

    def __init__(self, sha256: str, file_name: str) -> None:
        self.file_name = file_name
        self._sha256 = sha256
        self._is_gzip_encoded = False

    def __call__(self, url: str, output_file: str, _pooch: object) -> None:
        pooch.HTTPDownloader(hooks={"response": self._read_headers})(url, output_file, None)
        path = Path(output_file)
        if self._is_gzip_encoded and not _has_hash(path, self._sha256):
            encoded_path = path.replace(path.with_suffix(".gz"))
            try:
                with gzip.open(encoded_path) as decoded_file, path.open("wb") as file:
                    shutil.copyfileobj(decoded_file, file)
            finally:
                encoded_path.unlink()

    def _read_headers(self, response: Any, **_options: object) -> None:
        if response.is_redirect:
            return
        self._is_gzip_encoded = response.headers.get("Content-Encoding", "").lower() in (
            "gzip",
            "x-gzip",
        )
        if self._is_gzip_encoded:
            del response.raw.headers["Content-Encoding"]  # Otherwise, urllib3 decodes the body.
        self.file_name = add_response_suffix(self.file_name, response.url, response.headers)


def _rename_download(path: Path, file_name: str) -> Path:
    """Rename the cached file `path` to `file_name`, with the suffix that its content requires."""
    new_path = path.with_name(add_content_suffix(file_name, path))
    return path if new_path == path else path.replace(new_path)


def _search_data_directories(file_name: str, sha256: str) -> Path | None:
    """Search `MARKOVKIT_DATA` recursively by hash, trying files named `file_name` first."""
    for directory in filter(None, os.environ.get("MARKOVKIT_DATA", "").split(os.pathsep)):
        for path in sorted(Path(directory).rglob("*"), key=lambda path: path.name != file_name):
            if _has_hash(path, sha256):
                return path
    return None


def _has_hash(path: Path, sha256: str) -> bool:
    try:
        status = path.stat()
        return path.is_file() and _compute_hash(path, status.st_size, status.st_mtime_ns) == sha256
    except OSError:
        return False


@cache
def _compute_hash(path: Path, size: int, modification_time: int) -> str:
    """Return the SHA-256 hash of `path`. `size` and `modification_time` only key the cache."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
