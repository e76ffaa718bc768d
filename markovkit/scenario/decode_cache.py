"""The decoded values that a sweep reuses, because no swept parameter affects them."""

from collections.abc import Hashable


class DecodeCache(dict[frozenset[str], dict[Hashable, object]]):
    """For each set of overridden parameters, the constant values by (decoder, node)."""

    def __reduce__(self) -> tuple[type[DecodeCache], tuple[()]]:
        return DecodeCache, ()  # The keys compare by identity, so a worker fills its own.
