"""Checking scenarios against their golden files, and updating those files."""

import os
import re
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

import attrs

from markovkit.component.base import Executor
from markovkit.errors import InputError
from markovkit.golden.diff import Difference, find_differences
from markovkit.golden.storage import (
    GOLDEN_DIRECTORY_NAME,
    CorruptGoldenFileError,
    ForeignGoldenFileError,
    build_snapshot,
    get_golden_path,
    has_golden_header,
    read_golden,
    remove_stale_files,
    write_golden,
)
from markovkit.runner.run import Results
from markovkit.scenario.loader import SCENARIO_SUFFIXES, resolve_scenario_path

type CheckStatus = Literal[
    "match", "created", "updated", "differs", "missing", "wrong", "orphan", "error"
]
type ScenarioRunner = Callable[[Path], Results]

_EXIT_STATUSES = {"differs": 1, "missing": 1, "wrong": 1, "orphan": 1, "error": 2}
_SKIPPED_DIRECTORIES = (GOLDEN_DIRECTORY_NAME, "node_modules", "site-packages", "__pycache__")
# A text search, so that a scenario is still found after it becomes invalid YAML.
_STEPS_KEY_PATTERN = re.compile(
    rb"""^(\xef\xbb\xbf)?(\{.*| {0,2}(?=["']))?["']?steps["']? *:""", re.MULTILINE | re.IGNORECASE
)
_MAX_SEARCHED_BYTES = 1 << 24


@attrs.frozen
class CheckResult:
    """The outcome of checking or updating one scenario.

    Attributes:
        path: The scenario, or the golden file if `status` is "orphan".
        status: The outcome, as listed in docs/golden-files.md.
        lines: The details to print.
        seconds: The elapsed time.
        results: The scenario's results, if it ran and they were kept.
    """

    path: Path
    status: CheckStatus
    lines: Sequence[str] = ()
    seconds: float = 0.0
    results: Results | None = None
    differences: Sequence[Difference] = ()

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUSES.get(self.status, 0)


def check_scenarios(
    names: Iterable[str],
    run_scenario: ScenarioRunner,
    update: bool = False,
    executor: Executor | None = None,
    keep_results: bool = False,
    force: bool = False,
) -> Iterator[CheckResult]:
    """Check or update each scenario, and yield the outcomes in order. A failure stops no other.

    Args:
        names: Scenario paths, names of bundled scenarios, or directories to search.
        run_scenario: Runs the scenario at a path. It must pickle if `executor` has workers.
        update: Whether to write changed results to the golden files. Updates always run in this
            process, because a worker might be killed during a write.
        executor: Checks several scenarios in parallel, if its workers can read the files.
        keep_results: Whether workers send back each scenario's `results`.
        force: Whether `update` replaces a file that is not a golden file.
    """
    targets = list(_resolve_targets(names))
    paths = [target for target in targets if isinstance(target, Path)]
    if executor and executor.shares_files and len(paths) > 1 and not update:
        check_path = partial(_check_on_worker, run_scenario, keep_results, os.getpid())
        check_results = executor.map(check_path, paths)
    else:
        check_results = (check_scenario(path, run_scenario, update, force) for path in paths)
    for target in targets:
        yield next(check_results) if isinstance(target, Path) else target
    next(check_results, None)  # Exhaust the iterator, so that the executor cleans up.


def _check_on_worker(
    run_scenario: ScenarioRunner, keep_results: bool, main_pid: int, path: Path
) -> CheckResult:
    check_result = check_scenario(path, run_scenario)
    if keep_results or os.getpid() == main_pid:
        return check_result
    return attrs.evolve(check_result, results=None)


def _resolve_targets(names: Iterable[str]) -> Iterator[Path | CheckResult]:
    """Yield each scenario's path once, or the outcome for a name that has nothing to run."""
    visited_paths: set[Path] = set()
    for name in names:
        try:
            paths = (
                list(find_scenarios(Path(name)))
                if Path(name).is_dir()
                else [resolve_scenario_path(name)]
            )
            if not paths:
                raise InputError(f'there is no YAML file with "steps" in {name}')
        except InputError as error:
            yield CheckResult(Path(name), "error", [str(error)])
            continue
        for path in paths:
            if path.absolute() in visited_paths:
                continue
            visited_paths.add(path.absolute())
            if path.parent.name == GOLDEN_DIRECTORY_NAME and path.suffix == ".json":
                message = "this golden file has no scenario; delete or rename it"
                yield CheckResult(path, "orphan", [message])
            else:
                yield path


def check_scenario(
    path: Path, run_scenario: ScenarioRunner, update: bool = False, force: bool = False
) -> CheckResult:
    """Check or update the scenario at `path`. An exception becomes the status "error"."""
    start_time = time.perf_counter()
    results = None
    try:
        same_stem_paths = [path.with_suffix(suffix) for suffix in SCENARIO_SUFFIXES]
        if all(map(Path.exists, same_stem_paths)):
            raise InputError(
                f"{same_stem_paths[0]} and {same_stem_paths[1]} would share a golden file",
                hint="rename one",
            )
        results = run_scenario(path)
        check_result = _compare_and_update(path, results, update, force)
    except (InputError, OSError) as error:
        check_result = CheckResult(path, "error", format_error_lines(error))
    except Exception:
        check_result = CheckResult(path, "error", traceback.format_exc().splitlines())
    return attrs.evolve(check_result, seconds=time.perf_counter() - start_time, results=results)


def format_error_lines(error: InputError | OSError) -> list[str]:
    """Return the message of `error` as lines. An `OSError` is formatted without its errno."""
    if isinstance(error, OSError) and error.strerror:
        return [f"{error.filename}: {error.strerror}" if error.filename else error.strerror]
    return str(error).splitlines()


def _compare_and_update(path: Path, results: Results, update: bool, force: bool) -> CheckResult:
    golden_path = get_golden_path(path)
    snapshot = build_snapshot(results)
    has_golden_file = golden_path.exists()
    differences = []
    if has_golden_file:
        try:
            differences = find_differences(read_golden(golden_path), snapshot, results)
        except CorruptGoldenFileError:
            if not update:
                raise
            differences = [Difference(str(golden_path), "", "", "the old file was corrupt")]
        except ForeignGoldenFileError:
            if not (update and force):
                raise
            differences = [Difference(str(golden_path), "", "", "it was not a golden file")]

    lines = list(map(str, differences))
    status: CheckStatus
    if results.assertion_failures:
        status = "wrong"
        details = ['the golden file is not written while "expect" fails'] if update else lines
        lines = [*results.assertion_failures, *details]
    elif not has_golden_file and update:
        write_golden(golden_path, snapshot)
        status = "created"
        lines = [f"wrote {golden_path}"]
    elif not has_golden_file:
        status = "missing"
        lines = [f"there is no {golden_path}"]
    elif differences and update:
        write_golden(golden_path, snapshot)
        status = "updated"
    elif differences:
        status = "differs"
    else:
        status = "match"
        if update:
            remove_stale_files(golden_path)
    return CheckResult(path, status, lines, differences=differences)


def find_scenarios(root: Path) -> Iterator[Path]:
    """Yield the scenarios under the directory `root`, and the golden files that have none."""
    for directory, subdirectory_names, file_names in os.walk(root):
        subdirectory_names[:] = sorted(
            name
            for name in subdirectory_names
            if not name.startswith(".") and name not in _SKIPPED_DIRECTORIES
        )
        paths = [Path(directory, name) for name in sorted(file_names) if not name.startswith(".")]
        yaml_paths = [path for path in paths if path.suffix.lower() in SCENARIO_SUFFIXES]
        json_paths = Path(directory, GOLDEN_DIRECTORY_NAME).glob("*.json")
        golden_paths = set(filter(has_golden_header, json_paths))
        for path in yaml_paths:
            if get_golden_path(path) in golden_paths or _has_steps_key(path):
                yield path
        yield from sorted(golden_paths.difference(map(get_golden_path, yaml_paths)))


def _has_steps_key(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        content = file.read(_MAX_SEARCHED_BYTES).replace(b"\0", b"")  # UTF-16 pads ASCII with NUL.
        return bool(_STEPS_KEY_PATTERN.search(content))
    return True  # Running it reports why it is unreadable.
