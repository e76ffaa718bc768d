"""State spaces: ordered labels, and the mapping between labels and indices."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from markovkit.errors import InputError, UnknownStateError, listed, quoted, suggest_choice
from markovkit.numerics.arrays import Array

Label = str | int
State = Label | tuple[Label, ...]

START = "(start)"
END = "(end)"

# Longer text is not parsed as an integer label, since `int` rejects thousands of digits.
_MAX_INTEGER_LABEL_LENGTH = 29


def format_label(label: object) -> str:
    return " | ".join(map(str, label)) if isinstance(label, tuple | list) else str(label)


class States(Sequence[Any]):
    """An ordered set of labels. Labels are compared as text, so 10 and "10" are the same state.

    A label is never interpreted as an index: with the labels 10 and 20, there is no state 0.
    """

    def __init__(self, labels: Iterable[object]) -> None:
        if isinstance(labels, np.ndarray):
            labels = labels.tolist()
        self._labels: Sequence[object] = labels if isinstance(labels, range) else tuple(labels)
        if not isinstance(labels, range):
            self._require_distinct_names()

    @classmethod
    def from_labels(cls, labels: Iterable[object]) -> States:
        """Return `labels` as a `States`, without a copy if it is one already."""
        return labels if isinstance(labels, States) else cls(labels)

    from_python = from_labels

    @property
    def labels(self) -> Sequence[Any]:
        return self._labels

    @property
    def size(self) -> int:
        return len(self)

    @cached_property
    def names(self) -> list[str]:
        """The labels as text."""
        return [label if type(label) is str else format_label(label) for label in self.labels]

    @cached_property
    def _index_by_name(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self)), strict=True))

    def _require_distinct_names(self) -> None:
        if len(self._index_by_name) < len(self):
            [(duplicate_name, _)] = Counter(self.names).most_common(1)
            raise InputError(f"two states are named {quoted(duplicate_name)}")

    def find_index(self, state: object) -> int | None:
        """Return the index of `state`, or None if there is no such state."""
        labels = self.labels
        if not isinstance(labels, range):
            return self._index_by_name.get(state if type(state) is str else format_label(state))
        label = state if type(state) is int else _parse_integer_label(format_label(state))
        return labels.index(label) if label is not None and label in labels else None

    def index(self, state: object, *_: int) -> int:
        """Return the index of `state`, or raise an `InputError` that suggests the closest name."""
        index = self.find_index(state)
        if index is not None:
            return index
        name = self._format_state(state)
        hint: str | None
        if isinstance(self.labels, range) and self.labels:
            hint = f"the states are the numbers {self.labels[0]} to {self.labels[-1]}"
        else:
            hint = suggest_choice(name, self.names)
        raise UnknownStateError(name, hint=hint)

    def get_indices(self, states: Iterable[object]) -> Array:
        return np.array([self.index(state) for state in states], np.int64)

    def select_states(self, indices: Array) -> States:
        """Return the states at `indices`, which must be distinct, in that order."""
        # Bypass the constructor's duplicate check: it builds a dict that is rarely needed.
        selection = States(range(0))
        selection._labels = tuple(map(self.labels.__getitem__, indices.tolist()))
        return selection

    def summary(self) -> dict[str, int]:
        return {"size": self.size}

    def _format_state(self, state: object) -> str:
        return format_label(state)

    def __len__(self) -> int:
        return len(self._labels)

    def __getitem__(self, index: Any) -> Any:
        return self.labels[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __contains__(self, state: object) -> bool:
        return self.find_index(state) is not None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, States | list | tuple | range):
            return NotImplemented
        return self is other or self.names == [format_label(label) for label in other]

    def __hash__(self) -> int:
        return len(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}([{listed(self.labels)}])"


class ProductStates(States):
    """States with one component from each factor, labeled `a | b`. Labels are built lazily.

    `codes` has a row for each state, which holds an index into each of `factors`.
    """

    separator = " | "

    def __init__(self, factors: Sequence[States], codes: Array) -> None:
        self.factors = tuple(factors)
        self.codes = codes
        # Two labels can be equal only if a component contains the delimiter.
        delimiter = self.separator.strip()
        if any(delimiter in name for factor in set(factors) for name in factor.names):
            self._require_distinct_names()

    @cached_property
    def labels(self) -> Sequence[str]:
        columns = [
            np.array(factor.names, object)[factor_codes].tolist()
            for factor, factor_codes in zip(self.factors, self.codes.T, strict=True)
        ]
        return list(map(self.separator.join, zip(*columns, strict=True)))

    def find_index(self, state: object) -> int | None:
        name = self._format_state(state)
        index = self._index_by_name.get(name)
        if index is not None:
            return index
        # Accept any spacing around the delimiter, such as a|b.
        components = name.split(self.separator.strip())
        return self._index_by_name.get(self.separator.join(map(str.strip, components)))

    def _format_state(self, state: object) -> str:
        if isinstance(state, tuple | list):
            return self.separator.join(map(format_label, state))
        return str(state)

    def __len__(self) -> int:
        return len(self.codes)


class Histories(ProductStates):
    """The states of a higher-order chain: the last `order` states of `base`, oldest first.

    They are labeled `sun > rain`. The past is irrelevant once the chain is absorbed, so each base
    state in `absorbing_indices` has a single history.
    """

    separator = " > "

    def __init__(self, base: States, codes: Array, absorbing_indices: Iterable[int] = ()) -> None:
        self.base = base
        self.order: int = codes.shape[1]
        self.absorbing_indices = frozenset(absorbing_indices)
        super().__init__([base] * self.order, codes)

    def select_states(self, indices: Array) -> Histories:
        return Histories(self.base, self.codes[indices], self.absorbing_indices)

    def find_index(self, state: object) -> int | None:
        """Return the index of `state`, which is padded with `START` or truncated to `order`."""
        index = super().find_index(state)
        if index is not None:
            return index
        history = list(state) if isinstance(state, tuple | list) else [state]
        if history and self.base.find_index(history[-1]) in self.absorbing_indices:
            return super().find_index([history[-1]] * self.order)
        padded_history = [START] * self.order + history
        return super().find_index(padded_history[-self.order :])

    def index(self, state: object, *_: int) -> int:
        index = self.find_index(state)
        if index is not None:
            return index
        history = self._split_history(state)
        self.base.get_indices(history)  # Raises if a component is not a base state.
        if len(history) < self.order and START not in self.base:
            example = ", ".join(self.base.names[code] for code in self.codes[0])
            raise InputError(
                f"this chain has order {self.order}, so it needs the latest {self.order} states, "
                f"oldest first, such as [{example}]"
            )
        raise InputError(
            f"the history {quoted(self._format_state(history))} is not a state of this chain"
        )

    def _split_history(self, state: object) -> Sequence[object]:
        if isinstance(state, tuple | list):
            return state
        if state in self.base:
            return [state]
        return [component.strip() for component in str(state).split(self.separator.strip())]


def _parse_integer_label(name: str) -> int | None:
    """Return the integer whose canonical text is `name`, or None: "7" is 7, but "07" is not."""
    if len(name) > _MAX_INTEGER_LABEL_LENGTH or not name.removeprefix("-").isdecimal():
        return None
    label = int(name)
    return label if str(label) == name else None
