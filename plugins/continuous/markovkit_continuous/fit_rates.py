"""`estimate: fit_rates`."""

from typing import Literal

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    END,
    GAP,
    Array,
    build_absorbing_mask,
    list_states,
    resolve_declared_states,
    sum_by,
)
from markovkit_continuous.continuous_chain import ContinuousChain
from markovkit_continuous.exposure import ExposureOptions
from markovkit_continuous.rate_fit import RateFit


class FittedContinuousChain(ContinuousChain):
    """A continuous-time chain with the jump `counts` and the `exposure` that it was fitted to."""

    counts: mk.Matrix
    exposure: mk.Vector

    def __init__(self, fit: RateFit, counts: mk.Matrix, start: Array | None) -> None:
        super().__init__(counts.rows, fit.rates, start, fit)
        vars(self).update(counts=counts, exposure=mk.Vector(counts.rows, fit.exposure))

    def summary(self) -> dict[str, object]:
        return super().summary() | {"counts": self.counts, "exposure": self.exposure}


@attrs.frozen(kw_only=True)
class FitRates(ExposureOptions, mk.Estimator[mk.Sequences, ContinuousChain]):
    """The maximum likelihood estimate of transition rates, from a log of state changes.

    Each rate is a jump count divided by the "exposure": the observed time in the source state.
    A closing row that repeats the state marks a censoring time. Rows that look like snapshots, and
    an unstated end of observation that matters, are errors. The default initial distribution is
    that of the sequences' first states.

    Options:
        absorbing: States that are absorbing, whatever the data shows.
        dead_ends: Whether a state with no observed exit is an "error", or is to "absorb".
        states: The labels, in order. By default they are in order of first appearance.
        space: A state space to use in place of "states".
    """

    absorbing: tuple[mk.State, ...] = ()
    dead_ends: Literal["error", "absorb"] = "error"
    states: tuple[str | int, ...] | None = None
    space: mk.States | None = None

    def estimate(self, log: mk.Sequences, context: mk.Context) -> ContinuousChain:
        is_sampled = isinstance(log, mk.Paths)
        log = self._prepare_log(log)
        states = log.states
        statistics = self.measure_exposure(log, is_sampled=is_sampled)
        counts, exposure, _ = statistics
        if not len(counts.data):
            raise mk.InputError("the data has no transitions: no sequence changes its state")
        absorbing = (*self.absorbing, END) if self.ends else self.absorbing
        absorbing_mask = build_absorbing_mask(states, absorbing)
        is_ignored = absorbing_mask[counts.row_indices]
        if ignored_count := counts.data[is_ignored].sum():
            context.note(f"{ignored_count:g} transitions out of absorbing states were ignored")
        fit = RateFit(data=log, counts=counts.select_entries(~is_ignored), exposure=exposure)
        statistics.check_censoring(states, has_exit=np.diff(fit.counts.indptr) > 0)
        self._check_identifiability(fit, absorbing_mask)
        start = _estimate_initial_distribution(log)
        return FittedContinuousChain(fit, mk.Matrix(states, states, counts), start)

    def _prepare_log(self, log: mk.Sequences) -> mk.Sequences:
        log = self.close_sequences(log)
        states = resolve_declared_states(self.states, self.space)
        states = states or log.states.select_states(log.observed_indices)
        if self.ends and END not in states:
            states = mk.States([*states, END])
        with mk.blame("states" if self.space is None else "space"):
            return log.reindex_states(states)

    def _check_identifiability(self, fit: RateFit, absorbing_mask: Array) -> None:
        states = fit.data.states
        has_exit = np.diff(fit.counts.indptr) > 0
        dead_end_mask = ~has_exit & ~absorbing_mask
        if dead_end_mask.any() and self.dead_ends == "error":
            raise mk.InputError(
                f"the data has no transition out of {list_states(states, dead_end_mask)}",
                hint='set "ends: true" if the sequences are complete, list it under "absorbing", '
                'or set "dead_ends: absorb"',
            )
        instantaneous_mask = has_exit & (fit.exposure == 0)
        if instantaneous_mask.any():
            raise mk.InputError(
                f"the exposure of {list_states(states, instantaneous_mask)} is 0, so the exit rate "
                "would be infinite",
                hint="use more precise times, or remove those rows",
            )


def _estimate_initial_distribution(log: mk.Sequences) -> Array | None:
    first_rows = log.offsets[:-1][np.diff(log.offsets) > 0]
    first_rows = first_rows[log.codes[first_rows] != GAP]
    weights = np.ones(len(first_rows)) if log.weights is None else log.weights[first_rows]
    counts = sum_by(log.codes[first_rows], weights.astype(np.float64), len(log.states))
    return counts / counts.sum() if counts.any() else None
