"""Defects in a component: attributing an exception to its plugin, and validating result types."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import islice
lazy import traceback

import attrs
import numpy as np

from markovkit.component.result_access import format_result_path, get_result_fields, unwrap_value
from markovkit.data.labeled_arrays import Matrix, Table, Vector
from markovkit.data.sequences import Sequences
from markovkit.data.states import States
from markovkit.errors import quoted
from markovkit.numerics.csr_matrix import Sparse
from markovkit.registry import CORE_PLUGIN, ComponentEntry, Registry
from markovkit.scenario.plan import Step

# A run validates only this many items of each list, so the cost is independent of its length.
_MAX_VALIDATED_ITEMS = 8
# The limit for the items of a mapping is this many times that for a list.
_MAPPING_ITEM_FACTOR = 8
_LEAF_TYPES = (str, int, float, Fraction, States, Sequences, Vector, Matrix, type(None))
_SUPPORTED_TYPES_HINT = (
    "a result holds numbers, strings, Vector, Matrix, Table, and lists, dicts and attrs classes "
    "of these; any other class needs a method summary() that returns them"
)


class _AttributionNote(str):
    """The exception note that names the failing component. An exception has at most one."""

    __slots__ = ()


def attribute_exception(error: Exception, step: Step, registry: Registry) -> None:
    """Add a note to `error` with the location of `step`, the failing component and its plugin.

    If `error` is already attributed, `step` is a sweep that was repeating the failing step.
    """
    prefix = f"{step.options.location}: " if step.name else ""
    if any(isinstance(note, _AttributionNote) for note in getattr(error, "__notes__", ())):
        error.add_note(f"{prefix}while the step {quoted(step.name)} was repeating it")
        return
    if step.name:
        prefix += f"the step {quoted(step.name)} failed "
    entry = _find_innermost_plugin_entry(error, registry) or step.entry
    error.add_note(_AttributionNote(f"{prefix}in {_describe_component(entry)}"))


def _find_innermost_plugin_entry(error: Exception, registry: Registry) -> ComponentEntry | None:
    """Search the traceback, since a core component may call a plugin's that is its option."""
    entries_by_class = {entry.cls: entry for entry in registry.entries}
    innermost_entry = None
    for frame, _ in traceback.walk_tb(error.__traceback__):
        entry = entries_by_class.get(type(frame.f_locals.get("self")))
        if entry is not None and entry.plugin != CORE_PLUGIN:
            innermost_entry = entry
    return innermost_entry


def _describe_component(entry: ComponentEntry) -> str:
    return f'"{entry}", from the plugin {entry.plugin}'


def validate_result_types(result: object, step: Step) -> None:
    """Raise an `InputError` if reports and golden files cannot represent `result`."""
    message = next(
        find_result_type_errors(result, step.entry.result_type, _MAX_VALIDATED_ITEMS), None
    )
    if message is not None:
        component = _describe_component(step.entry)
        raise step.options.make_error(
            f"the step {quoted(step.name)} failed in {component}: {message}"
        )


def find_result_type_errors(
    result: object, declared_type: type, max_items: int | None = None
) -> Iterator[str]:
    """Yield a message for each value in `result` whose type is unsupported.

    Args:
        result: The value that a component returned.
        declared_type: The result type that the component's class declares.
        max_items: The number of items to validate in each list, or None for all.
    """
    is_record_type = attrs.has(declared_type) or declared_type is States
    if is_record_type and not isinstance(result, declared_type):
        actual = "None" if result is None else f"the type {type(result).__name__}"
        yield f"it returned {actual}, but its class declares {declared_type.__name__}"
    for field_name, value in get_result_fields(result).items():
        for path, value_type in _find_unsupported_values(value, (field_name,), max_items):
            is_root = value is result and len(path) == 1
            subject = "its result" if is_root else quoted(format_result_path(path))
            yield f"{subject} has the type {value_type.__name__}; {_SUPPORTED_TYPES_HINT}"


def _find_unsupported_values(
    value: object, path: tuple[str | int, ...], max_items: int | None
) -> Iterator[tuple[tuple[str | int, ...], type]]:
    if isinstance(value, Vector):
        value = value.array
    elif isinstance(value, Matrix):
        value = value.storage.data if isinstance(value.storage, Sparse) else value.storage
    if isinstance(value, np.ndarray) and value.ndim:
        value = value[:max_items] if value.dtype == object else value[:1]
    value = unwrap_value(value)
    if isinstance(value, _LEAF_TYPES):
        return
    items: Iterable[tuple[str | int, object]]
    if isinstance(value, Mapping | Table):
        mapping = value.columns if isinstance(value, Table) else value
        max_keys = None if max_items is None else _MAPPING_ITEM_FACTOR * max_items
        items = ((str(key), item) for key, item in islice(mapping.items(), max_keys))
    elif isinstance(value, Sequence) and not isinstance(value, bytes):
        items = enumerate(islice(value, max_items))
    else:
        yield path, type(value)
        return
    for key, item in items:
        yield from _find_unsupported_values(item, (*path, key), max_items)
