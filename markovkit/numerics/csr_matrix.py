"""A compressed sparse row (CSR) matrix of floats, integers or fractions that needs no SciPy."""

from typing import Any

import attrs
import numpy as np
lazy from scipy.sparse import csr_array

from markovkit.numerics.arrays import Array, compute_offsets, is_exact, make_zeros, sum_by

# A product with fewer multiplications than this is computed without importing SciPy.
_MIN_SCIPY_MULTIPLICATIONS = 100_000
# A matrix with fewer entries than this is transposed without importing SciPy.
_MIN_SCIPY_TRANSPOSE_ENTRIES = 20_000


@attrs.frozen(eq=False)
class Sparse:
    """A CSR matrix with no stored zeros, and ascending column indices in each row.

    Row i has the values `data[indptr[i]:indptr[i + 1]]`. The same slice of `indices` holds
    their columns.
    """

    indptr: Array
    indices: Array
    data: Array
    column_count: int

    @classmethod
    def from_matrix(cls, matrix: Array | Sparse) -> Sparse:
        """Return `matrix` in CSR format. A `Sparse` is returned unchanged."""
        if isinstance(matrix, Sparse):
            return matrix
        row_count, column_count = matrix.shape
        nonzero_mask = matrix != 0
        columns = np.broadcast_to(np.arange(column_count, dtype=np.int32), matrix.shape)
        if nonzero_mask.all():
            indptr = np.arange(row_count + 1) * column_count
            return cls(indptr, columns.ravel(), matrix.ravel(), column_count)
        indptr = compute_offsets(nonzero_mask.sum(axis=1))
        return cls(indptr, columns[nonzero_mask], matrix[nonzero_mask], column_count)

    @classmethod
    def from_entries(
        cls, rows: Array, columns: Array, values: Array, shape: tuple[int, int]
    ) -> Sparse:
        """Build a matrix from coordinate (COO) entries in any order, summing duplicates."""
        row_count, column_count = shape
        keys = rows.astype(np.int64) * column_count + columns
        if (keys[1:] <= keys[:-1]).any():
            permutation = np.argsort(keys, kind="stable")
            keys = keys[permutation]
            run_starts = np.flatnonzero(np.diff(keys, prepend=-1))
            keys = keys[run_starts]
            values = np.add.reduceat(values[permutation], run_starts)
        nonzero_mask = values != 0
        rows, columns = np.divmod(keys[nonzero_mask], max(column_count, 1))
        indptr = compute_offsets(np.bincount(rows, minlength=row_count))
        return cls(indptr, columns.astype(np.int32), values[nonzero_mask], column_count)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.column_count

    @property
    def dtype(self) -> np.dtype:
        return self.data.dtype

    @property
    def row_indices(self) -> Array:
        """The row index of each stored entry."""
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), np.diff(self.indptr))

    def get_row(self, index: int) -> tuple[Array, Array]:
        """Return the column indices and the values of row `index`."""
        entries = slice(self.indptr[index], self.indptr[index + 1])
        return self.indices[entries], self.data[entries]

    def get_values(self, rows: Array, columns: Array) -> Array:
        """Return the value at each (row, column) pair, or 0 if no entry is stored there."""
        values = make_zeros(len(rows), is_exact(self.data))
        if len(self.data):
            stored_keys = self.row_indices.astype(np.int64) * self.column_count + self.indices
            query_keys = rows.astype(np.int64) * self.column_count + columns
            entries = np.minimum(np.searchsorted(stored_keys, query_keys), len(stored_keys) - 1)
            match_mask = stored_keys[entries] == query_keys
            values[match_mask] = self.data[entries[match_mask]]
        return values

    def sum_rows(self) -> Array:
        """Return the sum of each row."""
        nonempty_mask = self.indptr[1:] > self.indptr[:-1]
        row_sums: Array = np.add.reduceat(self.data, self.indptr[:-1][nonempty_mask])
        if nonempty_mask.all():
            return row_sums
        return sum_by(np.flatnonzero(nonempty_mask), row_sums, self.shape[0])

    def with_data(self, data: Array) -> Sparse:
        """Return a matrix with the same sparsity pattern and the values `data`."""
        return Sparse(self.indptr, self.indices, data, self.column_count)

    def normalize_rows(self) -> Sparse:
        """Return the matrix with each row divided by its sum."""
        return self.with_data(self.data / np.repeat(self.sum_rows(), np.diff(self.indptr)))

    def select_rows(self, rows: Array) -> Sparse:
        """Return the rows with the indices `rows`, in time proportional to their entries."""
        row_lengths = self.indptr[rows + 1] - self.indptr[rows]
        indptr = compute_offsets(row_lengths)
        entries = np.repeat(self.indptr[rows] - indptr[:-1], row_lengths) + np.arange(indptr[-1])
        return Sparse(indptr, self.indices[entries], self.data[entries], self.column_count)

    def merge_columns(self, column_map: Array, column_count: int) -> Sparse:
        """Return the matrix with column j added into `column_map[j]`, or dropped if that is < 0."""
        columns = column_map[self.indices]
        entry_mask = columns >= 0
        shape = (self.shape[0], column_count)
        return Sparse.from_entries(
            self.row_indices[entry_mask], columns[entry_mask], self.data[entry_mask], shape
        )

    def select_submatrix(self, states: Array) -> Sparse:
        """Return the principal submatrix with the row and column indices `states`."""
        column_map = np.full(self.column_count, -1)
        column_map[states] = np.arange(len(states))
        return self.select_rows(states).merge_columns(column_map, len(states))

    def select_entries(self, entry_mask: Array) -> Sparse:
        """Return the matrix of the stored entries for which `entry_mask` is true."""
        if entry_mask.all():
            return self
        indptr = compute_offsets(entry_mask)[self.indptr]
        return Sparse(indptr, self.indices[entry_mask], self.data[entry_mask], self.column_count)

    def to_pattern(self) -> Sparse:
        """Return the sparsity pattern, as a matrix of booleans."""
        entries = np.ones(len(self.indices), bool)
        return Sparse(self.indptr, self.indices, entries, self.column_count)

    def to_transpose(self) -> Sparse:
        if len(self.data) >= _MIN_SCIPY_TRANSPOSE_ENTRIES and not is_exact(self.data):
            by_column = self.to_scipy().tocsc()
            rows = by_column.indices.astype(np.int32, copy=False)
            return Sparse(by_column.indptr.astype(np.int64), rows, by_column.data, self.shape[0])
        indptr = compute_offsets(np.bincount(self.indices, minlength=self.column_count))
        permutation = np.argsort(self.indices, kind="stable")
        return Sparse(indptr, self.row_indices[permutation], self.data[permutation], self.shape[0])

    def __matmul__(self, values: Array) -> Array:
        is_small = values.size * len(self.data) < _MIN_SCIPY_MULTIPLICATIONS * len(values)
        if is_small or is_exact(self.data):
            terms = (self.data * values[self.indices].T).T
            return sum_by(self.row_indices, terms, self.shape[0])
        product: Array = self.to_scipy() @ values
        return product

    def to_dense(self) -> Array:
        if is_exact(self.data):
            matrix = make_zeros(self.shape, exact=True)
        else:
            matrix = np.zeros(self.shape, self.dtype)
        matrix[self.row_indices, self.indices] = self.data
        return matrix

    def to_scipy(self) -> Any:
        """Return a `scipy.sparse.csr_array`, with fractions converted to floats."""
        data = self.data.astype(np.float64) if is_exact(self.data) else self.data
        # With 64-bit offsets, SciPy would copy the column indices to 64 bits too.
        indptr = self.indptr.astype(np.int32) if len(data) < 2**31 else self.indptr
        return csr_array((data, self.indices, indptr), shape=self.shape)


def get_batch_shape(matrix: Array | Sparse) -> tuple[int, ...]:
    """Return (point count,) if `matrix` has a trailing axis of points, and otherwise ()."""
    return matrix.data.shape[1:] if isinstance(matrix, Sparse) else matrix.shape[2:]


def as_dense(matrix: Array | Sparse) -> Array:
    """Return `matrix` as a NumPy array. An array is returned unchanged."""
    return matrix.to_dense() if isinstance(matrix, Sparse) else matrix
