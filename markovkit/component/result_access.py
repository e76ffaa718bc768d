"""Access to the fields of any component's result, by name or by path."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType
from typing import Any

import attrs
import numpy as np

from markovkit.component.protocols import has_summary
from markovkit.data.labeled_arrays import Matrix, Table, Vector
from markovkit.data.states import States, format_label
from markovkit.errors import InputError, quoted, suggest_choice


def unwrap_value(value: Any) -> Any:
    """Return the form of `value` that reports and golden files use.

    An array becomes a list, data and models become their `summary()`, and an attrs record becomes
    a dict of its public fields.
    """
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if has_summary(type(value)) and not isinstance(value, States):
        value = value.summary()
    if attrs.has(type(value)):
        names = (field.name for field in attrs.fields(type(value)))
        return {name: getattr(value, name) for name in names if not name.startswith("_")}
    return value


def get_result_fields(result: object) -> dict[str, Any]:
    """Return a step's `result` by field. A result that is not a record has one field, `value`."""
    fields = result.summary() if isinstance(result, States) else unwrap_value(result)
    return fields if isinstance(fields, dict) else {"value": fields}


def resolve_result_path(result: object, parts: Sequence[str]) -> Any:
    """Return the value at the path `parts` in a step's `result`."""
    value = get_result_fields(result) if parts else result
    for depth, part in enumerate(parts):
        value = get_entry(value, part, format_result_path(parts[:depth]) or "the result")
    return value


def get_entry(value: object, key: str, description: str) -> Any:
    """Return the field, labeled entry, table column, or row (by case or index) named `key`.

    `description` names `value` in error messages.
    """
    container = unwrap_value(value)
    if isinstance(container, Vector | Matrix):
        return container[key]
    if isinstance(container, Mapping):
        entry_by_name = {format_label(label): entry for label, entry in container.items()}
        if key not in entry_by_name:
            raise InputError(
                f"{description} has no {quoted(key)}", hint=suggest_choice(key, entry_by_name)
            )
        return entry_by_name[key]
    if isinstance(container, str) or not isinstance(container, Sequence):
        actual = "null" if container is None else "a single value"
        raise InputError(f"{description} is {actual}, so it has no {quoted(key)}")

    is_index = re.fullmatch(r"-?\d{1,18}", key) is not None
    if isinstance(container, Table) and (not is_index or key in container.columns.get("case", ())):
        return container[key]
    length = len(container)
    if not is_index or not -length <= int(key) < length:
        raise InputError(
            f"{description} has {length:,} items, indexed from 0, and no {quoted(key)}"
        )
    return container[int(key)]


def format_result_path(parts: Iterable[str | int]) -> str:
    """Return the path `parts` in scenario syntax, such as `table[0].cost`."""
    return "".join(map(_format_path_part, parts)).removeprefix(".")


def _format_path_part(part: str | int) -> str:
    if isinstance(part, int):
        return f"[{part}]"
    return f".{part}" if re.fullmatch(r"[\w-]+", part) else f'["{part}"]'


def describe_type(value_type: type) -> str:
    """Return a noun phrase for `value_type`, for messages and help: "a chain", "sequences"."""
    if value_type is NoneType:
        return "null"
    if value_type is object:
        return "anything"
    if issubclass(value_type, States):
        return "a space"
    words = re.sub(r"[A-Z]+", r" \g<0>", value_type.__name__).lower().replace("_", " ").strip()
    is_plural = words.endswith("s") and not words.endswith(("ss", "us"))
    if is_plural or not words:
        return words
    return f"an {words}" if words[0] in "aeiou" else f"a {words}"
