"""Observation sequences of a hidden Markov model: symbols or real numbers."""

from functools import cached_property
from typing import Protocol, TypeGuard, runtime_checkable

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import GAP, Array, compute_offsets, parse_numbers, quoted

# Below this magnitude, a squared difference of observations cannot overflow.
_MAX_MAGNITUDE = 1e100
# The number parser reads these as 0, which is right for a matrix and wrong for observations.
_PLACEHOLDER_CELLS = ("", "-", "\u2013", "\u2014")


@runtime_checkable
class _SupportsArray(Protocol):
    def __array__(self) -> Array: ...


@runtime_checkable
class _DataFrame(Protocol):
    columns: object


@attrs.frozen(eq=False, slots=False)
class Observations:
    """Weighted sequences, in which observation t is `levels[codes[t]]`, or missing if `GAP`.

    `levels` holds either distinct labels or floats that may repeat: labeling a million floats
    would take longer than decoding them. `weights` has one entry per sequence. The other fields
    are those of `mk.Sequences`, except `has_bare_rows`: whether the sequences are the rows of an
    array or a nested list, with no ids or weights to confirm that a row is a sequence.
    """

    levels: mk.States | Array
    codes: Array
    offsets: Array
    weights: Array
    ids: Array | None = None
    decimal: str | None = None
    has_bare_rows: bool = False

    @classmethod
    def from_python(cls, data: object) -> Observations:
        """Convert one sequence or several, as lists or arrays. None and NaN are missing values."""
        if isinstance(data, _SupportsArray) and not isinstance(data, _DataFrame):
            data = _convert_to_array(data)
        if type(data) is np.ndarray and data.dtype.kind == "f" and data.size:
            row_count, length = np.atleast_2d(data).shape
            return cls._from_floats(data.ravel(), np.arange(row_count + 1) * length)
        if isinstance(data, list) and data and all(map(_is_float_vector, data)):
            return cls._from_floats(np.concatenate(data), compute_offsets(list(map(len, data))))
        return cls.from_sequences(mk.Sequences.from_python(data))

    @classmethod
    def _from_floats(cls, values: Array, offsets: Array) -> Observations:
        codes = np.arange(len(values), dtype=np.int32)
        codes[np.isnan(values)] = GAP
        weights = np.ones(len(offsets) - 1)
        values = np.ascontiguousarray(values, np.float64)
        return cls(values, codes, offsets, weights, has_bare_rows=True)

    @classmethod
    def from_sequences(cls, data: Observations | mk.Sequences) -> Observations:
        if isinstance(data, Observations):
            return data
        weights = np.ones(len(data))
        if data.weights is not None:
            lengths = np.diff(data.offsets)
            is_nonempty = lengths > 0
            weights[is_nonempty] = data.weights[data.offsets[:-1][is_nonempty]]
            if (np.repeat(weights, lengths) != data.weights).any():
                raise mk.InputError(
                    "the weight varies within a sequence, but a hidden Markov model needs one "
                    "weight per sequence"
                )
        codes = np.ascontiguousarray(data.codes, np.int32)
        is_bare = data.ids is None and data.weights is None and not isinstance(data, mk.Paths)
        return cls(data.states, codes, data.offsets, weights, data.ids, data.decimal, is_bare)

    @cached_property
    def observed_mask(self) -> Array:
        """A mask of the `levels` that occur in the data."""
        mask = np.zeros(len(self.levels) + 1, bool)  # GAP is -1, so it indexes the extra entry.
        mask[self.codes] = True
        return mask[:-1]

    @cached_property
    def _parsed_values(self) -> Array:
        """`values` before validation, with NaN for a label that is not a number."""
        if not isinstance(self.levels, mk.States):
            return np.where(self.observed_mask, self.levels, 0)
        names = self.levels.names
        observed_indices = np.flatnonzero(self.observed_mask).tolist()
        indices = [index for index in observed_indices if names[index] not in _PLACEHOLDER_CELLS]
        cells = [names[index] for index in indices]

        def build_error(cell_index: int, reason: str) -> mk.InputError:
            return mk.InputError(f"the data has {quoted(cells[cell_index])}, {reason}")

        values = np.zeros(len(self.levels))
        values[self.observed_mask] = np.nan
        values[indices] = np.array(parse_numbers(cells, self.decimal, build_error), float)
        return values

    @cached_property
    def values(self) -> Array:
        """The `levels` as floats. The entry of a level that does not occur is arbitrary."""
        values = self._parsed_values if isinstance(self.levels, mk.States) else self.levels
        is_valid = (values > -_MAX_MAGNITUDE) & (values < _MAX_MAGNITUDE)
        if not is_valid.all():
            is_valid |= ~self.observed_mask
        if not is_valid.all():
            raise mk.InputError(
                f"Gaussian emissions need numbers of magnitude below {_MAX_MAGNITUDE:g}, "
                f"but the data has {quoted(self.levels[int(is_valid.argmin())])}"
            )
        return values

    @property
    def has_fractional_values(self) -> bool:
        """Whether all observations are numbers, and at least one is not an integer."""
        values = self._parsed_values
        return bool((np.abs(values) < _MAX_MAGNITUDE).all() and (values % 1).any())

    def get_sequence_arrays(self) -> tuple[Array, Array, Array]:
        """Return `codes`, `offsets` and `weights`, in the order in which kernels take them."""
        return self.codes, self.offsets, self.weights

    def as_symbols(self) -> Observations:
        """Return the observations with one label for each distinct float."""
        if isinstance(self.levels, mk.States):
            return self
        labeled = mk.Sequences.from_python(self.levels)
        return attrs.evolve(self, levels=labeled.states, codes=labeled.codes)

    def check_missing_values(self, context: mk.Context) -> None:
        """Add a note if some observations are missing, and raise an `InputError` if all are."""
        missing_count = np.count_nonzero(self.codes == GAP)
        if missing_count == len(self.codes):
            raise mk.InputError("there are no observations")
        if missing_count:
            context.note(
                f"the hidden chain makes an unobserved step at {missing_count:,} missing value(s)"
            )

    def summary(self) -> dict[str, int]:
        return {"sequences": len(self.weights), "items": len(self.codes)}

    def describe_sequence(self, index: int) -> str:
        """Return a noun phrase that identifies sequence `index` in a message."""
        if len(self.weights) == 1:
            return "this sequence"
        return f"sequence {index if self.ids is None else quoted(self.ids[index])}"


def _convert_to_array(data: _SupportsArray) -> Array:
    """Return `data` as an array with one sequence per row, keeping any mask."""
    array = np.asanyarray(data)
    # The first test avoids importing numpy.ma for an ordinary array.
    if type(array) is not np.ndarray and not isinstance(array, np.ma.MaskedArray):
        array = np.asarray(array)
    if array.ndim not in (1, 2):
        raise mk.InputError(
            f"the array of observations has {array.ndim} dimensions, expected 1, "
            "or 2 with one sequence per row"
        )
    return array


def _is_float_vector(row: object) -> TypeGuard[Array]:
    return type(row) is np.ndarray and row.ndim == 1 and row.dtype.kind == "f"
