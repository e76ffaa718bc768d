"""Detection of marginal totals, in a matrix and in an edge list."""

import numpy as np

from markovkit.io.tables.labels import is_total_label
from markovkit.numerics.arrays import Array

# Relative errors. Published figures are rounded or suppressed, but a total that is not labeled as
# one must be nearly exact, or it could be a state.
_LABELED_TOLERANCE = 0.1
_STRICT_TOLERANCE = 2e-3


def find_matrix_totals(
    values: Array, row_labels: list[str], column_labels: list[str]
) -> tuple[int | None, int | None]:
    """Return the index of the row of totals and that of the column of totals, or None for each."""
    values = values.astype(np.float64)
    row_index, column_index = _find_total_label(row_labels), _find_total_label(column_labels)
    has_total_label = row_index is not None or column_index is not None
    # A row and a column that both add up are totals in any language, unless the matrix is so small
    # that this may be chance.
    if (row_labels or column_labels) and min(values.shape) > (2 if has_total_label else 3):
        max_row, max_column = int(values.sum(axis=1).argmax()), int(values.sum(axis=0).argmax())
        rows_add_up = _is_total_column(values, max_column, _STRICT_TOLERANCE)
        if rows_add_up and _is_total_column(values.T, max_row, _STRICT_TOLERANCE):
            return max_row, max_column
    has_total_row = row_index is not None and _is_total_column(values.T, row_index)
    # Beside percentages, the total may be the sample size.
    has_total_column = column_index is not None and (
        _is_total_column(values, column_index)
        or is_stochastic(np.delete(values, column_index, axis=1))
    )
    row_count, column_count = values.shape
    if row_index is not None and column_index is not None:
        is_state = is_stochastic(values) or not (has_total_row or has_total_column)
        return (None, None) if is_state else (row_index, column_index)
    if row_count > column_count and (has_total_row or column_labels):
        return row_index, None
    return None, (column_index if has_total_column and column_count > row_count else None)


def is_stochastic(values: Array) -> bool:
    """Return whether every row sums to 1, or every row to 100, apart from rounding."""
    row_sums = values.sum(axis=1)
    return any(np.allclose(row_sums, total, rtol=0.02, atol=0) for total in (1, 100))


def _find_total_label(labels: list[str]) -> int | None:
    """Return the index of the last label that means "total", if it is not the only label."""
    indices = [index for index, label in enumerate(labels) if is_total_label(label)]
    return indices[-1] if indices and len(labels) > 1 else None


def _is_total_column(values: Array, index: int, tolerance: float = _LABELED_TOLERANCE) -> bool:
    totals = values[:, index]
    return _is_close(totals, values.sum(axis=1) - totals, tolerance)


def _is_close(totals: Array, sums: Array, tolerance: float) -> bool:
    return bool(totals.any() and np.abs(totals - sums).sum() <= tolerance * totals.sum())


def find_total_edges(labels: list[str], endpoints: Array, weights: Array | None) -> Array:
    """Return the mask of the rows that hold the grand total or the totals by source or target.

    `endpoints` has a source and a target for each row, as indices into `labels`.
    """
    no_rows = np.zeros(len(endpoints), bool)
    # The test for a final digit avoids a regular expression match for most nodes of large graphs.
    is_total = np.array([not label[-1:].isdecimal() and is_total_label(label) for label in labels])
    if not is_total.any():
        return no_rows
    is_total_row = is_total[endpoints].any(axis=1)
    is_node = (~is_total & np.array(list(map(bool, labels))))[endpoints]
    is_grand_total = is_total_row & ~is_node.any(axis=1)
    if is_total_row.all():
        return no_rows
    if weights is None or (weights == weights[0]).all():
        # Without weights to check, a total is recognized by having no edge to another node.
        return is_total_row if (is_total_row == is_grand_total).all() else no_rows
    edge_weights = np.where(is_total_row, 0, weights)
    if not np.allclose(weights[is_grand_total], edge_weights.sum(), rtol=_LABELED_TOLERANCE):
        return no_rows
    for nodes, is_margin in zip(endpoints.T, is_total_row & is_node.T, strict=True):
        totals = np.bincount(nodes, weights * is_margin)
        sums = np.bincount(nodes, edge_weights)
        if is_margin.any() and not _is_close(totals, sums, _STRICT_TOLERANCE):
            return no_rows
    mask: Array = is_total_row
    return mask
