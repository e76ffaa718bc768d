"""`estimate: dirichlet`."""

from collections.abc import Mapping
from fractions import Fraction

import attrs
import numpy as np

from markovkit.component.context import Context
from markovkit.data.states import Histories
from markovkit.errors import InputError, blame
from markovkit.estimators.maximum_likelihood import (
    CountTable,
    CountValue,
    MaximumLikelihood,
    RowWeights,
)
from markovkit.inference.allowed_transitions import (
    add_matrices,
    add_unobserved_histories,
    build_allowed_transitions,
)
from markovkit.inference.transition_counts import TransitionCounts
from markovkit.models.matrix_construction import build_sparse_matrix, label_rows
from markovkit.models.state_selection import list_states
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.csr_matrix import Sparse

_MEMORY_HINT = 'list the transitions under "prior", or use "mle"'


@attrs.frozen(kw_only=True)
class Dirichlet(MaximumLikelihood):
    """A Bayesian estimate of a transition matrix with a Dirichlet prior (additive smoothing).

    Each row is its posterior mean, so an unobserved transition is unlikely rather than impossible.
    Only the states under "absorbing" stay absorbing. A state with no observed outgoing transition
    follows the prior alone, unless "dead_ends" is set.

    Options:
        prior: The pseudocount for every possible transition, or a table in the form of "counts".
            It is 1 by default, but must be set if it would add an exit to a state that the data
            only repeats.
    """

    prior: CountValue | CountTable | None = None

    def _compute_weights(self, observed: TransitionCounts, context: Context) -> RowWeights:
        if self.prior == 0:
            return RowWeights(observed, observed.counts)
        is_dead_end = (np.diff(observed.counts.indptr) == 0) & ~observed.absorbing_mask
        with blame("prior"):
            observed, prior = self._build_prior(observed, context.exact)
        # The histories that the prior appended are not dead ends of the data.
        dead_end_mask = np.pad(is_dead_end, (0, len(observed.states) - len(is_dead_end)))
        excluded_mask = observed.absorbing_mask | (dead_end_mask & (self.dead_ends != "error"))
        prior = prior.select_entries(~excluded_mask[prior.row_indices])
        if self.prior is None and (opened_mask := _find_opened_states(observed, prior)).any():
            raise InputError(
                f"the data has no exit from {list_states(observed.states, opened_mask)}, and the "
                "default prior would add one",
                hint='list absorbing states under "absorbing", or set "prior: 1"',
            )
        _report_prior_influence(observed, prior, dead_end_mask, context)
        return RowWeights(observed, add_matrices(observed.counts, prior), prior)

    def _build_prior(
        self, observed: TransitionCounts, exact: bool
    ) -> tuple[TransitionCounts, Sparse]:
        """Return the counts, extended to the states that the prior covers, and the pseudocounts."""
        prior = Fraction(1) if self.prior is None else self.prior
        states = observed.states
        if isinstance(prior, list):
            prior = label_rows(prior, states, "row")
        if isinstance(prior, Mapping):
            return observed, build_sparse_matrix(states, prior, exact)
        if isinstance(states, Histories):
            is_dropping = self.dead_ends == "drop"
            alphabet = np.unique(states.codes) if is_dropping else np.arange(len(states.base))
            observed = add_unobserved_histories(observed, alphabet, _MEMORY_HINT)
        allowed = build_allowed_transitions(observed.states, ~observed.absorbing_mask, _MEMORY_HINT)
        pseudocounts = np.repeat(as_number_array([prior], exact), len(allowed.data))
        return observed, allowed.with_data(pseudocounts)


def _report_prior_influence(
    observed: TransitionCounts, prior: Sparse, dead_end_mask: Array, context: Context
) -> None:
    states, counts = observed.states, observed.counts
    prior_only_mask = dead_end_mask & (np.diff(prior.indptr) > 0)
    if prior_only_mask.any():
        context.note(
            f"the data has no transition out of {list_states(states, prior_only_mask)}, "
            'so the prior alone decides; see "ends", "absorbing" and "dead_ends"'
        )
    opened_mask = _find_opened_states(observed, prior)
    if opened_mask.any():
        context.note(
            f"the data has no exit from {list_states(states, opened_mask)}, and the prior adds "
            'one; list absorbing states under "absorbing"'
        )
    prior_total, data_total = float(prior.data.sum()), float(counts.data.sum())
    if prior_total > data_total:
        context.note(
            f"the prior adds {prior_total:g} transitions, and the data has only {data_total:g}"
        )


def _find_opened_states(observed: TransitionCounts, prior: Sparse) -> Array:
    """Return the mask of the states that have only self-loops in the data, and exits in `prior`."""
    counts = observed.counts
    opened_mask: Array = (np.diff(counts.indptr) > 0) & ~_find_exits(counts) & _find_exits(prior)
    return opened_mask


def _find_exits(matrix: Sparse) -> Array:
    """Return the mask of the rows that have an off-diagonal entry."""
    off_diagonal = matrix.select_entries(matrix.row_indices != matrix.indices)
    return np.diff(off_diagonal.indptr) > 0
