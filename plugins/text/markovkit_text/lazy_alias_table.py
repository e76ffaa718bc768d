"""An alias table whose rows are built on first use, because a few sentences visit few states."""

import numpy as np

from markovkit.toolkit import AliasTable, Array, Sparse, alias_table, locate_slot, resolve_slot

# A step of more paths than this builds every row in one call.
_MAX_LAZY_PATHS = 2_000


class LazyAliasTable:
    """Gives the same successors as `alias_table(matrix)`, without Numba for small batches."""

    def __init__(self, matrix: Sparse) -> None:
        self._matrix = matrix
        self._is_complete = False
        self._is_row_missing = np.diff(matrix.indptr) > 1
        shortest_row = np.diff(matrix.indptr).argmin(keepdims=True)
        # A slot that holds only a target is its own alias, which is right for a row of one entry.
        self._table = AliasTable(
            indptr=matrix.indptr,
            targets=matrix.indices.view(np.uint32),
            slots=matrix.indices.astype(np.uint64),
            alias_bits=alias_table(matrix.select_rows(shortest_row)).alias_bits,
            dense_row_length=np.uint64(0),
        )

    def sample_successors(self, states: Array, random_bits: Array) -> Array:
        """Return a successor of each of `states`. All three arrays are uint64."""
        if not self._is_complete:
            self._build_rows(states)
        successors: Array = resolve_slot(
            self._table, *locate_slot(self._table, states, random_bits)
        )
        return successors

    def _build_rows(self, states: Array) -> None:
        if len(states) > _MAX_LAZY_PATHS:
            self._table = alias_table(self._matrix)
            self._is_complete = True
            return
        rows = np.fromiter(set(states[self._is_row_missing[states]].tolist()), np.int64)
        if not len(rows):
            return
        submatrix = self._matrix.select_rows(rows)
        shifts = self._matrix.indptr[rows] - submatrix.indptr[:-1]
        entries = np.repeat(shifts, np.diff(submatrix.indptr)) + np.arange(len(submatrix.data))
        self._table.slots[entries] = alias_table(submatrix).slots
        self._is_row_missing[rows] = False
