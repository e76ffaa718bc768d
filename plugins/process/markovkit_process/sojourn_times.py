"""The empirical distribution of the sojourn time before each transition of a chain."""

from typing import Self

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import END, START, Array, as_number_array, quoted, resampled
from markovkit_process.case_transitions import CaseTransitions

# With fewer cases, the coverage of a bootstrap interval depends on the shape of the distribution.
_MIN_BOOTSTRAP_CASES = 20


@attrs.frozen(eq=False)
class SojournDistributions:
    """Samples of sojourn times, grouped in pools. Each transition draws from one pool.

    Attributes:
        days: For each sample, its sojourn time.
        sample_pools: For each sample, the index of its pool.
        probabilities: For each sample, its probability within its pool.
        entry_pools: For each entry of the chain's sparse matrix, the index of its pool.
    """

    days: Array
    sample_pools: Array
    probabilities: Array
    entry_pools: Array

    @classmethod
    def from_cases(cls, cases: CaseTransitions, days: Array, context: mk.Context) -> Self:
        """Pool `days`, which has the sojourn time of each transition in `cases`.

        An observed transition has its own pool. An unobserved one uses all samples from its source
        activity, unless it takes no time: it leaves "(start)", enters "(end)" or is the self-loop
        of an absorbing state.
        """
        matrix = cases.chain.sparse_matrix
        base_states, base_indices = cases.chain.base_mapping
        start_code, end_code = base_states.get_indices([START, END])
        weights = as_number_array(cases.transition_weights, False)
        sample_mask = (cases.entry_indices >= 0) & (weights > 0)
        entry_count = len(matrix.data)
        observed_mask = np.bincount(cases.entry_indices[sample_mask], minlength=entry_count) > 0

        source_codes = base_indices[matrix.row_indices]
        target_codes = base_indices[matrix.indices]
        is_only_entry = np.diff(matrix.indptr)[matrix.row_indices] == 1
        is_absorbing_loop = is_only_entry & (matrix.row_indices == matrix.indices)
        instant_mask = (source_codes == start_code) | (target_codes == end_code) | is_absorbing_loop

        # Pool ids: one for each entry, then one for each activity, then one for zero durations.
        zero_pool = entry_count + len(base_states)
        fallback_pools = np.where(instant_mask, zero_pool, entry_count + source_codes)
        entry_pools = np.where(observed_mask, np.arange(entry_count), fallback_pools)
        sample_groups = [
            (days[sample_mask], cases.entry_indices[sample_mask], weights[sample_mask]),
            ([0.0], [zero_pool], [1.0]),
        ]
        imputed_mask = ~observed_mask & ~instant_mask
        if imputed_mask.any():
            imputed_codes = source_codes[imputed_mask]
            sample_codes = np.append(base_indices, -1)[cases.sources]
            donor_mask = (
                np.isin(sample_codes, imputed_codes)
                & (cases.target_codes != end_code)
                & (weights > 0)
            )
            unsampled_codes = np.setdiff1d(imputed_codes, sample_codes[donor_mask])
            if len(unsampled_codes):
                raise mk.InputError(
                    f"the chain has a transition from {quoted(base_states[unsampled_codes[0]])} "
                    "to another activity, and the log has none, so its waiting time is unknown",
                    hint='in "intervals", set "unseen: impossible"',
                )
            donor_pools = entry_count + sample_codes[donor_mask]
            sample_groups.append((days[donor_mask], donor_pools, weights[donor_mask]))
            context.note(
                f"{np.count_nonzero(imputed_mask):,} transition(s) are not in the log, and use the "
                "waiting times of other transitions from the same activity"
            )

        days, sample_pools, weights = map(np.concatenate, zip(*sample_groups, strict=True))
        used_pools, entry_pools = np.unique(entry_pools, return_inverse=True)
        used_mask = np.isin(sample_pools, used_pools)
        sample_pools = used_pools.searchsorted(sample_pools[used_mask])
        case_count = float(cases.case_weights.sum())
        days, sample_pools, weights = _bootstrap_samples(
            days[used_mask], sample_pools, weights[used_mask], case_count, context
        )
        probabilities = weights / np.bincount(sample_pools, weights)[sample_pools]
        return cls(days, sample_pools, probabilities, entry_pools)

    def compute_means(self) -> Array:
        """Return the mean sojourn time for each entry of the chain's sparse matrix."""
        pool_means = np.bincount(self.sample_pools, self.days * self.probabilities)
        entry_means: Array = pool_means[self.entry_pools]
        return entry_means


def _bootstrap_samples(
    days: Array, pools: Array, weights: Array, case_count: float, context: mk.Context
) -> tuple[Array, Array, Array]:
    """Return the samples' `days`, `pools` and `weights`, resampled in a draw of "intervals".

    The Bayesian bootstrap alone is too narrow for small or skewed pools, because it never leaves
    their observed range. So each pool gains one pseudo-observation: its maximum times the posterior
    predictive of an exponential sample of its size with mean 1. That factor is rounded, so that
    whole days stay whole.
    """
    pool_sizes = np.bincount(pools, weights)
    pool_count = len(pool_sizes)
    prior = np.concatenate([np.zeros(len(weights)), np.ones(2 * pool_count), pool_sizes.clip(1)])
    variates = resampled(np.pad(weights, (0, 3 * pool_count)), context, prior)
    pseudo_weights, exponentials, gammas = variates[len(weights) :].reshape(3, pool_count)
    if not pseudo_weights.any():
        return days, pools, weights
    if case_count < _MIN_BOOTSTRAP_CASES:
        raise mk.InputError(
            f"an interval for waiting times needs at least {_MIN_BOOTSTRAP_CASES} cases, and the "
            f"log has {case_count:g}",
            hint='run the solver outside "intervals" for the estimate alone',
        )
    maxima = np.zeros(pool_count)
    np.maximum.at(maxima, pools, days)
    pseudo_days = maxima * np.rint(exponentials * pool_sizes.clip(1) / gammas)
    return (
        np.append(days, pseudo_days),
        np.append(pools, np.arange(pool_count)),
        np.append(variates[: len(weights)], pseudo_weights),
    )
