"""`read: xes`: an event log in the XES format."""

from collections.abc import Mapping
from pathlib import Path

import attrs
import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

import markovkit as mk
from markovkit.toolkit import (
    Array,
    EventLogOptions,
    LabelColumn,
    MemorySource,
    build_filters,
    listed,
    quoted,
    read_event_log,
    suggest_choice,
)
from markovkit_process.xes_parser import parse_xes
from markovkit_process.xml_tags import take_cells

_NAME_KEY = "concept:name"
_TIMESTAMP_KEY = "time:timestamp"
_LIFECYCLE_KEY = "lifecycle:transition"
_DEFAULT_LIFECYCLE = "complete"
# These column names cannot collide with a key, since XML does not allow the character NUL.
_TRACE_COLUMN, _STATE_COLUMN = "\0trace", "\0state"


@attrs.frozen(kw_only=True)
class XesReader(EventLogOptions, mk.Reader[mk.Sequences]):
    """The cases (traces) of an event log in XES, the standard format of process mining tools.

    The file is streamed, so memory use depends on the number of events, not on their attributes.
    Events are read like the rows of a table whose columns are their attributes. In a filter, an
    event without the attribute inherits it from its trace, and "case:name" is the trace's "name".

    Options:
        path: An .xes file, which may be compressed.
        state: The event attribute that holds the activity. Several are joined with "+".
        id: The trace attribute that holds the case id.
        time: The event attribute that holds the timestamp, or "none" to keep the file's order.
        lifecycle: The lifecycle transitions to read, such as "complete", or "all". It is required
            if the log has several, unless "state" includes lifecycle:transition. An event without
            a transition is "complete".
    """

    path: Path
    state: tuple[str, ...] = (_NAME_KEY,)
    id: str = _NAME_KEY
    time: str = _TIMESTAMP_KEY
    lifecycle: tuple[str, ...] = ()

    def check(self) -> None:
        if not self.state:
            raise mk.InputError("expected at least one attribute", "state")

    def read(self, context: mk.Context) -> mk.Sequences:
        events = _EventTable(self)
        event_indices = np.flatnonzero(events.match_lifecycles())
        trace_indices = events.trace_indices[event_indices]
        columns = {key: events.build_filter_column(key) for key in _list_filter_keys(self)}
        columns[_STATE_COLUMN] = events.build_state_column()
        roles = {"id": _TRACE_COLUMN, "state": _STATE_COLUMN}
        if (timestamps := events.build_time_column(event_indices)) is not None:
            columns[self.time], roles["time"] = timestamps, self.time
        if len(event_indices) < len(events.trace_indices):
            columns = {name: _select_cells(cells, event_indices) for name, cells in columns.items()}
        source = _EventSource({**columns, _TRACE_COLUMN: trace_indices}, events, event_indices)
        log = read_event_log(source, roles, self._move_lifecycle_filter())
        if empty_count := np.count_nonzero(np.bincount(trace_indices, None, len(events.ids)) == 0):
            context.note(f"{empty_count:,} trace(s) with no events to read were excluded")
        assert log.ids is not None
        case_ids = map(events.ids.__getitem__, log.ids.astype(np.int64).tolist())
        log.ids[:] = [case_id or str(number) for number, case_id in enumerate(case_ids, 1)]
        return log

    def _move_lifecycle_filter(self) -> XesReader:
        """Return options in which, as with `lifecycle`, a filter on it leaves durations defined."""
        if _LIFECYCLE_KEY not in self.where or _LIFECYCLE_KEY in self.where_rows:
            return self
        where = dict(self.where)
        where_rows = {**self.where_rows, _LIFECYCLE_KEY: where.pop(_LIFECYCLE_KEY)}
        return attrs.evolve(self, where=where, where_rows=where_rows)


type _Column = pa.ChunkedArray | list[str]


class _EventTable:
    """The attributes that `options` refer to, for every event in the file."""

    def __init__(self, options: XesReader) -> None:
        self._options = options
        self.file_name = options.path.name
        filter_keys = _list_filter_keys(options)
        trace_keys = [options.id, *filter_keys, *(key.removeprefix("case:") for key in filter_keys)]
        event_keys = [*options.state, options.time, _LIFECYCLE_KEY, *filter_keys]
        self._traces, self._events, self.trace_indices = parse_xes(
            options.path, trace_keys, event_keys
        )
        self._validate_keys()
        self.ids = _encode_labels(self._traces.build_column(options.id)).list_cells()
        # An unmarked event gets the file's own letter case, such as COMPLETE.
        texts, codes = _encode_labels(self._events.build_column(_LIFECYCLE_KEY))
        marked_texts = (text for text in texts if text.lower() == _DEFAULT_LIFECYCLE)
        default_text = next(marked_texts, _DEFAULT_LIFECYCLE)
        self._lifecycles = LabelColumn([text or default_text for text in texts], codes)

    def _validate_keys(self) -> None:
        """Raise if an option names an absent attribute. The default id and time are optional."""
        options, traces, events = self._options, self._traces, self._events
        checks = [("state", key, events.has_key(key)) for key in options.state]
        if options.id != _NAME_KEY:
            checks.append(("id", options.id, traces.has_key(options.id)))
        if options.time not in (_TIMESTAMP_KEY, "none"):
            checks.append(("time", options.time, events.has_key(options.time)))
        for option, conditions in _get_conditions(options).items():
            for key in conditions:
                is_trace_key = traces.has_key(key) or traces.has_key(key.removeprefix("case:"))
                checks.append((option, key, is_trace_key or events.has_key(key)))
        for option, key, is_present in checks:
            if not is_present:
                choices = (traces if option == "id" else events).sample_keys
                if option.startswith("where"):
                    choices = events.sample_keys | traces.sample_keys
                message = f"{self.file_name} has no attribute {quoted(key)}"
                raise mk.InputError(message, option, hint=suggest_choice(key, choices))

    def match_lifecycles(self) -> Array:
        """Return the mask of the events that the option `lifecycle` selects."""
        options, texts = self._options, self._lifecycles.texts
        transitions = list(dict.fromkeys(text.lower() for text in texts))
        for value in options.lifecycle:
            if value.lower() not in ("all", *transitions):
                message = f"no event has the lifecycle transition {quoted(value)}"
                raise mk.InputError(message, "lifecycle", hint=suggest_choice(value, transitions))
        is_distinguished = _LIFECYCLE_KEY in (*options.state, *options.where, *options.where_rows)
        if len(transitions) > 1 and not options.lifecycle and not is_distinguished:
            raise mk.InputError(
                f"{self.file_name} has the lifecycle transitions {listed(transitions, 4)}, so one "
                "activity may be logged twice",
                "path",
                hint='set "lifecycle" to one of them or to "all", or distinguish them with '
                f'"state: [{_NAME_KEY}, {_LIFECYCLE_KEY}]"',
            )
        selected = {value.lower() for value in options.lifecycle or ["all"]}
        return self._lifecycles.match_rows(
            {text for text in texts if "all" in selected or text.lower() in selected}
        )

    def build_state_column(self) -> _Column:
        columns = [self._build_event_column(key) for key in self._options.state]
        if len(columns) == 1:
            return columns[0]
        rows = zip(*map(_list_cells, columns), strict=True)
        return ["+".join(values) if all(values) else "" for values in rows]

    def build_filter_column(self, key: str) -> _Column:
        if key == _LIFECYCLE_KEY:
            return self._build_event_column(key)
        trace_values = pc.coalesce(
            *map(self._traces.build_column, [key, key.removeprefix("case:")])
        )
        inherited_values = take_cells(trace_values, self.trace_indices)
        return pc.coalesce(self._events.build_column(key), inherited_values)

    def _build_event_column(self, key: str) -> _Column:
        is_lifecycle = key == _LIFECYCLE_KEY
        return self._lifecycles.list_cells() if is_lifecycle else self._events.build_column(key)

    def build_time_column(self, event_indices: Array) -> pa.ChunkedArray | None:
        """Return the timestamps, or None if no event that is read has one."""
        options = self._options
        if options.time == "none" or not self._events.has_key(options.time):
            return None
        timestamps = self._events.build_column(options.time)
        if not timestamps.null_count and pc.min(pc.binary_length(timestamps)).as_py():
            return timestamps
        filters = build_filters(options.where, options.letter_case)
        for column_filter in filters + build_filters(options.where_rows, options.letter_case):
            cells = _select_cells(self.build_filter_column(column_filter.column), event_indices)
            event_indices = event_indices[column_filter.match_texts(_list_cells(cells))]
        is_untimed = _encode_labels(timestamps).match_rows({""})[event_indices]
        if is_untimed.all():
            return None
        if is_untimed.any():
            raise mk.InputError(
                f"{self.describe_event(event_indices[is_untimed.argmax()])} has no "
                f"{quoted(options.time)}, so its case cannot be sorted",
                "path",
                hint='set "time: none" to keep the order of the file',
            )
        return timestamps

    def describe_event(self, event_index: int) -> str:
        trace_index = self.trace_indices[event_index]
        event_number = event_index - self.trace_indices.searchsorted(trace_index) + 1
        trace = quoted(name) if (name := self.ids[trace_index]) else f"{trace_index + 1:,}"
        return f"event {event_number:,} of trace {trace} in {self.file_name}"


class _EventSource(MemorySource):
    """The `columns` of the events at `event_indices`."""

    def __init__(
        self, columns: Mapping[str, _Column | Array], events: _EventTable, event_indices: Array
    ) -> None:
        super().__init__(columns, events.file_name)
        self._events = events
        self._event_indices = event_indices

    def describe_row(self, row_number: int) -> str:
        return self._events.describe_event(self._event_indices[row_number - 1])


def _get_conditions(options: XesReader) -> dict[str, Mapping[str, tuple[str, ...]]]:
    return {name: getattr(options, name) for name in ("where", "where_rows", "where_first")}


def _list_filter_keys(options: XesReader) -> list[str]:
    return [key for conditions in _get_conditions(options).values() for key in conditions]


def _encode_labels(cells: pa.ChunkedArray) -> LabelColumn:
    """Return the trimmed `cells`, with "" for a null. A text may occur under several codes."""
    encoded = cells.combine_chunks().dictionary_encode("encode")
    texts = [(text or "").strip() for text in encoded.dictionary.to_pylist()]
    return LabelColumn(texts, np.from_dlpack(encoded.indices))


def _list_cells(cells: _Column) -> list[str]:
    return cells if isinstance(cells, list) else _encode_labels(cells).list_cells()


def _select_cells(cells: _Column, indices: Array) -> _Column:
    if isinstance(cells, list):
        return [cells[index] for index in indices.tolist()]
    return take_cells(cells, indices)
