"""Compiled kernels when Numba's cache is full, corrupt or read-only."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import markovkit as mk

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="requires rlimits and file modes")

SCENARIO_DIRECTORY = Path(__file__).parents[2] / "scenarios"
KERNEL_MODULE = """
import pathlib, resource
from markovkit.numerics.jit import Kernel
def double_value(value):
    return 2 * value
def main():
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    for max_file_size in (100, soft_limit):
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, hard_limit))
        print(Kernel(double_value).select_implementation(1e9)(5))
    (index_path,) = pathlib.Path("cache").rglob("*.nbi")
    index_path.write_bytes(index_path.read_bytes()[:40])
    print(Kernel(double_value).select_implementation(1e9)(5))
"""
CHECK_FROM_HOME = """
import ctypes, os, sys
home = os.environ["HOME"]
sys.path.insert(0, home)
import markovkit
sys.argv[1:] = ["check", home + "/weather.yaml"]
if os.getuid() == 0:  # Root ignores file modes, so this process drops all its capabilities.
    ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522), (ctypes.c_uint32 * 6)())
assert markovkit.__file__.startswith(home)
assert not os.access(home, os.W_OK)
from markovkit.cli import main
main()
"""


def run_python_with_jit(code, **variables):
    environment = os.environ | variables | {"MARKOVKIT_COMPILE": "always"}
    command = [sys.executable, "-B", "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def test_kernel_runs_when_cache_is_full_or_corrupt(write_file):
    write_file(KERNEL_MODULE, "kernel.py")
    process = run_python_with_jit("import kernel; kernel.main()", NUMBA_CACHE_DIR="cache")
    assert process.stdout.split() == ["10"] * 3, process.stderr


def test_check_compiles_kernels_with_read_only_installation_and_home():
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(
            Path(mk.__file__).parent,
            Path(home, "markovkit"),
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        shutil.copytree(SCENARIO_DIRECTORY / "golden", Path(home, "golden"))
        shutil.copy(SCENARIO_DIRECTORY / "weather.yaml", home)
        for path in (*Path(home).rglob("*"), Path(home)):
            path.chmod(0o555)
        process = run_python_with_jit(
            CHECK_FROM_HOME, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR=""
        )
    assert (process.returncode, process.stderr) == (0, ""), process.stdout
