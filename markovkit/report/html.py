"""Writes self-contained HTML reports, for one scenario or for a site of several."""

import platform
import re
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from markovkit.golden.check import CheckResult
from markovkit.io.files import replacing
from markovkit.report.export_record import hash_file
from markovkit.report.overwrite import read_file_header, require_replaceable
from markovkit.report.templating import render_template, render_views
from markovkit.runner.run import Results

INDEX_FILE_NAME = "index.html"


def render_report(
    results: Results,
    check_result: CheckResult | None = None,
    site_pages: Sequence[tuple[str, CheckResult]] = (),
) -> str:
    """Return the page of one scenario.

    Args:
        results: The run to display.
        check_result: The comparison with the golden file, if there was one.
        site_pages: The file name and check result of each page to link to.
    """
    path = results.plan.path
    return render_template(
        "report.html",
        results=results,
        views=render_views(results),
        check_result=check_result,
        site_pages=site_pages,
        source=path.read_text(encoding="utf-8-sig") if path and path.is_file() else "",
        input_digests=list(_hash_input_files(results)),
        versions=_get_package_versions(results),
    )


def _hash_input_files(results: Results) -> Iterator[tuple[str, str]]:
    """Yield each input's file name and SHA-256. Reports are shared, so directories are omitted."""
    for path in results.plan.list_input_files():
        yield path.name, hash_file(path)


def _get_package_versions(results: Results) -> dict[str, str]:
    used_plugins = {step.entry.plugin for step in results.plan.steps.values()}
    plugin_packages = [
        entry_point.dist.name
        for entry_point in metadata.entry_points(group="markovkit")
        if entry_point.dist and entry_point.name in used_plugins
    ]
    packages = ["markovkit", *plugin_packages, "numpy", "scipy", "numba"]
    versions = {package: metadata.version(package) for package in packages}
    return versions | {"Python": platform.python_version()}


def is_report_page(path: Path) -> bool:
    """Return whether markovkit wrote the HTML file at `path`."""
    return b'</head>\n<body class="markovkit">' in read_file_header(path)


def write_page(path: Path, html: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(html.encode(errors="backslashreplace"))


def write_site(
    check_results: Sequence[CheckResult],
    output_directory: Path,
    index_scenario: str | None = None,
    force: bool = False,
) -> Path:
    """Write a page for each scenario, and return the path of the index page.

    The index is the page of `index_scenario` or of the only scenario, or else a list of links.
    Without `force`, nothing is written if a page would replace a file that is not a report.
    """
    pages = _assign_file_names(check_results, index_scenario)
    if not force:
        file_names = {INDEX_FILE_NAME, *(name for name in pages if pages[name].results is not None)}
        page_paths = [output_directory / file_name for file_name in sorted(file_names)]
        require_replaceable(page_paths, is_report_page)
    site_pages = sorted(pages.items(), key=lambda page: page[0] != INDEX_FILE_NAME)
    linked_pages = site_pages if len(site_pages) > 1 else []
    for file_name, check_result in site_pages:
        if check_result.results is not None:
            html = render_report(check_result.results, check_result, linked_pages)
            write_page(output_directory / file_name, html)
    index_path = output_directory / INDEX_FILE_NAME
    if INDEX_FILE_NAME not in pages:
        write_page(index_path, render_template("index.html", site_pages=site_pages))
    return index_path


def _assign_file_names(
    check_results: Sequence[CheckResult], index_scenario: str | None
) -> dict[str, CheckResult]:
    pages: dict[str, CheckResult] = {}
    for check_result in check_results:
        is_index = check_result.path.stem == index_scenario or len(check_results) == 1
        if is_index and check_result.results:
            pages[INDEX_FILE_NAME] = check_result
            continue
        stem = re.sub(r"[^\w-]", "-", check_result.path.stem).lower()
        file_name = f"{stem}.html"
        copy_number = 1
        while file_name in pages or file_name == INDEX_FILE_NAME:
            copy_number += 1
            file_name = f"{stem}-{copy_number}.html"
        pages[file_name] = check_result
    return pages
