"""Compressed XES logs, conversion paths, life tables and sweep columns."""

import bz2
import gzip
import io
import lzma
import zipfile
from compression import zstd

import pytest

import markovkit as mk

COMPRESSORS = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}


@pytest.fixture(params=[*COMPRESSORS, ".zip"])
def write_compressed_file(request, write_file):
    def write_compressed_file(text, name):
        suffix = request.param
        if suffix in COMPRESSORS:
            return write_file(COMPRESSORS[suffix].compress(text.encode()), name + suffix)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, text)
        return write_file(buffer.getvalue(), "download.zip")

    return write_compressed_file


def test_xes_log_is_decompressed(write_compressed_file):
    text = '<log><trace><event><string key="concept:name" value="a"/></event></trace></log>'
    assert mk.read("xes", path=write_compressed_file(text, "log.xes")) == [["a"]]


def test_conversion_paths_are_decompressed(write_compressed_file):
    path = write_compressed_file("path,conversions,nulls\na > b,1,3\n", "paths.csv")
    journeys = mk.read("paths", path=path)
    assert journeys.paths == [["a", "b"]]
    assert journeys.nulls.tolist() == [3]


def test_life_table_is_decompressed(write_compressed_file):
    path = write_compressed_file("age,qx\n60,0.1\n61,0.5\n", "life.csv")
    assert mk.read("life_table", path=path, value="qx")[61] == 0.5


def test_sweep_column_is_decompressed(write_compressed_file, run_scenario):
    path = write_compressed_file("start,note\nb,\n,x\na,\nb,\n", "starts.csv")
    results = run_scenario(f"""
        params: {{start: "a"}}
        steps:
          chain: {{estimate: given, states: [a, b], rows: [[0, 1], [1, 0]]}}
          walk: {{sample: paths, start: $start, length: 2}}
          starts:
            sweep: grid
            over: {{start: {{path: {path}, column: start}}}}
            collect: {{first: walk.paths.0.0}}
    """)
    assert list(results["starts"].table["first"]) == ["b", "a"]
