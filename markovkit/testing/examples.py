"""The example steps on which contract checks run, and the error that the checks raise."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from markovkit.component.base import Component
from markovkit.golden.check import find_scenarios
from markovkit.registry import Registry, get_default_registry
from markovkit.runner.evaluator import PlanEvaluator
from markovkit.scenario.loader import build_call_plan, load_scenario, resolve_scenario_path
from markovkit.scenario.nodes import PythonValueNode
from markovkit.scenario.plan import Plan, Step


class ContractError(AssertionError):
    """A component violates the contract of its kind."""


@attrs.frozen(eq=False, repr=False)
class Example:
    """One step of a scenario, or one Python call."""

    plan: Plan
    step: Step

    def evaluate_dependencies(self) -> PlanEvaluator:
        """Return a new evaluator that has run the dependencies of `step`, but not `step`."""
        evaluator = PlanEvaluator(self.plan, validate_results=False)
        for name in self.step.dependencies:
            evaluator.evaluate_step(name)
        return evaluator

    def compute_result(self) -> Any:
        return self.evaluate_dependencies().evaluate_step(self.step.name)

    def __repr__(self) -> str:
        return f"{self.plan.path.stem}.{self.step.name}" if self.plan.path else "example"


def example(component: Component, input_value: object = None, /) -> Example:
    """Return an example from a component and its input: `example(mk.Power(after=2), chain)`."""
    step_definition: dict[str, object] = {component.verb: component}
    if input_value is not None:
        step_definition["of"] = PythonValueNode("of", input_value)
    plan = build_call_plan(step_definition, get_default_registry(), exact=False)
    return Example(plan, plan.steps[""])


def load_examples(source: str | Path, registry: Registry) -> Iterator[Example]:
    """Yield each step of a scenario, or of a directory of scenarios, without running it."""
    paths = (
        find_scenarios(Path(source)) if Path(source).is_dir() else [resolve_scenario_path(source)]
    )
    for path in paths:
        is_orphaned_golden_file = path.suffix == ".json"
        if not is_orphaned_golden_file:
            plan = load_scenario(path.absolute(), registry)
            yield from (Example(plan, step) for step in plan.steps.values())
