"""`solve: rewards`."""

from functools import partial

import attrs

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Count
from markovkit.models.analysis.rewards import RewardOptions, RewardsResult, analyze_rewards
from markovkit.models.discrete_chain import Chain
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.analysis.finite_horizon import compute_cumulative_rewards
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.linear.solve_monitor import SolveMonitor
from markovkit.solvers.matrix_power import convert_digit_limit_error
lazy from markovkit.models.model_batch import ModelBatch


@attrs.frozen(kw_only=True)
class Rewards(RewardOptions, Solver[Chain, RewardsResult]):
    """The expected total, discounted or long-run average reward (or cost), from each state.

    The unit of time is a step. Step t = 0, 1, 2... yields discount_factor^t x (the reward of its
    source state + that of its transition). "horizon", "discount_factor" and "until" may be
    combined. With none of them, the total is infinite wherever a closed class with nonzero
    rewards is reachable.

    Options:
        horizon: The number of steps.
    """

    takes_batched_input = True

    horizon: Count | None = None

    def check(self) -> None:
        self.check_options(self.horizon)

    def solve(self, chain: Chain, context: Context) -> RewardsResult:
        return self._analyze_model(chain, context)

    def batch(self, chain: FiniteModel, context: Context, size: int) -> RewardsResult:
        return self._analyze_model(ModelBatch.for_solver(chain, size), context)

    def _analyze_model(self, chain: FiniteModel, context: Context) -> RewardsResult:
        if self.horizon is None:
            return analyze_rewards(chain, self, context)
        return analyze_rewards(chain, self, context, partial(_accumulate_rewards, self.horizon))


def _accumulate_rewards(
    horizon: int,
    matrix: Sparse,
    exit_probabilities: Array,
    rewards: Array,
    monitor: SolveMonitor,
) -> Array:
    with convert_digit_limit_error("horizon"):
        return compute_cumulative_rewards(matrix, exit_probabilities, rewards, horizon, monitor)
