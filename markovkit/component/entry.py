"""A registered component: its validated class, or a manifest record that imports it on demand."""

import importlib
import inspect
from functools import cached_property
from types import NoneType
from typing import Any

import attrs

from markovkit.component.base import (
    COMPONENT_KINDS,
    Executor,
    Reader,
    StateSpace,
    Sweep,
    SweepResult,
    View,
)
from markovkit.component.manifest_record import ManifestRecord
from markovkit.component.type_introspection import (
    get_type_arguments,
    list_allowed_types,
    list_annotated_names,
)
from markovkit.data.states import States
from markovkit.errors import InputError, listed, quoted

RESERVED_STEP_KEYS = ("of", "expect", "golden", "seed")

_BASE_CLASSES: dict[str, type] = {**COMPONENT_KINDS, "executor": Executor, "view": View}
_EXAMPLE_TYPE_ARGUMENTS = {
    "read": "Sequences",
    "estimate": "Sequences, Chain",
    "solve": "Chain, MyResult",
    "sample": "Chain, MyResult",
    "view": "MyResult",
}


@attrs.frozen
class ComponentEntry:
    """A registered class. Only `cls`, `input_types` and `result_type` import it."""

    verb: str
    name: str
    plugin: str
    _source: type | ManifestRecord

    @classmethod
    def from_class(cls, verb: str, name: str, component_class: type, plugin: str) -> ComponentEntry:
        """Validate `component_class` and return its entry. An invalid one raises `TypeError`."""
        _validate_component_class(verb, name, component_class)
        _get_signature_types(verb, component_class)
        return cls(verb, name, plugin, component_class)

    @cached_property
    def cls(self) -> Any:
        if isinstance(self._source, type):
            return self._source
        try:
            return getattr(importlib.import_module(self._source.package), self._source.class_name)
        except ImportError as error:
            message = f"the plugin {quoted(self.plugin)} failed to load: {error}"
            raise InputError(message) from error

    @cached_property
    def input_types(self) -> tuple[type, ...]:
        """The declared input types, which include `NoneType` if the input is optional."""
        return _get_signature_types(self.verb, self.cls)[0]

    @cached_property
    def result_type(self) -> type:
        result_types = _get_signature_types(self.verb, self.cls)[1]
        return result_types[0] if len(result_types) == 1 else object

    @cached_property
    def is_input_optional(self) -> bool:
        return not self._get_plugin_input_names() and NoneType in self.input_types

    @cached_property
    def takes_input(self) -> bool:
        return bool(self._get_plugin_input_names()) or set(self.input_types) != {NoneType}

    @cached_property
    def instead_of_input(self) -> tuple[str, ...]:
        return () if self._get_plugin_input_names() else self.cls.instead_of_input

    def may_accept(self, actual_type: type) -> bool:
        """Return False if the manifest shows that the class does not take an `actual_type`.

        `actual_type` is `object` if it is known only at run time.
        """
        input_names = self._get_plugin_input_names()
        if not input_names or actual_type is object:
            return True
        return any(base.__name__ in input_names for base in actual_type.__mro__)

    def _get_plugin_input_names(self) -> tuple[str, ...]:
        return () if isinstance(self._source, type) else self._source.plugin_input_names

    def __str__(self) -> str:
        return f"{self.verb}: {self.name}"


def _validate_component_class(verb: str, name: str, cls: object) -> None:
    base = _BASE_CLASSES[verb]
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise TypeError(f"{quoted(name)} must be a subclass of markovkit.{base.__name__}")
    if inspect.isabstract(cls):
        missing_methods = listed(sorted(vars(cls)["__abstractmethods__"]))
        raise TypeError(f"{cls.__name__} does not implement the method {missing_methods}")
    # `attrs.has` accepts an undecorated subclass, whose own fields would not become options.
    has_ignored_fields = "__attrs_attrs__" not in vars(cls) and bool(list_annotated_names(cls))
    if verb in COMPONENT_KINDS and (has_ignored_fields or not attrs.has(cls)):
        raise TypeError(f"{cls.__name__} needs the decorator @attrs.frozen")
    for field in vars(cls).get("__attrs_attrs__", ()):
        if field.alias in RESERVED_STEP_KEYS:
            raise TypeError(
                f'{cls.__name__} must rename its option "{field.alias}", a reserved step key'
            )


def _get_signature_types(verb: str, cls: type) -> tuple[tuple[type, ...], tuple[type, ...]]:
    """Return the input types and the result types that `cls` declares to its base class."""
    base = _BASE_CLASSES[verb]
    type_arguments = get_type_arguments(cls, base)
    implied_signatures: dict[type, tuple[object, ...]] = {
        StateSpace: (None, States),
        Reader: (None, *type_arguments),
        Sweep: (None, SweepResult),
        Executor: (None, None),
        View: (*type_arguments, None),
    }
    signature = implied_signatures.get(base, type_arguments)
    if len(signature) != 2:
        raise TypeError(
            f"{cls.__name__} must declare its type arguments, as in "
            f"class {cls.__name__}({base.__name__}[{_EXAMPLE_TYPE_ARGUMENTS[verb]}])"
        )
    input_types, result_types = map(list_allowed_types, signature)
    for member in (*input_types, *result_types):
        if not isinstance(member, type):
            raise TypeError(f"a type argument of {cls.__name__} must be a class, not {member!r}")
    return input_types, result_types
