"""The sweep `draws`: Monte Carlo sampling of parameter values."""

from collections.abc import Mapping
from typing import Annotated

import attrs
import numpy as np

from markovkit.component.base import Sweep
from markovkit.component.context import Context
from markovkit.component.option_types import Bounds, ParamName
from markovkit.component.vectorization import PointBatch
from markovkit.errors import InputError, blame
from markovkit.limits import require_memory
from markovkit.sweeps._distributions import ParamDistribution

# Estimates of the memory that one draw of one parameter needs.
_BYTES_PER_SCALAR = 16
_BYTES_PER_VECTOR_ENTRY = 128


@attrs.frozen(kw_only=True)
class Draws(Sweep):
    """Monte Carlo sampling of parameters, for probabilistic sensitivity analysis (PSA).

    It propagates parameter uncertainty to the results. The table has the column "draw", numbered
    from 1, and a column for each sampled parameter. Parameters are sampled independently, each
    from its own random stream, so adding draws or parameters does not change the existing values.

    Options:
        count: The number of draws.
        over: {param: {distribution: {..}}}, where the distribution is beta {alpha, beta},
            gamma {shape, rate} or {shape, scale}, lognormal {meanlog, sdlog}, uniform {min, max},
            any of these or normal by {mean, sd}, or dirichlet {label: count} for a vector.
    """

    count: Annotated[int, Bounds(1, Sweep.MAX_POINTS)] = 1000
    over: Mapping[ParamName, ParamDistribution]

    def check(self) -> None:
        if not self.over:
            raise InputError("expected at least one parameter to sample", "over")
        if "draw" in self.over:
            raise InputError(
                'the column name "draw" is reserved', "over", "draw", hint="rename this parameter"
            )

    def points(self, context: Context) -> PointBatch:
        bytes_per_draw = sum(map(_estimate_bytes_per_draw, self.over.values()))
        with blame("count"):
            require_memory(bytes_per_draw * self.count, f"{self.count:,} draws")
        samples = {}
        for name, distribution in self.over.items():
            with blame("over", name):
                stream = context.stream.child(name)
                samples[str(name)] = distribution.draw_samples(stream, self.count)
        return PointBatch(samples, {"draw": np.arange(1, self.count + 1), **samples}, self.count)


def _estimate_bytes_per_draw(distribution: ParamDistribution) -> int:
    if distribution.dirichlet:
        return _BYTES_PER_VECTOR_ENTRY * len(distribution.dirichlet)
    return _BYTES_PER_SCALAR
