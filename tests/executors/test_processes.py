"""The executor `processes`. The tests in plugins/dask also compare it with serial execution."""

import json
import os
import subprocess
import sys
from pathlib import Path

import attrs
import pytest

import markovkit as mk
from markovkit.toolkit import thread_count

SCENARIO = """\
params: {p: 0.5}
steps:
  coin: {estimate: given, transitions: {h: {t: p, h: rest}, t: {h: 0.25, t: rest}}}
  steady: {solve: stationary}
  s: {sweep: grid, over: {p: [0.25, 0.75]}, collect: {h: steady.distribution.h}}
"""
PROBE_SCENARIO = """\
params: {p: 0.5}
steps:
  coin: {estimate: given, transitions: {h: {t: p, h: rest}, t: {h: 0.25, t: rest}}}
  probe: {solve: probe}
  s: {sweep: grid, over: {p: [0.25, 0.75]}, collect: {value: probe}}
"""


def make_probe_plugin(callback):
    """Return a plugin whose solver `probe` returns `callback()`."""

    @attrs.frozen
    class Probe(mk.Solver[mk.Chain, object]):
        def solve(self, chain, context):
            return callback()

    class Plugin:
        @mk.hookimpl
        def markovkit_solvers(self):
            return {"probe": Probe}

    return Plugin()


def test_jobs_sets_threads_in_main_process_and_workers_are_single_threaded(run_scenario):
    original_environment = dict(os.environ)

    def get_process_info():
        return [os.getpid(), thread_count(), os.environ.get("OPENBLAS_NUM_THREADS")]

    plugins = [make_probe_plugin(get_process_info)]
    parallel_results = run_scenario(PROBE_SCENARIO, plugins=plugins, jobs=3)
    assert parallel_results["probe"][:2] == [os.getpid(), 3]
    for pid, *thread_counts in parallel_results["s"].table["value"]:
        assert pid != os.getpid()
        assert thread_counts == [1, "1"]
    serial_results = run_scenario(PROBE_SCENARIO, plugins=plugins, jobs=1)
    assert serial_results["s"].table["value"][0][:2] == [os.getpid(), 1]
    assert dict(os.environ) == original_environment


def test_killed_worker_raises_input_error_with_hint(get_error_message):
    main_pid = os.getpid()

    def exit_if_worker():
        if os.getpid() != main_pid:
            os._exit(9)

    plugins = [make_probe_plugin(exit_if_worker)]
    assert "try fewer --jobs" in get_error_message(PROBE_SCENARIO, plugins=plugins, jobs=2)


def test_exception_raised_only_on_worker_includes_its_traceback(run_scenario):
    main_pid = os.getpid()

    def raise_if_worker():
        if os.getpid() != main_pid:
            raise ZeroDivisionError

    with pytest.raises(RuntimeError, match=r"(?s)failed on a worker.*ZeroDivisionError"):
        run_scenario(PROBE_SCENARIO, plugins=[make_probe_plugin(raise_if_worker)], jobs=2)


def test_parallel_script_runs_without_main_guard(write_file):
    write_file(SCENARIO)
    code = "import markovkit as mk\nprint(mk.run('s', jobs=2)['s'].table['h'])"
    command = [sys.executable, write_file(code, "script.py")]
    process = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (json.loads(process.stdout), process.stderr) == ([0.5, 0.25], "")


def test_parallel_check_prints_same_output_as_serial_check(invoke_cli, write_file):
    for name in "abcd":
        write_file(SCENARIO, f"{name}.yaml")
    assert invoke_cli("update", "a", "b", "c", "--jobs", 2).exit_code == 0
    write_file(SCENARIO.replace("h: 0.25", "h: 0.3"), "b.yaml")
    write_file(SCENARIO.replace("0.75", "1.75"), "c.yaml")
    Path("golden/e.json").write_bytes(Path("golden/a.json").read_bytes())
    serial_result = invoke_cli("check")
    parallel_result = invoke_cli("check", "--jobs", 2)
    assert "1 match, 1 differs, 1 error, 1 missing, 1 orphan" in parallel_result.output
    assert (parallel_result.output, parallel_result.exit_code) == (serial_result.output, 2)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"jobs": 0}, "1 or more"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "add --executor dask"),
        ({"executor": "procesess"}, 'did you mean "processes"'),
    ],
)
def test_invalid_executor_options_are_rejected(get_error_message, options, expected_message):
    assert expected_message in get_error_message(SCENARIO, **options)
