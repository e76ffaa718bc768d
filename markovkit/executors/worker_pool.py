"""The base class of multi-process executors, which sends a function once and items in chunks."""

import io
import math
import os
import pickle
import signal
import sys
import threading
import traceback
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import NamedTuple, Self
lazy from multiprocessing import resource_tracker

import attrs
lazy import cloudpickle

from markovkit.component.base import Executor
from markovkit.numerics.interrupt_watchdog import postpone_forced_exit

# Each worker counts as one of `--jobs`, so it must not start threads of its own.
SINGLE_THREAD_ENVIRONMENT = {
    "MARKOVKIT_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
# The registry imports each `--plugin` file under a module name with this prefix.
_LOCAL_PLUGIN_PREFIX = "markovkit_local_"
_TARGET_CHUNK_COUNT = 64
_MAX_CHUNK_SIZE = 250
_function_load_lock = threading.Lock()


class _PluginSource(NamedTuple):
    path: str
    code: bytes


@attrs.frozen(eq=False, repr=False)
class TaskPayload:
    """A pickled function with its data, and the source of the `--plugin` files that it needs.

    Payloads compare by their unique `token`, so a worker unpickles each function only once.
    """

    token: str
    plugin_sources: Mapping[str, _PluginSource]  # by module name
    pickled_function: bytes

    @classmethod
    def from_function[T, U](cls, function: Callable[[T], U]) -> Self:
        plugin_sources = {}

        # Defined here because subclassing imports cloudpickle, which a serial run does not need.
        class PluginRecordingPickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, value: object) -> object:
                if isinstance(value, type | FunctionType):
                    name = value.__module__ or ""
                    if name.startswith(_LOCAL_PLUGIN_PREFIX) and name not in plugin_sources:
                        path = Path(sys.modules[name].__file__ or "")
                        plugin_sources[name] = _PluginSource(str(path), path.read_bytes())
                return super().reducer_override(value)

        buffer = io.BytesIO()
        PluginRecordingPickler(buffer).dump(function)
        return cls(os.urandom(16).hex(), plugin_sources, buffer.getvalue())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TaskPayload) and self.token == other.token

    def __hash__(self) -> int:
        return hash(self.token)

    def work(self, chunk: bytes) -> bytes:
        """Apply the function to the pickled items in `chunk`, in a worker.

        Return a pickle of the results up to the first failure, and its traceback or None.
        """
        with _function_load_lock:
            function = _load_function(self)
        results = []
        failure_traceback = None
        try:
            for item in pickle.loads(chunk):
                results.append(function(item))
        except Exception:
            failure_traceback = traceback.format_exc()
        return bytes(cloudpickle.dumps((results, failure_traceback)))


@lru_cache(maxsize=1)
def _load_function(payload: TaskPayload) -> Callable[[object], object]:
    """Import the payload's plugins, unless their source is unchanged, and unpickle its function."""
    os.environ.setdefault("MARKOVKIT_THREADS", "1")
    for module_name, (path, code) in payload.plugin_sources.items():
        if getattr(sys.modules.get(module_name), "__source__", None) != code:
            module = sys.modules[module_name] = ModuleType(module_name)
            module.__file__ = path
            exec(compile(code, path, "exec", dont_inherit=True), vars(module))
            vars(module)["__source__"] = code
    function: Callable[[object], object] = pickle.loads(payload.pickled_function)
    return function


class Workers(Executor):
    """An executor that handles serialization, chunking and errors. Subclasses add `deliver`."""

    @abstractmethod
    def deliver(self, payload: TaskPayload, chunks: list[bytes], /) -> Generator[bytes]:
        """Call `payload.work(chunk)` on a worker for each of `chunks`; yield the results in order.

        Closing the generator cancels the remaining calls.
        """

    def map[T, U](self, function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
        items = list(items)
        if not items:
            return
        chunk_size = min(math.ceil(len(items) / _TARGET_CHUNK_COUNT), _MAX_CHUNK_SIZE)
        chunks = [
            cloudpickle.dumps(items[start : start + chunk_size])
            for start in range(0, len(items), chunk_size)
        ]
        completed_count = 0
        failure_traceback = None
        with closing(self.deliver(TaskPayload.from_function(function), chunks)) as responses:
            for response in responses:
                results, failure_traceback = pickle.loads(response)
                yield from results
                completed_count += len(results)
                if failure_traceback:
                    break
        if failure_traceback:
            # Repeat the failed item in this process, to raise the same exception as a serial run.
            function(items[completed_count])
            raise RuntimeError(
                f"a task that succeeds in the main process failed on a worker:\n{failure_traceback}"
            )


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Defer SIGINT until the block exits. Processes started in the block never receive it.

    A terminal sends Ctrl-C to every worker too, but the main process must shut them down cleanly.
    """
    received_signals: list[int] = []
    with postpone_forced_exit(), ExitStack() as cleanup:
        if threading.current_thread() is threading.main_thread():
            previous_handler = signal.signal(
                signal.SIGINT, lambda signal_number, _: received_signals.append(signal_number)
            )
            cleanup.callback(signal.signal, signal.SIGINT, previous_handler)
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # Starting it later would unblock SIGINT.
            previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            cleanup.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
        yield
    if received_signals:
        signal.raise_signal(signal.SIGINT)
