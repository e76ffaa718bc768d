"""Time and memory measurement, and the rows of the results table."""

import ctypes
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Timing(float):
    """A duration in seconds, with the peak memory growth during it in MiB."""

    def __new__(cls, seconds, peak_mib):
        timing = super().__new__(cls, seconds)
        timing.peak_mib = peak_mib
        return timing


class Row(NamedTuple):
    """A row of the results table. `target_ratio` is the goal for `peer_value / value`."""

    description: str
    value: float
    peer_name: str = ""
    peer_value: float | None = None
    target_ratio: float | None = None
    unit: str = "s"

    def __str__(self):
        has_peak = isinstance(self.value, Timing) and self.value.peak_mib >= 1
        peak = f"{self.value.peak_mib:,.0f} MiB" if has_peak else ""
        cells = [self.description, self._format_value(self.value), *self._format_peer_cells(), peak]
        return f"| {' | '.join(cells)} |"

    def _format_peer_cells(self):
        if self.peer_value is None:
            return ["", "", ""]
        ratio = self.peer_value / self.value
        target = ""
        if self.target_ratio:
            target = f"{self.target_ratio:g}x"
            if ratio < self.target_ratio:
                target += " MISSED"
        return [f"{self.peer_name} {self._format_value(self.peer_value)}", f"{ratio:,.1f}x", target]

    def _format_value(self, value):
        if self.unit != "s":
            return f"{value:,.0f} {self.unit}"
        return f"{value:.2f} s" if value >= 0.9995 else f"{1000 * value:.3g} ms"


def time_function(function, repeats=7, time_budget=5.0):
    """Return the minimum of up to `repeats` timings, after a warm-up call."""
    return time_interleaved(function, repeats=repeats, time_budget=time_budget)[0]


def time_interleaved(*functions, repeats=7, time_budget=15.0, pause_seconds=0.0):
    """Return the minimum timing of each of `functions`.

    A first call warms up caches and compilers. The calls then alternate, so that variations in
    machine load affect all functions equally, until `repeats` or `time_budget` seconds is reached.
    A pause of `pause_seconds` precedes each call, for functions whose BLAS threads keep spinning
    after they return and would compete with the next function.
    """
    for function in functions:
        function()
    rounds = []
    deadline = time.perf_counter() + time_budget
    while not rounds or (len(rounds) < repeats and time.perf_counter() < deadline):
        rounds.append([_time_call(function, pause_seconds) for function in functions])
    return [min(timings) for timings in zip(*rounds, strict=True)]


def compare_with_peer(
    description, function, peer_name, peer_function, target_ratio=None, pause_seconds=0.0
):
    seconds, peer_seconds = time_interleaved(function, peer_function, pause_seconds=pause_seconds)
    return Row(description, seconds, peer_name, peer_seconds, target_ratio)


def _time_call(function, pause_seconds):
    if pause_seconds:
        time.sleep(pause_seconds)
    baseline_mib = read_peak_memory(reset=True)
    start_time = time.perf_counter()
    function()
    seconds = time.perf_counter() - start_time
    return Timing(seconds, read_peak_memory() - baseline_mib)


def read_peak_memory(reset=False):
    """Return this process's peak resident memory in MiB since the last reset, or 0 if not Linux."""
    with suppress(OSError, AttributeError):
        if reset:
            ctypes.CDLL(None).malloc_trim(0)  # Exclude the memory that the previous call freed.
            Path("/proc/self/clear_refs").write_text("5")
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    return 0


def time_process(*command, env=None):
    """Run `command` in an empty directory, and return its wall time in seconds."""
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=directory, env=env)
        return time.perf_counter() - start_time


def measure_process_memory(*command):
    """Run `command`, and return its peak resident memory in MiB."""
    # A child inherits its parent's peak, so a small intermediate process starts it.
    peak_kib = subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *command])
    return int(peak_kib) / 1024
