"""Decompression in `open_bytes` and `open_text`."""

import bz2
import gzip
import lzma
import zipfile
from compression import zstd

import pytest

import markovkit as mk
from markovkit.io.files import COMPRESSION_SUFFIXES, get_format_suffix


@pytest.mark.parametrize(
    ("suffix", "module"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma), (".zst", zstd)]
)
def test_compressed_file_is_read(write_file, suffix, module):
    path = write_file(module.compress(b"state\na\nb\n"), f"log.CSV{suffix}")
    assert get_format_suffix(path) == ".csv"
    assert mk.read("table", path=path, state="state") == [["a", "b"]]


def test_zip_archive_must_contain_one_file(tmp_path):
    path = tmp_path / "export.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir("data")
        archive.writestr("data/log.tsv", "state\na\nb\n")
        archive.writestr("__MACOSX/data/._log.tsv", "metadata")
    assert get_format_suffix(path) == ".tsv"
    assert mk.read("table", path=path, state="state") == [["a", "b"]]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", "state\nc\n")
    with pytest.raises(mk.InputError, match="contains 2 files"):
        mk.read("table", path=path, state="state")


@pytest.mark.parametrize("suffix", COMPRESSION_SUFFIXES)
def test_corrupt_compressed_file_is_rejected(write_file, suffix):
    with pytest.raises(mk.InputError, match="cannot read"):
        mk.read("table", path=write_file("state\na\n" * 5, f"log.csv{suffix}"), state="state")
