"""Conversion of a table with one row per observation to sequences."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import attrs
import numpy as np

from markovkit.data.interop import Frame
from markovkit.data.sequences import Sequences
from markovkit.errors import InputError, emit_note, quoted
from markovkit.io.tables.data_table import DataTable, open_table
from markovkit.io.tables.labels import (
    LabelColumn,
    LabelOptions,
    LetterCaseMode,
    find_zero_padded_pair,
    is_total_label,
    merge_spellings,
)
from markovkit.io.tables.log_sequences import DatedSequences, TruncatedSequences
from markovkit.io.tables.row_filter import ColumnFilter, build_filters
from markovkit.io.tables.row_order import compute_row_order, validate_tie_order
from markovkit.io.tables.source import Delimited, TableSource
from markovkit.io.tables.time_formats import TimeParser
from markovkit.io.tables.time_intervals import TimeIntervals
from markovkit.io.tables.time_notation import TimeNotation
from markovkit.numerics.arrays import Array, compute_offsets
from markovkit.numerics.counting_sort import gather_values

_ROUNDED_ID_PATTERN = r"(?m)^\d[.,]\d+[eE]\+\d\d$"

type _Rows = dict[str, Array]  # The columns by role. "state" and "id" hold codes.


@attrs.frozen(kw_only=True, slots=False)
class EventLogOptions(LabelOptions):
    """
    Options:
        where: {column: value or values}. Only matching rows are read. If that removes a part of a
            sequence, a step that computes durations requires "where_rows" or "where_first".
        where_rows: As "where", and durations are measured between the matching rows.
        where_first: As "where", but keeps the whole sequences whose first row matches.
        time_format: The format of the times, such as %d/%m/%Y, if it is ambiguous; or "number",
            or "duration".
        time_zones: {zone name: hours east of UTC}, for an ambiguous name such as CST or IST.
        ties: Rows with one time "keep" the file's order, or "reverse" it. By default they keep
            it, and it is an error if the file has its newest rows first, or is a regular series.
    """

    where: Mapping[str, tuple[str, ...]] = attrs.Factory(dict)
    where_rows: Mapping[str, tuple[str, ...]] = attrs.Factory(dict)
    where_first: Mapping[str, tuple[str, ...]] = attrs.Factory(dict)
    time_format: str | None = None
    time_zones: Mapping[str, float] = attrs.Factory(dict)
    ties: Literal["keep", "reverse"] | None = None


@attrs.frozen(kw_only=True, slots=False)
class SeriesOptions:
    """
    Options:
        max_gap: A longer interval begins a new sequence: "30 min", "2 days", "1 weekday", a number
            (of days, or of the time column's own unit) or "none".
        repeats: Whether to "keep" or "drop" a row with the time and state of the one before. By
            default it is kept among events, and an error in a regular series or if every
            row is repeated.
        id_letter_case: As "letter_case", for the ids. By default it has the same value.
        missing_ids: Whether to "drop" the rows whose id is empty, listed in "missing" or rounded
            as in 1.2E+15, or to "keep" such ids as written.
    """

    max_gap: float | str | None = None
    repeats: Literal["keep", "drop"] | None = None
    id_letter_case: LetterCaseMode | None = None
    missing_ids: Literal["error", "drop", "keep"] = "error"


def read_event_log(
    source: Path | Frame | TableSource,
    columns: Mapping[str, str | Sequence[str]],
    options: EventLogOptions,
    series_options: SeriesOptions | None = None,
    format_options: Delimited | None = None,
) -> Sequences:
    """Return the sequences in a table, with the rows of each sorted by time.

    Args:
        source: The table.
        columns: The column names of "state" and, optionally, "id", "time" and "weight".
        options: The rules for labels, filters and times.
        series_options: The rules for ids and regular series. If None, the rows are known to be
            events and the ids to be exact, so neither is checked.
        format_options: The options of the file format.
    """
    filters = build_filters(options.where, options.letter_case)
    filters += build_filters(options.where_rows, options.letter_case, "where_rows")
    first_row_filters = build_filters(options.where_first, options.letter_case, "where_first")
    filter_by_role = {f"where_first{index}": item for index, item in enumerate(first_row_filters)}
    all_columns = {**columns, **{role: item.column for role, item in filter_by_role.items()}}
    has_durations = "id" in columns and "time" in columns
    with open_table(source, format_options or Delimited(), all_columns, filters) as table:
        time_parser = TimeParser(table.decimal, options.time_format, options.time_zones)
        labels, rows, excluded_ids = table.read_columns(
            ["weight"],
            parsers={"time": time_parser},
            excluded_role="id" if options.where and has_durations else None,
        )
    texts = {role: column.texts for role, column in labels.items()}
    rows |= {role: labels.pop(role).codes for role in texts}
    if "weight" in rows:
        table.reject_rows("weight", rows["weight"] < 0, "but a weight cannot be negative")
    _validate_last_rows(rows, texts["state"], table)
    is_truncated = bool(excluded_ids) and not set(excluded_ids).isdisjoint(texts["id"])
    if "id" in rows and series_options is not None:
        texts["id"] = _normalize_ids(rows, texts["id"], table, options, series_options)

    starts = _sort_rows(rows, options.ties, time_parser.is_time_of_day)
    ids = np.array(texts["id"], np.dtypes.StringDType())[rows.pop("id")] if "id" in rows else None
    if filter_by_role:
        is_kept = _match_first_rows(rows, starts, texts, filter_by_role)
        lengths = np.diff(starts, append=len(rows["state"]))
        _filter_rows(rows, np.repeat(is_kept, lengths))
        starts, ids = compute_offsets(lengths[is_kept])[:-1], None if ids is None else ids[is_kept]
    states, rows["state"] = options.encode_column(LabelColumn(texts["state"], rows["state"]))
    if "time" in rows and series_options is not None:
        starts, break_rows = _apply_series_options(
            rows, starts, options.ties, series_options, time_parser.notation
        )
        if len(break_rows):
            old_starts, starts = starts, np.sort(np.append(starts, break_rows))
            ids = None if ids is None else ids[old_starts.searchsorted(starts, "right") - 1]
    log = Sequences(
        states,
        rows["state"],
        np.append(starts, len(rows["state"])),
        rows.get("weight"),
        times=rows.get("time"),
        ids=ids,
        decimal="." if "state" in table.float_roles else table.decimal,
    )
    if is_truncated:
        return TruncatedSequences(log, list(options.where))
    is_dated = "time" in rows and rows["time"].dtype.kind == "M"
    return DatedSequences(log, time_parser.notation) if is_dated else log


def _filter_rows(rows: _Rows, mask: Array) -> None:
    for role in rows:
        rows[role] = rows[role][mask]


def _validate_last_rows(rows: _Rows, state_texts: list[str], table: DataTable) -> None:
    """Remove the trailing blank lines of a one-column table, and note a final row of totals."""
    if sum(map(bool, table.header.names)) == 1 and "" in state_texts:
        is_filled = rows["state"] != state_texts.index("")
        _filter_rows(rows, np.arange(len(is_filled)) < len(is_filled) - is_filled[::-1].argmax())
    if "time" not in rows and is_total_label(last_text := state_texts[rows["state"][-1]]):
        emit_note(f"the last row, {quoted(last_text)}, was read as a state like any other")


def _normalize_ids(
    rows: _Rows,
    texts: list[str],
    table: DataTable,
    options: LabelOptions,
    series_options: SeriesOptions,
) -> list[str]:
    """Apply `missing_ids`, and merge the spellings of each id. Return the ids that `rows` index."""
    invalid_texts = options.missing_texts.intersection(texts)
    if "+" in (all_text := "\n".join(texts)):
        invalid_texts.update(re.findall(_ROUNDED_ID_PATTERN, all_text))
    if invalid_texts and series_options.missing_ids != "keep":
        is_invalid = LabelColumn(texts, rows["id"]).match_rows(invalid_texts)
        if series_options.missing_ids == "error" or is_invalid.all():
            hint = 'set "missing_ids" to "drop" such rows, or to "keep" if that is a real id'
            if "" in invalid_texts:
                hint = f"if an empty cell stands for the id above it, fill it in; or else {hint}"
            table.reject_rows("id", is_invalid, "which identifies no sequence", hint)
        emit_note(f"{np.count_nonzero(is_invalid):,} row(s) without an id were dropped")
        _filter_rows(rows, ~is_invalid)
    letter_case = series_options.id_letter_case or options.letter_case
    ids, indices = merge_spellings(texts, letter_case, "id_letter_case")
    if letter_case != "keep" and (pair := find_zero_padded_pair(texts, all_text)):
        emit_note(
            f"the ids {quoted(pair[0])} and {quoted(pair[1])} look alike, and were kept apart"
        )
    if len(ids) < len(texts):
        if letter_case == "lower":
            emit_note(f"{len(texts) - len(ids):,} id(s) were merged with another spelling")
        rows["id"] = indices[rows["id"]]
    return ids


def _sort_rows(rows: _Rows, ties: str | None, is_time_of_day: bool) -> Array:
    """Sort `rows` by id and time, and return the index at which each sequence starts.

    "id" is reduced to one code per sequence. Each column is replaced in turn, to limit memory.
    """
    starts = np.zeros(1, np.int64)
    if "id" not in rows and "time" not in rows:
        return starts
    if ties == "reverse":
        for role in rows:
            rows[role] = rows[role][::-1].copy()
    zeros = np.broadcast_to(0, len(rows["state"]))
    order = compute_row_order(rows.get("id", zeros), rows.get("time", zeros))
    if "id" in rows:
        lengths = np.zeros(rows["id"].max() + 1, np.int64)
        np.add.at(lengths, rows["id"], 1)
        rows["id"] = np.flatnonzero(lengths)
        starts = compute_offsets(lengths[rows["id"]])[:-1]
    for role in rows.keys() - {"id"}:
        rows[role] = gather_values(rows[role], order)
    is_transition = _mark_transitions(rows, starts)
    if is_time_of_day and (is_transition & (order[1:] < order[:-1])).any():
        raise InputError(
            "the times have no date and are not in order, so a sequence may pass midnight",
            "time",
            hint='add the column of dates, as in "time: [date, clock]", or else set '
            '"time_format: duration" to sort them as one day',
        )
    if "time" in rows and ties is None:
        validate_tie_order(rows["time"], rows["state"], order, is_transition)
    return starts


def _mark_transitions(rows: _Rows, starts: Array) -> Array:
    """Return the mask of the adjacent pairs of rows that are in one sequence."""
    is_transition = np.ones(len(rows["state"]) - 1, bool)
    is_transition[starts[1:] - 1] = False
    return is_transition


def _match_first_rows(
    rows: _Rows, starts: Array, texts: dict[str, list[str]], filters: dict[str, ColumnFilter]
) -> Array:
    """Return the mask of the sequences whose first row passes `filters`."""
    is_match = np.ones(len(starts), bool)
    for role, column_filter in filters.items():
        is_match &= column_filter.match_texts(texts[role])[rows.pop(role)[starts]]
        column_filter.validate_matches()
    if not is_match.any():
        raise InputError("no sequence starts with a row that meets these conditions", "where_first")
    return is_match


def _apply_series_options(
    rows: _Rows, starts: Array, ties: str | None, options: SeriesOptions, notation: TimeNotation
) -> tuple[Array, Array]:
    """Apply `repeats`. Return the new `starts`, and the rows at which `max_gap` adds a start."""
    intervals = TimeIntervals(
        rows["time"], rows["state"], _mark_transitions(rows, starts), notation
    )
    if ties is None:
        intervals.reject_conflicts()
    if options.repeats is None:
        intervals.reject_duplicates()
    elif options.repeats == "drop" and intervals.is_duplicate.any():
        duplicate_rows = np.flatnonzero(intervals.is_duplicate) + 1
        emit_note(f"{len(duplicate_rows):,} repeated row(s) were dropped")
        _filter_rows(rows, np.append(True, ~intervals.is_duplicate))
        starts = starts - np.searchsorted(duplicate_rows, starts)
        intervals = TimeIntervals(
            rows["time"], rows["state"], _mark_transitions(rows, starts), notation
        )
    if options.max_gap is not None:
        return starts, intervals.find_breaks(options.max_gap)
    intervals.reject_gaps()
    return starts, starts[:0]
