"""A CSR matrix with a value for each point of a batch."""

from typing import Self

import numpy as np

from markovkit.numerics.arrays import Array, compute_offsets, sum_by
from markovkit.numerics.csr_matrix import Sparse


class SparseBatch(Sparse):
    """Float matrices with one sparsity pattern. `data` has a column for each point."""

    __slots__ = ()

    @classmethod
    def from_pattern(cls, pattern: Sparse, data: Array) -> Self:
        return cls(pattern.indptr, pattern.indices, data, pattern.column_count)

    @classmethod
    def from_entries(
        cls, rows: Array, columns: Array, values: Array, shape: tuple[int, int]
    ) -> Self:
        """Build from coordinate entries, summing duplicates. Zeros are not removed."""
        row_count, column_count = shape
        keys = rows.astype(np.int64) * column_count + columns
        if (keys[1:] <= keys[:-1]).any():
            keys, entry_indices = np.unique(keys, return_inverse=True)
            values = sum_by(entry_indices, values, len(keys))
        rows, columns = np.divmod(keys, max(column_count, 1))
        indptr = compute_offsets(np.bincount(rows, minlength=row_count))
        return cls(indptr, columns.astype(np.int32), values, column_count)

    @property
    def point_count(self) -> int:
        return int(self.data.shape[1])

    def select_point(self, index: int) -> Sparse:
        return Sparse(self.indptr, self.indices, self.data[:, index].copy(), self.column_count)

    def with_data(self, data: Array) -> Self:
        return self.from_pattern(self, data)

    def select_rows(self, rows: Array) -> Self:
        if len(rows) and (np.diff(rows) == 1).all():
            offsets = self.indptr[rows[0] : rows[-1] + 2]
            entries = slice(offsets[0], offsets[-1])  # A slice needs no copy.
            return type(self)(
                offsets - offsets[0], self.indices[entries], self.data[entries], self.column_count
            )
        selection = super().select_rows(rows)
        return self.from_pattern(selection, selection.data)

    def select_entries(self, entry_mask: Array) -> Self:
        selection = super().select_entries(entry_mask)
        return self.from_pattern(selection, selection.data)

    def merge_columns(self, column_map: Array, column_count: int) -> Self:
        mapped = self.select_entries(column_map[self.indices] >= 0)
        shape = (self.shape[0], column_count)
        return self.from_entries(mapped.row_indices, column_map[mapped.indices], mapped.data, shape)

    def sum_rows(self) -> Array:
        return sum_by(self.row_indices, self.data, self.shape[0])

    def __matmul__(self, values: Array) -> Array:
        """Multiply by a vector, which is either constant or has a column for each point."""
        operands = values[:, None] if values.ndim == 1 else values
        used = self.select_entries(operands.any(axis=1)[self.indices])
        return used.with_data(used.data * operands[used.indices]).sum_rows()

    def to_dense(self) -> Array:
        shape = (*self.shape, self.point_count)
        if len(self.data) == shape[0] * shape[1]:
            return self.data.reshape(shape)
        matrix = np.zeros(shape)
        matrix[self.row_indices, self.indices] = self.data
        return matrix
