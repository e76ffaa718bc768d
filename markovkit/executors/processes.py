"""The executor `processes`: a pool of local worker processes."""

import os
import pickle
import tempfile
import threading
import time
from collections.abc import Generator
from functools import lru_cache
from pathlib import Path

# Unlike multiprocessing, loky neither forks a process that has threads nor imports the user's
# script again.
lazy from loky.backend.resource_tracker import ensure_running as start_resource_tracker
lazy from loky.process_executor import ProcessPoolExecutor, TerminatedWorkerError

from markovkit.errors import InputError
from markovkit.executors.worker_pool import (
    SINGLE_THREAD_ENVIRONMENT,
    TaskPayload,
    Workers,
    defer_interrupts,
)
from markovkit.numerics.thread_pool import thread_count

_PARENT_POLL_SECONDS = 0.5


class Processes(Workers):
    """Parallel execution in local worker processes: --jobs of them, or one per CPU core."""

    shares_files = True

    def __init__(self, jobs: int | None = None) -> None:
        self._worker_count = jobs or thread_count()
        self._pool: ProcessPoolExecutor | None = None

    def deliver(self, payload: TaskPayload, chunks: list[bytes]) -> Generator[bytes]:
        with tempfile.TemporaryDirectory(prefix="markovkit-") as directory:
            payload_path = Path(directory, payload.token)
            payload_path.write_bytes(pickle.dumps(payload))
            try:
                start_resource_tracker()
                with defer_interrupts():
                    pool = self._ensure_pool()
                    futures = [pool.submit(_run_chunk, payload_path, chunk) for chunk in chunks]
                while futures:
                    yield futures.pop(0).result()
            except BaseException as error:
                self.close()
                if isinstance(error, TerminatedWorkerError):
                    raise InputError(
                        "a worker process was killed, possibly because it ran out of memory",
                        hint="try fewer --jobs",
                    ) from None
                raise

    def close(self) -> None:
        if self._pool is not None:
            with defer_interrupts():
                self._pool.shutdown(kill_workers=True)
                self._pool = None

    def _ensure_pool(self) -> ProcessPoolExecutor:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(
                self._worker_count,
                initializer=_start_parent_watchdog,
                initargs=[os.getpid()],
                env=SINGLE_THREAD_ENVIRONMENT,
            )
        return self._pool


@lru_cache(maxsize=1)
def _load_payload(path: Path) -> TaskPayload:
    payload: TaskPayload = pickle.loads(path.read_bytes())
    return payload


def _run_chunk(payload_path: Path, chunk: bytes) -> bytes:
    return _load_payload(payload_path).work(chunk)


def _start_parent_watchdog(parent_pid: int) -> None:
    """Make this worker exit with its parent, which cannot stop it after a SIGKILL."""

    def exit_when_orphaned() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=exit_when_orphaned, daemon=True).start()
