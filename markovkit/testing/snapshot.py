"""Deep snapshots of values, for detecting mutation and comparing results."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from pathlib import PurePath
from typing import cast

import attrs
import numpy as np

from markovkit.component.protocols import SupportsSummary, has_summary
from markovkit.component.result_access import format_result_path
from markovkit.data.states import States
from markovkit.numerics.arrays import Array
from markovkit.testing.examples import ContractError

type ValuePath = tuple[str | int, ...]
type Snapshot = dict[ValuePath, object]

_SCALAR_TYPES = (
    str | bytes | int | float | complex | Fraction | range | PurePath | np.generic | None
)


def take_snapshot(value: object, root_name: str) -> Snapshot:
    """Return a copy of every part of `value`, by its path from `root_name`.

    Private attributes may be caches, so they are skipped and `summary()` is recorded instead.
    """
    return dict(_flatten_value(value, (root_name,), ancestor_ids=()))


def _flatten_value(
    value: object, path: ValuePath, ancestor_ids: tuple[int, ...]
) -> Iterator[tuple[ValuePath, object]]:
    if isinstance(value, _SCALAR_TYPES):
        yield path, value
    elif isinstance(value, States):
        yield path, value.labels if isinstance(value.labels, range) else list(value.names)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield path, value.copy()
    elif isinstance(value, set | frozenset):
        yield path, frozenset(value)
    elif id(value) not in ancestor_ids:  # Stop at a reference cycle.
        children = _get_children(value)
        yield path, list(children)
        for key, child in children.items():
            yield from _flatten_value(child, (*path, key), (*ancestor_ids, id(value)))


def _get_children(value: object) -> dict[str | int, object]:
    if isinstance(value, dict):
        return {str(key): item for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return dict(enumerate(value.flat))
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    value_type = type(value)
    names = set(getattr(value, "__dict__", ()))
    if attrs.has(value_type):
        names.update(field.name for field in attrs.fields(value_type))
    children: dict[str | int, object] = {}
    for name in sorted(names):
        is_cached = isinstance(getattr(value_type, name, None), cached_property)
        if not name.startswith("_") and not is_cached:
            children[name] = getattr(value, name)
    if has_summary(value_type):
        children["summary()"] = cast(SupportsSummary, value).summary()
    return children


def assert_snapshots_equal(
    expected: Snapshot, actual: Snapshot, message: str, relative_tolerance: float = 1e-9
) -> None:
    """Raise a `ContractError` with `message` and the first difference, if there is one.

    The default `relative_tolerance` for floats is that of golden files.
    """
    for path, expected_value in expected.items():
        if path not in actual or not _are_equal(expected_value, actual[path], relative_tolerance):
            change = f"{expected_value!r:.80} -> {actual.get(path)!r:.80}"
            single_line = " ".join(change.split())
            raise ContractError(f"{message}; {format_result_path(path)}: {single_line}")


def _are_equal(expected: object, actual: object, relative_tolerance: float) -> bool:
    if isinstance(expected, np.ndarray) or isinstance(actual, np.ndarray):
        return _are_arrays_equal(np.asarray(expected), np.asarray(actual), relative_tolerance)
    if isinstance(expected, float) and isinstance(actual, float | int | Fraction):
        if math.isnan(expected):
            return math.isnan(actual)
        return math.isclose(expected, actual, rel_tol=relative_tolerance)
    return bool(expected == actual)


def _are_arrays_equal(expected: Array, actual: Array, relative_tolerance: float) -> bool:
    dtype_kinds = {expected.dtype.kind, actual.dtype.kind}
    if dtype_kinds == {"f"} and expected.shape == actual.shape:
        return np.allclose(expected, actual, rtol=relative_tolerance, atol=0, equal_nan=True)
    is_datetime = dtype_kinds == {"M"}
    return np.array_equal(expected, actual, equal_nan=is_datetime)
