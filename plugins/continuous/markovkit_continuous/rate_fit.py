"""The fit of a continuous-time chain to jump counts and exposure times, and its posterior."""

import attrs
import numpy as np
lazy from scipy.special import gammaincinv

import markovkit as mk
from markovkit.toolkit import (
    MIN_LOG_WEIGHT,
    Array,
    FitResult,
    Posterior,
    Sparse,
    add_matrices,
    build_unobserved_transitions,
    sample_log_gamma,
)
from markovkit_continuous.continuous_chain import ContinuousChain
from markovkit_continuous.exposure import compute_log_likelihood

_JEFFREYS_PSEUDOCOUNT = 0.5


@attrs.frozen(eq=False, repr=False, kw_only=True)
class GammaPosterior(Posterior[ContinuousChain]):
    """An independent gamma distribution for each rate, from its count and its source's exposure."""

    marginal_method = "gamma quantiles"

    states: mk.States
    start: mk.Vector | None
    counts: Array
    exposure: Array

    def compute_marginal_bounds(self, tail_probability: float) -> tuple[Array, Array]:
        """Return Jeffreys intervals, which begin at 0 for an unobserved transition."""
        shapes = self.counts + _JEFFREYS_PSEUDOCOUNT
        lower = np.where(self.counts > 0, gammaincinv(shapes, tail_probability), 0)
        return lower / self.exposure, gammaincinv(shapes, 1 - tail_probability) / self.exposure

    def sample_matrices(self, stream: mk.Stream, draw_indices: range) -> list[Sparse]:
        """Each exit rate gets the Jeffreys pseudocount, split equally among its transitions."""
        entries = self.free_entries
        shapes = self.counts + _JEFFREYS_PSEUDOCOUNT / np.diff(entries.indptr)[entries.row_indices]
        log_counts = sample_log_gamma(
            stream, np.tile(shapes, (len(draw_indices), 1)), draw_indices.start * len(shapes)
        )
        rates = np.exp(np.maximum(log_counts, MIN_LOG_WEIGHT)) / self.exposure
        return [entries.with_data(draw) for draw in rates]

    def build_model(self, matrix: Sparse) -> ContinuousChain:
        return ContinuousChain(self.states, matrix, self.start)


@attrs.frozen(eq=False, repr=False, kw_only=True)
class RateFit(FitResult[ContinuousChain]):
    """The result of `estimate: fit_rates`.

    Attributes:
        counts: The observed jumps, except those out of absorbing states.
        exposure: The observed time in each state.
    """

    data: mk.Sequences
    counts: Sparse
    exposure: Array

    @property
    def rates(self) -> Sparse:
        """The maximum likelihood estimate."""
        return self.counts.with_data(self.counts.data / self.exposure[self.counts.row_indices])

    @property
    def log_likelihood(self) -> float:
        return compute_log_likelihood(self.rates, self.counts, self.exposure)

    def build_posterior(
        self,
        model: ContinuousChain,
        context: mk.Context,
        *,
        allow_unobserved: bool,
        keep_closed_classes: bool,
    ) -> GammaPosterior:
        if self.data.weights is not None:
            context.note("a weight of n is taken as n independent observations")
        entries = self.counts
        if allow_unobserved:
            estimated_mask = np.diff(self.counts.indptr) > 0
            unobserved = build_unobserved_transitions(
                model, estimated_mask, keep_closed_classes, context
            )
            entries = add_matrices(entries, unobserved)
        return GammaPosterior(
            free_entries=entries,
            fixed_entries=Sparse.from_matrix(np.zeros((0, model.size))),
            states=model.states,
            start=model.start,
            counts=self.counts.get_values(entries.row_indices, entries.indices),
            exposure=self.exposure[entries.row_indices],
        )
