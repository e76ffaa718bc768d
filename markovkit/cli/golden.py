"""The commands that use golden files: `check`, `update` and `demo`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

import attrs
import click

from markovkit.cli.executor_options import add_executor_options, create_executor
from markovkit.cli.options import (
    download_option,
    force_option,
    load_registry,
    plugin_option,
    report_option,
)
from markovkit.cli.output import get_message_width, print_lines, print_text
from markovkit.cli.progress import show_progress_bar
from markovkit.component.base import Executor
from markovkit.golden.check import CheckResult, check_scenarios
from markovkit.registry import Registry
from markovkit.report.text_wrapping import escape_control_characters, wrap_text
from markovkit.runner.run import Results, run_plan
from markovkit.scenario.loader import list_bundled_scenarios, load_scenario
lazy from markovkit.report.html import write_site
lazy from markovkit.report.json_junit import is_junit_report, render_junit_xml
lazy from markovkit.report.overwrite import require_replaceable

_MAX_LINES_PER_STEP = 8
_verbose_option = click.option("-v", "--verbose", is_flag=True, help="Print every difference.")
_paths_argument = click.argument("paths", nargs=-1, metavar="[PATH]...")


@click.command("check")
@_paths_argument
@click.option(
    "--junit",
    "junit_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write JUnit XML.",
)
@report_option
@force_option
@_verbose_option
@download_option
@add_executor_options
@plugin_option
def check_golden_files(
    paths: tuple[str, ...],
    junit_path: Path | None,
    report_directory: Path | None,
    force: bool,
    verbose: bool,
    download: bool,
) -> None:
    """Compare scenarios with their golden files.

    A PATH is a scenario or a directory of scenarios, and defaults to the current directory.
    No golden file is written.
    """
    if junit_path and not force:
        require_replaceable([junit_path], is_junit_report)
    checks = _run_checks(paths, download=download, keep_results=report_directory is not None)
    check_results = _print_check_results(checks, verbose=verbose)
    if any(check_result.status in ("differs", "missing") for check_result in check_results):
        print_lines(['If the new results are correct, "markovkit update" accepts them.'])
    if report_directory:
        _write_report(check_results, report_directory, force)
    if junit_path:
        junit_path.parent.mkdir(parents=True, exist_ok=True)
        junit_path.write_bytes(render_junit_xml(check_results))
    _exit_with_worst_status(check_results)


@click.command("update")
@_paths_argument
@force_option
@_verbose_option
@download_option
@add_executor_options
@plugin_option
def update_golden_files(paths: tuple[str, ...], force: bool, verbose: bool, download: bool) -> None:
    """Write the current results to the golden files.

    A golden file is unchanged if it still matches, or if an "expect" of its scenario fails.
    """
    checks = _run_checks(paths, update=True, force=force, download=download)
    _exit_with_worst_status(_print_check_results(checks, verbose=verbose))


@click.command("demo")
@report_option
@force_option
@add_executor_options
@plugin_option
def run_demo(report_directory: Path | None, force: bool) -> None:
    """Check the bundled scenarios and write an HTML report.

    The report directory is markovkit-demo, unless --report is set.
    """
    checks = _run_checks(
        [str(path) for path in list_bundled_scenarios().values()], keep_results=True
    )
    check_results = _print_check_results(checks, show_titles=True)
    _write_report(check_results, report_directory or Path("markovkit-demo"), force, "word-bots")
    print_lines(['Run one with "markovkit run mood"; "markovkit list mood" prints its source.'])
    _exit_with_worst_status(check_results)


@attrs.frozen
class _ScenarioRunner:
    """Runs a scenario file. A pickled copy has no executor, and displays no progress bar."""

    registry: Registry
    download: bool
    executor: Executor | None

    def __call__(self, path: Path) -> Results:
        if self.executor is None:
            return run_plan(load_scenario(path, self.registry, self.download))
        with show_progress_bar() as progress:
            plan = load_scenario(path, self.registry, self.download)
            return run_plan(plan, executor=self.executor, progress=progress)

    def __reduce__(self) -> tuple[type, tuple[Registry, bool, None]]:
        return _ScenarioRunner, (self.registry, self.download, None)


def _run_checks(
    paths: Sequence[str],
    *,
    update: bool = False,
    force: bool = False,
    download: bool = False,
    keep_results: bool = False,
) -> Iterator[CheckResult]:
    registry = load_registry()
    executor = create_executor(registry)
    runner = _ScenarioRunner(registry, download, executor)
    checks = check_scenarios(paths or ["."], runner, update, executor, keep_results, force)
    for check_result in checks:
        yield check_result if keep_results else attrs.evolve(check_result, results=None)


def _print_check_results(
    checks: Iterable[CheckResult], *, verbose: bool = False, show_titles: bool = False
) -> list[CheckResult]:
    """Print each check as it completes, then the count of each status. Return the checks."""
    check_results = []
    for check_result in checks:
        lines = [_format_status_line(check_result, show_titles)]
        details: Iterable[str] = check_result.lines
        if not verbose and check_result.status != "error":
            details = _limit_lines_per_step(details)
        width = get_message_width(sys.stdout)
        for detail in details:
            lines += wrap_text(detail, width, "    ", "        ")
        print_lines(lines)
        check_results.append(check_result)
    status_counts = Counter(check_result.status for check_result in check_results)
    summary = ", ".join(f"{count} {status}" for status, count in status_counts.items())
    print_text(f"\n{summary}\n")
    return check_results


def _format_status_line(check_result: CheckResult, show_title: bool) -> str:
    if check_result.exit_status != 0:
        color = "red"
    elif check_result.status == "match":
        color = "green"
    else:
        color = "yellow"
    if show_title:
        title = check_result.results.title if check_result.results else ""
        label = f"{check_result.path.stem:<19} {title}"
    else:
        label = str(check_result.path)
    return click.style(f"{check_result.status:<8}", fg=color) + escape_control_characters(label)


def _limit_lines_per_step(lines: Iterable[str]) -> Iterator[str]:
    """Yield the first lines of each step, so that one long diff does not hide the other steps."""
    line_counts: Counter[str] = Counter()
    omitted_count = 0
    for line in lines:
        step_name = line.partition(".")[0]
        line_counts[step_name] += 1
        if line_counts[step_name] <= _MAX_LINES_PER_STEP:
            yield line
        else:
            omitted_count += 1
    if omitted_count:
        yield f"... and {omitted_count:,} more; --verbose shows them all"


def _write_report(
    check_results: Sequence[CheckResult],
    output_directory: Path,
    force: bool,
    index_scenario: str | None = None,
) -> None:
    index_path = write_site(check_results, output_directory, index_scenario, force)
    print_lines([f"Wrote {index_path.resolve().as_uri()}"])


def _exit_with_worst_status(check_results: Sequence[CheckResult]) -> NoReturn:
    sys.exit(max(check_result.exit_status for check_result in check_results))
