"""Times a markovkit command and a peer's script as whole processes, in turns."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import Row, time_interleaved


def compare_processes(
    description,
    arguments,
    peer_name,
    peer_script,
    target_ratio=None,
    *,
    directory=None,
    first_run=True,
    first_run_target_ratio=None,
):
    """Yield a row for later runs, and one for the first run, whose Numba cache is empty.

    Bytecode is cached in both, as it is in an installed wheel.

    Args:
        arguments: The arguments of `markovkit`.
        peer_script: Python source code that does the same job.
        target_ratio: The goal for the peer's time over that of later runs.
        directory: The working directory of both processes, with the input files.
        first_run: Whether to measure the first run.
        first_run_target_ratio: The goal for the first run.
    """
    with tempfile.TemporaryDirectory() as cache_root:
        environment = os.environ | {"PYTHONPYCACHEPREFIX": str(Path(cache_root, "bytecode"))}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def run_python(python_arguments, numba_cache=None):
            numba_cache = numba_cache or tempfile.mkdtemp(dir=cache_root)
            subprocess.run(
                [sys.executable, *python_arguments],
                check=True,
                stdout=subprocess.DEVNULL,
                cwd=directory or cache_root,
                env=environment | {"NUMBA_CACHE_DIR": numba_cache},
            )

        run_markovkit = partial(run_python, ["-m", "markovkit", *arguments])
        shared_cache = str(Path(cache_root, "numba"))
        peer_seconds, seconds, *first_run_seconds = time_interleaved(
            partial(run_python, ["-c", peer_script], shared_cache),
            partial(run_markovkit, shared_cache),
            *([run_markovkit] if first_run else []),
            repeats=15,
            time_budget=8.0,
        )
    yield Row(f"{description}, whole process", seconds, peer_name, peer_seconds, target_ratio)
    if first_run:
        yield Row(
            "the same, first run",
            *first_run_seconds,
            peer_name,
            peer_seconds,
            first_run_target_ratio,
        )
