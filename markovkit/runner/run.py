"""The entry point for running a plan, and the results of a run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from markovkit.component.base import Executor
from markovkit.data.labeled_arrays import UnknownLabelError
from markovkit.data.notebook_display import NotebookDisplay
from markovkit.errors import InputError, quoted, suggest_choice, suggestion
from markovkit.executors.serial import Serial
from markovkit.runner.assertions import check_expectations
from markovkit.runner.evaluator import PlanEvaluator
from markovkit.runner.step_context import Diagnostics, ProgressCallback
from markovkit.scenario.nodes import ScalarNode
from markovkit.scenario.plan import Plan
from markovkit.scenario.scope import FileAccess, Scope


@attrs.frozen(eq=False, repr=False)
class Results(NotebookDisplay, Mapping[str, Any]):
    """A mapping from the name of each step to its result."""

    plan: Plan
    params: Mapping[str, object]
    _results: Mapping[str, object]
    diagnostics: Mapping[str, Diagnostics]
    assertion_failures: Sequence[str]  # a message for each `expect` assertion that failed
    passed_step_count: int  # the number of steps whose `expect` passed
    skipped_step_count: int  # the number of steps whose `expect` depends on an overridden parameter

    @property
    def title(self) -> str:
        return self._interpolate_params(self.plan.title)

    @property
    def about(self) -> str:
        return self._interpolate_params(self.plan.about)

    def _interpolate_params(self, template: str) -> str:
        return Scope(self.params, FileAccess()).interpolate_text(
            ScalarNode(None, template), lenient=True
        )

    def __getitem__(self, name: str) -> Any:
        if name not in self._results:
            raise UnknownLabelError(f"there is no step {quoted(name)}{suggestion(name, self)}")
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return f"Results({list(self)})"


def run_plan(
    plan: Plan,
    *,
    params: Mapping[str, object] | None = None,
    seed: int | None = None,
    steps: Sequence[str] = (),
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
    baseline_results: Results | None = None,
) -> Results:
    """Run `plan` and evaluate the `expect` assertions of the steps that ran.

    Args:
        plan: The scenario to run.
        params: Parameter values that override the plan's.
        seed: A seed that overrides the plan's.
        steps: The steps to run, with their dependencies. The default is every named step.
        executor: The executor for sweeps. The default is serial.
        progress: A callback for progress reports.
        baseline_results: The results of `plan` without overrides. They are reused for steps that
            depend on none of `params`.
    """
    for name in steps:
        if name not in plan.step_names:
            hint = suggest_choice(name, plan.step_names)
            raise InputError(f"there is no step {quoted(name)}", hint=hint)
    overrides = {
        name: plan.params.decode_override(name, value, f"the new value of {quoted(name)}")
        for name, value in (params or {}).items()
    }
    if seed is not None:
        plan = attrs.evolve(plan, seed=seed)
    evaluator = PlanEvaluator(plan, overrides, executor or Serial(), progress)
    if baseline_results is not None:
        for name, result in baseline_results.items():
            if plan.steps[name].transitive_params.isdisjoint(overrides):
                evaluator.results[name] = result
                evaluator.diagnostics[name] = baseline_results.diagnostics[name]
    results = {name: evaluator.evaluate_step(name) for name in steps or plan.step_names}

    changed_params = {
        name for name in overrides if evaluator.params[name] != plan.params.values[name]
    }
    completed_steps = [plan.steps[name] for name in plan.step_names if name in evaluator.results]
    failures: list[str] = []
    passed_count = skipped_count = 0
    for step in completed_steps:
        if not step.assertions:
            continue
        if not step.assertion_params.isdisjoint(changed_params):
            skipped_count += 1
        elif step_failures := check_expectations(step, evaluator):
            failures += step_failures
        else:
            passed_count += 1
    diagnostics = {name: evaluator.diagnostics[name] for name in results}
    return Results(
        plan, evaluator.params, results, diagnostics, failures, passed_count, skipped_count
    )
