"""The limit that `jobs` puts on BLAS threads in the main process."""

import os
import subprocess
import sys

SCRIPT = """
import os, numpy, threadpoolctl
from markovkit.registry import Registry
from markovkit.runner.executor_factory import open_executor

def get_thread_counts():
    return {library["num_threads"] for library in threadpoolctl.threadpool_info()}

threadpoolctl.threadpool_limits(3)
with open_executor(Registry(), jobs=1):
    import scipy.linalg
    assert get_thread_counts() <= {1}
assert get_thread_counts() <= {3} and 1 not in get_thread_counts()
assert "OPENBLAS_NUM_THREADS" not in os.environ
"""


def test_jobs_limits_loaded_and_later_blas_libraries_and_restores_them():
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
