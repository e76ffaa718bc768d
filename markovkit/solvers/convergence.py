"""`solve: convergence`: the number of steps until P^n is within a tolerance of its limit."""

import math
from typing import Annotated

import attrs
import numpy as np

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Bounds, Start
from markovkit.errors import InputError
from markovkit.limits import require_memory
from markovkit.models.analysis.diagnostics import solving
from markovkit.models.discrete_chain import Chain
from markovkit.numerics.analysis.matrix_power import compute_matrix_power
from markovkit.numerics.analysis.mixing_time import PrecisionError, compute_convergence_time
from markovkit.numerics.analysis.stationary_distribution import (
    by_destination,
    shares_within_classes,
)
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.graph import classes


@attrs.frozen
class ConvergenceResult:
    steps: int | float


@attrs.frozen(kw_only=True)
class Convergence(Solver[Chain, ConvergenceResult]):
    """The number of steps until the chain converges to its limiting distribution (steady state).

    "steps" is the first n from which every entry of P^n, or of start x P^n, stays within the
    tolerance of its limit. It is infinite if there is no limit. Above order 1, the entries are
    those of full histories. The cost is about 2 log2(n) dense matrix products.

    Options:
        tolerance: The maximum absolute difference from the limit.
        start: The initial state or distribution. By default the chain must have converged from
            every state.
    """

    tolerance: Annotated[float, Bounds(1e-15, 1)] = 1e-6
    start: Start | None = None

    def solve(self, chain: Chain, context: Context) -> ConvergenceResult:
        start = None
        if self.start is not None:
            start = as_number_array(chain.initial(self.start, context.note), False)
        decomposition = classes(chain.storage, None if start is None else np.flatnonzero(start))
        period = math.lcm(*set(decomposition.periods[decomposition.closed_mask].tolist()))
        if period > 1 and start is None:
            return _report_no_limit(period, context)

        reachable_indices = decomposition.reached_states
        state_count = len(reachable_indices)

        def require_matrix_memory(matrix_count: int) -> None:
            require_memory(
                8 * state_count**2 * (matrix_count + 5),
                f"powers of a matrix of {state_count:,} states",
            )

        require_matrix_memory(1)
        submatrix = chain.sparse_matrix.select_submatrix(reachable_indices)
        matrix = as_number_array(submatrix.to_dense(), False)
        limit = _compute_cesaro_limit(matrix, context)
        if start is not None:
            start = start[reachable_indices]
            if period > 1:
                # There is a limit only if `start` gives each cyclic class the same probability.
                phase_limit = _compute_cesaro_limit(compute_matrix_power(matrix, period), context)
                if not np.allclose(start @ phase_limit, start @ limit, rtol=1e-13, atol=0):
                    return _report_no_limit(period, context)
        context.method("repeated squaring")
        try:
            step_count = compute_convergence_time(
                matrix, limit, start, self.tolerance, require_matrix_memory
            )
        except PrecisionError:
            raise InputError(
                f"float precision cannot determine when this chain is within {self.tolerance:g} "
                "of its limit",
                "tolerance",
                hint="use a larger tolerance",
            ) from None
        return ConvergenceResult(step_count)


def _report_no_limit(period: int, context: Context) -> ConvergenceResult:
    context.note(f"the chain is periodic with period {period}, so there is no limit")
    return ConvergenceResult(math.inf)


def _compute_cesaro_limit(matrix: Array, context: Context) -> Array:
    """Return the limit of (P + P^2 + ... + P^n) / n."""
    decomposition = classes(matrix)
    with solving(context, report=False) as monitor:
        stationary_probabilities = shares_within_classes(matrix, decomposition, monitor)
        membership_mask = np.equal.outer(
            np.arange(decomposition.closed_mask.sum()), decomposition.closed_class_indices
        )
        class_distributions = membership_mask * stationary_probabilities
        return by_destination(matrix, decomposition, class_distributions, monitor)
