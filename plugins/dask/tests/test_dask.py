"""The executors `dask` and `processes`, compared with serial execution.

The cluster runs on loopback. Its workers have another working directory, so they cannot read the
scenario's files.
"""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import distributed
import psutil
import pytest

import markovkit as mk

# Each point appends its process ID to a file in LOG_DIRECTORY. The point whose index is
# `kill_index` kills the first worker that runs it.
PLUGIN_SOURCE = """
from __future__ import annotations
import os, signal, time
from pathlib import Path
import attrs
import markovkit as mk

class PickleCounter:
    def __reduce__(self):
        with open("LOG_DIRECTORY/pickled", "a") as file:
            file.write("x")
        return PickleCounter, ()

    def summary(self):
        return {}

@attrs.frozen
class PickleCounterReader(mk.Reader[PickleCounter]):
    def read(self, context):
        return PickleCounter()

@attrs.frozen
class SojournTime:
    days: float

@attrs.frozen
class Sojourn(mk.Solver[mk.Chain, SojournTime]):
    data: PickleCounter
    index: int = 0
    kill_index: int = -1
    delay: float = 0

    def solve(self, chain, context):
        log_path = Path("LOG_DIRECTORY", f"point {self.index}")
        is_first_attempt = not log_path.exists()
        with log_path.open("a") as file:
            print(os.getpid(), file=file)
        if is_first_attempt and self.index == self.kill_index:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(self.delay if self.index else 0)
        return SojournTime(1 / chain.probability("a", "b"))

@mk.hookimpl
def markovkit_readers():
    return {"pickle_counter": PickleCounterReader}

@mk.hookimpl
def markovkit_solvers():
    return {"sojourn": Sojourn}
"""
GRID_SCENARIO = """\
params: {n: 0, kill_index: -1, delay: 0, last: 40}
steps:
  data: {read: pickle_counter}
  coin: {estimate: given, transitions: {a: {b: 1 / (n + 1), a: rest}, b: {a: 0.5, b: 0.5}}}
  sojourn: {solve: sojourn, data: data, index: n, kill_index: kill_index, delay: delay}
  walk: {sample: paths, start: a, length: 20}
  s:
    sweep: grid
    over: {n: {first: 1, last: last}}
    collect: {sojourn: sojourn, days: sojourn.days, path: walk.paths.0}
"""
FILE_READING_SCENARIO = """\
params: {shop: "x", scale: 1}
steps:
  log: {read: sequences, path: $shop.txt}
  fit: {estimate: mle}
  adjusted: {estimate: adjust, scale: {a: {b: scale}}, balance: stay}
  shops: {sweep: grid, over: {shop: [x, y]}, collect: {p: adjusted.transitions.a.b}}
  samples:
    sweep: draws
    count: 3
    over: {scale: {uniform: {min: 0.5, max: 1}}}
    collect: {shops: shops.table}
"""
TIMEOUT_SECONDS = 90
requires_posix = pytest.mark.skipif(os.name != "posix", reason="requires POSIX signals")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("cluster")):
        cluster = distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
    with cluster:
        yield cluster


@pytest.fixture(params=["dask", "processes"])
def executor_options(request):
    if request.param == "processes":
        return {"jobs": 2}
    return {"executor": "dask", "scheduler": request.getfixturevalue("cluster").scheduler_address}


@pytest.fixture
def log_directory(write_file, tmp_path):
    """The directory of the plugin's logs. The plugin and `GRID_SCENARIO` are written there."""
    write_file(PLUGIN_SOURCE.replace("LOG_DIRECTORY", tmp_path.as_posix()), "plugin.py")
    write_file(GRID_SCENARIO)
    return tmp_path


def read_logged_pids(log_directory):
    return {int(pid) for path in log_directory.glob("point*") for pid in path.read_text().split()}


def extract_rows(table):
    return [(row["n"], row["sojourn"].days, row["days"], row["path"]) for row in table]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_file_reading_steps_need_no_shared_file_system(run_scenario, write_file, executor_options):
    write_file("a a b a\n", "x.txt")
    write_file("a b a b a\n", "y.txt")
    serial_results = run_scenario(FILE_READING_SCENARIO)
    parallel_results = run_scenario(FILE_READING_SCENARIO, **executor_options)
    assert parallel_results["shops"].table["p"] == [0.5, 1]
    assert parallel_results["samples"].table == serial_results["samples"].table


def test_data_is_pickled_once_and_results_match_serial_run(log_directory, executor_options):
    table = mk.run("s", plugins="plugin.py", steps="s", **executor_options)["s"].table
    assert (log_directory / "pickled").read_text() == "x"
    assert os.getpid() not in read_logged_pids(log_directory)
    assert table["days"] == pytest.approx(range(2, 42))
    assert extract_rows(table) == extract_rows(mk.run("s", plugins="plugin.py")["s"].table)


def test_error_message_matches_serial_run(log_directory, get_error_message, executor_options):
    scenario = GRID_SCENARIO.replace("1 / (n + 1)", "n / 25")
    message = get_error_message(scenario, plugins="plugin.py", steps="s", **executor_options)
    assert message.endswith("(at n = 26)")
    assert message == get_error_message(scenario, plugins="plugin.py", steps="s")


def test_batched_results_match_serial_run(run_scenario, executor_options):
    scenario = """
        params: {p: 0.1}
        steps:
          people:
            solve: cohort
            transitions: {a: {a: rest, b: p}, b: {b: 1}}
            start: a
            cycles: 3
            counting: end
            rewards: {years: {a: 1}}
          s:
            sweep: draws
            count: 30003
            over: {p: {beta: {alpha: 1, beta: 9}}}
            collect: {years: people.totals.years}
    """
    parallel_table = run_scenario(scenario, **executor_options)["s"].table
    assert parallel_table == run_scenario(scenario)["s"].table


@requires_posix
def test_points_of_killed_worker_are_retried_with_same_results(log_directory, cluster):
    options = {"plugins": "plugin.py", "params": {"kill_index": 20}}
    results = mk.run("s", executor="dask", scheduler=cluster.scheduler_address, **options)
    killed_pid, retry_pid = map(int, (log_directory / "point 20").read_text().split())
    assert killed_pid != retry_pid
    assert extract_rows(results["s"].table) == extract_rows(mk.run("s", **options)["s"].table)


def test_unreachable_scheduler_error_includes_address(log_directory, invoke_cli, monkeypatch):
    monkeypatch.setattr("markovkit_dask.executor._CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{non_listening_socket.getsockname()[1]}"
        result = invoke_cli(
            "run", "s", "--plugin", "plugin.py", "--executor", "dask", "--scheduler", address
        )
    assert result.exit_code == 2
    assert f"cannot reach a Dask scheduler at {address}" in result.output


def test_missing_dask_error_names_package_to_install(get_error_message, monkeypatch):
    monkeypatch.setattr("markovkit_dask.executor.find_spec", lambda name: None)
    message = get_error_message("steps: {s: {space: range, last: 1}}", executor="dask")
    assert message.endswith("pip install distributed")


@requires_posix
@pytest.mark.parametrize("executor", ["dask", "processes"])
@pytest.mark.parametrize("phase", ["starting", "running"])
def test_sigint_stops_workers_and_leaves_no_partial_files(
    log_directory, write_file, executor, phase
):
    write_file(GRID_SCENARIO.replace("delay: 0", "delay: 1000"))
    original_golden = json.dumps({"format": 1, "results": {}})
    write_file(original_golden, "golden/s.json")
    temporary_directory = log_directory / "temp"
    temporary_directory.mkdir()
    arguments = f"-m markovkit update s --plugin plugin.py --jobs 2 --executor {executor}"
    with psutil.Popen(
        [sys.executable, *arguments.split()],
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as main_process:
        try:
            if phase == "starting":
                wait_until(lambda: len(main_process.children()) >= 3)
            else:
                wait_until(lambda: len(read_logged_pids(log_directory)) == 3)
                for process in (main_process, *main_process.children()):
                    addresses = {connection.laddr.ip for connection in process.net_connections()}
                    assert addresses <= {"127.0.0.1"}
            children = main_process.children(recursive=True)
            os.killpg(main_process.pid, signal.SIGINT)  # A terminal signals the whole group.
            _, stderr = main_process.communicate(timeout=TIMEOUT_SECONDS)
            assert (main_process.returncode, stderr) == (130, b"")
            wait_until(lambda: not any(map(is_running, children)))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(main_process.pid, signal.SIGKILL)
    assert [path.read_text() for path in Path("golden").iterdir()] == [original_golden]
    assert not list(temporary_directory.glob("markovkit*"))
