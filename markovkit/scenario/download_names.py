"""Names a downloaded file. Readers select a format by suffix, which an address may lack."""

import mimetypes
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit
lazy from email.message import Message

_MAX_FILE_NAME_LENGTH = 100
_SUFFIX_PATTERN = re.compile(r"(\.[a-z]\w{0,7}){1,2}$", re.IGNORECASE | re.ASCII)
_GZIP_SIGNATURE = b"\x1f\x8b"
_SUFFIXES_BY_SIGNATURE = {
    _GZIP_SIGNATURE: ".gz",
    b"BZh": ".bz2",
    b"\xfd7zXZ\0": ".xz",
    b"\x28\xb5\x2f\xfd": ".zst",
    b"PAR1\x15": ".parquet",
    b"\x93NUMPY": ".npy",
    b"%%MatrixMarket": ".mtx",
}


def derive_file_name(url: str) -> str:
    """Return the last segment of `url`, without special characters or a leading dot."""
    last_segment = PurePosixPath(urlsplit(url).path).name[-_MAX_FILE_NAME_LENGTH:]
    return re.sub(r"[^\w.-]|^\.", "_", last_segment) or "file"


def add_response_suffix(file_name: str, final_url: str, headers: Mapping[str, str]) -> str:
    """Return `file_name` with the suffix that the server gives for it.

    That of `Content-Disposition` always applies, as for "download.php". That of `final_url` or
    `Content-Type` applies only if `file_name` has none.
    """
    message = Message()
    message["Content-Disposition"] = headers.get("Content-Disposition", "")
    suffix = _find_suffix(message.get_filename(""))
    if not suffix and not _find_suffix(file_name):
        content_type = headers.get("Content-Type", "").partition(";")[0]
        is_generic = content_type == "application/octet-stream"
        type_suffix = None if is_generic else mimetypes.guess_extension(content_type)
        suffix = _find_suffix(derive_file_name(final_url)) or type_suffix or ""
    return _append_suffix(file_name, suffix)


def add_content_suffix(file_name: str, path: Path) -> str:
    """Return `file_name` with the suffix that the signature of the file at `path` implies."""
    with path.open("rb") as file:
        header = file.read(max(map(len, _SUFFIXES_BY_SIGNATURE)))
    if not header.startswith(_GZIP_SIGNATURE):  # `Content-Encoding` was decoded.
        file_name = file_name.removesuffix(".gz")
    for signature, suffix in _SUFFIXES_BY_SIGNATURE.items():
        if header.startswith(signature):
            return _append_suffix(file_name, suffix)
    if not _find_suffix(file_name) and zipfile.is_zipfile(path):
        return file_name + _get_archive_suffix(path)
    return file_name


def _get_archive_suffix(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        member_names = archive.namelist()
    if "xl/workbook.xml" in member_names:
        return ".xlsx"
    return ".npz" if all(name.endswith(".npy") for name in member_names) else ".zip"


def _find_suffix(file_name: str) -> str:
    """Return up to two suffixes of `file_name`, such as ".csv.gz". A version number is not one."""
    match = _SUFFIX_PATTERN.search(file_name)
    return match[0] if match else ""


def _append_suffix(file_name: str, suffix: str) -> str:
    return file_name if file_name.lower().endswith(suffix.lower()) else file_name + suffix
