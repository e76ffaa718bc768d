"""Benchmark markovkit against its peers: `tox -e bench`, or `tox -e bench -- core` for one module.

Each `bench_*.py` module defines `run_benchmarks()`, which yields a `Row` for each measurement.
"""

import importlib
import os
import sys
from pathlib import Path

# The environment may pin OpenBLAS to a slow, generic kernel. Unset that before NumPy is imported.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

if __name__ == "__main__":
    module_paths = sorted(Path(__file__).parent.glob("bench_*.py"))
    print("| work | markovkit | peer | ratio | target | our peak memory |")
    print("|---" * 6 + "|")
    for name in sys.argv[1:] or [path.stem.removeprefix("bench_") for path in module_paths]:
        for row in importlib.import_module(f"bench_{name}").run_benchmarks():
            print(row, flush=True)
