"""`solve: rewards` in continuous time."""

from functools import partial

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    Array,
    FiniteModel,
    RewardOptions,
    RewardsResult,
    SolveMonitor,
    Sparse,
    analyze_rewards,
)
from markovkit_continuous.continuous_chain import ContinuousChain, Time
from markovkit_continuous.matrix_exponential import propagate_backward
lazy from markovkit.toolkit import ModelBatch

# The largest probability with which the accumulator state is reached; see _integrate_rewards.
_MAX_ACCUMULATOR_PROBABILITY = 2.0**-60


@attrs.frozen(kw_only=True)
class Rewards(RewardOptions, mk.Solver[ContinuousChain, RewardsResult]):
    """The expected total, discounted or long-run average reward (or cost), in continuous time.

    A state reward is a rate per unit of time, and a transition reward is received at each jump.
    A reward at time t is multiplied by discount_factor^t. "horizon", "discount_factor" and "until"
    may be combined. With none of them, the total is infinite wherever a closed class with nonzero
    rewards is reachable. With "horizon" or "discount_factor" the result is in floats.

    Options:
        horizon: The length of time, in the unit of the rates.
    """

    takes_batched_input = True

    horizon: Time | None = None

    def check(self) -> None:
        self.check_options(self.horizon)

    def solve(self, chain: ContinuousChain, context: mk.Context) -> RewardsResult:
        if self.horizon is not None:
            integrate = partial(_integrate_rewards, float(self.horizon), context)
            return analyze_rewards(chain.convert_to_floats(), self, context, integrate)
        if self.discount_factor != 1:
            chain = chain.convert_to_floats()
        return analyze_rewards(chain, self, context)

    def batch(self, chain: FiniteModel, context: mk.Context, size: int) -> RewardsResult:
        if self.horizon is not None:
            raise mk.Unbatchable  # Each point needs its own matrix exponential.
        return analyze_rewards(ModelBatch.for_solver(chain, size), self, context)


def _integrate_rewards(
    horizon: float,
    context: mk.Context,
    rates: Sparse,
    exit_rates: Array,
    rewards: Array,
    _: SolveMonitor,
) -> Array:
    """Return the integral of exp(Q t) @ `rewards` up to `horizon`, for each nonnegative column.

    Each state gets a tiny rate, proportional to its reward, into an absorbing accumulator state.
    The probability of being there at the horizon is then proportional to the integral, with a
    relative error below `_MAX_ACCUMULATOR_PROBABILITY`, and needs no subtraction.
    """
    size = len(exit_rates)
    indices, exit_state, accumulator_state = np.arange(size), size, size + 1
    states = mk.States(range(size + 2))
    sources = np.concatenate([rates.row_indices, indices, indices])
    targets = np.append(rates.indices, np.repeat([exit_state, accumulator_state], size))
    accumulator_mask = np.arange(size + 2) == accumulator_state
    totals = np.zeros_like(rewards)
    for column, column_rewards in enumerate(rewards.T):
        if horizon == 0 or not column_rewards.any():
            continue
        max_reward = column_rewards.max()
        accumulator_rates = column_rewards / max_reward * (_MAX_ACCUMULATOR_PROBABILITY / horizon)
        values = np.concatenate([rates.data, exit_rates, accumulator_rates])
        chain = ContinuousChain(
            states, Sparse.from_entries(sources, targets, values, (size + 2,) * 2)
        )
        probabilities = propagate_backward(
            chain, accumulator_mask, horizon, context, needs_relative_accuracy=True
        )
        with np.errstate(over="ignore"):
            totals[:, column] = (
                probabilities[:size] / _MAX_ACCUMULATOR_PROBABILITY * horizon * max_reward
            )
    if not np.isfinite(totals).all():
        raise mk.InputError("the total reward overflows a float (1e308)", "horizon")
    return totals
