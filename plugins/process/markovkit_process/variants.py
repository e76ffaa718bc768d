"""`solve: variants`: observed and modeled frequencies of the trace variants of a log."""

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, as_number_array, sum_by
from markovkit_process.case_transitions import CaseTransitions, LogOptions
from markovkit_process.result_rows import format_path, rank_ascending

_Z_SCORE_THRESHOLD = 4  # For a significant deviation in a single comparison.
_MIN_CASE_COUNT = 10  # Below this count, the normal approximation is unreliable.


@attrs.frozen
class VariantsResult:
    distinct: int
    distance: float
    table: mk.Table


@attrs.frozen(kw_only=True)
class Variants(LogOptions, mk.Solver[mk.Chain, VariantsResult]):
    """The most frequent trace variants (whole paths) of a log: observed and modeled proportions.

    A difference means that cases depend on more history than the chain does, so its order is too
    low. "distance" is the total variation distance over all paths, from 0 to 1. Sampling error
    keeps it above 0, so compare it across orders. A note reports a statistically significant
    difference.

    Options:
        top: The number of variants to return.
    """

    top: mk.Positive = 10

    def solve(self, chain: mk.Chain, context: mk.Context) -> VariantsResult:
        cases = self.replay_log(chain)
        complete_cases = cases.select_complete_cases(context)
        first_cases, variant_indices = _group_variants(cases, complete_cases)
        counts = sum_by(variant_indices, cases.case_weights[complete_cases], len(first_cases))
        observed = as_number_array(counts / counts.sum(), False)
        modeled = np.exp(cases.compute_case_log_probabilities()[first_cases])

        def format_variant(variant_index: int) -> str:
            return format_path(cases.states, cases.get_activity_codes(first_cases[variant_index]))

        outlier = _find_significant_deviation(observed, modeled, float(counts.sum()))
        if outlier is not None:
            context.note(
                f"{observed[outlier]:.1%} of cases follow {format_variant(outlier)[:200]}, but its "
                f'modeled probability is {modeled[outlier]:.1%}; a higher "order" may fit better'
            )
        deviations = observed - modeled
        distance = float(deviations[deviations > 1e-12 * observed].sum())
        rows = rank_ascending(-counts, self.top)
        columns = {"cases": counts[rows], "observed": observed[rows], "modelled": modeled[rows]}
        table = mk.Table(columns | {"variant": map(format_variant, rows)})
        return VariantsResult(len(first_cases), distance, table)


def _group_variants(cases: CaseTransitions, case_indices: Array) -> tuple[Array, Array]:
    """Return the first case of each variant, and the variant of each of `case_indices`."""
    code_bytes = cases.target_codes.tobytes()
    byte_offsets = (cases.offsets * cases.target_codes.itemsize).tolist()
    first_case_by_trace: dict[bytes, int] = {}
    first_cases = [
        first_case_by_trace.setdefault(
            code_bytes[byte_offsets[case] : byte_offsets[case + 1]], case
        )
        for case in case_indices
    ]
    return np.unique(np.array(first_cases), return_inverse=True)


def _find_significant_deviation(observed: Array, modeled: Array, case_count: float) -> int | None:
    """Return the variant with the largest significant deviation, or None if there is none.

    The arcsine transform makes the standard error of a proportion independent of its value.
    """
    angles = np.arcsin(np.sqrt(np.minimum([observed, modeled], 1)))
    z_scores = 2 * np.sqrt(case_count) * np.abs(angles[0] - angles[1])
    tested_mask = np.maximum(observed, modeled) * case_count >= _MIN_CASE_COUNT
    # Correct for multiple comparisons: the largest z-score grows with the number of tests.
    threshold = np.sqrt(_Z_SCORE_THRESHOLD**2 + 2 * np.log(tested_mask.sum() or 1))
    significant_mask = tested_mask & (z_scores > threshold)
    if not significant_mask.any():
        return None
    deviations = np.where(significant_mask, np.abs(observed - modeled), 0)
    return int(rank_ascending(-deviations, 1)[0])
