"""`solve: mixing`: eigenvalues, spectral gap, mixing time and entropy rate."""

import math
from functools import cache, partial
from typing import Annotated

import attrs
import numpy as np

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Bounds, Start
from markovkit.data.labeled_arrays import Table
from markovkit.errors import InputError
from markovkit.models.analysis.diagnostics import resolve_optional_start, solving
from markovkit.models.discrete_chain import Chain
from markovkit.numerics.analysis.decay_rate import ModulusEstimate, estimate_second_modulus
from markovkit.numerics.analysis.eigenvalues import (
    ClusteredSpectrumError,
    compute_leading_eigenvalues,
    compute_small_gap,
    round_eigenvalues,
)
from markovkit.numerics.analysis.mixing_time import PrecisionError, compute_mixing_time
from markovkit.numerics.analysis.stationary_distribution import (
    compute_limiting_distribution,
    shares_within_classes,
)
from markovkit.numerics.analysis.transient_distribution import build_step_function, estimate_costs
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import CommunicatingClasses, classes
from markovkit.numerics.linear.solve_monitor import SolveError, SolveMonitor
from markovkit.numerics.linear.transient_system import MAX_DENSE_STATES

_MAX_ITERATION_SECONDS = 30.0
# A longer mixing time is reported as a float, because its last digits are not significant.
_MAX_INTEGER_MIXING_TIME = 10**9
_EIGENVALUE_ERROR = 1e-11
# A spectral gap below this loses digits to cancellation in 1 - |eigenvalue|.
_SMALL_GAP = 1e-5
_MIN_SPARSE_GAP = 1e-10
# Above this size, Arnoldi iteration gets its full budget only if the gap cannot be estimated well.
_MAX_FULL_BUDGET_STATES = 20_000
_REDUCED_BUDGET_FRACTION = 0.05
_DISTANCE_TOLERANCE = 1e-12


@attrs.frozen
class MixingResult:
    eigenvalues: Table | None
    spectral_gap: float | None
    relaxation_time: float | None
    mixing_time: int | float | None
    entropy_rate: float | None


@attrs.frozen(kw_only=True)
class Mixing(Solver[Chain, MixingResult]):
    """Mixing time, spectral gap, eigenvalues and entropy rate: how fast the chain converges.

    "spectral_gap" is 1 - the second largest eigenvalue modulus, and "relaxation_time" is its
    reciprocal. "mixing_time" is the first step at which the total variation distance from the
    stationary distribution is at most "distance". "entropy_rate" is in bits per step. A chain that
    is periodic, or has several closed classes, has a gap of 0 and never mixes. Results are floats,
    even under "exact".

    Options:
        distance: The total variation distance at which the chain counts as mixed.
        start: The initial state or distribution. By default the worst initial state, which
            is supported up to 2,000 states.
        top: The number of eigenvalues to list.
    """

    distance: Annotated[float, Bounds(1e-12, 1)] = 0.25
    start: Start | None = None
    top: Annotated[int, Bounds(1, 10_000)] = 5

    def solve(self, chain: Chain, context: Context) -> MixingResult:
        matrix = chain.sparse_matrix.with_data(as_number_array(chain.sparse_matrix.data, False))
        decomposition = classes(matrix)
        has_unique_limit = decomposition.closed_mask.sum() == 1
        start = resolve_optional_start(chain, self.start, context)
        with solving(context) as monitor:
            stationary_probabilities = shares_within_classes(matrix, decomposition, monitor)
            limit = stationary_probabilities if has_unique_limit else None
            if start is not None:
                start = as_number_array(start, False)
                limit = compute_limiting_distribution(
                    matrix, decomposition, stationary_probabilities, start, monitor
                )
            if limit is None:
                context.note('with several closed classes, "entropy_rate" depends on "start"')
            eigenvalues, gap = self._compute_spectrum(matrix, decomposition, context, monitor)

            # The chain's default start does not replace the worst case.
            explicit_start = None if self.start is None else start
            mixing_time: int | float | None = math.inf
            if limit is not None and (has_unique_limit or explicit_start is not None):
                mixing_time = self._compute_mixing_time(
                    matrix, decomposition, limit, explicit_start, context, monitor
                )
            if mixing_time == math.inf:
                context.note(
                    "the chain is periodic or has several closed classes, so it never mixes"
                )

        if mixing_time is not None and mixing_time > _MAX_INTEGER_MIXING_TIME:
            mixing_time = float(mixing_time)
        relaxation_time = None
        if gap is not None:
            relaxation_time = 1 / gap if gap else math.inf
        entropy_rate = None
        if limit is not None:
            entropy_rate = float(limit @ _compute_row_entropies(matrix)) + 0.0  # Avoids -0.0.
        return MixingResult(eigenvalues, gap, relaxation_time, mixing_time, entropy_rate)

    def _compute_spectrum(
        self,
        matrix: Sparse,
        decomposition: CommunicatingClasses,
        context: Context,
        monitor: SolveMonitor,
    ) -> tuple[Table | None, float | None]:
        """Return the leading eigenvalues and the spectral gap, or None for one that is unknown."""
        # True if there is exactly one closed class, and it is aperiodic.
        has_positive_gap = decomposition.periods[decomposition.closed_mask].tolist() == [1]
        compute_eigenvalues = partial(
            compute_leading_eigenvalues, matrix, decomposition, max(self.top, 2), monitor
        )
        estimate_modulus = cache(partial(estimate_second_modulus, matrix, decomposition, monitor))
        should_try_estimate = has_positive_gap and matrix.column_count > _MAX_FULL_BUDGET_STATES
        try:
            try:
                eigenvalues = compute_eigenvalues(
                    _REDUCED_BUDGET_FRACTION if should_try_estimate else 1
                )
            except ClusteredSpectrumError:
                if not should_try_estimate or _resolves_gap(
                    estimate_modulus(), relative_error=0.01
                ):
                    raise
                eigenvalues = compute_eigenvalues()
        except SolveError as error:
            context.note(f'{error}, so "eigenvalues" is omitted')
            if not has_positive_gap:
                return None, 0.0
            if not isinstance(error, ClusteredSpectrumError):
                return None, None
            return None, _report_estimated_gap(estimate_modulus(), context, monitor)
        monitor.record_error(_EIGENVALUE_ERROR, False, proved=False)
        monitor.tolerance = max(monitor.tolerance, 2 * _EIGENVALUE_ERROR)
        columns = {
            "real": eigenvalues.real,
            "imaginary": eigenvalues.imag,
            "modulus": np.abs(eigenvalues),
        }
        table = Table(
            {name: round_eigenvalues(values[: self.top]) for name, values in columns.items()}
        )
        if not has_positive_gap:
            return table, 0.0
        return table, _compute_spectral_gap(matrix, eigenvalues, context, monitor)

    def _compute_mixing_time(
        self,
        matrix: Sparse,
        decomposition: CommunicatingClasses,
        limit: Array,
        start: Array | None,
        context: Context,
        monitor: SolveMonitor,
    ) -> int | float | None:
        """Return the mixing time from `start`, or from the worst state if `start` is None."""
        state_count = matrix.column_count
        periods = decomposition.periods[decomposition.class_indices[limit > 0]]
        period = math.lcm(*set(periods.tolist()))
        if period > 1:
            asymptotic_distance = _bound_asymptotic_distance(matrix, period, limit, start, monitor)
            if asymptotic_distance > self.distance:
                return math.inf
        if state_count > MAX_DENSE_STATES:
            if start is None:
                context.note(f'above {MAX_DENSE_STATES:,} states, "mixing_time" requires "start"')
                return None
            return self._iterate_until_mixed(matrix, limit, start, context)

        def require_matrix_memory(matrix_count: int) -> None:
            monitor.require_memory(8 * state_count**2 * (matrix_count + 4), "powers of the matrix")

        try:
            return compute_mixing_time(
                matrix.to_dense(), limit, start, self.distance, require_matrix_memory
            )
        except PrecisionError:
            if period > 1:
                return math.inf
            raise InputError("the mixing time of this chain exceeds 1e77 steps") from None

    def _iterate_until_mixed(
        self, matrix: Sparse, limit: Array, distribution: Array, context: Context
    ) -> int | None:
        """Return the mixing time by sparse products, or None if it exceeds the time budget."""
        apply_step = build_step_function(matrix)
        seconds_per_step = estimate_costs(matrix.column_count, len(matrix.data), False)[0]
        max_steps = int(_MAX_ITERATION_SECONDS / seconds_per_step)
        max_distance = self.distance * (1 + _DISTANCE_TOLERANCE)
        for step in range(max_steps):
            if np.abs(distribution - limit).sum() / 2 <= max_distance:
                return step
            distribution = apply_step(distribution)
            context.progress(step, max_steps)
        context.note(
            f'"mixing_time" is at least {max_steps:,}, the iteration limit for a chain of this size'
        )
        return None


def _resolves_gap(estimate: ModulusEstimate | None, relative_error: float) -> bool:
    return estimate is not None and estimate.error < relative_error * (1 - estimate.modulus)


def _report_estimated_gap(
    estimate: ModulusEstimate | None, context: Context, monitor: SolveMonitor
) -> float | None:
    """Return the gap and record its error, or return None if the error is over half of the gap."""
    if estimate is None or not _resolves_gap(estimate, relative_error=0.5):
        return None
    context.note(f'"spectral_gap" is estimated by power iteration, to about {estimate.error:.1g}')
    monitor.record_method("power iteration")
    monitor.record_error(estimate.error / (1 - estimate.modulus), transpose=False, proved=False)
    return 1 - estimate.modulus


def _compute_spectral_gap(
    matrix: Sparse, eigenvalues: Array, context: Context, monitor: SolveMonitor
) -> float | None:
    """Return the gap of a chain with one aperiodic closed class, or None if it is too small."""
    if len(eigenvalues) == 1:
        return 1.0
    # The eigenvalue 1 is not always first among those that round to 1.
    second_eigenvalue = np.delete(eigenvalues, np.argmin(np.abs(eigenvalues - 1)))[0]
    gap = float(1 - abs(second_eigenvalue))
    if gap >= _SMALL_GAP:
        return gap
    if matrix.column_count <= MAX_DENSE_STATES:
        return compute_small_gap(matrix.to_dense(), second_eigenvalue, monitor)
    if gap < _MIN_SPARSE_GAP:
        context.note(
            f"the spectral gap is below {_MIN_SPARSE_GAP}, "
            f"too small to compute above {MAX_DENSE_STATES:,} states"
        )
        return None
    return round(gap, 12)  # Later digits are rounding error, which "relaxation_time" amplifies.


def _bound_asymptotic_distance(
    matrix: Sparse, period: int, limit: Array, start: Array | None, monitor: SolveMonitor
) -> float:
    """Return a tight lower bound on the distance from `limit` that a periodic chain retains."""
    if start is None:
        return 1 - 1 / period - _DISTANCE_TOLERANCE
    # The product chain on (step modulo period, state) has a limiting distribution for each phase.
    state_count = matrix.column_count
    phases = np.arange(period)[:, None]
    monitor.require_memory(
        100 * period * len(matrix.data), f"the phases of a chain with period {period:,}"
    )
    product_matrix = Sparse.from_entries(
        (matrix.row_indices + state_count * phases).ravel(),
        (matrix.indices + state_count * ((phases + 1) % period)).ravel(),
        np.tile(matrix.data, period),
        (state_count * period, state_count * period),
    )
    product_start = np.append(start, np.zeros(state_count * (period - 1)))
    decomposition = classes(product_matrix, np.flatnonzero(product_start))
    stationary_probabilities = shares_within_classes(product_matrix, decomposition, monitor)
    product_limit = compute_limiting_distribution(
        product_matrix, decomposition, stationary_probabilities, product_start, monitor
    )
    first_phase_limit = product_limit[:state_count] * period
    return float(np.abs(first_phase_limit - limit).sum() / 2 - _DISTANCE_TOLERANCE)


def _compute_row_entropies(matrix: Sparse) -> Array:
    """Return the entropy of each row, in bits.

    For accuracy, the logarithm of a probability near 1 is computed from the row's other entries.
    """
    dominant_mask = matrix.data > 0.75
    complements = matrix.with_data(matrix.data * ~dominant_mask).sum_rows()[matrix.row_indices]
    log_probabilities = np.where(
        dominant_mask, np.log1p(-complements * dominant_mask), np.log(matrix.data)
    )
    return matrix.with_data(-matrix.data * log_probabilities / math.log(2)).sum_rows()
