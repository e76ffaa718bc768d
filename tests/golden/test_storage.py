"""Reading and writing golden files: format compatibility, validation and concurrent updates."""

import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import markovkit as mk
from markovkit.golden import storage
from markovkit.golden.digests import Digest
from markovkit.golden.storage import read_golden, write_golden

GOLDEN_PATH = Path("golden/s.json")
FORMAT_1_DIRECTORY = Path(__file__).parent / "format_1"
requires_file_locks = pytest.mark.skipif(sys.platform == "win32", reason="requires file locks")


def make_snapshot(version):
    return {"step": {"version": version, "floats": Digest([9], "", np.full(9, float(version)))}}


@pytest.mark.parametrize("name", ["drunkards-walk", "large-values"])
def test_frozen_format_1_file_matches_its_scenario(name):
    (check_result,) = mk.check(FORMAT_1_DIRECTORY / f"{name}.yaml")
    assert (check_result.status, check_result.lines) == ("match", [])


@pytest.mark.parametrize("name", ["drunkards-walk", "large-values"])
def test_update_reproduces_frozen_format_1_file_byte_for_byte(tmp_path, name):
    mk.check(shutil.copy(FORMAT_1_DIRECTORY / f"{name}.yaml", tmp_path), update=True)
    relative_path = Path("golden", f"{name}.json")
    expected = (FORMAT_1_DIRECTORY / relative_path).read_bytes()
    assert (tmp_path / relative_path).read_bytes() == expected


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ('{"format": 2}', "is in format 2; upgrade"),
        ('{"format": 0, "results": {}}', "is not a golden file"),
        ('{"format": 1, "results": {"a": {}, "a": {}}}', 'duplicate key "a"'),
        ('{"format": 1, "arrays": "s.0123456789ab.npz", "results": {}}', "ab.npz is missing"),
        (
            '{"format": 1,\n<<<<<<< ours\n"arrays": "a",\n=======\n>>>>>>> theirs\n}',
            "merge conflict",
        ),
    ],
)
def test_read_golden_reports_why_file_is_invalid(write_file, content, expected_message):
    with pytest.raises(mk.InputError, match=expected_message):
        read_golden(write_file(content, GOLDEN_PATH))


@requires_file_locks
def test_concurrent_updates_keep_golden_and_array_files_consistent(write_file):
    def write_and_verify(first_version):
        for version in range(first_version, first_version + 30):
            write_golden(GOLDEN_PATH, make_snapshot(version % 7))
            fields = read_golden(GOLDEN_PATH)["step"]
            assert fields["floats"].floats[0] == fields["version"]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_and_verify, range(4)))
    assert len(list(GOLDEN_PATH.parent.iterdir())) == 2


@requires_file_locks
def test_update_waits_for_writer_that_has_written_only_its_array_file(write_file, monkeypatch):
    second_writer = threading.Thread(target=write_golden, args=(GOLDEN_PATH, make_snapshot(2)))
    format_json = storage.format_json

    def start_second_writer_and_format(*arguments):
        monkeypatch.setattr(storage, "format_json", format_json)
        second_writer.start()
        second_writer.join(timeout=0.2)
        return format_json(*arguments)

    monkeypatch.setattr(storage, "format_json", start_second_writer_and_format)
    write_golden(GOLDEN_PATH, make_snapshot(1))
    second_writer.join()
    assert read_golden(GOLDEN_PATH)["step"]["floats"].floats[0] == 2
