"""Keys Numba's cache by everything that a kernel's machine code depends on.

Numba invalidates a cached function only when its own file changes, although it also compiles in
the helpers and global constants of other files.
"""

import dis
import hashlib
import sys
from collections.abc import Callable, Iterator
from enum import EnumType
from types import CodeType, FunctionType, ModuleType

import numpy as np

_LIBRARY_NAMES = {"numba", "numpy", *sys.stdlib_module_names}


def copy_with_fingerprint[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Return a copy of `function` whose qualified name ends with a hash of its dependencies.

    Numba names the cache files after the qualified name.
    """
    assert isinstance(function, FunctionType)
    description = repr(list(_describe_value(function, set())))
    fingerprint = hashlib.sha256(description.encode()).hexdigest()[:16]
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = f"{function.__qualname__}_{fingerprint}"
    return copy


def _describe_value(value: object, visited: set[FunctionType]) -> Iterator[object]:
    """Yield values whose `repr` identifies `value`, and is the same in every process."""
    value = getattr(value, "py_func", value)  # The source of a Numba dispatcher.
    match value:
        case FunctionType() if value not in visited and not _is_library(value.__module__):
            visited.add(value)
            yield from _describe_value(tuple(_find_dependencies(value)), visited)
        case CodeType():
            yield value.co_code, value.co_names, value.co_varnames, value.co_exceptiontable
            yield from _describe_value(value.co_consts, visited)
        case tuple():
            yield getattr(value, "_fields", len(value))
            for item in value:
                yield from _describe_value(item, visited)
        case frozenset():
            yield sorted(map(repr, value))
        case np.ndarray():
            yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        case EnumType():
            yield dict(value.__members__)
        case type():
            yield value, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
        case _:
            yield getattr(value, "__name__", value)


def _find_dependencies(function: FunctionType) -> Iterator[object]:
    """Yield the code, defaults, closure and globals of `function`, and the module attributes."""
    yield function.__code__
    yield function.__defaults__
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    value = None
    for instruction in _iterate_instructions(function.__code__):
        if instruction.opname == "LOAD_GLOBAL":
            value = function.__globals__.get(instruction.argval)
            yield value
        elif instruction.opname == "LOAD_ATTR" and isinstance(value, ModuleType):
            value = getattr(value, instruction.argval, None)
            yield value
        elif instruction.opname != "EXTENDED_ARG":
            value = None


def _iterate_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_instructions(constant)


def _is_library(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in _LIBRARY_NAMES
