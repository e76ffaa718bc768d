"""Time every component at three input sizes: `python benchmarks/scaling.py [PATTERN...]`.

Patterns select cases by name. "--python" skips the CLI commands, and "--profile" profiles the
largest size. Times are CPU seconds on one thread, with libraries and kernels already loaded.

The column "python" is the last step alone, through the API. The commands also read and build its
input. "growth" is the largest time ratio of any column for a tenfold input, divided by the ratio
that the case's complexity predicts. "ns" is the time of the Python call per input item; a single
memory access per item takes about 1.
"""

import os

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "MARKOVKIT_THREADS": "1", "MARKOVKIT_COMPILE": "always"}

import cProfile
import io
import json
import pstats
import re
import signal
import sys
import tempfile
import time
import warnings
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

from input_generators import make_no_input
from scaling_cases import CASES

import markovkit as mk
from markovkit import cli
from markovkit.registry import get_default_registry

COMMAND_TEMPLATES = {
    "terminal": "run job.yaml {}",
    "json": "run job.yaml {} --json",
    "update": "update job.yaml",
    "check": "check job.yaml",
    "report": "run job.yaml {} --report site",
}
API_FUNCTIONS = {
    "space": mk.space,
    "read": mk.read,
    "estimate": mk.estimate,
    "solve": mk.solve,
    "sample": mk.sample,
}
TIMEOUT_SECONDS = 30
SLOW_CALL_SECONDS = 1.5  # The commands are skipped for a slower call, which would dominate them.
NOISE_FLOOR_SECONDS = 0.02
MAX_SETUP_STEPS = 9  # With more, the steps themselves are the input, and all are timed.


def measure_cpu_time(function):
    signal.setitimer(signal.ITIMER_PROF, TIMEOUT_SECONDS)
    start_time = time.process_time()
    try:
        function()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - start_time


def raise_timeout(*_):
    raise TimeoutError(f"over {TIMEOUT_SECONDS} s")


@contextmanager
def enter_temporary_directory():
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        yield


def run_command(command_line):
    output_path = Path("output")
    stderr = io.StringIO()
    try:
        with output_path.open("w") as stdout, redirect_stdout(stdout), redirect_stderr(stderr):
            cli.main(command_line.split())
    except SystemExit as system_exit:
        if system_exit.code:
            raise RuntimeError(stderr.getvalue() + output_path.read_text()[:300]) from None


def call_step(step, results):
    """Run `step` through the Python API, on the last of `results` unless it has "of"."""
    (verb, name), *raw_options = step.items()
    options = {key: resolve_references(value, results) for key, value in raw_options}
    if verb in ("space", "read"):
        return API_FUNCTIONS[verb](name, **options)
    source = options.pop("of", next(reversed(results.values()), None))
    return API_FUNCTIONS[verb](name, None if name == "forum" else source, **options)


def resolve_references(value, results):
    """Return `value` with each step name replaced by its entry in `results`."""
    if isinstance(value, dict):
        return {key: resolve_references(item, results) for key, item in value.items()}
    return results.get(value, value) if isinstance(value, str) else value


def prepare_functions(case, size):
    """Write the files of `case` to the working directory, and return each column's function."""
    *setup_steps, timed_step = case.make_input(size) + case.build_steps(size)
    times_all_steps = len(setup_steps) > MAX_SETUP_STEPS
    setup_options = {} if times_all_steps else {"golden": False}
    steps = {f"s{index}": step | setup_options for index, step in enumerate(setup_steps)}
    scenario = {"params": {"p": 0.3}, "steps": steps | {"it": timed_step}}
    Path("job.yaml").write_text(json.dumps(scenario))
    if times_all_steps or "sweep" in timed_step:
        functions = {"python": partial(mk.run, "job.yaml")}
    else:
        results = dict(mk.run("job.yaml", steps=steps)) if steps else {}
        literal_step = json.loads(json.dumps(timed_step).replace('"p"', "0.3"))
        functions = {"python": partial(call_step, literal_step, results)}
    if "--python" not in sys.argv:
        step_option = "" if times_all_steps else "--step it"
        for column, template in COMMAND_TEMPLATES.items():
            functions[column] = partial(run_command, template.format(step_option))
    return functions


def measure_case(case, size):
    """Return the CPU seconds for each column."""
    with enter_temporary_directory():
        functions = prepare_functions(case, size)
        api_function = functions.pop("python")
        times = {"python": measure_cpu_time(api_function)}
        if size <= case.size:  # Repeat, since the first call may have loaded a kernel.
            times["python"] = measure_cpu_time(api_function)
        if times["python"] < SLOW_CALL_SECONDS:
            times |= {column: measure_cpu_time(function) for column, function in functions.items()}
        return times


def profile_case(case):
    with enter_temporary_directory():
        profiler = cProfile.Profile()
        for function in prepare_functions(case, 10 * case.size).values():
            profiler.runcall(function)
        pstats.Stats(profiler).sort_stats("cumulative").print_stats("markovkit", 40)


def find_component_name(case):
    """Return "verb: name" for the step that `case` times."""
    with enter_temporary_directory():
        *_, timed_step = case.make_input(100) + case.build_steps(100)
    verb, name = next(iter(timed_step.items()))
    return f"{verb}: {name}"


def format_case_name(case):
    parts = [find_component_name(case)]
    if case.make_input is not make_no_input:
        parts.append(case.make_input.__name__.removeprefix("make_"))
    if case.variant:
        parts.append(case.variant)
    return ", ".join(parts)


def report_case(name, case):
    """Print the row of `case`, and return its growth and its nanoseconds per item."""
    max_size = 10 * case.size
    small = measure_case(case, max(case.size // 10, 10))
    medium = measure_case(case, case.size)
    large = measure_case(case, max_size)
    max_ratio = max(large[column] / max(medium[column], NOISE_FLOOR_SECONDS) for column in large)
    growth = max_ratio / 10**case.complexity
    nanoseconds = 1e9 * large["python"] / max_size
    times = [small["python"], medium["python"], large["python"], *map(large.get, COMMAND_TEMPLATES)]
    cells = " | ".join("" if seconds is None else f"{seconds:.3f}" for seconds in times)
    print(f"| {name} | {max_size:,} | {cells} | {growth:.1f} | {nanoseconds:,.0f} |", flush=True)
    return growth, nanoseconds


def print_ranking(title, value_by_name):
    print(f"\n{title}:")
    for name in sorted(value_by_name, key=value_by_name.get, reverse=True)[:12]:
        print(f"{value_by_name[name]:12,.1f}  {name}")


def find_components_without_case():
    step_components = {
        f"{entry.verb}: {entry.name}"
        for entry in get_default_registry().entries
        if entry.verb not in ("executor", "view")
    }
    return sorted(step_components - set(map(find_component_name, CASES)))


def main():
    """Run the selected cases, and return 1 if one failed or a component has no case."""
    signal.signal(signal.SIGPROF, raise_timeout)
    warnings.simplefilter("ignore", mk.Note)
    patterns = [argument for argument in sys.argv[1:] if not argument.startswith("--")]
    header = ["case", "n", "python, n/100", "n/10", "n", *COMMAND_TEMPLATES, "growth", "ns"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    growth_by_name = {}
    nanoseconds_by_name = {}
    has_failures = False
    for case in CASES:
        name = format_case_name(case)
        if patterns and not any(re.search(pattern, name) for pattern in patterns):
            continue
        try:
            if "--profile" in sys.argv:
                profile_case(case)
            else:
                growth_by_name[name], nanoseconds_by_name[name] = report_case(name, case)
        except (mk.InputError, RuntimeError, TimeoutError) as error:
            has_failures = True
            print(f"| {name} | failed: {' '.join(str(error).split())[:200]} |", flush=True)
    print_ranking("Fastest growth", growth_by_name)
    print_ranking("Most nanoseconds per item", nanoseconds_by_name)
    missing_components = find_components_without_case()
    if missing_components:
        print("\nComponents without a case:", *missing_components, sep="\n")
    return int(has_failures or bool(missing_components))


if __name__ == "__main__":
    sys.exit(main())
