"""Size and memory limits, which are checked before a computation starts."""

import functools
import os
from contextlib import suppress
from pathlib import Path

from markovkit.errors import InputError

MAX_STATES = 100_000_000
MAX_ORDER = 100
# A result field of size states^2 is omitted if it would have more entries than this.
MAX_FIELD_ENTRIES = 1_000_000

_GIB = 2**30
_DEFAULT_MACHINE_MEMORY = 16 * _GIB
_MAX_UNCHECKED_BYTES = 64 * 2**20
_CGROUP_LIMIT_FILES = ("memory.max", "memory/memory.limit_in_bytes")  # Versions 2 and 1.


@functools.cache
def get_machine_memory() -> int:
    """Return the physical memory in bytes, or the container's limit if that is lower."""
    limits = []
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf.
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for name in _CGROUP_LIMIT_FILES:
        with suppress(ValueError, OSError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits, default=_DEFAULT_MACHINE_MEMORY)


def require_memory(byte_count: int, description: str, hint: str | None = None) -> None:
    """Raise an `InputError` if `byte_count` exceeds 80% of the machine's memory.

    `description` is a noun phrase for what needs the memory, and `hint` says how to need less.
    """
    if byte_count > _MAX_UNCHECKED_BYTES and byte_count > get_machine_memory() * 4 // 5:
        size = f"{byte_count / _GIB:,.1f} GiB" if byte_count < 2**60 else "over a billion GiB"
        raise InputError(
            f"{description} would need {size} of memory, and this machine has "
            f"{get_machine_memory() / _GIB:.1f} GiB",
            hint=hint,
        )


def require_state_count(count: int) -> None:
    if count > MAX_STATES:
        raise InputError(f"the state space is too large: the limit is {MAX_STATES:,} states")
