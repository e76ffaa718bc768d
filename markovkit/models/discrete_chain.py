"""A discrete-time Markov chain (DTMC)."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from markovkit.component.option_types import Number, Start
from markovkit.data.labeled_arrays import Matrix, Vector
from markovkit.data.states import Histories, States
from markovkit.errors import InputError, listed, quoted
from markovkit.models.finite_model import FiniteModel
from markovkit.models.fit_result import FitResult
from markovkit.models.row_validation import validate_transition_matrix
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse, as_dense
lazy from markovkit.models.state_diagram import StateDiagram


class Chain(FiniteModel):
    """A discrete-time Markov chain: states and a transition matrix, whose rows are source states.

    `matrix` is nested lists, a NumPy array, a SciPy sparse matrix or a data frame; it is
    validated and copied. Fractions make the chain exact. `states` defaults to 0, 1, 2...
    A fitted chain also has `counts`, a default `start`, and a `fit` with its data.
    """

    is_continuous_time = False

    counts: Matrix | None

    def __init__(
        self,
        matrix: object,
        states: Iterable[object] | None = None,
        *,
        start: Start | None = None,
        counts: ArrayLike | Sparse | None = None,
        fit: FitResult[Chain] | None = None,
    ) -> None:
        labeled_matrix = _align_columns(Matrix.from_python(matrix))
        states = labeled_matrix.rows if states is None else States.from_labels(states)
        if len(states) != len(labeled_matrix):
            raise InputError(
                f"{len(states)} states were named, but the matrix has {len(labeled_matrix)} rows"
            )
        if not isinstance(labeled_matrix.rows.labels, range) and states != labeled_matrix.rows:
            labeled_matrix = _reorder_matrix(labeled_matrix, states)
        is_literal = isinstance(matrix, list | tuple)
        storage = validate_transition_matrix(
            labeled_matrix.storage, states, allow_rounding=is_literal
        )
        values = storage.data if isinstance(storage, Sparse) else storage
        values.flags.writeable = False
        vars(self).update(counts=None if counts is None else Matrix(states, states, counts))
        super().__init__(states, storage, start, fit)

    @classmethod
    def from_python(cls, matrix: object) -> Chain:
        return cls(matrix)

    def replace_values(self, storage: Array | Sparse, start: Vector | None) -> Self:
        chain = super().replace_values(storage, start)
        vars(chain).update(counts=self.counts)
        return chain

    @property
    def matrix(self) -> Any:
        """The transition matrix as a read-only NumPy array, or a SciPy array if it is sparse."""
        return self.storage.to_scipy() if isinstance(self.storage, Sparse) else self.storage

    @property
    def transitions(self) -> Matrix:
        return Matrix(self.states, self.states, self.sparse_matrix)

    def probability(self, source: object, target: object) -> Number:
        """Return one transition probability. Above order 1, `target` may be a base state."""
        targets, probabilities = self.sparse_matrix.get_row(self.resolve_state(source))
        base_states, base_indices = self.base_mapping
        if isinstance(self.states, Histories) and target not in base_states:
            is_match = targets == self.states.index(target)
        else:
            is_match = base_indices[targets] == base_states.index(target)
        zero: Number = Fraction(0) if self.exact else 0.0
        total: Number = sum(probabilities[is_match].tolist(), zero)
        return total

    def get_observation_counts(self) -> Array | None:
        return None if self.counts is None else Sparse.from_matrix(self.counts.storage).sum_rows()

    def to_dot(self, most: int | None = None) -> str:
        """Return the state diagram for Graphviz, with up to `most` transitions."""
        return self._build_diagram(most).to_dot()

    def to_mermaid(self, most: int | None = None) -> str:
        """Return the state diagram for Mermaid, with up to `most` transitions."""
        return self._build_diagram(most).to_mermaid()

    def _build_diagram(self, max_transitions: int | None) -> StateDiagram:
        row_weights = self.get_observation_counts()
        return StateDiagram(self.states, self.sparse_matrix, row_weights, max_transitions)

    def summary(self) -> dict[str, object]:
        fields: dict[str, object] = {}
        if self.fit is not None and self.fit.selected_order is not None:
            fields["order"] = self.fit.selected_order
        fields.update(states=self.states, transitions=self.transitions)
        if self.counts is not None:
            fields["counts"] = self.counts
        return fields

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.dense(), dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Chain({self.size:,} states: {listed(self.states, 6)})"


def _align_columns(matrix: Matrix) -> Matrix:
    """Check that `matrix` is square, and return it with its columns in the order of its rows."""
    row_count, column_count = matrix.storage.shape
    if row_count != column_count or row_count == 0:
        raise InputError(f"a transition matrix must be square, not {row_count} x {column_count}")
    is_numbered = isinstance(matrix.rows.labels, range) and isinstance(matrix.columns.labels, range)
    if is_numbered or matrix.rows == matrix.columns:
        return matrix
    return _reorder_matrix(matrix, matrix.rows)


def _reorder_matrix(matrix: Matrix, states: States) -> Matrix:
    for name in states.names:
        if name not in matrix.rows or name not in matrix.columns:
            raise InputError(f"the matrix needs both a row and a column for {quoted(name)}")
    selection = np.ix_(matrix.rows.get_indices(states), matrix.columns.get_indices(states))
    return Matrix(states, states, as_dense(matrix.storage)[selection])
