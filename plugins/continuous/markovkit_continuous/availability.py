"""`solve: availability`."""

import math

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    Array,
    Reaching,
    StationaryOptions,
    analyze_stationary,
    compute_expectation,
    solving,
    state_mask,
)
from markovkit_continuous.continuous_chain import ContinuousChain, Time
from markovkit_continuous.matrix_exponential import propagate_forward


@attrs.frozen
class AvailabilityAt:
    availability: float
    unavailability: float
    reliability: float
    unreliability: float


@attrs.frozen
class AvailabilityResult:
    availability: mk.Number
    unavailability: mk.Number
    mttf: mk.Number
    failure_frequency: mk.Number
    mean_up_time: mk.Number | None
    mean_down_time: mk.Number | None
    at: AvailabilityAt | None


@attrs.frozen(kw_only=True)
class Availability(mk.Solver[ContinuousChain, AvailabilityResult]):
    """Steady-state availability, mean time to failure (MTTF) and reliability of a system.

    "availability", "failure_frequency" and the mean up and down times are steady-state values;
    the last two are null if the failure frequency is 0. "mttf" is the mean time from the start to
    the first failure. "reliability" is the probability of no failure so far. Each complement is
    summed separately, so 1e-20 is not lost to rounding.

    Options:
        up: The states in which the system is operational.
        down: In place of "up", the failed states.
        start: A state or a distribution.
        at: A time at which to give the point availability and the reliability.
    """

    up: tuple[mk.State, ...] = ()
    down: tuple[mk.State, ...] = ()
    start: mk.Start | None = None
    at: Time | None = None

    def check(self) -> None:
        if bool(self.up) == bool(self.down):
            raise mk.InputError('set exactly one of "up" and "down"')

    def solve(self, chain: ContinuousChain, context: mk.Context) -> AvailabilityResult:
        if self.up:
            down_mask = ~state_mask(chain, self.up, "up")
        else:
            down_mask = state_mask(chain, self.down, "down")
        start = chain.initial(self.start, context.note)
        limit = analyze_stationary(chain, StationaryOptions(start=start), context).distribution
        stationary, rates = np.asarray(limit), chain.sparse_matrix
        with solving(context) as monitor:
            mttf = compute_expectation(start, Reaching(rates, down_mask, monitor).steps())
        is_failure = ~down_mask[rates.row_indices] & down_mask[rates.indices]
        frequency = _sum_accurately((stationary[rates.row_indices] * rates.data)[is_failure])
        availability, unavailability = _split_probability(stationary, down_mask)
        return AvailabilityResult(
            availability=availability,
            unavailability=unavailability,
            mttf=mttf,
            failure_frequency=frequency,
            mean_up_time=availability / frequency if frequency else None,
            mean_down_time=unavailability / frequency if frequency else None,
            at=None if self.at is None else _evaluate_at(chain, start, down_mask, self.at, context),
        )


def _evaluate_at(
    chain: ContinuousChain, start: Array, down_mask: Array, time: mk.Number, context: mk.Context
) -> AvailabilityAt:
    [with_repair] = propagate_forward(chain, start, [time], context)
    [without_repair] = propagate_forward(chain.make_absorbing(down_mask), start, [time], context)
    values = (
        *_split_probability(with_repair, down_mask),
        *_split_probability(without_repair, down_mask),
    )
    return AvailabilityAt(*map(float, values))


def _sum_accurately(values: Array) -> mk.Number:
    total: mk.Number = values.sum() if values.dtype == object else math.fsum(values)
    return total


def _split_probability(distribution: Array, down_mask: Array) -> tuple[mk.Number, mk.Number]:
    """Return the probabilities of being up and of being down."""
    up, down = _sum_accurately(distribution[~down_mask]), _sum_accurately(distribution[down_mask])
    return up / (up + down), down / (up + down)
