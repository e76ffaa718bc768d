"""`solve: process_map`: the directly-follows graph of an event log."""

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import GAP, Array, as_number_array, sum_by
from markovkit_process.case_transitions import CaseTransitions
from markovkit_process.result_rows import rank_ascending
from markovkit_process.sojourn_options import TimeUnitOptions

_MEDIAN_TOLERANCE = 1e-10  # Relative to the total weight of a group.


@attrs.frozen
class ProcessMapResult:
    cases: int
    events: int
    mean_days: float | None
    median_days: float | None
    activities: mk.Table
    moves: mk.Table


@attrs.frozen(kw_only=True)
class ProcessMap(TimeUnitOptions, mk.Solver[mk.Sequences, ProcessMapResult]):
    """The directly-follows graph of an event log, with transition counts and waiting times.

    "moves" has each transition's count, probability, and mean and median waiting time.
    "mean_days" and "median_days" are case durations (throughput times). A log without timestamps
    gives no times.

    Options:
        top: Return only this many transitions, the most frequent.
    """

    top: mk.Positive | None = None

    def solve(self, log: mk.Sequences, context: mk.Context) -> ProcessMapResult:
        chain = mk.MaximumLikelihood(ends=True, dead_ends="absorb").estimate(log, context)
        matrix = chain.sparse_matrix
        names = np.array(chain.states.names, object)
        cases = CaseTransitions(chain, log, stop_at_absorbing=False)
        known_mask = cases.entry_indices >= 0
        entry_indices = cases.entry_indices[known_mask]
        weights = cases.transition_weights[known_mask]
        counts = sum_by(entry_indices, weights, len(matrix.data))
        columns = {
            "from": names[matrix.row_indices],
            "to": names[matrix.indices],
            "count": counts,
            "probability": matrix.data,
        }
        mean_days = median_days = None
        if log.times is not None:
            first_events = log.offsets[cases.log_indices]
            last_events = log.offsets[cases.log_indices + 1] - 1
            case_durations = log.times[last_events] - log.times[first_events]
            # One conversion for both, so that its note appears once.
            durations = np.append(case_durations, cases.compute_sojourn_times()[known_mask])
            case_days, sojourn_days = np.split(
                self.convert_to_days(durations, log, context), [len(cases)]
            )
            single_group = np.zeros(len(cases), np.int64)
            means, medians = _compute_group_averages(single_group, case_days, cases.case_weights, 1)
            mean_days, median_days = float(means[0]), float(medians[0])
            columns["mean_days"], columns["median_days"] = _compute_group_averages(
                entry_indices, sojourn_days, weights, len(counts)
            )
        rows = rank_ascending(-as_number_array(counts, False), self.top)
        rows = rows[counts[rows] > 0]
        return ProcessMapResult(
            cases=len(cases),
            events=int(np.count_nonzero(log.codes != GAP)),
            mean_days=mean_days,
            median_days=median_days,
            activities=_count_activities(log),
            moves=mk.Table({name: cells[rows] for name, cells in columns.items()}),
        )


def _count_activities(log: mk.Sequences) -> mk.Table:
    """Return the number of events and of cases for each activity, the most frequent first."""
    state_count = len(log.states)
    present_mask = log.codes != GAP
    codes = log.codes[present_mask]
    case_indices = np.repeat(np.arange(len(log)), np.diff(log.offsets))[present_mask]
    event_counts = np.bincount(codes, minlength=state_count)
    case_activity_pairs = np.unique(case_indices * state_count + codes)
    case_counts = np.bincount(case_activity_pairs % state_count, minlength=state_count)
    rows = rank_ascending(-event_counts, len(log.observed_indices))
    names = log.states.select_states(rows).names
    return mk.Table({"activity": names, "events": event_counts[rows], "cases": case_counts[rows]})


def _compute_group_averages(
    groups: Array, values: Array, weights: Array, group_count: int
) -> tuple[Array, Array]:
    """Return the weighted mean and the weighted median of `values` in each group."""
    order = np.lexsort((values, groups))
    order = order[weights[order] > 0]
    groups = groups[order]
    values = values[order]
    weights = as_number_array(weights[order], False)
    group_weights = np.bincount(groups, weights, group_count)
    cumulative_weights = np.cumsum(weights)
    midpoints = np.cumsum(group_weights) - group_weights / 2

    def select_values(thresholds: Array) -> Array:
        indices = np.minimum(cumulative_weights.searchsorted(thresholds), len(values) - 1)
        selected_values: Array = values[indices]
        return selected_values

    # If the midpoint falls between two values, the median is their mean.
    lower_medians = select_values(midpoints - _MEDIAN_TOLERANCE * group_weights)
    upper_medians = select_values(midpoints + _MEDIAN_TOLERANCE * group_weights)
    weighted_sums = np.bincount(groups, weights * values, group_count)
    means = weighted_sums / np.where(group_weights > 0, group_weights, 1)
    return means, (lower_medians + upper_medians) / 2
