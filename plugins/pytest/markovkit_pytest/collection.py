"""Collection of scenario files as pytest items."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

import markovkit as mk

_MAX_REPORT_LINES = 60


class ScenarioCollectionPlugin:
    """Collects the scenarios in the directories that `markovkit_scenarios` lists."""

    def __init__(self, config: pytest.Config) -> None:
        directories = [directory.resolve() for directory in config.getini("markovkit_scenarios")]
        self._scenario_paths: set[Path] = set()
        for directory in directories:
            paths = list(mk.find_scenarios(directory))
            if not paths:
                raise pytest.UsageError(f"markovkit_scenarios: there is no scenario in {directory}")
            self._scenario_paths.update(paths)
        _extend_default_test_paths(config, directories)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        if file_path.parent.resolve() / file_path.name not in self._scenario_paths:
            return None
        return ScenarioFile.from_parent(parent, path=file_path)


def _extend_default_test_paths(config: pytest.Config, directories: Sequence[Path]) -> None:
    """Add the `directories` that `testpaths` omits, if pytest runs in its root without paths."""
    working_directory = config.invocation_params.dir
    if config.args_source is pytest.Config.ArgsSource.ARGS or working_directory != config.rootpath:
        return
    test_paths = [Path(working_directory, argument).resolve() for argument in config.args]
    for directory in directories:
        if not any(directory.is_relative_to(test_path) for test_path in test_paths):
            config.args.append(str(directory))


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ScenarioTest.from_parent(self, name="golden")


class ScenarioTest(pytest.Item):
    """Compares one scenario with its golden file, or updates the file."""

    def runtest(self) -> None:
        (check_result,) = mk.check(
            self.path,
            update=self.config.getoption("markovkit_update"),
            plugins=self.config.getini("markovkit_plugins"),
        )
        lines = [
            f"{check_result.status}: {self.path.name}",
            *check_result.lines[:_MAX_REPORT_LINES],
        ]
        omitted_count = len(check_result.lines) - _MAX_REPORT_LINES
        if omitted_count > 0:
            lines.append(f"... and {omitted_count:,} more")
        if check_result.status in ("differs", "missing"):
            lines.append("If the new results are correct, accept them with --markovkit-update.")
        if check_result.exit_status:
            pytest.fail("\n".join(lines), pytrace=False)
        print("\n".join(lines))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name
