"""Generation and validation of a sweep's points, and their conversion to a batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice

import numpy as np

from markovkit.component.base import Point, Sweep
from markovkit.component.context import Context
from markovkit.component.vectorization import PointBatch, Unbatchable, Vectors
from markovkit.data.labeled_arrays import Vector
from markovkit.errors import InputError, quoted
from markovkit.numerics.arrays import Array
from markovkit.runner.sweep_table import make_object_array
from markovkit.scenario.params import Params
from markovkit.scenario.scope import format_param_value


def generate_points(sweep: Sweep, params: Params, context: Context) -> PointBatch | list[Point]:
    """Return the points of `sweep`, with values of the same types as those in `params`."""
    points = sweep.points(context)
    if not isinstance(points, PointBatch):
        points = list(islice(points, Sweep.MAX_POINTS + 1))
    if not 0 < len(points) <= Sweep.MAX_POINTS:
        raise InputError(f"a sweep must have 1 to {Sweep.MAX_POINTS:,} points")
    (first_point,) = points[:1]
    if duplicate_names := sweep.collect.keys() & first_point.cells.keys():
        name = min(duplicate_names)
        raise InputError(f"the sweep's table already has a column {quoted(name)}", "collect", name)
    if not isinstance(points, PointBatch):
        return [_coerce_param_types(point, params) for point in points]
    for name, value in first_point.params.items():
        actual_type = _describe_param_type(value)
        expected_type = _describe_param_type(params.values.get(name, value))
        if actual_type != expected_type:
            message = f"the sweep generates {actual_type}, but the parameter is {expected_type}"
            raise InputError(message, "over", name)
    return points


def _describe_param_type(value: object) -> str:
    if isinstance(value, Vector):
        return "a vector"
    return {str: "a string", bool: "a boolean"}.get(type(value), "a number")


def _coerce_param_types(point: Point, params: Params) -> Point:
    """Convert the values of `point` between strings and the types of their parameters.

    A data column holds strings, and a plugin may generate numbers for a string parameter.
    """
    try:
        converted = {
            name: params.decode_override(name, value, "")
            for name, value in point.params.items()
            if name not in params.values
            or isinstance(value, str) != isinstance(params.values[name], str)
        }
    except InputError as error:
        raise InputError(error.full_message, "over") from None
    if not converted:
        return point
    cells = {name: converted.get(name, cell) for name, cell in point.cells.items()}
    return Point({**point.params, **converted}, cells)


@contextmanager
def attach_point_to_errors(point: Point) -> Iterator[None]:
    """Append the values of `point` to any exception that the block raises."""
    try:
        yield
    except InputError as error_group:
        for error in error_group.errors:
            error.message = f"{error.full_message} ({_describe_point(point)})"
            error.hint = None
        raise
    except Exception as error:
        error.add_note(_describe_point(point))
        raise


def _describe_point(point: Point) -> str:
    values = {**point.cells, **point.params}
    return "at " + ", ".join(
        f"{name} = {format_param_value(value)}" for name, value in values.items()
    )


def stack_points(points: PointBatch | list[Point]) -> PointBatch:
    """Return `points` as columns, or raise `Unbatchable`.

    Fractions stay exact, so that a batch rounds at the same operations as a single point.
    """
    if isinstance(points, PointBatch):
        return points
    param_names = points[0].params.keys()
    cell_names = points[0].cells.keys()
    if any(
        point.params.keys() != param_names or point.cells.keys() != cell_names for point in points
    ):
        raise Unbatchable
    params = {name: _stack_values([point.params[name] for point in points]) for name in param_names}
    cells = {
        name: make_object_array([point.cells[name] for point in points]) for name in cell_names
    }
    return PointBatch(params, cells, len(points))


def _stack_values(values: list[object]) -> Array | Vectors:
    if isinstance(values[0], Vector):
        states = values[0].states
        arrays = [
            value.array for value in values if isinstance(value, Vector) and value.states == states
        ]
        if len(arrays) < len(values):
            raise Unbatchable
        return Vectors(states, np.array(arrays).T)
    if not all(isinstance(value, Fraction | float | int) for value in values):
        raise Unbatchable
    return np.array(values, float if all(type(value) is float for value in values) else object)
