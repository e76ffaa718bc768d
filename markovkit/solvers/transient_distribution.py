"""`solve: distribution`: the state distribution after a number of steps."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import attrs
import numpy as np

from markovkit.component.base import Solver
from markovkit.component.batch_partition import limit_batch_size
from markovkit.component.context import Context
from markovkit.component.option_types import Count, Positive, Start
from markovkit.component.vectorization import Tables
from markovkit.data.labeled_arrays import Table, Vector
from markovkit.data.states import States
from markovkit.errors import InputError, blame
from markovkit.limits import get_machine_memory, require_memory
from markovkit.models.discrete_chain import Chain
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.analysis.matrix_power import advance_distributions
from markovkit.numerics.analysis.transient_distribution import (
    TimeLimitError,
    propagate_distribution,
)
from markovkit.numerics.arrays import Array
from markovkit.solvers.matrix_power import convert_digit_limit_error
lazy from markovkit.models.model_batch import ModelBatch

# The size limits of a trace when "every" is not set.
_MAX_DEFAULT_TRACE_ROWS = 1_000
_MAX_DEFAULT_TRACE_STATES = 1_000

_MAX_TRACE_ROWS = 1_000_000


@attrs.frozen
class DistributionResult:
    distribution: Vector
    trace: Table | None


@attrs.frozen(kw_only=True)
class Distribution(Solver[Chain, DistributionResult]):
    """The transient distribution: the probability of each state after n steps, start x P^n.

    "trace" has the column "move", which is the step number from 0 to "after", and a column for
    each state. The cost grows as log(after), so a billion steps are fast.

    Options:
        start: The initial state or distribution.
        after: The number of steps, n.
        every: The number of steps between rows of the trace. By default 1, or the power of ten
            that limits it to about 1,000 rows. Above 1,000 states, a trace requires this option.
        joint: Above order 1, report full histories instead of base states.
    """

    takes_batched_input = True

    start: Start | None = None
    after: Count = 1
    every: Positive | None = None
    joint: bool = False

    def solve(self, chain: Chain, context: Context) -> DistributionResult:
        start = chain.initial(self.start, context.note)
        states = chain.label_distribution(start, self.joint).states
        has_trace = self.every is not None or len(states) <= _MAX_DEFAULT_TRACE_STATES
        steps = self._select_steps(len(states), has_trace)
        distributions = propagate_distribution(
            chain.storage, start, steps, get_machine_memory() // 2, context.progress
        )
        try:
            with convert_digit_limit_error():
                rows = np.array(
                    [chain.label_distribution(row, self.joint).array for row in distributions]
                )
        except TimeLimitError:
            raise InputError(
                f"this chain of {chain.size:,} states does not converge early, and {self.after:,} "
                "steps would take over half an hour",
                "after",
                hint='for the stationary distribution, use "solve: stationary"',
            ) from None
        trace = None
        if has_trace:
            trace = Table(_label_trace_columns(steps, states, rows.T))
        return DistributionResult(Vector(states, rows[-1]), trace)

    def batch(self, chain: FiniteModel, context: Context, size: int) -> dict[str, object]:
        chains = ModelBatch.for_solver(chain, size)
        start = chains.initial(self.start, context.note)
        states = chains.label_distribution(start, self.joint).states
        steps = self._select_steps(len(states), has_trace=True)
        matrix = chains.storage.to_dense()

        @cache
        def compute_distributions() -> Vector:
            distributions = advance_distributions(matrix, start, self.after)
            return chains.label_distribution(distributions, self.joint)

        @cache
        def compute_traces() -> Tables:
            limit_batch_size(size, len(steps) * chains.size)
            rows = [start]
            for earlier, later in pairwise(steps):
                rows.append(advance_distributions(matrix, rows[-1], later - earlier))
            arrays = [chains.label_distribution(row, self.joint).array for row in rows]
            columns = _label_trace_columns(np.array([steps]), states, np.stack(arrays, axis=-1))
            return Tables(len(steps), columns)

        return {"distribution": compute_distributions, "trace": compute_traces}

    def _select_steps(self, state_count: int, has_trace: bool) -> list[int]:
        """Return the step numbers at which the distribution is computed, ending with `after`."""
        if self.every is not None:
            interval = self.every
        elif has_trace:
            interval = 1
            while self.after > interval * _MAX_DEFAULT_TRACE_ROWS:
                interval *= 10
        else:
            interval = self.after + 1
        hint = 'increase "every"'
        with blame("every"):
            if self.after > interval * _MAX_TRACE_ROWS:
                raise InputError(f"a trace has at most {_MAX_TRACE_ROWS:,} rows", hint=hint)
            require_memory(16 * state_count * (self.after // interval), "the trace", hint)
        return [*range(0, self.after, interval), self.after]


def _label_trace_columns[T](
    steps: T, states: States, probabilities: Iterable[Array]
) -> dict[str, T | Array]:
    step_column = "(move)" if "move" in states else "move"
    return {step_column: steps, **dict(zip(states.names, probabilities, strict=True))}
