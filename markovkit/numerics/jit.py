"""Deferred just-in-time (JIT) compilation: loops run as Python until Numba is worth loading."""

import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar
lazy import multiprocessing
lazy import pickle

import numpy as np
lazy from numba import njit
lazy from numba.core import event
lazy from numba.extending import register_jitable

lazy from markovkit.numerics.kernel_fingerprint import copy_with_fingerprint

# The approximate time to import Numba and load a cached kernel.
_NUMBA_LOAD_MICROSECONDS = 300_000
# A shorter call never triggers compilation, however much time earlier calls have taken.
_MIN_COMPILED_MICROSECONDS = 100
_COMPILE_NOTICE = "Compiling with Numba. This takes a few seconds, and later runs use its cache."


class Kernel[**P = ..., R = Any]:
    """A function on arrays that is interpreted until that has cost as much as loading Numba.

    Interpreted time accumulates over the process, so a sweep of many small runs also compiles.
    `MARKOVKIT_COMPILE=always` or `never` overrides the choice. The results are identical.

    Args:
        function: The loop, in the subset of Python that Numba compiles.
        helpers: The functions that `function` calls, directly or indirectly.
        fallback: A faster equivalent without Numba, to call in place of the interpreted `function`.
    """

    _interpreted_microseconds: ClassVar[float] = 0.0
    _registered_helpers: ClassVar[set[Callable[..., object]]] = set()
    _compile_lock: ClassVar[threading.Lock] = threading.Lock()

    def __init__(
        self,
        function: Callable[P, R],
        *helpers: Callable[..., object],
        fallback: Callable[..., R] | None = None,
    ) -> None:
        self._function = function
        self._fallback = fallback or function
        self._helpers = helpers
        self._compiled_function: Callable[P, R] | None = None

    def select_implementation(self, estimated_microseconds: float) -> Callable[P, R]:
        """Return the function to call for a job of `estimated_microseconds` in the interpreter."""
        mode = os.environ.get("MARKOVKIT_COMPILE")
        if mode == "never":
            return self._run_interpreted
        if self._compiled_function is None:
            Kernel._interpreted_microseconds += estimated_microseconds
            is_cheap = (
                Kernel._interpreted_microseconds < _NUMBA_LOAD_MICROSECONDS
                or estimated_microseconds < _MIN_COMPILED_MICROSECONDS
            )
            if is_cheap and mode != "always":
                return self._run_interpreted
            with Kernel._compile_lock:
                self._compiled_function = self._compiled_function or self._compile_function()
        return self._compiled_function

    def _run_interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(over="ignore"):
            return self._fallback(*args, **kwargs)

    def _compile_function(self) -> Callable[P, R]:
        for helper in set(self._helpers) - Kernel._registered_helpers:
            register_jitable(helper)
            Kernel._registered_helpers.add(helper)
        function = copy_with_fingerprint(self._function)
        uncached_dispatcher: Callable[P, R] = njit(nogil=True)(function)
        _install_compile_notice()
        try:
            dispatcher: Callable[P, R] = njit(nogil=True, cache=True)(function)
        except RuntimeError:  # No cache directory is writable.
            return uncached_dispatcher

        def run_compiled(*args: P.args, **kwargs: P.kwargs) -> R:
            nonlocal dispatcher
            try:
                return dispatcher(*args, **kwargs)
            except OSError, EOFError, pickle.UnpicklingError:
                # The disk is full or the cache is corrupt. The function has not started to run.
                dispatcher = uncached_dispatcher
                return uncached_dispatcher(*args, **kwargs)

        return run_compiled


@cache
def _install_compile_notice() -> None:
    """Tell the user at a terminal, once, when Numba compiles instead of loading from its cache."""

    class CompileListener(event.Listener):  # type: ignore[misc]
        has_started = False

        def on_start(self, _event: object) -> None:
            is_main_process = multiprocessing.parent_process() is None
            if not self.has_started and is_main_process and sys.stderr and sys.stderr.isatty():
                print(_COMPILE_NOTICE, file=sys.stderr, flush=True)
            self.has_started = True

        def on_end(self, _event: object) -> None:
            pass

    event.register("numba:compile", CompileListener())
