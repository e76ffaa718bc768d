"""`solve: remaining_time`: remaining-time prediction with a semi-Markov model."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    Array,
    HistoryAggregator,
    Reaching,
    Sparse,
    Transient,
    as_number_array,
    quoted,
    solving,
    state_mask,
)
from markovkit_process.chain_states import find_absorbing_states, resolve_history
from markovkit_process.completion_time import MAX_TRANSITIONS, RenewalSolver
from markovkit_process.open_cases import count_open_cases
from markovkit_process.sojourn_options import SojournOptions
from markovkit_process.sojourn_times import SojournDistributions

QuantileLevel = Annotated[float, mk.Bounds(0.0001, 0.9999)]

_PROBABILITY_TOLERANCE = 1e-12
# Open cases are an error if they are more than this proportion of the fitted log.
_MAX_OPEN_PROPORTION = 0.05


@attrs.frozen
class RemainingTimeResult:
    days: mk.Vector | float
    quantiles: mk.Matrix | mk.Vector | None
    on_time: mk.Vector | float | None


class _ResultRows(NamedTuple):
    """The rows of the result: one for each of `states`, or a single row if that is None."""

    states: mk.States | None
    aggregate_states: Callable[[Array], Array]  # From the chain's states to the rows.

    def label_values(self, values: Array) -> mk.Vector | float:
        return float(values.item()) if self.states is None else mk.Vector(self.states, values)


@attrs.frozen(kw_only=True)
class RemainingTime(SojournOptions, mk.Solver[mk.Chain, RemainingTimeResult]):
    """The remaining time of a case in days: mean, quantiles and probability of meeting a deadline.

    The model is semi-Markov: each transition draws its waiting time from those observed for it in
    the log, independently of earlier waiting times. The mean is exact. Quantiles and "on_time" are
    solved on a time grid, not simulated. Results are by state, or scalars for a "history". Fit the
    chain with "ends: true".

    Options:
        history: The activities of a running case, oldest first.
        quantiles: The quantile levels, which are labeled as "90%".
        deadline: Days from the latest event. "on_time" is the probability of completion by then.
        until: Activities that count as completion, if they occur before the end of the case.
        joint: Above order 1, return a value for each history, not a mean for each base state.
        assume_complete: Take every case of the fitted log as complete, even if the most recent
            ones look open.
    """

    history: tuple[mk.State, ...] | None = None
    quantiles: tuple[QuantileLevel, ...] = (0.5, 0.9)
    deadline: Annotated[float, mk.Bounds(0, 1e15)] | None = None
    until: tuple[mk.State, ...] = ()
    joint: bool = False
    assume_complete: bool = False

    def solve(self, chain: mk.Chain, context: mk.Context) -> RemainingTimeResult:
        # The fit also counted the transitions that follow an absorbing state.
        cases = self.replay_log(chain, stop_at_absorbing=False)
        sojourns = self.estimate_sojourns(cases, context)
        if not self.assume_complete and chain.fit is not None and cases.log is chain.fit.data:
            _require_complete_cases(cases.log)
        matrix = chain.sparse_matrix.with_data(as_number_array(chain.sparse_matrix.data, False))
        terminal_mask = find_absorbing_states(chain) | state_mask(chain, self.until, "until")
        rows = self._select_rows(chain, context)
        state_means = _compute_mean_days(chain.states, matrix, sojourns, terminal_mask, context)
        mean_days = rows.aggregate_states(state_means)

        if len(matrix.data) > MAX_TRANSITIONS:
            if self.deadline is not None:
                raise mk.InputError(
                    f"a deadline requires a chain of at most {MAX_TRANSITIONS:,} transitions, and "
                    f"this one has {len(matrix.data):,}",
                    "deadline",
                    hint="fit a lower order",
                )
            if self.quantiles:
                context.note(f"quantiles are omitted above {MAX_TRANSITIONS:,} transitions")
            return RemainingTimeResult(rows.label_values(mean_days), None, None)

        quantiles = on_time = None
        with solving(context, report=False) as monitor:
            solver = RenewalSolver(matrix, sojourns, terminal_mask, monitor)
            if self.quantiles:
                quantiles = self._compute_quantiles(solver, rows, mean_days.max())
            if self.deadline is not None:
                on_time = _compute_on_time_probability(solver, rows, self.deadline, context)
        return RemainingTimeResult(rows.label_values(mean_days), quantiles, on_time)

    def _select_rows(self, chain: mk.Chain, context: mk.Context) -> _ResultRows:
        if self.history is not None:
            state = resolve_history(chain, self.history)
            return _ResultRows(None, lambda values: values[state : state + 1])
        aggregator = HistoryAggregator(chain, self.joint, context)
        return _ResultRows(aggregator.states, aggregator.average_values)

    def _compute_quantiles(
        self, solver: RenewalSolver, rows: _ResultRows, max_mean: float
    ) -> mk.Matrix | mk.Vector:
        levels = {f"{100 * level:.10g}%": level for level in self.quantiles}
        days = solver.compute_quantiles(
            np.array([*levels.values()]), rows.aggregate_states, max_mean
        )
        if rows.states is None:
            return mk.Vector(levels, days[0])
        return mk.Matrix(rows.states, levels, days)


def _require_complete_cases(log: mk.Sequences) -> None:
    open_count = count_open_cases(log)
    if open_count > _MAX_OPEN_PROPORTION * len(log):
        raise mk.InputError(
            f"about {open_count:,} of {len(log):,} cases look open (right-censored): they stop "
            "near the end of the log, at an activity that rarely ends older cases. Counting them "
            "as complete biases the times downward",
            hint='fit to cases old enough to have finished, or set "assume_complete: true"',
        )


def _compute_mean_days(
    states: mk.States,
    matrix: Sparse,
    sojourns: SojournDistributions,
    terminal_mask: Array,
    context: mk.Context,
) -> Array:
    """Return the expected time from each state to `terminal_mask`."""
    with solving(context) as monitor:
        almost_sure_mask = Reaching(matrix, terminal_mask, monitor).almost_sure_mask
        if not almost_sure_mask.all():
            state = states[int(almost_sure_mask.argmin())]
            raise mk.InputError(f"from state {quoted(state)}, a case may never end")
        one_step_days = matrix.with_data(matrix.data * sojourns.compute_means()).sum_rows()
        transient_mask = ~terminal_mask
        mean_days = np.zeros(len(states))
        system = Transient.among(matrix, transient_mask, monitor)
        mean_days[transient_mask] = system.totals(one_step_days[transient_mask])
    return mean_days


def _compute_on_time_probability(
    solver: RenewalSolver, rows: _ResultRows, deadline: float, context: mk.Context
) -> mk.Vector | float:
    """Return the probability of completion by `deadline`, and report its error bound."""
    estimate, lower_bound, upper_bound = map(
        rows.aggregate_states, solver.compute_deadline_probabilities(deadline)
    )
    error_bound = float(np.maximum(upper_bound - estimate, estimate - lower_bound).max())
    if error_bound > _PROBABILITY_TOLERANCE:
        context.error(error_bound, 'max, in "on_time"', proved=True)
    return rows.label_values(np.where(estimate > 1 - _PROBABILITY_TOLERANCE, 1.0, estimate))
