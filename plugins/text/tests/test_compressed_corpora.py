"""Every text reader accepts compressed files."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from compression import zstd

import pytest

import markovkit as mk

SENTENCES = ["Tea is hot.", "Café au lait."]
JSON_LINES = "\n".join(json.dumps({"body": sentence}) for sentence in SENTENCES)
COMPRESSORS = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}


def compress_text(text, file_name, suffix):
    if suffix != ".zip":
        return COMPRESSORS[suffix].compress(text.encode())
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(file_name, text)
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", [*COMPRESSORS, ".zip"])
@pytest.mark.parametrize(
    ("reader_name", "file_name", "text", "options"),
    [
        ("text", "t.txt", " ".join(SENTENCES), {}),
        ("messages", "m.jsonl", JSON_LINES, {}),
        ("messages", "m.csv", "\n".join(["body", *SENTENCES]), {"field": "body"}),
    ],
    ids=["text", "json_lines", "csv"],
)
def test_compressed_corpus_is_read(write_file, reader_name, file_name, text, options, suffix):
    archive_name = "export.zip" if suffix == ".zip" else file_name + suffix
    path = write_file(compress_text(text, file_name, suffix), archive_name)
    assert mk.read(reader_name, path=path, **options).decode_sentences() == SENTENCES


@pytest.mark.parametrize("suffix", [".bz2", ".xz", ".zst"])
def test_reddit_dump_needs_no_json_suffix(write_file, suffix):
    path = write_file(compress_text(JSON_LINES, "", suffix), f"RC_2015-01{suffix}")
    assert mk.read("messages", path=path).decode_sentences() == SENTENCES


@pytest.mark.parametrize("suffix", [".xz", ".zip"])
def test_compressed_markovify_model_is_read(write_file, suffix):
    chain = json.dumps([[["___BEGIN__"], {"Hi": 1}], [["Hi"], {"___END__": 1}]])
    path = write_file(compress_text(chain, "m.json", suffix), f"m.json{suffix}")
    model = mk.read("ngram", path=path)
    assert mk.sample("sentences", model, max_copy=None).sentences == ["Hi"]
