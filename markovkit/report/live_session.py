"""The state of the live page: a scenario that is rerun when its parameters or files change."""

import threading
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path

from markovkit.errors import InputError
from markovkit.report.templating import render_template, render_views
from markovkit.runner.run import Results, run_plan
from markovkit.scenario.nodes import MappingNode, Node, ScalarNode
from markovkit.scenario.plan import Plan

# The input of a scalar parameter, or the inputs of a mapping by key.
type FormField = ScalarNode | dict[str, FormField]


class LiveSession:
    """Runs the scenario at `path` with edited parameters, reusing the unaffected steps."""

    def __init__(self, path: Path, load_plan: Callable[[Path], Plan]) -> None:
        self.path = path
        self._load_plan = load_plan
        self._lock = threading.Lock()
        self._plan: Plan | None = None
        self._baseline: Results | None = None  # The run with the saved parameter values.
        self._loaded_version = ""

    def get_version(self) -> str:
        """Return a token that changes when the scenario or one of its input files is saved."""
        return " ".join([_get_modification_time(self.path), *self._get_input_times()])

    def _get_input_times(self) -> list[str]:
        # The paths are copied, because a run on another thread may add to them.
        paths = list(self._plan.files.referenced_paths) if self._plan else []
        return [_get_modification_time(path) for path in paths]

    def build_response(self, params: Mapping[str, object]) -> dict[str, str | None]:
        """Return the JSON response of `POST /run` for the edited `params`.

        It has `error`, `version` and the HTML of `fields`, which is None if the scenario failed
        to load. If `error` is empty, it also has the HTML of `header` and `steps`.
        """
        with self._lock:
            response: dict[str, str | None] = {"error": ""}
            try:
                response |= _render_sections(self._run_scenario(params))
            except (InputError, OSError) as error:
                response["error"] = str(error)
            except Exception:
                response["error"] = traceback.format_exc()
            response["version"] = self._loaded_version
            response["fields"] = None if self._plan is None else _render_form(self._plan)
            return response

    def _run_scenario(self, params: Mapping[str, object]) -> Results:
        baseline = self._baseline
        if baseline is None or self._loaded_version != self.get_version():
            baseline = self._reload_scenario()
        overrides = {name: value for name, value in params.items() if name in baseline.params}
        if not overrides:
            return baseline
        return run_plan(baseline.plan, params=overrides, baseline_results=baseline)

    def _reload_scenario(self) -> Results:
        self._baseline = self._plan = None
        self._loaded_version = self.get_version()
        self._plan = self._load_plan(self.path)
        try:
            self._baseline = run_plan(self._plan)
        finally:  # The input files are known only after the run.
            self._loaded_version = " ".join([self._loaded_version, *self._get_input_times()])
        self._plan.files.freeze_paths()
        return self._baseline


def _get_modification_time(path: Path) -> str:
    return str(path.stat().st_mtime_ns) if path.exists() else "-"


def _render_sections(results: Results) -> dict[str, str]:
    views = render_views(results)
    return {
        section: render_template("live_section.html", section=section, results=results, views=views)
        for section in ("header", "steps")
    }


def _render_form(plan: Plan) -> str:
    fields = {name: _build_form_field(node) for name, node in plan.params.definitions.items()}
    return render_template("fields.html", fields=fields)


def _build_form_field(node: Node) -> FormField:
    if isinstance(node, MappingNode):
        return {key: _build_form_field(child) for key, child in node.to_dict().items()}
    assert isinstance(node, ScalarNode)
    return node
