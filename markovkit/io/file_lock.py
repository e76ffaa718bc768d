"""An advisory lock that serializes the writers of a file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    lazy import fcntl


@contextmanager
def acquire_file_lock(lock_path: Path) -> Iterator[bool]:
    """Block until `lock_path` is exclusively locked. The file exists only during the block.

    Yield True, or False if the platform or file system does not support locks. The operating
    system releases the lock of a process that is killed.
    """
    while True:
        with lock_path.open("ab") as file:
            is_locked = _lock_exclusively(file)
            if is_locked and not _is_same_file(file, lock_path):
                continue  # The previous holder deleted the file during the wait.
            try:
                yield is_locked
            finally:
                if not is_locked:
                    file.close()  # Windows cannot delete an open file.
                with suppress(OSError):
                    lock_path.unlink()
            return


def _lock_exclusively(file: BinaryIO) -> bool:
    """Wait for a lock on `file`, and return whether locking is supported."""
    if sys.platform != "win32":
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
            return True
    return False


def _is_same_file(file: BinaryIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False
