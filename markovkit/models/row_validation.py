"""Validation of probability rows: the entry points of `RowValidator` for mappings and arrays."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from fractions import Fraction
from numbers import Rational, Real
from typing import cast

import numpy as np

from markovkit.component.batch_partition import Unbatchable, resolve_condition
from markovkit.component.option_types import Number, ProbabilityEntry, Rest
from markovkit.data.states import States
from markovkit.errors import ErrorCollector, InputError, blame, emit_note
from markovkit.models.probability_entries import (
    RoundedLiteral,
    compute_max_rounding_error,
    fill_rest,
    sum_entries,
)
from markovkit.models.row_rules import (
    ARRAY_SUM_TOLERANCE,
    FLOAT_MARGIN,
    FLOAT_SUM_TOLERANCE,
    RowSumError,
    RowValidator,
    compute_deviation,
)
from markovkit.numerics.arrays import Array, as_number_array, is_exact, sum_by
from markovkit.numerics.csr_matrix import Sparse

# A float with more decimal places than this is taken as computed, not as rounded.
_MAX_DECIMAL_PLACES = 12


def validate_distribution[K: Hashable](
    entries: Mapping[K, ProbabilityEntry], name: str, note: Callable[[str], None]
) -> dict[K, Number]:
    """Return `entries` as probabilities that sum to 1, with `rest` filled in.

    Rounded entries are rescaled, with a `note`. `name` identifies the distribution in messages.
    """
    validator = RowValidator(note, axis_name=None)
    probabilities, rounded_sum = _validate_row(validator, name, entries)
    if rounded_sum is not None:
        validator.report_rescaled_rows([name], [rounded_sum])
    return probabilities


def validate_rows[R: Hashable, K: Hashable](
    rows: Mapping[R, Mapping[K, ProbabilityEntry]],
    note: Callable[[str], None],
    *,
    normalize: bool = False,
    axis_name: str = "row",
) -> dict[R, dict[K, Number]]:
    """Return each of `rows` as `validate_distribution` does. All rows may be percentages.

    With `normalize`, each row is divided by its sum, which may be any positive number.
    """
    validator = RowValidator(note, axis_name)
    if not normalize:
        validator.detect_percentages(sum_entries(row.values()) for row in rows.values())
    collector = ErrorCollector()
    valid_rows: dict[R, dict[K, Number]] = {}
    rounded_sums: dict[R, Number] = {}
    for label, row in rows.items():
        try:
            with blame(label):
                valid_rows[label], rounded_sum = _validate_row(validator, label, row, normalize)
        except InputError as error:
            if isinstance(error, RowSumError) and not collector.has_errors:
                matrix_error = validator.build_sum_error(label, error.row_sum, _sum_columns(rows))
                if matrix_error.is_transposed:  # One error replaces those of all the rows.
                    matrix_error.option_path = (label,)
                    raise matrix_error from None
            collector.add_error(error)
        else:
            if rounded_sum is not None:
                rounded_sums[label] = rounded_sum
    collector.raise_errors()
    validator.report_rescaled_rows(list(rounded_sums), rounded_sums.values())
    return valid_rows


def validate_transition_matrix(
    matrix: Array | Sparse, states: States, allow_rounding: bool
) -> Array | Sparse:
    """Return a copy of `matrix` whose rows sum to 1.

    `allow_rounding` is for a matrix of literals, which may be rounded or percentages.
    """
    input_values = matrix.data if isinstance(matrix, Sparse) else matrix
    values = _convert_entries(input_values)
    matrix = matrix.with_data(values) if isinstance(matrix, Sparse) else values
    row_sums = matrix.sum_rows() if isinstance(matrix, Sparse) else matrix.sum(axis=1)
    validator = RowValidator(emit_note)
    deviations = np.abs(row_sums - 1)
    max_deviation = deviations.max()
    # The minimum is NaN if any entry is.
    if not values.min(initial=0) >= 0 or max_deviation == math.inf:
        _require_valid_entries(validator, Sparse.from_matrix(matrix), states)
    if max_deviation > ARRAY_SUM_TOLERANCE:
        sparse_matrix = Sparse.from_matrix(matrix)
        if allow_rounding:
            return rescale_rounded_rows(sparse_matrix, states, emit_note).to_dense()
        invalid_mask = deviations > ARRAY_SUM_TOLERANCE
        raise _build_first_sum_error(validator, sparse_matrix, states, row_sums, invalid_mask)

    # Rows within float error keep their bits, so that dense and sparse copies give equal samples.
    tolerance = 0 if is_exact(values) else FLOAT_SUM_TOLERANCE
    if not isinstance(matrix, Sparse):
        is_shared = np.may_share_memory(matrix, input_values)
        matrix = matrix.copy() if is_shared else np.ascontiguousarray(matrix)
    if max_deviation <= tolerance:
        return matrix
    divisors = np.where(deviations > tolerance, row_sums, 1)
    if isinstance(matrix, Sparse):
        return matrix.with_data(values / np.repeat(divisors, np.diff(matrix.indptr)))
    matrix /= divisors[:, None]
    return matrix


def rescale_rounded_rows(matrix: Sparse, states: States, note: Callable[[str], None]) -> Sparse:
    """Return `matrix` with rows that sum to 1. Its entries may be rounded or percentages."""
    validator = RowValidator(note)
    float_matrix = matrix.with_data(matrix.data.astype(np.float64))
    _require_valid_entries(validator, float_matrix, states)
    row_sums = float_matrix.sum_rows()
    validator.detect_percentages((row_sums.min(), row_sums.max()))
    deviations = np.abs(row_sums - validator.expected_sum)
    rounded_mask = deviations > ARRAY_SUM_TOLERANCE * validator.expected_sum
    if rounded_mask.any():
        error_bounds = matrix.with_data(_infer_max_rounding_errors(float_matrix.data)).sum_rows()
        explained_mask = validator.is_rounding_error(deviations, error_bounds, FLOAT_MARGIN)
        invalid_mask = rounded_mask & np.logical_not(explained_mask)
        if invalid_mask.any():
            raise _build_first_sum_error(validator, matrix, states, row_sums, invalid_mask)
        rounded_states = states.select_states(np.flatnonzero(rounded_mask))
        validator.report_rescaled_rows(rounded_states, row_sums[rounded_mask])
    return matrix.normalize_rows()


def normalize_matrix_rows(matrix: Sparse, states: States) -> Sparse:
    """Return `matrix` with each row divided by its sum, which may be any positive number."""
    validator = RowValidator(emit_note)
    if matrix.data.min(initial=0) < 0:
        _require_valid_entries(validator, matrix, states)
    zero_rows = np.flatnonzero(np.diff(matrix.indptr) == 0)
    if len(zero_rows):
        raise validator.build_zero_row_error(states[zero_rows[0]])
    return matrix.normalize_rows()


def _validate_row[K: Hashable](
    validator: RowValidator,
    label: Hashable,
    row: Mapping[K, ProbabilityEntry],
    normalize: bool = False,
) -> tuple[dict[K, Number], Number | None]:
    """Return the probabilities, and the original sum if the row had a rounding error."""
    for key, value in row.items():
        if value is not Rest.REST and not _is_valid_entry(value):
            raise validator.build_entry_error(label, value, key)
    entries = fill_rest(row)
    row_sum = sum_entries(entries.values())
    expected_sum = validator.expected_sum
    rounded_sum = None
    is_batch = isinstance(row_sum, np.ndarray)
    if expected_sum == 1 and (np.all(row_sum == 1) if is_batch else row_sum == 1):
        return entries, None
    if normalize:
        if resolve_condition(row_sum == 0):
            raise validator.build_zero_row_error(label)
    elif resolve_condition(
        compute_deviation(row_sum, expected_sum) > FLOAT_SUM_TOLERANCE * expected_sum
    ):
        if is_batch:
            raise Unbatchable  # The note or the error has each point's own sum.
        literals = (value for value in entries.values() if isinstance(value, RoundedLiteral))
        error_bound = sum(literal.max_rounding_error for literal in literals)
        if not validator.is_rounding_error(abs(Fraction(row_sum) - expected_sum), error_bound):
            error = validator.build_sum_error(label, row_sum)
            if len(entries) > 1 and expected_sum == 1:
                error.hint = 'use "rest" for one entry'
            raise error
        rounded_sum = row_sum
    if is_batch and np.asarray(row_sum).dtype != object:
        # Dividing a fraction by floats would give a slow array of objects.
        entries = {key: cast(Number, np.asarray(entries[key], np.float64)) for key in entries}
    return {key: value / row_sum for key, value in entries.items()}, rounded_sum


def _is_valid_entry(value: Number) -> bool:
    if isinstance(value, Fraction):
        return value.numerator >= 0
    return resolve_condition((value >= 0) & (value < math.inf))


def _sum_columns[R: Hashable, K: Hashable](
    rows: Mapping[R, Mapping[K, ProbabilityEntry]],
) -> Array | None:
    """Return the column sums, or None if `rows` is not square or has `rest` or an invalid entry."""
    columns: dict[K, list[Number]] = defaultdict(list)
    for row in rows.values():
        for key, value in row.items():
            if isinstance(value, np.ndarray):
                raise Unbatchable
            if value is Rest.REST or not _is_valid_entry(value):
                return None
            columns[key].append(value)
    if len(columns) != len(rows):
        return None
    return np.array([sum_entries(column) for column in columns.values()], object)


def _convert_entries(values: Array) -> Array:
    """Return `values` as fractions if all are rational and one is a `Fraction`, else as floats."""
    if is_exact(values) and all(isinstance(value, Real) for value in values.flat):
        is_rational = all(isinstance(value, Rational) for value in values.flat)
        exact = is_rational and any(isinstance(value, Fraction) for value in values.flat)
        return as_number_array(values, exact)
    if values.dtype.kind not in "biuf":
        raise InputError(
            "a matrix must hold numbers",
            hint='for "1/3" or "rest", use estimate("given", rows=...)',
        )
    return as_number_array(values, exact=False)


def _infer_max_rounding_errors(values: Array) -> Array:
    """Return each float's rounding bound, from the fewest decimal places that represent it."""
    error_bounds = np.zeros(len(values))
    for decimal_places in range(_MAX_DECIMAL_PLACES, -1, -1):
        is_representable = np.round(values, decimal_places) == values
        error_bounds[is_representable] = float(compute_max_rounding_error(decimal_places))
    return error_bounds


def _require_valid_entries(validator: RowValidator, matrix: Sparse, states: States) -> None:
    valid_mask = (matrix.data >= 0) & (matrix.data < np.inf)
    if not valid_mask.all():
        entry_index = np.argmin(valid_mask)
        label = states[matrix.row_indices[entry_index]]
        raise validator.build_entry_error(label, matrix.data[entry_index])


def _build_first_sum_error(
    validator: RowValidator, matrix: Sparse, states: States, row_sums: Array, invalid_mask: Array
) -> RowSumError:
    row_index = np.argmax(invalid_mask)
    column_sums = sum_by(matrix.indices, matrix.data.astype(np.float64), matrix.column_count)
    return validator.build_sum_error(states[row_index], row_sums[row_index], column_sums)
