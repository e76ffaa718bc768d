"""`solve: cohort`: the trace and discounted reward totals of a Markov cohort model."""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, as_number_array
from markovkit_cohort.cohort_options import CohortOptions
from markovkit_cohort.cycle_correction import describe_correction
from markovkit_cohort.projection import CohortProjection

MAX_EXACT_CYCLES = 500


@attrs.frozen
class CohortResult:
    counting: str
    totals: mk.Vector
    trace: mk.Table


@attrs.frozen(kw_only=True)
class Cohort(CohortOptions, mk.Solver[mk.Chain | None, CohortResult]):
    """A Markov cohort model: its trace, and discounted totals such as cost and life-years.

    Cycle t, counted from 1, leads from row t - 1 of the cohort trace to row t, and row t is
    discounted by (1 + discount_rate)^-t. Transition probabilities, rewards and inflow are formulas
    that may use "cycle" and "life_table[age]". The step takes either a chain or "transitions".
    With "transitions", a sweep evaluates all its points as one batch.
    """

    instead_of_input = ("transitions",)

    def solve(self, chain: mk.Chain | None, context: mk.Context) -> CohortResult:
        if context.exact and self.cycles > MAX_EXACT_CYCLES:
            raise mk.InputError(
                f'"exact" allows at most {MAX_EXACT_CYCLES} cycles, got {self.cycles:,}', "cycles"
            )
        projection = CohortProjection(self, chain, context, point_count=1)
        with _report_overflow():
            batch_totals, batch_trace = projection.run_cycles(record_trace=True)
            totals = _unify_number_type(batch_totals[..., 0])
            trace = _unify_number_type(batch_trace[..., 0])
        return CohortResult(
            describe_correction(self.counting),
            mk.Vector(self.reward_names, totals),
            mk.Table(self._build_trace_columns(projection.states, trace.T)),
        )

    def batch(self, chain: mk.Chain | None, context: mk.Context, size: int) -> dict[str, object]:
        counting = describe_correction(self.counting)
        projection = CohortProjection(self, chain, context, point_count=size)

        def compute_traces() -> mk.Tables:
            row_count = self.cycles + 1
            if size * row_count > mk.Tables.MAX_ROWS:
                raise mk.Unbatchable
            _, trace = projection.run_cycles(record_trace=True)
            columns = self._build_trace_columns(projection.states, trace.transpose(1, 2, 0))
            return mk.Tables(
                row_count, {name: np.atleast_2d(cells) for name, cells in columns.items()}
            )

        with _report_overflow():
            totals, _ = projection.run_cycles(record_trace=False)
        return {
            "counting": counting,
            "totals": mk.Vectors(self.reward_names, totals),
            "trace": compute_traces,
        }

    def _build_trace_columns(self, states: mk.States, trace_by_state: Array) -> dict[str, Array]:
        cycle_column = "(cycle)" if "cycle" in states else "cycle"
        state_columns = dict(zip(states.names, trace_by_state, strict=True))
        return {cycle_column: np.arange(self.cycles + 1)} | state_columns


def _unify_number_type(values: Array) -> Array:
    """Return `values` as fractions, or as floats if an irrational formula has made any a float."""
    if values.dtype == object and not any(isinstance(value, float) for value in values.flat):
        return as_number_array(values, exact=True)
    return values.astype(float)


@contextmanager
def _report_overflow() -> Iterator[None]:
    try:
        with np.errstate(over="raise"):
            yield
    except FloatingPointError, OverflowError:
        raise mk.InputError("the totals are too large for a float: the limit is 1e308") from None
