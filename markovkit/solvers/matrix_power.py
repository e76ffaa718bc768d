"""`solve: power`: the n-step transition matrix."""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Count
from markovkit.data.labeled_arrays import Matrix
from markovkit.errors import InputError
from markovkit.models.discrete_chain import Chain
from markovkit.numerics.analysis.matrix_power import (
    MAX_DIGITS,
    DigitLimitError,
    compute_matrix_power,
)
from markovkit.numerics.arrays import sum_by


@attrs.frozen
class PowerResult:
    matrix: Matrix


@attrs.frozen(kw_only=True)
class Power(Solver[Chain, PowerResult]):
    """The n-step transition matrix P^n, whose row i is the distribution n steps after state i.

    The cost is at most 2 log2(n) dense matrix products.

    Options:
        after: The number of steps, n.
        joint: Above order 1, use full histories for the columns as well as for the rows.
    """

    after: Count
    joint: bool = False

    def solve(self, chain: Chain, context: Context) -> PowerResult:
        with convert_digit_limit_error():
            matrix = compute_matrix_power(chain.dense(copies=4), self.after)
        context.method("repeated squaring")
        base_states, base_indices = chain.base_mapping
        if self.joint or base_states is chain.states:
            return PowerResult(Matrix(chain.states, chain.states, matrix))
        marginal_matrix = sum_by(base_indices, matrix.T, len(base_states)).T
        return PowerResult(Matrix(chain.states, base_states, marginal_matrix))


@contextmanager
def convert_digit_limit_error(option: str = "after") -> Iterator[None]:
    """Convert a `DigitLimitError` in the block to an `InputError` about the step count `option`."""
    try:
        yield
    except DigitLimitError:
        raise InputError(
            f"the exact result has over {MAX_DIGITS:,} digits",
            option,
            hint='use fewer steps, or remove "exact"',
        ) from None
