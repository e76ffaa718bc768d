"""A continuous-time Markov chain (CTMC)."""

from functools import cached_property
from typing import Annotated, Any

import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    Array,
    FiniteModel,
    Sparse,
    as_number_array,
    listed,
    select_storage,
    sum_by,
)
from markovkit_continuous.rate_validation import align_columns, extract_rates

Time = Annotated[mk.Number, mk.Bounds(0, 1e100)]


class ContinuousChain(FiniteModel):
    """A continuous-time Markov chain. Its `storage` holds the rates between distinct states.

    It has no `as_chain()`, because a discrete-time solver would count jumps in place of time.
    """

    is_continuous_time = True

    @classmethod
    def from_python(cls, matrix: object) -> ContinuousChain:
        labeled_matrix = mk.Matrix.from_python(matrix)
        states = labeled_matrix.rows
        return cls(states, extract_rates(states, align_columns(labeled_matrix)))

    @cached_property
    def exit_rates(self) -> Array:
        return sum_by(self.sparse_matrix.row_indices, self.sparse_matrix.data, self.size)

    @property
    def rates(self) -> mk.Matrix:
        return mk.Matrix(self.states, self.states, self.sparse_matrix)

    @property
    def generator(self) -> Any:
        """The generator matrix Q, whose rows sum to 0, as a SciPy array."""
        return self._add_diagonal(-self.exit_rates).to_scipy()

    @cached_property
    def uniformization_rate(self) -> mk.Number:
        """A rate slightly above every exit rate."""
        max_exit_rate: mk.Number = self.exit_rates.item(self.exit_rates.argmax())
        return max_exit_rate * 17 / 16 or 1

    @cached_property
    def uniformized_chain(self) -> mk.Chain:
        """The discrete-time chain I + Q / `uniformization_rate`."""
        rates = self._add_diagonal(self.uniformization_rate - self.exit_rates)
        return self.build_discrete_chain(rates.with_data(rates.data / self.uniformization_rate))

    @cached_property
    def jump_chain(self) -> mk.Chain:
        """The embedded discrete-time chain of the jumps."""
        self_loops = as_number_array((self.exit_rates == 0).astype(int), self.exact)
        return self.build_discrete_chain(self._add_diagonal(self_loops).normalize_rows())

    def build_discrete_chain(self, matrix: Sparse) -> mk.Chain:
        return mk.Chain(select_storage(matrix), self.states, start=self.start)

    def convert_to_floats(self) -> ContinuousChain:
        if not self.exact:
            return self
        rates = self.sparse_matrix.with_data(as_number_array(self.sparse_matrix.data, False))
        return ContinuousChain(self.states, rates, self.start)

    def make_absorbing(self, absorbing_mask: Array) -> ContinuousChain:
        """Return a copy in floats, without the rates out of `absorbing_mask`."""
        rates = self.convert_to_floats().sparse_matrix
        return ContinuousChain(
            self.states, rates.select_entries(~absorbing_mask[rates.row_indices])
        )

    def _add_diagonal(self, diagonal: Array) -> Sparse:
        rates, indices = self.sparse_matrix, np.arange(self.size)
        return Sparse.from_entries(
            np.append(rates.row_indices, indices),
            np.append(rates.indices, indices),
            np.append(rates.data, diagonal),
            rates.shape,
        )

    def summary(self) -> dict[str, object]:
        return {"states": self.states, "rates": self.rates}

    def __repr__(self) -> str:
        return f"ContinuousChain({self.size:,} states: {listed(self.states, 6)})"
