"""The selected attributes of an XES file's traces and events, as columns."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
lazy import pyarrow as pa

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_process.xml_tags import TagBlock, iterate_tag_blocks, take_cells

_TRACE_DEPTH = 2
_EVENT_DEPTH = 3
_MAX_SAMPLE_KEYS = 200


class ElementColumns:
    """The attributes `selected_keys` of the traces, or of the events, which are at `depth`.

    Attributes:
        count: The number of such elements.
        sample_keys: An ordered set of some of their keys, for suggestions in error messages.
    """

    def __init__(self, depth: int, selected_keys: Collection[str]) -> None:
        self.count = 0
        self.sample_keys: dict[str, None] = {}
        self._depth = depth
        self._is_open = False  # Whether the latest element at `depth` is of this kind.
        self._owners: dict[str, list[Array]] = {key: [] for key in selected_keys}
        self._values: dict[str, list[pa.Array]] = {key: [] for key in selected_keys}

    def has_key(self, key: str) -> bool:
        return bool(self._values[key])

    def build_column(self, key: str) -> pa.ChunkedArray:
        """Return each element's value for `key`, or a null. Of repeated keys, the last counts."""
        values = pa.chunked_array(self._values[key], pa.large_string())
        owners = np.concatenate([np.empty(0, np.int64), *self._owners[key]])
        if np.array_equal(owners, np.arange(self.count)):
            return values
        value_indices = np.full(self.count, -1)
        np.maximum.at(value_indices, owners, np.arange(len(owners)))
        return take_cells(values, value_indices)

    def add_block(self, tags: TagBlock, is_element: Array) -> Array:
        """Add the elements that `is_element` marks. Return each tag's parent among them, or -1."""
        is_sibling = tags.depths == self._depth
        is_open = np.append(self._is_open, is_element[is_sibling])
        element_indices = np.where(is_open, self.count - 1 + np.cumsum(is_open) - is_open[0], -1)
        parents = np.where(tags.depths == self._depth + 1, element_indices[is_sibling.cumsum()], -1)
        self._is_open = bool(is_open[-1])
        self.count += int(np.count_nonzero(is_element))
        self._add_attributes(tags, parents)
        return parents

    def _add_attributes(self, tags: TagBlock, parents: Array) -> None:
        child_indices = np.flatnonzero(parents >= 0)
        if not len(child_indices):
            return
        keys = tags.read_attribute("key", child_indices).dictionary_encode()
        key_codes = np.from_dlpack(keys.indices)
        for code, key in enumerate(keys.dictionary.to_pylist()):
            if key and len(self.sample_keys) < _MAX_SAMPLE_KEYS:
                self.sample_keys[key[:100]] = None
            if key in self._values:
                tag_indices = child_indices[key_codes == code]
                self._owners[key].append(parents[tag_indices])
                self._values[key].append(tags.read_attribute("value", tag_indices))


def parse_xes(
    path: Path, trace_keys: Collection[str], event_keys: Collection[str]
) -> tuple[ElementColumns, ElementColumns, Array]:
    """Return the traces, the events, and the trace index of each event."""
    traces = ElementColumns(_TRACE_DEPTH, trace_keys)
    events = ElementColumns(_EVENT_DEPTH, event_keys)
    trace_indices = []
    for tags in iterate_tag_blocks(path):
        if ((tags.depths == 1) & ~tags.match_name("log")).any():
            raise mk.InputError(f"{path.name} is not XES: expected the root element <log>", "path")
        is_trace = tags.match_name("trace") & (tags.depths == _TRACE_DEPTH)
        is_event = tags.match_name("event")
        trace_indices.append(traces.add_block(tags, is_trace)[is_event])
        if (trace_indices[-1] < 0).any():
            message = f"{path.name} has an event that is not directly inside a trace"
            raise mk.InputError(message, "path")
        events.add_block(tags, is_event)
    if not events.count:
        raise mk.InputError(f"{path.name} has no events", "path")
    return traces, events, np.concatenate(trace_indices)
