"""Building a sweep's chains in batches, for later steps that take one point at a time."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import attrs

from markovkit.component.batch_partition import Unbatchable, partition_batch
from markovkit.component.protocols import takes_batched_input
from markovkit.component.vectorization import PointBatch
from markovkit.errors import InputError
from markovkit.numerics.arrays import Array
from markovkit.runner.batch_result import BatchResult
from markovkit.runner.step_context import Diagnostics
from markovkit.runner.step_evaluator import StepEvaluator
from markovkit.scenario.plan import Plan, Step
lazy from markovkit.models.model_batch import ModelBatch

# A worker builds every segment that it has a point of, so a segment is small.
_SEGMENT_SIZE = 1_000
# A segment's chains are in memory together, so larger chains are built one at a time.
_MAX_TRANSITIONS = 5_000


class _SegmentSizeError(Exception):
    """A chain has over `_MAX_TRANSITIONS` transitions."""


def find_model_steps(
    plan: Plan, upstream_steps: Sequence[Step], swept_params: frozenset[str]
) -> list[str]:
    """Return the repeated estimators that run as a batch, together with all their inputs."""
    repeated_steps = {
        step.name: step
        for step in upstream_steps
        if not swept_params.isdisjoint(step.transitive_params)
    }
    # A sample depends on every bit of its chain, and a batch may round differently.
    if any(step.entry.verb == "sample" or step.collected_steps for step in repeated_steps.values()):
        return []
    model_names: list[str] = []
    for name in filter(repeated_steps.__contains__, plan.steps):
        step = repeated_steps[name]
        has_batched_inputs = all(
            dependency in model_names or dependency not in repeated_steps
            for dependency in step.dependencies
        )
        is_estimator = step.entry.verb == "estimate"
        if is_estimator and has_batched_inputs and takes_batched_input(step.entry.cls):
            model_names.append(name)
    return model_names


class _Segment(NamedTuple):
    """For each batched point from `start` on, its group's evaluator and its index in the group."""

    start: int
    groups: Mapping[int, tuple[StepEvaluator, int]]


@attrs.define(eq=False)
class BatchedModels:
    """The results of `step_names` at each of `points`, computed on demand by segment."""

    evaluator: StepEvaluator
    step_names: Sequence[str]
    points: PointBatch
    _segment: _Segment | None = attrs.field(default=None, init=False)

    def get_results(self, point_index: int) -> dict[str, tuple[object, Diagnostics]]:
        """Return each step's result and diagnostics, or nothing if the point must run alone."""
        start = point_index - point_index % _SEGMENT_SIZE
        segment = self._segment
        if segment is None or segment.start != start:
            segment = self._segment = self._evaluate_segment(start)
        if point_index not in segment.groups:
            return {}
        evaluator, index = segment.groups[point_index]
        return {
            name: (result.select_point(index), evaluator.diagnostics[name])
            for name in self.step_names
            if isinstance(result := evaluator.results[name], BatchResult)
        }

    def _evaluate_segment(self, start: int) -> _Segment:
        points = self.points[start : start + _SEGMENT_SIZE]

        def evaluate_group(indices: Array) -> StepEvaluator:
            evaluator = self.evaluator.copy_with_params(points[indices].params, len(indices))
            for name in self.step_names:
                result = evaluator.evaluate_step(name)
                model = result.value if isinstance(result, BatchResult) else None
                if not isinstance(model, ModelBatch):
                    raise Unbatchable
                if len(model.storage.data) > _MAX_TRANSITIONS:
                    raise _SegmentSizeError
            return evaluator

        groups: list[tuple[Array, StepEvaluator]] = []
        with suppress(InputError, _SegmentSizeError):  # A failing point reports its own error.
            groups, _ = partition_batch(len(points), evaluate_group)
        return _Segment(
            start,
            {
                start + point_index: (evaluator, index)
                for indices, evaluator in groups
                for index, point_index in enumerate(indices.tolist())
            },
        )
