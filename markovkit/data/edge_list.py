"""A weighted edge list: a directed graph, or transition counts that were computed elsewhere."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from markovkit.data.interop import (
    extract_graph_edges,
    get_frame_index,
    import_pandas,
    is_data_frame,
    is_graph,
)
from markovkit.data.labeled_arrays import Matrix
from markovkit.data.states import States, format_label
from markovkit.errors import InputError, quoted
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.csr_matrix import Sparse


class Edges:
    """Edge i leads from `states[sources[i]]` to `states[targets[i]]`.

    Without `weights`, each edge has weight 1. The weights of parallel edges are summed, and a node
    may be isolated.
    """

    def __init__(
        self,
        states: Iterable[object],
        sources: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike | None = None,
    ) -> None:
        self.states = States.from_labels(states)
        self.sources = self._validate_endpoints(sources)
        self.targets = self._validate_endpoints(targets)
        self.weights: Array | None = (
            None if weights is None else as_number_array(weights, exact=False)
        )
        arrays = (self.sources, self.targets, self.weights)
        if len({array.shape for array in arrays if array is not None}) > 1:
            raise InputError("sources, targets and weights must have the same length")
        if self.weights is not None:
            self._validate_weights(self.weights)

    def _validate_endpoints(self, indices: ArrayLike) -> Array:
        endpoints = np.asarray(indices)
        max_index = len(self.states) - 1
        if endpoints.size and (
            endpoints.dtype.kind not in "iu" or endpoints.min() < 0 or endpoints.max() > max_index
        ):
            raise InputError(f"sources and targets must be state indices, from 0 to {max_index:,}")
        return np.ascontiguousarray(endpoints, np.int32)

    def _validate_weights(self, weights: Array) -> None:
        is_valid = (weights >= 0) & (weights < np.inf)
        if not is_valid.all():
            index = int(is_valid.argmin())
            source = quoted(self.states[self.sources[index]])
            target = quoted(self.states[self.targets[index]])
            raise InputError(
                f"the edge from {source} to {target} has the weight {weights[index]:g}, "
                "expected a finite, non-negative number"
            )

    @classmethod
    def from_python(cls, value: object) -> Edges:
        """Convert a NetworkX graph, an adjacency matrix, or (source, target[, weight]) tuples."""
        if isinstance(value, Matrix):
            return cls.from_matrix(value)
        if is_graph(value):
            return cls(*extract_graph_edges(value))
        if isinstance(value, list | tuple) and not _is_square_matrix(value):
            return cls._from_tuples(value)
        if is_data_frame(value):
            index = get_frame_index(value)
            if index is None or set(index) != set(value.columns):
                raise InputError(
                    "the data frame is not an adjacency matrix: its index and columns differ",
                    hint='for a data frame of edges, use read("edges", frame=...)',
                )
        return cls.from_matrix(Matrix.from_python(value))

    @classmethod
    def _from_tuples(cls, edges: Sequence[Any]) -> Edges:
        if not all(isinstance(edge, list | tuple) and len(edge) in (2, 3) for edge in edges):
            raise InputError("expected each edge as (source, target) or (source, target, weight)")
        states = States({format_label(node): node for edge in edges for node in edge[:2]}.values())
        sources = states.get_indices(edge[0] for edge in edges)
        targets = states.get_indices(edge[1] for edge in edges)
        try:
            weights = [float(edge[2]) if len(edge) == 3 else 1.0 for edge in edges]
        except TypeError, ValueError:
            raise InputError("the third item of an edge, its weight, must be a number") from None
        return cls(states, sources, targets, weights)

    @classmethod
    def from_matrix(cls, matrix: Matrix) -> Edges:
        """Return an edge for each nonzero entry of `matrix`."""
        if len(matrix.rows) != len(matrix.columns) or matrix.storage.dtype.kind not in "biufO":
            raise InputError("an adjacency matrix must be square and numeric")
        entries = Sparse.from_matrix(matrix.storage)
        targets = entries.indices
        if matrix.columns is not matrix.rows and matrix.columns.labels != matrix.rows.labels:
            targets = matrix.rows.get_indices(matrix.columns)[targets]
        weights = None if (entries.data == 1).all() else entries.data
        return cls(matrix.rows, entries.row_indices, targets, weights)

    def make_undirected(self) -> Edges:
        """Return each edge and its reverse. A self-loop is not duplicated."""
        non_loop_mask = self.sources != self.targets
        sources = np.append(self.sources, self.targets[non_loop_mask])
        targets = np.append(self.targets, self.sources[non_loop_mask])
        weights = self.weights
        if weights is not None:
            weights = np.append(weights, weights[non_loop_mask])
        return Edges(self.states, sources, targets, weights)

    def reindex_states(self, states: States) -> Edges:
        """Return the same edges as indices into `states`, which must include every node."""
        new_indices = states.get_indices(self.states)
        return Edges(states, new_indices[self.sources], new_indices[self.targets], self.weights)

    def build_count_matrix(self, exact: bool = False) -> Sparse:
        """Return the total weight for each source and target, as fractions if `exact`."""
        weights = np.ones(len(self), np.int64) if self.weights is None else self.weights
        if exact:
            weights = as_number_array(weights, exact=True)
        shape = (len(self.states), len(self.states))
        return Sparse.from_entries(self.sources, self.targets, weights, shape)

    def to_pandas(self) -> Any:
        """Return a data frame with the columns `source`, `target` and `weight`."""
        pandas = import_pandas()
        labels = pandas.Index(list(self.states), tupleize_cols=False)
        weights = 1.0 if self.weights is None else self.weights
        return pandas.DataFrame(
            {"source": labels[self.sources], "target": labels[self.targets], "weight": weights}
        )

    def summary(self) -> dict[str, int]:
        return {"nodes": len(self.states), "edges": len(self)}

    def __len__(self) -> int:
        return len(self.sources)

    def __repr__(self) -> str:
        return f"Edges({len(self):,} among {len(self.states):,} nodes)"


def _is_square_matrix(rows: Sequence[object]) -> bool:
    """Return whether `rows` is n lists of n numbers. Tuples are always read as edges."""
    return bool(rows) and all(
        isinstance(row, list) and len(row) == len(rows) and str not in map(type, row)
        for row in rows
    )
