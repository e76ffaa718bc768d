"""The rules, tolerances and messages for rows of probabilities, however the rows are stored."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction

import numpy as np

from markovkit.component.batch_partition import resolve_condition
from markovkit.component.option_types import Number
from markovkit.data.states import format_label
from markovkit.errors import InputError, listed, quoted
from markovkit.models.probability_entries import format_number
from markovkit.numerics.arrays import Array

# Each limit is relative to the expected row sum, which is 1 or 100.
# The error of float summation.
FLOAT_SUM_TOLERANCE = 1e-14
# A row of an array, which may have been computed in float32, is rescaled up to this without a note.
ARRAY_SUM_TOLERANCE = 1e-5
# The largest deviation that is attributed to rounding of the entered digits.
MAX_ROUNDING_DEVIATION = Fraction(1, 1000)

# Makes a float comparison with a decimal limit agree with the exact comparison.
FLOAT_MARGIN = 1e-13

_PERCENTAGE_SUM_TOLERANCE = 0.1001
_MAX_ROW_NOTES = 3


class RowSumError(InputError):
    """A row of probabilities whose sum is not `expected_sum`.

    Args:
        row_label: The state of the row, or the name of a distribution outside a matrix.
        row_sum: The actual sum.
        expected_sum: 1, or 100 for percentages.
        axis_name: As in `RowValidator`.
        is_transposed: Whether the columns of the matrix sum to 1.
    """

    def __init__(
        self,
        row_label: Hashable,
        row_sum: Number,
        expected_sum: int,
        axis_name: str | None,
        is_transposed: bool = False,
    ) -> None:
        message = (
            f"{_describe_row(row_label, axis_name)} sums to {format_number(row_sum)}, "
            f"expected {expected_sum}"
        )
        hint = None
        if is_transposed:
            other_axis = "rows" if axis_name == "column" else "columns"
            message += f", but the {other_axis} sum to 1"
            hint = f'pass the matrix as "{other_axis}", or transpose it'
        super().__init__(message, hint=hint)
        self.args = (row_label, row_sum, expected_sum, axis_name, is_transposed)  # For pickle.
        self.row_label = row_label
        self.row_sum = row_sum
        self.is_transposed = is_transposed


class RowValidator:
    """Decides whether the rows of one matrix are valid, and builds the errors and notes.

    Args:
        note: Receives the text of each note.
        axis_name: "row", or "column" if the user entered the transpose. None for a single
            distribution, whose label is then its name in messages.
    """

    def __init__(self, note: Callable[[str], None], axis_name: str | None = "row") -> None:
        self._note = note
        self._axis_name = axis_name
        self.expected_sum = 1

    def detect_percentages(self, row_sums: Iterable[Number]) -> None:
        """Set `expected_sum` to 100, with a note, if all `row_sums` are within 0.1% of 100."""
        deviations = (compute_deviation(row_sum, 100) for row_sum in row_sums)
        if all(resolve_condition(each < _PERCENTAGE_SUM_TOLERANCE) for each in deviations):
            self.expected_sum = 100
            self._note(
                f"every {self._axis_name} sums to 100, so the entries were read as percentages"
            )

    def is_rounding_error[T: (Number, Array)](
        self, deviation: T, max_rounding_error: T, margin: float = 0
    ) -> bool | Array:
        """Return whether rounding explains the `deviation` of a row sum, elementwise for arrays.

        The deviation must be at most 0.1%, and less than `max_rounding_error`, the sum of the
        entries' bounds. `margin` is 0 for fractions and `FLOAT_MARGIN` for floats.
        """
        is_small = deviation <= (MAX_ROUNDING_DEVIATION + margin) * self.expected_sum
        return is_small & (deviation < max_rounding_error - margin)

    def report_rescaled_rows(self, labels: Sequence[Hashable], row_sums: Iterable[Number]) -> None:
        """Emit a note for each rescaled row, or a single note if there are many."""
        if len(labels) > _MAX_ROW_NOTES:
            self._note(
                f"{len(labels):,} {self._axis_name}s had rounding errors and were rescaled: "
                f"{listed(map(format_label, labels))}"
            )
            return
        for label, row_sum in zip(labels, row_sums, strict=True):
            row_name = _describe_row(label, self._axis_name)
            self._note(f"{row_name} summed to {format_number(row_sum)} and was rescaled")

    def build_entry_error(
        self, label: Hashable, value: Number, *option_path: Hashable
    ) -> InputError:
        """Return the error for a negative, infinite or NaN `value`."""
        row_name = _describe_row(label, self._axis_name)
        return InputError(
            f"{row_name} has the entry {format_number(value)}, which is not a probability",
            *option_path,
        )

    def build_zero_row_error(self, label: Hashable) -> InputError:
        row_name = _describe_row(label, self._axis_name)
        return InputError(f"{row_name} is all zeros, so it cannot be normalized")

    def build_sum_error(
        self, label: Hashable, row_sum: Number, column_sums: Array | None = None
    ) -> RowSumError:
        """Return the error for an invalid `row_sum`. `column_sums` detect a transposed matrix."""
        is_transposed = column_sums is not None and self._is_transposed(row_sum, column_sums)
        return RowSumError(label, row_sum, self.expected_sum, self._axis_name, is_transposed)

    def _is_transposed(self, row_sum: Number, column_sums: Array) -> bool:
        """Return whether all columns are within 0.1% of 1 or of 100, and closer than the row is."""
        row_deviation = math.fabs(row_sum / self.expected_sum - 1)
        column_deviation = min(np.abs(column_sums / total - 1).max() for total in (1, 100))
        is_small = column_deviation <= MAX_ROUNDING_DEVIATION + FLOAT_MARGIN
        return bool(is_small and column_deviation < row_deviation - FLOAT_MARGIN)


def compute_deviation(row_sum: Number | Array, expected_sum: int) -> float | Array:
    """Return the distance of `row_sum` from `expected_sum`, at each point if it is an array."""
    if isinstance(row_sum, np.ndarray):
        return np.abs(row_sum.astype(np.float64) - expected_sum)
    return math.fabs(row_sum - expected_sum)


def _describe_row(label: Hashable, axis_name: str | None) -> str:
    return str(label) if axis_name is None else f"{axis_name} {quoted(format_label(label))}"
