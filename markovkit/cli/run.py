"""The `run` command."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from markovkit.cli.executor_options import add_executor_options, create_executor
from markovkit.cli.options import (
    download_option,
    force_option,
    load_registry,
    plugin_option,
    report_option,
)
from markovkit.cli.output import get_terminal_width, print_errors, print_lines
from markovkit.cli.progress import show_progress_bar
from markovkit.report.terminal import render_results
from markovkit.runner.run import Results, run_plan
from markovkit.scenario.loader import load_scenario, resolve_scenario_path
lazy from markovkit.golden.check import check_scenario
lazy from markovkit.report.exports import write_exports
lazy from markovkit.report.html import INDEX_FILE_NAME, is_report_page, render_report, write_page
lazy from markovkit.report.json_junit import render_json
lazy from markovkit.report.overwrite import require_replaceable


def _parse_assignments(
    _context: click.Context, _option: click.Parameter, assignments: tuple[str, ...]
) -> dict[str, str]:
    params = {}
    for assignment in assignments:
        name, separator, value = assignment.partition("=")
        if not separator:
            raise click.BadParameter("expected NAME=VALUE, such as cheer=0.6")
        params[name.strip()] = value.strip()
    return params


@click.command("run")
@click.argument("scenario")
@click.option(
    "--set",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_assignments,
    help="Override a parameter.",
)
@click.option("--seed", type=int, help="Override the scenario's random seed.")
@click.option("--step", "steps", metavar="NAME", multiple=True, help="Print only this step.")
@click.option("--json", "as_json", is_flag=True, help="Print every value as JSON.")
@click.option(
    "--out",
    "output_directory",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Write CSV files, diagrams and models to DIR.",
)
@report_option
@force_option
@download_option
@add_executor_options
@plugin_option
def run_scenario(
    scenario: str,
    params: dict[str, str],
    seed: int | None,
    steps: tuple[str, ...],
    as_json: bool,
    output_directory: Path | None,
    report_directory: Path | None,
    force: bool,
    download: bool,
) -> None:
    """Run a scenario file, or a bundled scenario by name."""
    registry = load_registry()
    path = resolve_scenario_path(scenario)
    if report_directory is not None and not force:
        require_replaceable([report_directory / INDEX_FILE_NAME], is_report_page)
    with show_progress_bar() as progress:
        results = run_plan(
            load_scenario(path, registry, download),
            params=params,
            seed=seed,
            steps=steps,
            executor=create_executor(registry),
            progress=progress,
        )
    if output_directory is not None:
        file_count = len(write_exports(results, output_directory, force))
        print_lines([f"Wrote {file_count} file(s) in {output_directory}"], to_stderr=True)
    if as_json:
        print_lines([render_json(results)])
    else:
        use_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
        result_lines = render_results(results, get_terminal_width(), use_unicode)
        print_lines([*result_lines, "", *_summarize_assertions(results)])
    if report_directory is not None:
        # The golden file applies only to a full run without overrides.
        has_overrides = bool(params or steps) or seed is not None
        check_result = None if has_overrides else check_scenario(path, lambda _: results)
        report_path = report_directory / INDEX_FILE_NAME
        write_page(report_path, render_report(results, check_result))
        print_lines([f"Wrote {report_path}"], to_stderr=True)
    print_errors(results.assertion_failures)
    sys.exit(1 if results.assertion_failures else 0)


def _summarize_assertions(results: Results) -> Iterator[str]:
    if results.passed_step_count and not results.assertion_failures:
        yield click.style(
            f'"expect" holds in {_format_step_count(results.passed_step_count)}.', fg="green"
        )
    if results.skipped_step_count:
        step_count = _format_step_count(results.skipped_step_count)
        yield f'"expect" was skipped in {step_count} that --set changes.'


def _format_step_count(count: int) -> str:
    return "1 step" if count == 1 else f"{count} steps"
