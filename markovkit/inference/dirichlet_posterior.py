"""The Dirichlet posterior of a transition matrix."""

import attrs
import numpy as np
lazy from scipy.special import betaincinv

from markovkit.inference.allowed_transitions import add_matrices
from markovkit.inference.resampling import MIN_LOG_WEIGHT
from markovkit.inference.reversible_fit import fit_reversible_counts
from markovkit.models.discrete_chain import Chain
from markovkit.models.fit_result import Posterior
from markovkit.models.matrix_construction import select_storage
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.random.splitmix64 import Stream
from markovkit.numerics.random.variates import sample_log_gamma
lazy from markovkit.numerics.sparse_batch import SparseBatch

# A smaller count would be lost to rounding in a reversible fit.
_MIN_REVERSIBLE_COUNT = 1e-6


@attrs.frozen(eq=False, repr=False, kw_only=True)
class DirichletPosterior(Posterior[Chain]):
    """An independent Dirichlet distribution for each estimated row.

    Attributes:
        chain: The fitted chain, without its `fit`.
        counts: The count of each free entry, including the estimator's prior if `has_prior`.
        reversible_classes: Each state's communicating class, if draws must be reversible.
    """

    marginal_method = "beta quantiles"

    chain: Chain
    counts: Array
    has_prior: bool
    reversible_classes: Array | None

    def compute_marginal_bounds(self, tail_probability: float) -> tuple[Array, Array] | None:
        """Return Jeffreys intervals, or the posterior's quantiles if the estimator had a prior."""
        if self.reversible_classes is not None:
            return None
        other_counts = np.maximum(self._compute_row_totals() - self.counts, 0)
        pseudocount = 0 if self.has_prior else 0.5
        alpha, beta = self.counts + pseudocount, other_counts + pseudocount
        lower = np.where(self.counts > 0, betaincinv(alpha, beta, tail_probability), 0)
        upper = np.where(other_counts > 0, betaincinv(alpha, beta, 1 - tail_probability), 1)
        lower[lower < 1e-300] = 0
        is_only_entry = np.diff(self.free_entries.indptr)[self.free_entries.row_indices] == 1
        lower[is_only_entry] = 1
        return lower, upper

    def sample_matrices(self, stream: Stream, draw_indices: range) -> list[Sparse]:
        weights = self._sample_weights(stream, draw_indices)
        matrices = [self.free_entries.with_data(draw).normalize_rows() for draw in weights]
        if self.reversible_classes is not None:
            matrices = [self._refit_reversible(draw, self.reversible_classes) for draw in matrices]
        if len(self.fixed_entries.data):
            matrices = [add_matrices(draw, self.fixed_entries) for draw in matrices]
        return matrices

    def sample_batch(self, stream: Stream, draw_indices: range) -> SparseBatch:
        if self.reversible_classes is not None:
            return super().sample_batch(stream, draw_indices)
        free, fixed = self.free_entries, self.fixed_entries
        weights = np.ascontiguousarray(self._sample_weights(stream, draw_indices).T)
        weights /= SparseBatch.from_pattern(free, weights).sum_rows()[free.row_indices]
        return SparseBatch.from_entries(
            np.append(free.row_indices, fixed.row_indices),
            np.append(free.indices, fixed.indices),
            np.vstack([weights, np.tile(fixed.data[:, None], len(draw_indices))]),
            free.shape,
        )

    def _sample_weights(self, stream: Stream, draw_indices: range) -> Array:
        """Return the unnormalized free entries of each draw.

        Without a prior, each row gets one pseudocount, split equally among its entries.
        """
        entries = self.free_entries
        row_lengths = np.diff(entries.indptr)
        shapes = self.counts
        if not self.has_prior:
            shapes = shapes + 1 / row_lengths[entries.row_indices]
        log_weights = sample_log_gamma(
            stream, np.tile(shapes, (len(draw_indices), 1)), draw_indices.start * len(shapes)
        )
        nonempty_mask = row_lengths > 0
        row_maxima = np.maximum.reduceat(log_weights, entries.indptr[:-1][nonempty_mask], axis=1)
        log_weights -= np.repeat(row_maxima, row_lengths[nonempty_mask], axis=1)
        weights: Array = np.exp(np.maximum(log_weights, MIN_LOG_WEIGHT))
        return weights

    def build_model(self, matrix: Sparse) -> Chain:
        chain = self.chain
        counts = None if chain.counts is None else chain.counts.storage
        return Chain(select_storage(matrix), chain.states, start=chain.start, counts=counts)

    def _refit_reversible(self, matrix: Sparse, class_indices: Array) -> Sparse:
        row_totals = self._compute_row_totals()
        min_counts = _MIN_REVERSIBLE_COUNT * np.minimum(row_totals, 1)
        expected_counts = matrix.with_data(np.maximum(matrix.data * row_totals, min_counts))
        return fit_reversible_counts(expected_counts, class_indices).normalize_rows()

    def _compute_row_totals(self) -> Array:
        """Return, for each free entry, the total count of its row."""
        return self.free_entries.with_data(self.counts).sum_rows()[self.free_entries.row_indices]
