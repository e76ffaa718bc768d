"""`solve: hitting`."""

from functools import partial

import attrs
import numpy as np

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Count, Number
from markovkit.data.labeled_arrays import Vector
from markovkit.models.analysis.hitting import HittingOptions, analyze_hitting
from markovkit.models.discrete_chain import Chain
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.analysis.finite_horizon import compute_cumulative_rewards
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.linear.solve_monitor import SolveMonitor
from markovkit.solvers.matrix_power import convert_digit_limit_error
lazy from markovkit.models.model_batch import ModelBatch


@attrs.frozen
class HittingFromStart:
    probability: Number
    steps: Number | None


@attrs.frozen
class HittingResult:
    probability: Vector
    steps: Vector | None
    from_start: HittingFromStart | None


@attrs.frozen(kw_only=True)
class Hitting(HittingOptions, Solver[Chain, HittingResult]):
    """The hitting probability of a target, and the expected hitting time, from each state.

    "steps" is 0 at the target, and infinite wherever the target may never be reached.

    Options:
        within: A bound on the number of steps, for "probability". It has no effect on "steps".
    """

    takes_batched_input = True

    within: Count | None = None

    def solve(self, chain: Chain, context: Context) -> HittingResult:
        return self._analyze_model(chain, context)

    def batch(self, chain: FiniteModel, context: Context, size: int) -> HittingResult:
        return self._analyze_model(ModelBatch.for_solver(chain, size), context)

    def _analyze_model(self, chain: FiniteModel, context: Context) -> HittingResult:
        bounded_reachability = None
        if self.within is not None:
            bounded_reachability = partial(_compute_bounded_probabilities, chain, self.within)
        probability, steps, from_start = analyze_hitting(chain, self, context, bounded_reachability)
        return HittingResult(
            probability, steps, None if from_start is None else HittingFromStart(*from_start)
        )


def _compute_bounded_probabilities(
    chain: FiniteModel,
    max_steps: int,
    target_mask: Array,
    active_mask: Array,
    monitor: SolveMonitor,
) -> Array:
    probabilities = chain.make_zeros(chain.size)
    probabilities[target_mask] += 1
    active_states = np.flatnonzero(active_mask)
    rows = chain.sparse_matrix.select_rows(active_states)
    exit_probabilities = rows @ as_number_array((~active_mask).astype(int), chain.exact)
    one_step_probabilities = (rows @ probabilities)[:, None]
    submatrix = chain.sparse_matrix.select_submatrix(active_states)
    with convert_digit_limit_error("within"):
        totals = compute_cumulative_rewards(
            submatrix, exit_probabilities, one_step_probabilities, max_steps, monitor
        )[:, 0]
    probabilities[active_states] = totals if chain.exact else np.minimum(totals, 1)
    return probabilities
