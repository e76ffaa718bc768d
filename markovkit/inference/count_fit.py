"""The fit of a discrete-time chain to transition counts."""

import math
from functools import cached_property

import attrs
import numpy as np

from markovkit.component.context import Context
from markovkit.data.sequences import Sequences
from markovkit.errors import InputError
from markovkit.inference.allowed_transitions import add_matrices, build_unobserved_transitions
from markovkit.inference.dirichlet_posterior import DirichletPosterior
from markovkit.inference.transition_counts import CountSource
from markovkit.models.discrete_chain import Chain
from markovkit.models.fit_result import FitResult
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import classes


@attrs.frozen(eq=False, repr=False, kw_only=True)
class CountFit(FitResult[Chain]):
    """The result of `estimate: mle`, `dirichlet` or `reversible`.

    Attributes:
        counts: The observed transition counts.
        matrix: The fitted transition matrix.
        estimated_mask: The rows that come from counts or a prior, and not from an option.
        source: The sequences behind `counts`, or None if only counts were given.
    """

    counts: Sparse
    matrix: Array | Sparse
    estimated_mask: Array
    source: CountSource | None = None
    prior: Sparse | None = None
    is_reversible: bool = False
    selected_order: int | None = None

    @property
    def data(self) -> Sequences | None:
        return None if self.source is None else self.source.data

    @cached_property
    def log_likelihood(self) -> float:
        counts = self._select_estimated_counts()
        matrix = Sparse.from_matrix(self.matrix)
        probabilities = matrix.get_values(counts.row_indices, counts.indices)
        with np.errstate(divide="ignore"):
            return math.fsum(counts.data * np.log(as_number_array(probabilities, False)))

    def get_estimated_counts(self, context: Context) -> Sparse:
        """Return the counts of the estimated rows as floats, noting how weights are interpreted."""
        is_weighted = self.data is not None and self.data.weights is not None
        if is_weighted or self.counts.dtype.kind != "i":
            context.note("a weight of n is taken as n independent observations")
        return self._select_estimated_counts()

    def _select_estimated_counts(self) -> Sparse:
        counts = _convert_to_floats(self.counts)
        return counts.select_entries(self.estimated_mask[counts.row_indices])

    def build_posterior(
        self, model: Chain, context: Context, *, allow_unobserved: bool, keep_closed_classes: bool
    ) -> DirichletPosterior:
        counts = self.get_estimated_counts(context)
        matrix = _convert_to_floats(model.sparse_matrix)
        is_estimated_entry = self.estimated_mask[matrix.row_indices]
        free_entries = matrix.select_entries(is_estimated_entry)
        if self.prior is not None:
            counts = add_matrices(counts, _convert_to_floats(self.prior))
        elif allow_unobserved:
            unobserved = build_unobserved_transitions(
                model, self.estimated_mask, keep_closed_classes, context
            )
            free_entries = add_matrices(free_entries, unobserved)
        return DirichletPosterior(
            free_entries=free_entries,
            fixed_entries=matrix.select_entries(~is_estimated_entry),
            chain=Chain(model.storage, model.states, start=model.start, counts=self.counts),
            counts=counts.get_values(free_entries.row_indices, free_entries.indices),
            has_prior=self.prior is not None,
            reversible_classes=classes(free_entries).class_indices if self.is_reversible else None,
        )


def get_count_fit(chain: Chain) -> CountFit:
    """Return the fit of `chain`, or build one from the counts that it was constructed with."""
    if isinstance(chain.fit, CountFit):
        return chain.fit
    if chain.counts is None:
        raise InputError(
            "this chain was not fitted to data",
            hint='set "of" to a chain from "estimate: mle", "dirichlet" or "reversible"',
        )
    counts = Sparse.from_matrix(chain.counts.storage)
    return CountFit(counts=counts, matrix=chain.storage, estimated_mask=np.diff(counts.indptr) > 0)


def _convert_to_floats(matrix: Sparse) -> Sparse:
    return matrix.with_data(as_number_array(matrix.data, False))
