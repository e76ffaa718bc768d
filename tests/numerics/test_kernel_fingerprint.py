"""The key of Numba's cache, and the notice that a kernel is being compiled."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

KERNEL_MODULE = """
    import settings
    from helpers import add_offset, scale
    from markovkit.numerics.jit import Kernel
    def compute(value):
        return add_offset(value) + settings.BIAS
    def negate(value):
        return -value
    def main():
        print(Kernel(compute, add_offset, scale).select_implementation(1e9)(1))
        Kernel(negate).select_implementation(1e9)(1)
"""
HELPER_MODULE = """
    from settings import OFFSETS
    def scale(value, factor=2):
        return factor * value + 0
    def add_offset(value):
        return scale(value) + OFFSETS[1500]
"""
SETTINGS_MODULE = """
    import numpy as np
    BIAS = 0
    OFFSETS = np.zeros(3000, np.int64)
    OFFSETS[1500] = 0
"""


@pytest.fixture
def run_kernel(write_file):
    write_file(KERNEL_MODULE, "kernel.py")
    write_file(HELPER_MODULE, "helpers.py")
    write_file(SETTINGS_MODULE, "settings.py")
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache", "MARKOVKIT_COMPILE": "always"}
    command = [sys.executable, "-B", "-c", "import kernel; kernel.main()"]
    return lambda **options: int(subprocess.check_output(command, env=environment, **options))


def test_cached_kernel_follows_helpers_and_constants_in_other_files(run_kernel):
    assert run_kernel() == 2
    for file_name, old_text, new_text, expected in [
        ("helpers.py", "value + 0", "value + 100", 102),
        ("helpers.py", "factor=2", "factor=3", 103),
        ("settings.py", "[1500] = 0", "[1500] = 10", 113),
        ("settings.py", "BIAS = 0", "BIAS = 1000", 1113),
    ]:
        path = Path(file_name)
        path.write_text(path.read_text().replace(old_text, new_text))
        assert run_kernel() == expected


@pytest.mark.skipif(sys.platform == "win32", reason="requires a pseudo-terminal")
def test_terminal_shows_one_notice_on_first_run_and_none_with_cache(run_kernel):
    controller, terminal = os.openpty()
    with (
        os.fdopen(controller, "rb", buffering=0) as reader,
        os.fdopen(terminal, "wb", buffering=0) as writer,
    ):
        for _ in range(2):
            run_kernel(stderr=writer)
            writer.write(b"|")
        output = b""
        while output.count(b"|") < 2:
            output += reader.read(1000)
    first_output, second_output, _ = output.split(b"|")
    assert first_output.count(b"Compiling") == 1
    assert second_output == b""
