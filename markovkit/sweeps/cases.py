"""The sweep `cases`: named sets of parameter values."""

from collections.abc import Iterator, Mapping

import attrs

from markovkit.component.base import Point, Sweep
from markovkit.component.context import Context
from markovkit.component.option_types import ParamName, ParamValue


@attrs.frozen(kw_only=True)
class Cases(Sweep):
    """Scenario (what-if) analysis: compare named sets of parameter values.

    The table's column "case" holds the names.

    Options:
        over: {name: {param: value}}. A case with {} is the baseline: it overrides no parameter.
    """

    takes_arrays = True

    over: Mapping[str, Mapping[ParamName, ParamValue] | None]

    def points(self, context: Context) -> Iterator[Point]:
        for case_name, overrides in self.over.items():
            params = {str(name): value for name, value in (overrides or {}).items()}
            yield Point(params, {"case": case_name})
