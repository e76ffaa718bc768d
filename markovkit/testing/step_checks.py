"""Contract checks for spaces, readers, estimators, solvers, samplers and sweeps."""

import atexit
from fractions import Fraction
from functools import cache, partial

import numpy as np

from markovkit.component.result_access import get_result_fields, unwrap_value
from markovkit.component.vectorization import Tables, Unbatchable, Vectors
from markovkit.data.labeled_arrays import Table
from markovkit.errors import InputError
from markovkit.executors.processes import Processes
from markovkit.golden.serialization import to_json_value
from markovkit.runner.component_errors import find_result_type_errors
from markovkit.runner.evaluator import PlanEvaluator
from markovkit.scenario.plan import ConstantInput
from markovkit.testing.examples import ContractError, Example
from markovkit.testing.snapshot import assert_snapshots_equal, take_snapshot

_RUN_COUNT = 3
_BATCH_SIZE = 2  # A parameter's own value, and its perturbed value.
_PERTURBATION_FACTOR = Fraction(63, 64)


def same_seed_same_result(example: Example) -> None:
    evaluator = example.evaluate_dependencies()
    first_snapshot, *other_snapshots = (
        take_snapshot(evaluator.copy_with_params({}).evaluate_step(example.step.name), "result")
        for _ in range(_RUN_COUNT)
    )
    message = "two runs differ; draw random numbers only from context.stream, and store no state"
    for snapshot in other_snapshots:
        assert_snapshots_equal(first_snapshot, snapshot, message)


def leaves_input_alone(example: Example) -> None:
    evaluator = example.evaluate_dependencies()
    step = example.step
    inputs = {name: evaluator.results[name] for name in step.dependencies}
    if isinstance(step.input, ConstantInput):
        inputs["of"] = step.input.value
    inputs["(options)"] = step.component
    before = take_snapshot(inputs, "input")
    evaluator.evaluate_step(step.name)
    after = take_snapshot(inputs, "input")
    message = "the component mutated its input or options; modify a copy"
    assert_snapshots_equal(before, after, message, relative_tolerance=0)


def result_fits_value_types(example: Example) -> None:
    type_errors = find_result_type_errors(example.compute_result(), example.step.entry.result_type)
    first_error = next(iter(type_errors), None)
    if first_error is not None:
        raise ContractError(first_error)


def survives_a_worker(example: Example) -> None:
    """Run the step in a worker process. If it reads files, only its result is sent there."""
    evaluator = example.evaluate_dependencies()
    step_name = example.step.name
    local_result = evaluator.copy_with_params({}).evaluate_step(step_name)
    if example.step.reads_files:
        evaluator.results[step_name] = local_result
    try:
        evaluate_step = partial(
            PlanEvaluator.evaluate_step, evaluator.copy_with_results(evaluator.results)
        )
        (worker_result,) = _get_shared_executor().map(evaluate_step, [step_name])
    except Exception as error:
        raise ContractError(
            f"the options, input and result must be picklable, and usable in a worker: {error}"
        ) from error
    assert_snapshots_equal(
        take_snapshot(local_result, "result"),
        take_snapshot(worker_result, "result"),
        "the result differs in a worker; check for global state and for iteration over a set",
    )


@cache
def _get_shared_executor() -> Processes:
    """Return one worker for all checks, since its startup takes longer than most checks."""
    executor = Processes(jobs=1)
    atexit.register(executor.close)
    return executor


def batch_matches_single_runs(example: Example) -> None:
    """Perturb each numeric parameter that only the step's own options use, one at a time."""
    evaluator = example.evaluate_dependencies()
    if example.plan.exact:
        return
    step = example.step
    upstream_params = (example.plan.steps[name].transitive_params for name in step.dependencies)
    for param_name in sorted(step.direct_params.difference(*upstream_params)):
        value = evaluator.params[param_name]
        if isinstance(value, Fraction | float):
            values = [value, value * _PERTURBATION_FACTOR]
            _compare_batch_with_single_runs(evaluator, step.name, param_name, values)


def _compare_batch_with_single_runs(
    evaluator: PlanEvaluator, step_name: str, param_name: str, values: list[Fraction | float]
) -> None:
    try:
        single_runs = [
            get_result_fields(
                evaluator.copy_with_params({param_name: value}).evaluate_step(step_name)
            )
            for value in values
        ]
        batch = (
            evaluator.copy_with_params({param_name: np.array(values)}, _BATCH_SIZE)
            .evaluate_step(step_name)
            .fields
        )
        batch_points = [
            {name: _select_point(field, index) for name, field in batch.items()}
            for index in range(_BATCH_SIZE)
        ]
    except InputError, Unbatchable:  # A sweep would fall back to single runs.
        return
    for value, single_run, batch_point in zip(values, single_runs, batch_points, strict=True):
        expected = {name: single_run.get(name) for name in batch_point}
        assert_snapshots_equal(
            take_snapshot(to_json_value(expected), "result"),
            take_snapshot(to_json_value(batch_point), "result"),
            f"batch differs from a single run at {param_name} = {value}",
        )


def _select_point(value: object, index: int) -> object:
    """Return the part of a batched `value` that belongs to the sweep point `index`."""
    if callable(value):  # A lazily computed field.
        value = value()
    if isinstance(value, Vectors):
        return value.split_points()[index]
    if isinstance(value, np.ndarray):
        return value[index]
    if isinstance(value, Tables):
        shape = (_BATCH_SIZE, value.rows)
        return Table(
            {name: np.broadcast_to(column, shape)[index] for name, column in value.columns.items()}
        )
    if isinstance(fields := unwrap_value(value), dict):
        return {name: _select_point(field, index) for name, field in fields.items()}
    return value
