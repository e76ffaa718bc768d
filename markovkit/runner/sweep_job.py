"""Evaluation of one point, or one batch of points, of a sweep."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import attrs
import numpy as np

from markovkit.component.base import Executor, Point
from markovkit.component.batch_partition import MIN_BATCH_SIZE, partition_batch
from markovkit.component.vectorization import PointBatch, Tables, Unbatchable
from markovkit.data.labeled_arrays import Table
from markovkit.errors import InputError
from markovkit.numerics.arrays import Array
from markovkit.runner.batch_result import BatchResult
from markovkit.runner.batched_models import BatchedModels
from markovkit.runner.collected_values import Collector
from markovkit.runner.step_context import Diagnostics
from markovkit.runner.step_evaluator import StepEvaluator
from markovkit.runner.sweep_points import attach_point_to_errors
from markovkit.runner.sweep_table import (
    Cells,
    SweepTableBuilder,
    build_batch_tables,
    concatenate_batch_tables,
    interleave_tables,
)
from markovkit.scenario.plan import Step


class Evaluated[T](NamedTuple):
    """A value, with the combined diagnostics of the steps that computed it."""

    value: T
    diagnostics: Diagnostics


class PointTask(NamedTuple):
    """A point, with the results of the steps that ran for it in the main process."""

    point: Point
    point_index: int
    precomputed_results: Mapping[str, Evaluated[object]]


def tabulate_points(
    points: Sequence[Point],
    outcomes: Iterable[Evaluated[Cells]],
    diagnostics: Diagnostics,
    exact: bool = False,
) -> Table:
    """Return the table of `points`, and merge the diagnostics of `outcomes` into `diagnostics`."""
    builder = SweepTableBuilder(exact=exact)
    for point, outcome in zip(points, outcomes, strict=True):
        diagnostics.merge_from(outcome.diagnostics)
        builder.add_point(point.cells, outcome.value)
    return builder.build_table()


@attrs.frozen
class SweepJob:
    """Evaluates the points of one sweep. It pickles, so an executor may send it to a worker."""

    evaluator: StepEvaluator
    collector: Collector
    models: BatchedModels | None = None

    def evaluate_step(self, step: Step, point: Point, executor: Executor) -> Evaluated[object]:
        with attach_point_to_errors(point):
            evaluator = self.evaluator.copy_with_params(point.params)
            evaluator.executor = executor
            result = evaluator.evaluate_step(step.name)
        return Evaluated(result, Diagnostics.from_steps(evaluator.diagnostics.values()))

    def evaluate_point(self, task: PointTask) -> Evaluated[Cells]:
        if self.models is None:
            return self._evaluate_cells(task.point, task.precomputed_results)
        return self._evaluate_cells(task.point, self.models.get_results(task.point_index))

    def evaluate_batch(self, points: PointBatch) -> list[Evaluated[Table]]:
        """Return the rows of `points`, in parts.

        A batch that raises an `InputError` is bisected until its first failing point runs alone,
        so that the error is that of scalar evaluation.
        """
        if len(points) < MIN_BATCH_SIZE:
            return [self._evaluate_serially(points)]
        with suppress(InputError):
            return [self._evaluate_groups(points)]
        midpoint = len(points) // 2
        return self.evaluate_batch(points[:midpoint]) + self.evaluate_batch(points[midpoint:])

    def evaluate_batch_or_points(self, points: PointBatch) -> list[Evaluated[Table]]:
        with suppress(Unbatchable):
            return self.evaluate_batch(points)
        return [self._evaluate_serially(points)]

    def evaluate_nested(
        self, points: PointBatch | list[Point], outer_batch_size: int, diagnostics: Diagnostics
    ) -> BatchResult:
        """Evaluate each of `points` in turn, vectorized over the batch of an enclosing sweep."""
        if len(points) > outer_batch_size:
            raise Unbatchable  # It is faster to batch this sweep than the enclosing one.
        parts = []
        for point in points:
            cells, point_diagnostics = self._collect_cells(
                self.evaluator.copy_with_params(point.params)
            )
            diagnostics.merge_from(point_diagnostics)
            tables = build_batch_tables(point.cells, cells)
            if len(points) * tables.rows * outer_batch_size > Tables.MAX_ROWS:
                raise Unbatchable
            parts.append(tables)
        return BatchResult({"table": concatenate_batch_tables(parts)}, outer_batch_size)

    def _evaluate_groups(self, points: PointBatch) -> Evaluated[Table]:
        """Evaluate the groups that `points` split into, and return the rows in point order."""

        def evaluate_group(indices: Array) -> Evaluated[Table]:
            group = points if len(indices) == len(points) else points[indices]
            evaluator = self.evaluator.copy_with_params(group.params, len(group))
            cells, diagnostics = self._collect_cells(evaluator)
            builder = SweepTableBuilder()
            builder.add_batch(group.cells, cells, len(group))
            table = builder.build_table()
            if len(table) // len(group) * len(points) > Tables.MAX_ROWS:
                raise Unbatchable
            return Evaluated(table, diagnostics)

        parts, single_indices = partition_batch(len(points), evaluate_group)
        if 2 * len(single_indices) > len(points):
            raise Unbatchable  # The workers of an executor share the single points.
        for index in single_indices:
            parts.append((np.array([index]), self._evaluate_serially(points[index : index + 1])))
        parts.sort(key=lambda part: part[0][0])
        return Evaluated(
            interleave_tables([(indices, part.value) for indices, part in parts]),
            Diagnostics.from_steps(part.diagnostics for _, part in parts),
        )

    def _evaluate_serially(self, batch: PointBatch) -> Evaluated[Table]:
        points = list(batch)
        diagnostics = Diagnostics()
        outcomes = (self._evaluate_cells(point, {}) for point in points)
        return Evaluated(tabulate_points(points, outcomes, diagnostics), diagnostics)

    def _evaluate_cells(
        self, point: Point, precomputed_results: Mapping[str, tuple[object, Diagnostics]]
    ) -> Evaluated[Cells]:
        with attach_point_to_errors(point):
            evaluator = self.evaluator.copy_with_params(point.params)
            for name, (result, diagnostics) in precomputed_results.items():
                evaluator.results[name] = result
                evaluator.diagnostics[name] = diagnostics
            return self._collect_cells(evaluator)

    def _collect_cells(self, evaluator: StepEvaluator) -> Evaluated[Cells]:
        cells = self.collector.collect_cells(evaluator)
        return Evaluated(cells, Diagnostics.from_steps(evaluator.diagnostics.values()))
