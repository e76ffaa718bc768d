"""The conversions that let one step's result serve as another step's input."""

from operator import methodcaller
from typing import Protocol, cast, runtime_checkable

from markovkit.data.labeled_arrays import Table
from markovkit.data.sequences import Sequences
from markovkit.data.states import States
from markovkit.models.discrete_chain import Chain


@runtime_checkable
class SupportsChain(Protocol):
    def as_chain(self) -> Chain: ...


@runtime_checkable
class SupportsSequences(Protocol):
    def as_sequences(self) -> Sequences: ...


@runtime_checkable
class SupportsStates(Protocol):
    def as_states(self) -> States: ...


@runtime_checkable
class SupportsTable(Protocol):
    def as_table(self) -> Table: ...


# Target type: (the protocol that a source must implement, the call that converts it).
_CONVERSIONS: dict[type, tuple[type, methodcaller]] = {
    Chain: (SupportsChain, methodcaller("as_chain")),
    Sequences: (SupportsSequences, methodcaller("as_sequences")),
    States: (SupportsStates, methodcaller("as_states")),
    Table: (SupportsTable, methodcaller("as_table")),
}


def is_convertible(source_type: type, target_type: type) -> bool:
    """Return whether `convert_value` can make a `target_type` from a `source_type`."""
    if issubclass(source_type, target_type):
        return True
    return target_type in _CONVERSIONS and issubclass(source_type, _CONVERSIONS[target_type][0])


def convert_value[T](value: object, target_type: type[T]) -> T:
    """Return `value` as a `target_type`. The caller has checked `is_convertible`."""
    if isinstance(value, target_type):
        return value
    _, convert = _CONVERSIONS[target_type]
    return cast(T, convert(value))
