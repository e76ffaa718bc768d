"""The part of the evaluator that a sweep uses to repeat steps."""

from collections.abc import Mapping
from typing import Protocol, Self

from markovkit.component.base import Executor
from markovkit.runner.step_context import Diagnostics
from markovkit.scenario.plan import Plan


class StepEvaluator(Protocol):
    plan: Plan
    executor: Executor
    params: Mapping[str, object]
    results: dict[str, object]
    diagnostics: dict[str, Diagnostics]

    def evaluate_step(self, step_name: str) -> object: ...

    def copy_with_params(
        self, params: Mapping[str, object], batch_size: int | None = None
    ) -> Self: ...

    def copy_with_results(self, results: dict[str, object]) -> Self: ...
