"""`sample: occupancy`: Monte Carlo estimates of the proportion of time in each state."""

import attrs
import numpy as np

from markovkit.component.base import Sampler
from markovkit.component.context import Context
from markovkit.component.option_types import Positive
from markovkit.data.labeled_arrays import Vector
from markovkit.errors import InputError
from markovkit.models.discrete_chain import Chain
from markovkit.numerics.arrays import Array
from markovkit.numerics.jit import Kernel
from markovkit.samplers._path_simulator import PathOptions, PathSimulator

_MAX_SIMULATED_STATES = 10**12
# The standard error compares groups of visits: time batches of one path, or sets of paths.
_TIME_BATCH_COUNT = 32
_MIN_PATH_GROUPS = 16
_MAX_PATH_GROUPS = 1024
_MAX_VISIT_COUNTERS = 2**23


@attrs.frozen
class OccupancyResult:
    share: Vector
    final: Vector
    standard_error: Vector | None


@attrs.frozen(kw_only=True)
class Occupancy(PathOptions, Sampler[Chain, OccupancyResult]):
    """The proportion of time in each state, by Monte Carlo simulation that stores no paths.

    "share" is each state's proportion of all visits, and "final" is the empirical distribution of
    the last states. "standard_error" is that of "share", from the variance between groups of
    paths, or between 32 batches of a single path (batch means). The paths are those that
    "sample: paths" would return.

    Options:
        count: The number of paths.
    """

    count: Positive = 1

    def sample(self, chain: Chain, context: Context) -> OccupancyResult:
        simulated_state_count = self.count * (self.length or 1)
        if simulated_state_count > _MAX_SIMULATED_STATES:
            raise InputError(
                f'"count" x "length" is {simulated_state_count:,}, '
                f"expected at most {_MAX_SIMULATED_STATES:,} states"
            )
        initial_distribution = chain.initial(self.start, context.note)
        simulator = PathSimulator(chain, self, chain.sparse_matrix, initial_distribution, context)
        visit_counts, final_counts = self._count_visits(simulator)
        proportions = visit_counts.sum(axis=0) / visit_counts.sum()
        errors = _estimate_standard_errors(visit_counts[visit_counts.any(axis=1)], proportions)
        return OccupancyResult(
            share=Vector(simulator.states, proportions),
            final=Vector(simulator.states, final_counts / self.count),
            standard_error=None if errors is None else Vector(simulator.states, errors),
        )

    def _count_visits(self, simulator: PathSimulator) -> tuple[Array, Array]:
        """Return the visit counts (groups x states), and how many paths end in each state."""
        state_count = len(simulator.states)
        use_time_batches = self.count == 1 and self.length is not None and not self.until
        if use_time_batches:
            group_count = _TIME_BATCH_COUNT
            batch_length = (simulator.max_length + group_count - 1) // group_count
        else:
            groups_within_budget = max(_MAX_VISIT_COUNTERS // state_count, _MIN_PATH_GROUPS)
            group_count = min(self.count, _MAX_PATH_GROUPS, groups_within_budget)
            batch_length = simulator.max_length

        visit_counts = np.zeros((group_count, state_count), np.int64)
        final_counts = np.zeros(state_count, np.int64)
        # The current state of each path that the simulator is running, from `first_path_index`.
        current_states = np.zeros(0, np.int64)
        first_path_index = 0
        chunks = simulator.iterate_chunks(self.count, batch_length)
        for path_indices, position, codes, lengths in chunks:
            if use_time_batches:
                group_indices = np.full(1, position // batch_length)
            else:
                group_indices = path_indices % group_count
            accumulate_visits = _VISIT_KERNEL.select_implementation(lengths.sum() / 2)
            accumulate_visits(codes, lengths, group_indices, visit_counts)
            if position == 0:  # New paths have begun, so the previous ones are complete.
                np.add.at(final_counts, current_states, 1)
                current_states = np.empty(len(path_indices), np.int64)
                first_path_index = path_indices[0]
            last_codes = codes[np.arange(len(path_indices)), lengths - 1]
            current_states[path_indices - first_path_index] = last_codes
        np.add.at(final_counts, current_states, 1)
        return visit_counts, final_counts


def _estimate_standard_errors(visit_counts: Array, proportions: Array) -> Array | None:
    """Return the delta-method standard errors of a ratio of totals over independent groups."""
    group_count = len(visit_counts)
    if group_count < 2:
        return None
    group_totals = visit_counts.sum(axis=1)
    squared_residuals = sum(
        (counts - total * proportions) ** 2
        for counts, total in zip(visit_counts, group_totals, strict=True)
    )
    errors: Array = (
        np.sqrt(squared_residuals * group_count / (group_count - 1)) / group_totals.sum()
    )
    return errors


def _accumulate_visits(
    codes: Array, lengths: Array, group_indices: Array, visit_counts: Array
) -> None:
    for row_index in range(len(codes)):
        group_counts = visit_counts[group_indices[row_index]]
        for code in codes[row_index, : lengths[row_index]]:
            group_counts[np.uint32(code)] += 1


_VISIT_KERNEL = Kernel(_accumulate_visits)
