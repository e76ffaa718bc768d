"""Ctrl-C during a native call that never returns."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import ctypes, signal, tempfile
from markovkit.numerics.interrupt_watchdog import start_interrupt_watchdog

signal.signal(signal.SIGINT, signal.default_int_handler)
start_interrupt_watchdog()
libc = ctypes.CDLL(None)
mutex = ctypes.create_string_buffer(256)
libc.pthread_mutex_init(mutex, None)
libc.pthread_mutex_lock(mutex)
with tempfile.TemporaryDirectory() as directory:
    try:
        print(directory, flush=True)
        libc.pthread_mutex_lock(mutex)  # This deadlocks, and no signal interrupts it.
    except KeyboardInterrupt:  # The signal arrived before the call.
        libc.pthread_mutex_lock(mutex)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and threads")
def test_interrupt_ends_native_call_and_removes_temporary_directory():
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE) as process:
        try:
            directory = Path(process.stdout.readline().decode().strip())
            assert directory.is_dir()
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
        finally:
            process.kill()
    assert not directory.exists()
