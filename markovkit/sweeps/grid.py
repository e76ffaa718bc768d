"""The sweep `grid`: the Cartesian product of parameter values."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from pathlib import Path

import attrs

from markovkit.component.base import Point, Sweep
from markovkit.component.context import Context
from markovkit.component.option_types import Number, ParamName, ParamValue
from markovkit.errors import InputError, blame
from markovkit.io.tables.source import Delimited
lazy from markovkit.io.tables.data_table import open_table

# Keeps "last" in a range of floats whose step count was rounded to just below an integer.
_STEP_COUNT_TOLERANCE = 1e-9


@attrs.frozen(kw_only=True)
class NumberRange:
    """A range of evenly spaced numbers. It includes "last" if that falls on a step."""

    first: Number
    last: Number
    step: Number = Fraction(1)

    def list_values(self) -> Sequence[Number]:
        if self.step == 0 or (self.last - self.first) * self.step < 0:
            raise InputError('"step" must be nonzero and have the sign of "last" - "first"', "step")
        step_count = (self.last - self.first) / self.step
        if not step_count < Sweep.MAX_POINTS:
            raise InputError(f"a sweep can have at most {Sweep.MAX_POINTS:,} points", "step")
        if isinstance(step_count, float):
            step_count += _STEP_COUNT_TOLERANCE
        return [self.first + index * self.step for index in range(math.floor(step_count) + 1)]


@attrs.frozen(kw_only=True)
class ColumnValues(Delimited):
    """The distinct values in a column of a table, in order of first appearance."""

    path: Path
    column: str

    def list_values(self) -> Sequence[str]:
        with open_table(self.path, self, {"column": self.column}) as table:
            return [text for text in table.read_columns().labels["column"].texts if text]


@attrs.frozen(kw_only=True)
class Grid(Sweep):
    """Parameter sweep over a grid: every combination (Cartesian product) of the values.

    The last parameter varies fastest.

    Options:
        over: {param: values}, where the values are a list, a range {first, last, step}, or
            {path, column} for the distinct values in a table's column.
    """

    over: Mapping[ParamName, list[ParamValue] | NumberRange | ColumnValues]

    def points(self, context: Context) -> Iterator[Point]:
        axes: dict[str, Sequence[object]] = {}
        for name, axis in self.over.items():
            with blame("over", name):
                axes[name] = axis if isinstance(axis, list) else axis.list_values()
                if not axes[name]:
                    raise InputError("expected at least one value")
        point_count = math.prod(map(len, axes.values()))
        if point_count > self.MAX_POINTS:
            raise InputError(
                f"this grid has {point_count:,} points; the limit is {self.MAX_POINTS:,}", "over"
            )
        for values in product(*axes.values()):
            params = dict(zip(axes, values, strict=True))
            yield Point(params, params)
