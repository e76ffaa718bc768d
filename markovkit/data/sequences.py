"""State sequences: the output of readers and samplers, and the input of estimators."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from markovkit.data.interop import (
    import_pandas,
    is_array_convertible,
    is_data_frame,
    is_graph,
    is_masked_array,
)
from markovkit.data.states import States
from markovkit.errors import InputError, emit_note
from markovkit.numerics.arrays import Array, compute_offsets
lazy from markovkit.numerics.statistics.transition_counting import GAP

_MAX_REPR_ITEMS = 60


class Sequences(Sequence[list[Any]]):
    """Sequence i is `codes[offsets[i]:offsets[i + 1]]`, as indices into `states`.

    Args:
        states: The state space. Some of its states may never occur.
        codes: The state index of each item, or -1 for a gap, across which no transition is counted.
        offsets: The start of each sequence in `codes`, followed by the total length.
        weights: A weight for each item. A transition has the weight of its target item.
        times: A timestamp for each item: `datetime64` in UTC, or a number.
        ids: An identifier for each sequence.
        decimal: The decimal separators that the source file could have used, for models that parse
            the states as numbers.
    """

    def __init__(
        self,
        states: States,
        codes: Array,
        offsets: Array,
        weights: Array | None = None,
        *,
        times: Array | None = None,
        ids: Array | None = None,
        decimal: str | None = None,
    ) -> None:
        self.states = states
        self.codes = codes
        self.offsets = offsets
        self.weights = weights
        self.times = times
        self.ids = ids
        self.decimal = decimal

    @classmethod
    def from_python(cls, data: object) -> Sequences:
        """Convert one sequence or several, as lists or arrays. None, NaN and masked items are gaps.

        States are in order of first occurrence, except that integers are sorted, so that row i of
        a chain fitted to the numbers 0 to n is state i.
        """
        if isinstance(data, str | bytes | dict) or not isinstance(data, Iterable):
            raise InputError("expected sequences: a list of states, a list of lists, or an array")
        if is_data_frame(data):
            raise InputError(
                "expected sequences, got a data frame",
                hint='pass one column of the data frame, or read("table", frame=..., state=...)',
            )
        if is_graph(data):
            raise InputError(
                "expected sequences, got a graph", hint='pass read("edges", graph=...)'
            )
        if is_masked_array(data):
            return cls.from_python(data.tolist())

        rows: Array | list[Any] = np.asarray(data) if is_array_convertible(data) else list(data)
        if isinstance(rows, np.ndarray) and rows.ndim == 2:
            _check_for_transition_matrix(rows)
            return cls._encode_items(rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1])
        if not len(rows) or not _is_sequence(rows[0]):
            return cls._encode_items(rows, compute_offsets([len(rows)]))
        if not all(map(_is_sequence, rows)):
            raise InputError("expected either states or lists of states, not a mix")
        rows = [row.tolist() if is_masked_array(row) else row for row in rows]
        offsets = compute_offsets(list(map(len, rows)))
        if all(isinstance(row, np.ndarray) for row in rows):
            return cls._encode_items(np.concatenate(rows), offsets)
        return cls._encode_items(list(chain.from_iterable(rows)), offsets)

    @classmethod
    def _encode_items(cls, items: Array | list[object], offsets: Array) -> Sequences:
        """Return the sequences whose concatenated labels are `items`."""
        if isinstance(items, np.ndarray) and items.dtype.kind in "iu" and len(items):
            # Small non-negative integers are their own codes. A negative number is huge when viewed
            # as unsigned, so one pass checks both bounds.
            max_item = int(items.view(items.dtype.str.replace("i", "u")).max())
            if max_item < min(len(items), np.iinfo(items.dtype).max):
                codes = items if items.dtype.kind == "i" else items.astype(np.int64)
                return cls(States(range(max_item + 1)), codes, offsets)
        item_list = items.tolist() if isinstance(items, np.ndarray) else items
        try:
            code_by_item = dict.fromkeys(item_list, GAP)
        except TypeError:
            raise InputError("a state must be text, a number or a tuple") from None
        labels = [_normalize_label(item) for item in code_by_item if not _is_gap(item)]
        integer_labels = [label for label in labels if type(label) is int]
        if len(integer_labels) == len(labels):
            labels[:] = sorted(integer_labels)
        code_by_item.update((label, code) for code, label in enumerate(labels))
        codes = np.fromiter(map(code_by_item.__getitem__, item_list), np.int32, len(item_list))
        return cls(States(labels), codes, offsets)

    @cached_property
    def observed_indices(self) -> Array:
        """The indices of the states that occur."""
        is_observed = np.zeros(len(self.states) + 1, bool)  # GAP indexes the extra, last entry.
        is_observed[self.codes] = True
        return np.flatnonzero(is_observed[:-1])

    def reindex_states(self, states: States) -> Sequences:
        """Return the same sequences as indices into `states`, which must include all that occur."""
        codes = self.codes
        if states != self.states:
            observed_states = self.states.select_states(self.observed_indices)
            new_codes = np.full(len(self.states) + 1, GAP, np.int32)
            new_codes[self.observed_indices] = states.get_indices(observed_states)
            codes = new_codes[codes]
        return Sequences(states, codes, self.offsets, self.weights, times=self.times, ids=self.ids)

    def pad_sequences(self, before: Sequence[object], after: Sequence[object]) -> Sequences:
        """Return each non-empty sequence with the states `before` prepended and `after` appended.

        An added item has the weight of the nearest original item in its sequence.
        """
        offsets = self.offsets[np.append(True, np.diff(self.offsets) > 0)]
        starts, stops = offsets[:-1], offsets[1:]
        sequence_count = len(starts)
        insertion_indices = np.column_stack([starts] * len(before) + [stops] * len(after)).ravel()
        padding_codes = np.tile(self.states.get_indices([*before, *after]), sequence_count)
        codes = np.insert(self.codes.astype(np.int32, copy=False), insertion_indices, padding_codes)
        weights = self.weights
        if weights is not None:
            is_appended = np.tile([False] * len(before) + [True] * len(after), sequence_count)
            weights = np.insert(
                weights, insertion_indices, weights[insertion_indices - is_appended]
            )
        padded_offsets = offsets + (len(before) + len(after)) * np.arange(sequence_count + 1)
        return Sequences(self.states, codes, padded_offsets, weights)

    def summary(self) -> dict[str, int] | Paths:
        """Return only the sizes, so that private data is never committed in a golden file."""
        item_count = int(np.count_nonzero(self.codes != GAP))
        return {"sequences": len(self), "items": item_count, "states": len(self.observed_indices)}

    def to_pandas(self) -> Any:
        """Return a row per item: `sequence`, `step`, `state`, and any `time` and `weight`."""
        pandas = import_pandas()
        lengths = np.diff(self.offsets)
        sequence_ids = np.arange(len(self)) if self.ids is None else self.ids.astype(object)
        labels = pandas.Index(list(self.states), tupleize_cols=False)
        columns = {
            "sequence": np.repeat(sequence_ids, lengths),
            "step": np.arange(len(self.codes)) - np.repeat(self.offsets[:-1], lengths),
            "state": pandas.Categorical.from_codes(self.codes, labels),
            "time": self.times,
            "weight": self.weights,
        }
        return pandas.DataFrame(
            {name: cells for name, cells in columns.items() if cells is not None}
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, key: int | slice) -> Any:
        if isinstance(key, slice):
            return [self[index] for index in range(len(self))[key]]
        index = range(len(self))[key]  # Checks the bounds, and resolves a negative key.
        codes = self.codes[self.offsets[index] : self.offsets[index + 1]].tolist()
        labels = self.states.labels
        return [None if code == GAP else labels[code] for code in codes]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        lengths = np.diff(self.offsets)
        if (lengths != lengths[:1]).any():
            raise ValueError("these sequences differ in length; use .codes and .offsets")
        return np.array(self.codes.reshape(len(self), -1), dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Sequences | list) else NotImplemented

    def __repr__(self) -> str:
        if len(self.codes) <= _MAX_REPR_ITEMS:
            return f"{type(self).__name__}({list(self)})"
        return f"{type(self).__name__}({len(self):,} of {len(self.codes):,} items)"


class Paths(Sequences):
    """Simulated sequences. Unlike data that was read, they appear in full in a result."""

    def summary(self) -> Paths:
        return self


def _check_for_transition_matrix(rows: Array) -> None:
    """Reject a transition matrix passed as sequences, and warn about a likely count matrix."""
    row_count, column_count = rows.shape
    if row_count < 2 or row_count != column_count or rows.dtype.kind not in "iuf":
        return
    if rows.dtype.kind == "f" and (rows % 1 > 0).any() and np.allclose(rows.sum(axis=1), 1):
        raise InputError(
            "these look like probabilities, not sequences",
            hint="pass a transition matrix to Chain",
        )
    if rows.max() >= rows.size:
        emit_note(
            "each row of this square array was read as a sequence; for counts, pass counts=..."
        )


def _is_sequence(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes)


def _is_gap(item: object) -> bool:
    # NaN is not equal to itself, and comparing pandas' NA returns NA, not a boolean.
    equals_itself: object = item == item
    return item is None or not (equals_itself is True or equals_itself is np.True_)


def _normalize_label(item: object) -> object:
    """Convert a NumPy scalar to its Python type, and an integral float to an `int`."""
    if isinstance(item, np.generic):
        item = item.item()
    return int(item) if isinstance(item, float) and item.is_integer() else item
