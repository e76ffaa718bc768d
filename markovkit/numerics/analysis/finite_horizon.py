"""Finite-horizon cumulative rewards, by the cheaper of stepping and repeated squaring."""

import math

import numpy as np

from markovkit.numerics.analysis.matrix_power import (
    check_digit_limit,
    multiply_stochastic,
    schedule_squarings,
)
from markovkit.numerics.analysis.transient_distribution import MAX_SECONDS, estimate_costs
from markovkit.numerics.arrays import Array, is_exact, make_zeros, multiply_matrices
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.linear.solve_monitor import (
    UNIT_ROUNDOFF,
    FloatOverflowError,
    SolveError,
    SolveMonitor,
)

# The modeled time for which stepping is tried, in case the series converges early.
_TRIAL_SECONDS = 10.0
_CONVERGENCE_CHECK_INTERVAL = 16
_MIN_SCIPY_MULTIPLICATIONS = 10**7


def compute_cumulative_rewards(
    matrix: Sparse, exit_probabilities: Array, rewards: Array, horizon: int, monitor: SolveMonitor
) -> Array:
    """Return (I + Q + ... + Q^(`horizon` - 1)) @ `rewards`, for nonnegative reward columns.

    Q is `matrix`, including its diagonal. `exit_probabilities` is 1 minus each row sum of Q.
    For a batch of chains, each array has a trailing axis of points.
    """
    if not horizon or not rewards.any():
        return rewards * 0
    with np.errstate(over="ignore", invalid="ignore"):
        if exit_probabilities.ndim == 1:
            totals = _sum_by_cheaper_method(matrix, exit_probabilities, rewards, horizon, monitor)
        else:
            totals = np.zeros(rewards.shape)
            nonzero_mask = rewards.any(axis=(0, 2))
            totals[:, nonzero_mask] = _sum_by_squaring(
                matrix, exit_probabilities, rewards[:, nonzero_mask], horizon, monitor
            )
    if not is_exact(totals) and not np.isfinite(totals).all():
        raise FloatOverflowError
    return totals


def _sum_by_cheaper_method(
    matrix: Sparse, exit_probabilities: Array, rewards: Array, horizon: int, monitor: SolveMonitor
) -> Array:
    state_count = len(exit_probabilities)
    exact = is_exact(exit_probabilities)
    entry_count = len(matrix.data) * rewards.shape[1]
    step_seconds, product_seconds = estimate_costs(state_count, entry_count, exact)
    fits_in_memory = 32 * state_count**2 < monitor.memory_limit
    squaring_seconds = product_seconds * horizon.bit_length() if fits_in_memory else math.inf
    is_affordable = min(step_seconds * horizon, squaring_seconds) <= MAX_SECONDS

    totals = None
    # Stepping may converge early, so it is tried even if squaring is estimated to be cheaper.
    stepping_seconds = step_seconds * (horizon + 1) if is_affordable else _TRIAL_SECONDS
    if squaring_seconds >= min(stepping_seconds, _TRIAL_SECONDS):
        max_steps = int(min(stepping_seconds, squaring_seconds) / step_seconds)
        totals = _sum_by_stepping(matrix, rewards, horizon, max_steps, monitor)
    if totals is None and is_affordable:
        totals = _sum_by_squaring(matrix, exit_probabilities, rewards, horizon, monitor)
    if totals is None:
        raise SolveError(
            f"a horizon of {horizon:,} steps on {state_count:,} states would take over "
            f"{MAX_SECONDS / 60:.0f} minutes",
            hint="use fewer steps",
        )
    return totals


def _sum_by_stepping(
    matrix: Sparse, rewards: Array, horizon: int, max_steps: int, monitor: SolveMonitor
) -> Array | None:
    """Sum the series term by term. Return None if that takes more than `max_steps`."""
    exact = is_exact(rewards)
    use_scipy = not exact and len(matrix.data) * horizon >= _MIN_SCIPY_MULTIPLICATIONS
    operator = matrix.to_scipy() if use_scipy else matrix
    totals = rewards.copy()
    term = rewards
    for step in range(1, horizon):
        if step > max_steps:
            return None
        term = operator @ term
        totals += term
        monitor.progress(step, horizon)
        if exact:
            check_digit_limit(totals)
        elif step % _CONVERGENCE_CHECK_INTERVAL == 0:
            # No entry of a later term exceeds the largest entry of this term.
            remainder_bound = term.max() * (horizon - step)
            if remainder_bound < UNIT_ROUNDOFF * totals[totals > 0].min():
                break
    monitor.record_method("stepping")
    return totals


def _sum_by_squaring(
    matrix: Sparse, exit_probabilities: Array, rewards: Array, horizon: int, monitor: SolveMonitor
) -> Array:
    # An extra absorbing state makes the rows sum to 1, so renormalization can prevent drift.
    size = len(exit_probabilities) + 1
    power = make_zeros((size, size, *exit_probabilities.shape[1:]), is_exact(exit_probabilities))
    power[:-1, :-1] = matrix.to_dense()
    power[:-1, -1] = exit_probabilities
    power[-1, -1] += 1
    totals = rewards * 0
    partial_sum = rewards  # over the steps that one product with `power` takes
    schedule = list(schedule_squarings(horizon, power))
    for operation_count, is_squaring in enumerate(schedule, start=1):
        if is_squaring:
            partial_sum = partial_sum + multiply_matrices(power[:-1, :-1], partial_sum)
            power = multiply_stochastic(power, power)
        else:
            totals = partial_sum + multiply_matrices(power[:-1, :-1], totals)
        monitor.progress(operation_count, len(schedule))
    monitor.record_method("repeated squaring")
    return totals
