"""A deadline for the process to exit after Ctrl-C, even if it is inside native code.

Python raises `KeyboardInterrupt` only between bytecodes, so a compiled kernel or a BLAS call
delays it until the call returns. Those calls release the GIL, so another thread can still end the
process.
"""

import atexit
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
lazy import socket

EXIT_INTERRUPTED = 130
# The time that `KeyboardInterrupt` has to unwind the stack, and then that for the exit handlers.
_UNWIND_TIMEOUT_SECONDS = 1.2
_CLEANUP_TIMEOUT_SECONDS = 0.5
_SHOW_CURSOR = b"\x1b[?25h\n"

_earliest_exit_time = 0.0


@contextmanager
def postpone_forced_exit() -> Iterator[None]:
    """Let the block finish, as starting or stopping workers must, and then restart the timeout."""
    global _earliest_exit_time
    _earliest_exit_time = math.inf
    try:
        yield
    finally:
        _earliest_exit_time = time.monotonic() + _UNWIND_TIMEOUT_SECONDS


def start_interrupt_watchdog() -> None:
    """Make the process exit within 2 seconds of SIGINT. Call this once, from the main thread.

    This is for an application's entry point. It takes over `signal.set_wakeup_fd`.
    """
    if sys.platform == "win32":  # There, only a socket can be nonblocking in the signal handler.
        receiver, sender = socket.socketpair()
        sender.setblocking(False)
        signal.set_wakeup_fd(sender.detach())
        read_byte = partial(receiver.recv, 1)
    else:
        read_descriptor, write_descriptor = os.pipe()
        os.set_blocking(write_descriptor, False)
        signal.set_wakeup_fd(write_descriptor)
        read_byte = partial(os.read, read_descriptor, 1)
    threading.Thread(target=_exit_after_interrupt, args=[read_byte], daemon=True).start()


def _exit_after_interrupt(read_signal_number: Callable[[], bytes]) -> None:
    while (signal_number := read_signal_number()) != bytes([signal.SIGINT]):
        if not signal_number:
            return
    time.sleep(_UNWIND_TIMEOUT_SECONDS)
    while time.monotonic() < _earliest_exit_time:
        time.sleep(0.05)
    with suppress(OSError):
        if os.isatty(2):  # A progress bar hides the cursor.
            os.write(2, _SHOW_CURSOR)
    # The exit handlers remove temporary directories. Worker processes exit with their parent.
    with suppress(RuntimeError):  # No thread can start if the interpreter is already exiting.
        cleanup_thread = threading.Thread(target=atexit._run_exitfuncs, daemon=True)
        cleanup_thread.start()
        cleanup_thread.join(_CLEANUP_TIMEOUT_SECONDS)
    os._exit(EXIT_INTERRUPTED)
