"""Evaluation of a sweep's `collect`, at one point or for a batch."""

from collections.abc import Mapping
from fractions import Fraction

import attrs
import numpy as np

from markovkit.component.batch_partition import Unbatchable
from markovkit.component.option_types import ResultPath
from markovkit.component.result_access import describe_type, resolve_result_path
from markovkit.data.labeled_arrays import UnknownLabelError, Vector
from markovkit.errors import InputError, attach_location, quoted
from markovkit.runner.batch_result import BatchResult
from markovkit.runner.step_evaluator import StepEvaluator
from markovkit.scenario.nodes import find_location
from markovkit.scenario.operators import as_number
from markovkit.scenario.plan import Step
from markovkit.scenario.result_expressions import ResultExpression


@attrs.frozen
class Collector:
    """Computes the cells of the `columns` of `sweep_step`."""

    sweep_step: Step
    columns: Mapping[str, ResultPath]
    # The columns whose text could be a path, but names nothing in the result.
    _arithmetic_columns: set[str] = attrs.field(factory=set, init=False)

    def collect_cells(self, evaluator: StepEvaluator) -> dict[str, object]:
        cells = {}
        for name, column in self.columns.items():
            paths = column.paths.values() if isinstance(column, ResultExpression) else [column]
            for path in paths:
                evaluator.evaluate_step(path.parts[0])
            try:
                cells[name] = self._compute_cell(name, column, evaluator)
            except InputError as error:
                if isinstance(error, UnknownLabelError):
                    hint = "if only some points have it, collect the whole field"
                    error.hint = f"{error.hint}; {hint}" if error.hint else hint
                with attach_location(find_location(self.sweep_step.options, ("collect", name))):
                    raise
        return cells

    def _compute_cell(self, name: str, column: ResultPath, evaluator: StepEvaluator) -> object:
        if not isinstance(column, ResultExpression):
            return _resolve_path(column, evaluator)
        if column.parts and name not in self._arithmetic_columns:
            try:
                return _resolve_path(column, evaluator)
            except InputError:
                self._arithmetic_columns.add(name)
        return _evaluate_expression(column, evaluator)


def _resolve_path(path: ResultPath, evaluator: StepEvaluator) -> object:
    step_name, *parts = path.parts
    result = evaluator.evaluate_step(step_name)
    if not isinstance(result, BatchResult):
        return resolve_result_path(result, parts)
    if not parts and evaluator.plan.steps[step_name].collected_steps:
        parts = ["table"]  # The name of a sweep stands for its table.
    return result.resolve_path(parts)


def _evaluate_expression(column: ResultExpression, evaluator: StepEvaluator) -> object:
    """Return the value of `column`, or None if a result that it uses is null."""
    operands = {}
    for variable, path in column.paths.items():
        operand = operands[variable] = _resolve_path(path, evaluator)
        if operand is None:
            return None
        if isinstance(operand, np.ndarray) and operand.dtype == object:
            if not all(isinstance(each, float | int | Fraction) for each in operand):
                raise Unbatchable
        elif not isinstance(operand, float | int | Fraction | str | np.ndarray | Vector):
            raise InputError(
                f"{quoted(path.text)} is {describe_type(type(operand))}, expected a number"
            )
    value = column.compute_value({**evaluator.params, **operands})
    if isinstance(value, str):
        return value
    number = as_number(value)
    if isinstance(number, np.ndarray):
        return number.astype(np.float64)
    try:
        return number if evaluator.plan.exact else float(number)
    except OverflowError:
        raise InputError(f"{quoted(column.text)} is too large: the limit is 1e308") from None
