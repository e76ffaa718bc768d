"""Atomic replacement of golden files and model files, after SIGKILL or on a full disk."""

import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from markovkit.io.files import replacing

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="requires signals and rlimits")

RUN_CLI = "from markovkit.cli import main\nmain()"
SAVE_MODEL = "import markovkit as mk; mk.estimate('ngram', text='Dogs nap. ' * 500).save('m/m.npz')"
# Sends itself SIGKILL before the nth call of fsync or unlink, which separate the stages of a write.
KILL_BEFORE_CALL = """
import itertools, os, signal
call_numbers = itertools.count(1)
def add_kill_point(function):
    def call_or_kill(*arguments, **options):
        if next(call_numbers) == {call_number}:
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments, **options)
    return call_or_kill
os.fsync = add_kill_point(os.fsync)
os.unlink = add_kill_point(os.unlink)
"""
LIMIT_FILE_SIZE = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))\n"


def make_large_scenario(probability):
    return f"""
        steps:
          ring:
            estimate: rule
            space: {{space: range, last: 6000}}
            moves: {{state + 1: {probability}, state: rest}}
            edges: wrap
          transient: {{solve: distribution, start: 7, after: 1}}
    """


def run_python(code, *arguments):
    command = [sys.executable, "-B", "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def read_files(directory):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir()}


def restore_files(directory, files):
    shutil.rmtree(directory)
    Path(directory).mkdir()
    for name, content in files.items():
        Path(directory, name).write_bytes(content)


@pytest.fixture
def golden_versions(invoke_cli, write_file):
    """The files in the golden directory now ("old") and after the pending update ("new")."""
    invoke_cli("update", write_file(make_large_scenario(0.25)))
    new_files = read_files("golden")
    invoke_cli("update", write_file(make_large_scenario(0.5)))
    old_files = read_files("golden")
    write_file(make_large_scenario(0.25))
    assert len(new_files) == len(old_files) == 2
    return {"old": old_files, "new": new_files}


def test_killed_update_leaves_one_complete_version_and_next_update_cleans_up(
    golden_versions, invoke_cli
):
    surviving_versions = set()
    for call_number in count(2, 3):
        restore_files("golden", golden_versions["old"])
        process = run_python(KILL_BEFORE_CALL.format(call_number=call_number) + RUN_CLI, "update")
        if process.returncode == 0:
            break
        assert process.returncode == -signal.SIGKILL
        remaining_files = read_files("golden").items()
        (complete_version,) = (
            version
            for version, files in golden_versions.items()
            if files.items() <= remaining_files
        )
        surviving_versions.add(complete_version)
        assert invoke_cli("update").exit_code == 0
        assert read_files("golden") == golden_versions["new"]
    assert surviving_versions == {"old", "new"}


def test_killed_save_keeps_old_model_and_next_save_cleans_up(write_file):
    write_file("old", "m/m.npz")
    process = run_python(KILL_BEFORE_CALL.format(call_number=2) + SAVE_MODEL)
    assert process.returncode == -signal.SIGKILL
    assert read_files("m")["m.npz"] == b"old"
    assert len(read_files("m")) > 1
    assert run_python(SAVE_MODEL).returncode == 0
    assert list(read_files("m")) == ["m.npz"]


@pytest.mark.parametrize(("failing_suffix", "max_file_size"), [("npz", 100), ("json", 5000)])
def test_update_on_full_disk_keeps_old_files_and_prints_no_traceback(
    golden_versions, write_file, failing_suffix, max_file_size
):
    extra_step = "\n          simulation: {sample: paths, start: 7, length: 2000}"
    write_file(make_large_scenario(0.25).rstrip() + extra_step)
    process = run_python(LIMIT_FILE_SIZE.format(size=max_file_size) + RUN_CLI, "update")
    assert (process.returncode, process.stderr) == (2, "")
    assert "cannot write golden/s." in process.stdout
    assert f".{failing_suffix}: File too large" in process.stdout
    assert read_files("golden") == golden_versions["old"]


def test_save_on_full_disk_keeps_old_model(write_file):
    write_file("old", "m/m.npz")
    message = "InputError: cannot write m/m.npz: File too large; the old file is unchanged\n"
    assert run_python(LIMIT_FILE_SIZE.format(size=3000) + SAVE_MODEL).stderr.endswith(message)
    assert read_files("m") == {"m.npz": b"old"}


def test_replacing_preserves_file_permissions(write_file):
    write_file("old", "private").chmod(0o600)
    with replacing(Path("private")) as file:
        file.write(b"new")
    assert Path("private").stat().st_mode & 0o777 == 0o600
