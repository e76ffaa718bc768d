"""Evaluation of a sweep's points: in vectorized batches if the steps allow it, else one by one."""

from collections.abc import Hashable, Sequence
from contextlib import suppress

import attrs

from markovkit.component.base import Point, Sweep, SweepResult
from markovkit.component.batch_partition import MIN_BATCH_SIZE
from markovkit.component.vectorization import PointBatch, Unbatchable
from markovkit.data.labeled_arrays import Vector
from markovkit.errors import InputError
from markovkit.runner.batch_result import BatchResult
from markovkit.runner.batched_models import BatchedModels, find_model_steps
from markovkit.runner.collected_values import Collector
from markovkit.runner.step_context import StepContext
from markovkit.runner.step_evaluator import StepEvaluator
from markovkit.runner.sweep_dependencies import (
    find_file_reading_steps,
    find_reused_steps,
    find_upstream_steps,
)
from markovkit.runner.sweep_job import Evaluated, PointTask, SweepJob, tabulate_points
from markovkit.runner.sweep_points import generate_points, stack_points
from markovkit.runner.sweep_table import (
    SweepTableBuilder,
    validate_row_count,
)
from markovkit.scenario.plan import Step
from markovkit.scenario.result_expressions import ResultExpression

# This is a constant, so that no result depends on the number of workers.
MAX_BATCH_SIZE = 10_000


def run_sweep(
    evaluator: StepEvaluator,
    sweep: Sweep,
    step: Step,
    context: StepContext,
    outer_batch_size: int | None,
) -> SweepResult | BatchResult:
    """Return the result of `sweep`, the component of `step`.

    `outer_batch_size` is None unless `step` is part of a batch of an enclosing sweep. The result
    then has a table for each point of that batch.
    """
    plan = evaluator.plan
    points = generate_points(sweep, plan.params, context)
    if isinstance(points, PointBatch):
        swept_params = frozenset(points.params)
    else:
        swept_params = frozenset(name for point in points for name in point.params)
    upstream_steps = find_upstream_steps(plan, step.collected_steps)
    collected_params = plan.params.find_dependencies(
        name
        for column in sweep.collect.values()
        if isinstance(column, ResultExpression)
        for name in column.param_names
    )
    _warn_if_params_have_no_effect(swept_params, collected_params, upstream_steps, context)
    reused_results = {
        name: evaluator.evaluate_step(name)
        for name in find_reused_steps(step, upstream_steps, swept_params)
    }
    job = SweepJob(evaluator.copy_with_results(reused_results), Collector(step, sweep.collect))
    if outer_batch_size is not None:
        return job.evaluate_nested(points, outer_batch_size, context.diagnostics)

    local_steps = []
    if not context.executor.shares_files:
        local_steps = find_file_reading_steps(plan, step, swept_params)
    if len(points) >= MIN_BATCH_SIZE and not context.exact:
        with suppress(Unbatchable):
            batch = stack_points(points)
            model_names = find_model_steps(plan, upstream_steps, swept_params)
            with suppress(Unbatchable):
                return _run_batches(job, batch, context, run_locally=bool(local_steps))
            if model_names and not local_steps:
                job = attrs.evolve(job, models=BatchedModels(job.evaluator, model_names, batch))
    return _run_points(job, list(points), local_steps, context)


def _warn_if_params_have_no_effect(
    swept_params: frozenset[str],
    collected_params: frozenset[str],
    upstream_steps: Sequence[Step],
    context: StepContext,
) -> None:
    for name in sorted(
        swept_params.difference(
            collected_params, *(step.transitive_params for step in upstream_steps)
        )
    ):
        context.note(f'nothing that is collected depends on the param "{name}"')
    for step in upstream_steps:
        for name in sorted(swept_params & step.fixed_params):
            context.note(
                f'where "{step.name}" sets the param "{name}" itself, it overrides the values of '
                f'this sweep; to use them, write an expression there, such as "{name} / 2"'
            )


def _run_batches(
    job: SweepJob, points: PointBatch, context: StepContext, run_locally: bool
) -> SweepResult:
    """Evaluate the first batch in this process, where it may raise `Unbatchable`, then the rest."""
    first_batch, *other_batches = (
        points[start : start + MAX_BATCH_SIZE] for start in range(0, len(points), MAX_BATCH_SIZE)
    )
    parts = job.evaluate_batch(first_batch)
    first_row_count = sum(len(table) for table, _ in parts)
    validate_row_count(first_row_count * len(points) // len(first_batch))
    map_batches = map if run_locally else context.map
    for batch_parts in map_batches(job.evaluate_batch_or_points, other_batches):
        parts += batch_parts
    context.method("batch")
    builder = SweepTableBuilder()
    for table, diagnostics in parts:
        builder.add_table(table)
        context.diagnostics.merge_from(diagnostics)
    return SweepResult(builder.build_table())


def _run_points(
    job: SweepJob, points: list[Point], local_steps: list[Step], context: StepContext
) -> SweepResult:
    """Evaluate `points` one by one on the executor, after running `local_steps` in this process."""
    context.method("point by point")
    cache: dict[Hashable, Evaluated[object]] = {}

    def precompute_step(step: Step, point: Point) -> Evaluated[object]:
        cache_key = _make_cache_key(step, point)
        if cache_key not in cache:
            cache[cache_key] = job.evaluate_step(step, point, context.executor)
        return cache[cache_key]

    tasks: list[PointTask] = []
    try:
        for index, point in enumerate(points):
            results = {step.name: precompute_step(step, point) for step in local_steps}
            tasks.append(PointTask(point, index, results))
    except InputError:
        context.map(job.evaluate_point, tasks)  # If an earlier point fails, raise its error.
        raise
    outcomes = context.map_lazily(job.evaluate_point, tasks)
    return SweepResult(tabulate_points(points, outcomes, context.diagnostics, exact=context.exact))


def _make_cache_key(step: Step, point: Point) -> Hashable:
    """Return a key that is equal for points that agree on the parameters that `step` uses."""
    param_values = tuple(
        (name, tuple(value.items()) if isinstance(value, Vector) else value)
        for name, value in point.params.items()
        if name in step.transitive_params
    )
    return step.name, param_values
