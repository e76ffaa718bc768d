"""Validation of rate matrices and generator matrices."""

import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    Sparse,
    as_number_array,
    find_first_error,
    quoted,
    resolve_condition,
    sum_by,
)

MIN_RATE, MAX_RATE = 1e-100, 1e100
ROW_SUM_TOLERANCE = 2e-3  # for a rounded diagonal, relative to the row's exit rate


def align_columns(matrix: mk.Matrix, exact: bool = False) -> Sparse:
    """Return a copy of a square `matrix`, with its columns in the order of its rows."""
    row_count, column_count = matrix.storage.shape
    if row_count != column_count or not row_count or matrix.storage.dtype.kind not in "biufO":
        raise mk.InputError(
            f"expected a square matrix of numbers, not {row_count} x {column_count}"
        )
    entries = Sparse.from_matrix(matrix.storage)
    if matrix.columns is not matrix.rows and matrix.columns.labels != matrix.rows.labels:
        entries = entries.merge_columns(matrix.rows.get_indices(matrix.columns), column_count)
    if not np.isfinite(as_number_array(entries.data, False)).all():
        raise mk.InputError("every rate must be a finite number")
    return entries.with_data(as_number_array(entries.data, exact).copy())


def extract_rates(states: mk.States, entries: Sparse) -> Sparse:
    """Validate `entries` as rates, and return those off the diagonal.

    A negative diagonal entry must equal minus its row's exit rate. A positive one is a self-loop,
    which PRISM allows, and has no effect. `entries` may be a batch.
    """
    rows, values = entries.row_indices, as_number_array(entries.data, False)
    is_diagonal = rows == entries.indices
    is_out_of_range = ~((values >= MIN_RATE) & (values <= MAX_RATE))
    is_out_of_range[is_diagonal] = False
    if (entry := find_first_error(is_out_of_range)) is not None:
        source, target = states[rows[entry]], states[entries.indices[entry]]
        raise mk.InputError(
            f"the rate from {quoted(source)} to {quoted(target)} is {values[entry]:g}, "
            f"expected 0 or {MIN_RATE:g} to {MAX_RATE:g}",
            source,
            target,
        )

    exit_rates = entries.with_data(values).select_entries(~is_diagonal).sum_rows()
    diagonal = sum_by(rows[is_diagonal], values[is_diagonal], len(states))
    row_sums = exit_rates + diagonal
    deviation = np.minimum(*(np.abs(row_sums / total - 1).max(axis=0) for total in (1, 100)))
    if resolve_condition((deviation < ROW_SUM_TOLERANCE) & (diagonal.max(axis=0) > 0)):
        raise mk.InputError(
            "these are probabilities, not rates",
            hint='use "estimate: given", and then "estimate: generator" for the rates',
        )

    is_invalid_row = (diagonal < 0) & (np.abs(row_sums) > ROW_SUM_TOLERANCE * exit_rates)
    if (row_index := find_first_error(is_invalid_row)) is not None:
        column_sums = sum_by(entries.indices, values, len(states))
        is_transposed = (np.abs(column_sums) <= ROW_SUM_TOLERANCE * np.abs(diagonal)).all()
        hint = "its columns sum to 0, so transpose it" if is_transposed else "set the diagonal to 0"
        raise mk.InputError(
            f"row {quoted(states[row_index])} of the generator matrix sums to "
            f"{row_sums[row_index]:.6g}, expected 0",
            states[row_index],
            hint=hint,
        )
    return entries.select_entries(~is_diagonal)
