"""The options that select the log of waiting times, and the unit of its timestamps."""

from typing import Literal

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import END, Array, Sparse, as_number_array
from markovkit_process.case_transitions import CaseTransitions, LogOptions
from markovkit_process.chain_states import find_absorbing_states
from markovkit_process.sojourn_times import SojournDistributions

_UNITS_PER_DAY = {
    "days": 1,
    "hours": 24,
    "minutes": 1440,
    "seconds": 86_400,
    "milliseconds": 86_400_000,
    "microseconds": 86_400_000_000,
    "nanoseconds": 86_400_000_000_000,
}
_TimeUnit = Literal[
    "days", "hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds"
]
# No calendar counts this many days, so a larger numeric timestamp has another unit.
_MAX_DAY_NUMBER = 10_000_000


@attrs.frozen(kw_only=True, slots=False)
class TimeUnitOptions:
    """
    Options:
        time_unit: The unit of numeric timestamps. If omitted, results in "days" are in the
            timestamps' own unit. It is required for timestamps above 1e7, such as Unix times.
    """

    time_unit: _TimeUnit | None = None

    def convert_to_days(self, durations: Array, log: mk.Sequences, context: mk.Context) -> Array:
        """Return `durations`, which are differences of the timestamps of `log`, in days."""
        if durations.dtype.kind == "m":
            if self.time_unit is not None:
                raise mk.InputError(
                    "a unit applies to numeric timestamps, and the log has dates", "time_unit"
                )
            days: Array = durations / np.timedelta64(1, "D")
        else:
            if self.time_unit is None:
                if log.times is not None and (latest := log.times.max()) > _MAX_DAY_NUMBER:
                    raise mk.InputError(
                        f"the timestamp {latest:.0f} is too large to be a number of days",
                        hint='set "time_unit", such as "seconds" for Unix times',
                    )
                context.note('the timestamps are numbers, interpreted as days; see "time_unit"')
            days = durations / _UNITS_PER_DAY[self.time_unit or "days"]
        if not (days >= 0).all():
            raise mk.InputError("the timestamps of a case must be present and nondecreasing")
        return days


@attrs.frozen(kw_only=True, slots=False)
class SojournOptions(TimeUnitOptions, LogOptions):
    """
    Options:
        log: The event log of a chain that has none with timestamps, such as an adjusted chain.
            It never replaces the waiting times of the log that the chain was fitted to.
        waiting_times: An event log whose waiting times replace those of the fitted log.
    """

    waiting_times: mk.Sequences | None = None

    def find_log(self, chain: mk.Chain) -> mk.Sequences | None:
        """Return the log that has the waiting times of `chain`, or None."""
        if self.waiting_times is not None:
            return self.waiting_times
        fitted_log = None if chain.fit is None else chain.fit.data
        if fitted_log is not None and fitted_log.times is not None:
            return fitted_log
        return super().find_log(chain)

    def estimate_sojourns(
        self, cases: CaseTransitions, context: mk.Context
    ) -> SojournDistributions:
        """Return the distributions in `cases`, which replay the result of `find_log`."""
        if self.log is not None and self.waiting_times is None:
            if cases.log is self.log:
                _check_substitute_log(cases)
            else:
                context.note(
                    'the waiting times are those of the fitted log, not of "log"; '
                    'to replace them, set "waiting_times"'
                )
        days = self.convert_to_days(cases.compute_sojourn_times(), cases.log, context)
        return SojournDistributions.from_cases(cases, days, context)


def _check_substitute_log(cases: CaseTransitions) -> None:
    """Raise an `InputError` if the `log` option is evidently not the log behind the chain."""
    chain = cases.chain
    hint = 'set "log" to the fitted log, or rename it to "waiting_times" to use its times anyway'
    is_known = cases.entry_indices >= 0
    is_final = cases.target_codes == cases.states.index(END)
    is_absorbed = np.append(find_absorbing_states(chain), True)[cases.sources]
    if open_count := np.count_nonzero(is_final & ~is_known & ~is_absorbed):
        raise mk.InputError(
            f"{open_count:,} case(s) stop where the chain cannot end, so they are still open",
            "log",
            hint=hint,
        )
    if chain.fit is None and chain.counts is not None:  # A draw of "intervals" keeps only counts.
        matrix = chain.sparse_matrix
        expected_counts = Sparse.from_matrix(chain.counts.storage).get_values(
            matrix.row_indices, matrix.indices
        )
        weights = as_number_array(cases.transition_weights[is_known], False)
        counts = np.bincount(cases.entry_indices[is_known], weights, len(matrix.data))
        is_transient = ~find_absorbing_states(chain)[matrix.row_indices]
        if not np.isclose(counts, as_number_array(expected_counts, False))[is_transient].all():
            raise mk.InputError("the chain was fitted to another log", "log", hint=hint)
