"""The interface between a fitted model and the analyses that quantify its uncertainty."""

from abc import ABC, abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from markovkit.component.batch_partition import Unbatchable
from markovkit.component.context import Context
from markovkit.data.sequences import Sequences
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.random.splitmix64 import Stream
lazy from markovkit.numerics.sparse_batch import SparseBatch


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Posterior[Model](ABC):
    """A distribution over a model's matrix. It holds no sequences, so it is cheap to pickle.

    Attributes:
        free_entries: The sparsity pattern of the entries that vary between draws.
        fixed_entries: The entries that an option set, which are the same in every draw.
    """

    marginal_method: ClassVar[str]

    free_entries: Sparse
    fixed_entries: Sparse

    @abstractmethod
    def compute_marginal_bounds(self, tail_probability: float) -> tuple[Array, Array] | None:
        """Return the interval of each free entry, or None if there is no closed form."""

    @abstractmethod
    def sample_matrices(self, stream: Stream, draw_indices: range) -> list[Sparse]:
        """Return a matrix for each draw. It depends only on `stream` and the draw's index."""

    def sample_batch(self, stream: Stream, draw_indices: range) -> SparseBatch:
        """Return `sample_matrices` as a batch, or raise `Unbatchable` if the patterns differ."""
        first, *others = matrices = self.sample_matrices(stream, draw_indices)
        if not all(
            np.array_equal(first.indptr, other.indptr)
            and np.array_equal(first.indices, other.indices)
            for other in others
        ):
            raise Unbatchable
        return SparseBatch.from_pattern(first, np.column_stack([draw.data for draw in matrices]))

    @abstractmethod
    def build_model(self, matrix: Sparse) -> Model:
        """Return the fitted model with a sampled `matrix` in place of its own."""


class FitResult[Model](ABC):
    """How a model was estimated. No result or golden file includes it."""

    @property
    @abstractmethod
    def data(self) -> Sequences | None:
        """The observed sequences, or None if the model was fitted to counts."""

    @property
    @abstractmethod
    def log_likelihood(self) -> float:
        """The log-likelihood of the data under the model, given each sequence's first state."""

    @property
    def selected_order(self) -> int | None:
        """The Markov order, if model selection chose it."""
        return None

    @abstractmethod
    def build_posterior(
        self, model: Model, context: Context, *, allow_unobserved: bool, keep_closed_classes: bool
    ) -> Posterior[Model]:
        """Return the posterior distribution of `model`, which this fit produced.

        Args:
            allow_unobserved: Whether a transition with a count of 0 may occur in a draw.
            keep_closed_classes: Whether to exclude those that would leave a closed class.
        """
