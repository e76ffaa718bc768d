"""The distribution of the completion time of a case, by the Markov renewal equation.

F_i(t), the probability of completion within time t from state i, is the sum over transitions
i -> j and sojourn times w of p(i, j, w) F_j(t - w). It is solved forward on a time grid. Sojourn
times below one grid step form a linear system, which is the same at every step. The method is
subtraction-free, so a probability of 0 stays exactly 0.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, SolveMonitor, Sparse, Transient
from markovkit_process.sojourn_times import SojournDistributions

MAX_TRANSITIONS = 50_000

_MAX_OPERATIONS = 2 * 10**9  # The cost of a solve is transitions x grid steps^2.
_MIN_GRID_STEPS = 256
_MAX_GRID_STEPS = 2048
_MAX_INVERTED_STATES = 2_000
_SECONDS_PER_DAY = 86_400
_MICROSECONDS_PER_DAY = 86_400_000_000
# Timers and office hours produce round sojourn times, which are multiples of these step sizes.
_ROUND_STEP_SECONDS = (
    *(1, 2, 5, 10, 15, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30)),
    *(3600 * hours for hours in (1, 2, 3, 6, 12)),
)
_ROUND_STEP_DAYS = [seconds / _SECONDS_PER_DAY for seconds in _ROUND_STEP_SECONDS]


class RenewalSolver:
    """Solves for the distribution of the time until the chain enters `terminal_mask`.

    `matrix` is the transition matrix in floats. Every state must reach a terminal state with
    probability 1. All times are in days.
    """

    def __init__(
        self,
        matrix: Sparse,
        sojourns: SojournDistributions,
        terminal_mask: Array,
        monitor: SolveMonitor,
    ) -> None:
        self._sojourns = sojourns
        self._terminal_mask = terminal_mask
        self._monitor = monitor
        active_mask = ~terminal_mask[matrix.row_indices]
        self._matrix = matrix.select_entries(active_mask)
        self._entry_pools = sojourns.entry_pools[active_mask]
        affordable_steps = math.isqrt(_MAX_OPERATIONS // max(len(self._entry_pools), 1))
        self._grid_steps = min(max(affordable_steps, _MIN_GRID_STEPS), _MAX_GRID_STEPS)

    def compute_deadline_probabilities(self, deadline: float) -> tuple[Array, Array, Array]:
        """Return each state's F(`deadline`), a lower bound and an upper bound."""
        step_size, is_exact = self._choose_step_size(deadline)
        if is_exact:
            probabilities = self._compute_cdf(step_size, int(deadline / step_size + 1e-7))[-1]
            return probabilities, probabilities, probabilities
        step_count = math.ceil(deadline / step_size - 1e-7)
        estimate, lower_bound, upper_bound = (
            self._compute_cdf(deadline / step_count, step_count, rounding)[-1]
            for rounding in (None, np.ceil, np.floor)
        )
        return estimate, lower_bound, upper_bound

    def compute_quantiles(
        self, levels: Array, aggregate_states: Callable[[Array], Array], max_mean: float
    ) -> Array:
        """Return the quantiles, with a row for each result row and a column for each level.

        The horizon is extended until it covers every quantile, then refined for those near 0.

        Args:
            aggregate_states: Maps an array with a row for each state to the result rows.
            max_mean: The largest mean completion time, which sets the initial horizon.
        """

        def find_quantile_steps(horizon: float) -> tuple[Array, float, bool]:
            """Return the quantiles in steps (inf beyond `horizon`), step size and exactness."""
            step_size, is_exact = self._choose_step_size(horizon)
            cdf = aggregate_states(self._compute_cdf(step_size, math.ceil(horizon / step_size)).T)
            steps = np.column_stack([(cdf < level - 1e-11).sum(axis=1) for level in levels])
            return np.where(steps < cdf.shape[1], steps, np.inf), step_size, is_exact

        steps, _, _ = find_quantile_steps(0)
        quantiles = np.where(steps == 0, 0, np.inf)
        pending_mask = quantiles > 0
        horizon = 3 * max_mean
        while pending_mask.any():
            steps, step_size, is_exact = find_quantile_steps(horizon)
            if np.isinf(quantiles[pending_mask]).any() and np.isinf(steps[pending_mask]).any():
                horizon *= 3
                continue
            pending_mask &= np.isfinite(steps)
            quantiles[pending_mask] = steps[pending_mask] * step_size
            can_refine = not is_exact and step_size * _MICROSECONDS_PER_DAY > 1
            if not can_refine:
                break
            pending_mask &= steps < self._grid_steps // 16
            horizon = 1.5 * (steps[pending_mask].max(initial=0) + 4) * step_size
        return quantiles

    def _choose_step_size(self, horizon: float) -> tuple[float, bool]:
        """Return a step size for `horizon`, and whether it divides all sojourn times within it."""
        days = self._sojourns.days
        if not horizon:
            return float(days[days > 0].min(initial=1)), True
        min_step_size = horizon / self._grid_steps
        if horizon * _MICROSECONDS_PER_DAY < 2**62:
            microseconds = np.rint(days[days <= 2 * horizon] * _MICROSECONDS_PER_DAY)
            common_microseconds = int(np.gcd.reduce(microseconds.astype(np.int64)))
            common_divisor = common_microseconds / _MICROSECONDS_PER_DAY or horizon
            if common_divisor >= min_step_size:
                return common_divisor, True
        if _ROUND_STEP_DAYS[0] < min_step_size <= _ROUND_STEP_DAYS[-1]:
            return min(size for size in _ROUND_STEP_DAYS if size >= min_step_size), False
        unit = 1.0 if min_step_size > _ROUND_STEP_DAYS[-1] else _ROUND_STEP_DAYS[0]
        return unit * 2.0 ** math.ceil(math.log2(min_step_size / unit)), False

    def _discretize_kernel(
        self, step_size: float, step_count: int, rounding: np.ufunc | None
    ) -> Array:
        """Return the probability that each transition occurs with each lag.

        The columns are the lags of 0 to `step_count` steps, then all longer lags. If `rounding` is
        None, a sojourn time is split between the two adjacent lags, which preserves its mean.
        """
        sojourns = self._sojourns
        column_count = step_count + 2
        lags = np.minimum(sojourns.days / step_size, step_count + 1)
        nearest_lags = np.rint(lags)
        lags = np.where(np.abs(lags - nearest_lags) < 1e-9 * nearest_lags, nearest_lags, lags)
        upper_weights, lower_lags = np.modf(lags if rounding is None else rounding(lags))
        lower_bins = sojourns.sample_pools * column_count + lower_lags.astype(np.int64)
        upper_bins = lower_bins + (upper_weights > 0)
        bin_count = (sojourns.sample_pools.max() + 1) * column_count
        histogram = np.bincount(lower_bins, sojourns.probabilities * (1 - upper_weights), bin_count)
        histogram += np.bincount(upper_bins, sojourns.probabilities * upper_weights, bin_count)
        lag_distributions = histogram.reshape(-1, column_count)[self._entry_pools]
        kernel: Array = lag_distributions * self._matrix.data[:, None]
        return kernel

    def _compute_cdf(
        self, step_size: float, step_count: int, rounding: np.ufunc | None = None
    ) -> Array:
        """Return F, with a row for each time from 0 to `step_count` steps of `step_size`."""
        matrix = self._matrix
        terminal_mask = self._terminal_mask
        state_count = len(terminal_mask)
        sources = matrix.row_indices
        mk.require_memory(32 * len(sources) * step_count, "the distribution of the remaining time")
        kernel = self._discretize_kernel(step_size, step_count, rounding)

        enters_terminal_mask = terminal_mask[matrix.indices]
        zero_lag_matrix = matrix.with_data(np.where(enters_terminal_mask, 0, kernel[:, 0]))
        zero_lag_completions = enters_terminal_mask * kernel[:, 0]
        entry_exits = kernel[:, 1:].sum(axis=1) + zero_lag_completions
        exit_probabilities = np.bincount(sources, entry_exits, state_count) + terminal_mask
        zero_lag_matrix = zero_lag_matrix.select_entries(zero_lag_matrix.data > 0)
        system = Transient(zero_lag_matrix, exit_probabilities, self._monitor)
        solve_system: Callable[[Array], Array] = system.totals
        if state_count <= _MAX_INVERTED_STATES:
            solve_system = partial(np.matmul, system.totals(np.eye(state_count)))

        immediate_term = np.bincount(sources, zero_lag_completions, state_count) + terminal_mask
        # F at each transition's target, in reverse time order so that it aligns with the lags.
        target_cdf = np.zeros((len(sources), step_count + 1))
        cdf = np.empty((step_count + 1, state_count))
        for step in range(step_count + 1):
            convolution = np.vecdot(kernel[:, 1 : step + 1], target_cdf[:, step_count - step + 1 :])
            delayed_term = np.bincount(sources, convolution, state_count)
            cdf[step] = solve_system(immediate_term + delayed_term)
            target_cdf[:, step_count - step] = cdf[step, matrix.indices]
            self._monitor.progress(step, step_count)
        return cdf
