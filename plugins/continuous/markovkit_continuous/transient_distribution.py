"""`solve: distribution` in continuous time."""

import math
from fractions import Fraction
from itertools import pairwise

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import as_number_array
from markovkit_continuous.continuous_chain import ContinuousChain, Time
from markovkit_continuous.matrix_exponential import propagate_forward

_DEFAULT_MAX_ROWS = 20
_DEFAULT_MAX_COLUMNS = 1_000
_MAX_ROWS = 1_000_000


@attrs.frozen
class DistributionResult:
    distribution: mk.Vector
    trace: mk.Table | None


@attrs.frozen(kw_only=True)
class Distribution(mk.Solver[ContinuousChain, DistributionResult]):
    """The transient distribution of a continuous-time chain: start x exp(Q after).

    "trace" has the column "time" and one for each state. It runs from time 0 to "after".

    Options:
        start: A state or a distribution.
        after: The time, in the unit of the rates.
        every: The time between rows of the trace. By default a round number that gives up to
            20 rows. Above 1,000 states there is a trace only if this is set.
    """

    start: mk.Start | None = None
    after: Time
    every: Time | None = None

    def check(self) -> None:
        if self.every is not None and not self.after < self.every * _MAX_ROWS:
            raise mk.InputError(
                f"a trace has at most {_MAX_ROWS:,} rows", "every", hint='increase "every"'
            )

    def solve(self, chain: ContinuousChain, context: mk.Context) -> DistributionResult:
        start = chain.initial(self.start, context.note)
        has_trace = self.every is not None or chain.size <= _DEFAULT_MAX_COLUMNS
        end_time: Fraction = as_number_array(self.after, True).item()
        times = [end_time]
        if has_trace and float(end_time):
            if self.every is None:
                interval = _choose_round_interval(end_time)
            else:
                interval = as_number_array(self.every, True).item()
            row_count = math.ceil(end_time / interval)
            mk.require_memory(16 * chain.size * row_count, "the trace", 'increase "every"')
            times = [*(interval * row for row in range(row_count)), end_time]
        durations = [later - earlier for earlier, later in pairwise([Fraction(0), *times])]
        rows = np.array(list(propagate_forward(chain, start, durations, context)))
        trace = None
        if has_trace:
            time_column = "(time)" if "time" in chain.states else "time"
            state_columns = dict(zip(chain.states.names, rows.T, strict=True))
            trace = mk.Table({time_column: as_number_array(times, False)} | state_columns)
        return DistributionResult(mk.Vector(chain.states, rows[-1]), trace)


def _choose_round_interval(end_time: Fraction) -> Fraction:
    """Return the least of 1, 2 or 5 times a power of ten that gives at most 20 rows."""
    power_of_ten = Fraction(10) ** (math.floor(math.log10(end_time)) - 2)
    intervals = (power_of_ten * factor for factor in (5, 10, 20, 50, 100))
    return next(interval for interval in intervals if end_time <= interval * _DEFAULT_MAX_ROWS)
