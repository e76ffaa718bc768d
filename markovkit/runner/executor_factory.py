"""Construction of a run's executor from `--jobs`, `--executor` and `--scheduler`."""

import inspect
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from numbers import Integral

lazy from threadpoolctl import ThreadpoolController, threadpool_limits

from markovkit.component.base import Executor
from markovkit.errors import InputError, quoted
from markovkit.registry import Registry, select_entry

# More workers than this would use memory without adding throughput.
_MAX_JOBS_PER_CORE = 4
_THREAD_COUNT_VARIABLE = "MARKOVKIT_THREADS"
_BLAS_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Importing threadpoolctl sets the last of these.
_RESTORED_VARIABLES = (_THREAD_COUNT_VARIABLE, *_BLAS_VARIABLES, "KMP_DUPLICATE_LIB_OK")


@contextmanager
def open_executor(
    registry: Registry,
    jobs: int | None = None,
    executor: str | None = None,
    scheduler: str | None = None,
) -> Iterator[Executor]:
    """Yield an executor, and close it on exit.

    Args:
        registry: The registry in which to look up `executor`.
        jobs: The number of workers. Inside the block, it also limits the threads of each step.
        executor: The executor's name. The default is "processes" if `jobs` > 1, else "serial".
        scheduler: The address of a cluster's scheduler, for an executor that accepts one.
    """
    if jobs is not None:
        if not isinstance(jobs, Integral) or jobs < 1:
            raise InputError(f"jobs must be an integer of 1 or more, not {jobs!r}")
        jobs = min(int(jobs), _MAX_JOBS_PER_CORE * (os.cpu_count() or 1))
    executor_name = executor or ("processes" if jobs and jobs > 1 else "serial")
    executor_class = select_entry(registry.find_entries("executor", executor_name)).cls
    parameters = inspect.signature(executor_class).parameters
    options: dict[str, object] = {}
    if jobs is not None and "jobs" in parameters:
        options["jobs"] = jobs
    if scheduler is not None:
        if "scheduler" not in parameters:
            raise InputError(
                f"the executor {quoted(executor_name)} does not accept a scheduler",
                hint="add --executor dask",
            )
        options["scheduler"] = scheduler
    with _limit_threads(jobs), closing(executor_class(**options)) as instance:
        yield instance


@contextmanager
def _limit_threads(max_threads: int | None) -> Iterator[None]:
    """Limit the threads of markovkit's own loops, and those of the BLAS libraries."""
    if max_threads is None:
        yield
        return
    previous_values = {name: os.environ[name] for name in _RESTORED_VARIABLES if name in os.environ}
    previous_counts = {
        library.filepath: library.num_threads for library in ThreadpoolController().lib_controllers
    }
    default_count = min(previous_counts.values(), default=os.process_cpu_count() or 1)
    blas_thread_count = min(max_threads, default_count)
    # A library that is loaded inside the block, such as SciPy's own BLAS, reads these variables.
    variables = dict.fromkeys(_BLAS_VARIABLES, str(blas_thread_count))
    variables[_THREAD_COUNT_VARIABLE] = str(max_threads)
    os.environ.update(variables)
    threadpool_limits(blas_thread_count)
    try:
        yield
    finally:
        for name in _RESTORED_VARIABLES:
            os.environ.pop(name, None)
        os.environ.update(previous_values)
        for library in ThreadpoolController().lib_controllers:
            library.set_num_threads(previous_counts.get(library.filepath, default_count))
