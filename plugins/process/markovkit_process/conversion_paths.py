"""`read: paths`: a table of customer journeys through marketing channels."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Annotated

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    END,
    START,
    Array,
    Delimited,
    Frame,
    LetterCaseOptions,
    compute_offsets,
    is_total_label,
    open_table,
    quoted,
)

CONVERSION = "(conversion)"

# For each numeric column's option, the header names to try if the option is not set.
_DEFAULT_COLUMN_NAMES = {
    "conversions": ("total_conversions", "conversions"),
    "nulls": ("total_null", "total_nulls", "nulls", "null"),
    "value": ("total_conversion_value", "conversion_value", "value"),
}


@attrs.frozen(eq=False)
class Journeys:
    """Channel paths, each with its counts of conversions and nulls, and its conversion value."""

    paths: mk.Sequences
    conversions: Array
    nulls: Array
    value: Array | None = None

    def summary(self) -> dict[str, float | None]:
        return {
            "rows": len(self.paths),
            "channels": len(self.paths.states),
            "conversions": float(self.conversions.sum()),
            "nulls": float(self.nulls.sum()),
            "value": None if self.value is None else float(self.value.sum()),
        }


@attrs.frozen(kw_only=True)
class JourneyReader(LetterCaseOptions, Delimited, mk.Reader[Journeys]):
    """Conversion paths (customer journeys), written "search > mail > shop", with their counts.

    The counts of duplicate paths are summed. A totals row is excluded, with a note.

    Options:
        path: A CSV, TSV, Parquet or xlsx file, which may be compressed.
        items: Inline paths instead of a file, as {path: [conversions, nulls]}, with the conversion
            value as an optional third number.
        frame: In Python, a pandas or Polars data frame instead of "path".
        column: The column of paths.
        conversions: The column of conversion counts. By default "total_conversions" or
            "conversions".
        nulls: The column that counts journeys without a conversion, or "none". By default
            "total_null" or "nulls".
        value: The column with the total value of a row's conversions, or "none". By default
            "total_conversion_value" or "value", if there is one.
        between: The separator between the channels of a path.
    """

    path: Path | None = None
    items: Mapping[str, tuple[Annotated[float, mk.Bounds(0, 1e18)], ...]] | None = None
    frame: Frame | None = None
    column: str = "path"
    conversions: str | None = None
    nulls: str | None = None
    value: str | None = None
    between: str = ">"

    def check(self) -> None:
        if sum(source is not None for source in (self.path, self.items, self.frame)) != 1:
            raise mk.InputError('expected exactly one of "path", "items" and, in Python, "frame"')
        if not self.between:
            raise mk.InputError('expected a separator such as ">"', "between")
        row_lengths = {len(row) for row in (self.items or {}).values()}
        if self.items is not None and row_lengths not in ({2}, {3}):
            raise mk.InputError(
                "expected [conversions, nulls] for every path, or [conversions, nulls, value] for "
                "every path",
                "items",
            )

    def read(self, context: mk.Context) -> Journeys:
        if self.items is None:
            path_texts, columns = self._read_table()
            path_texts, columns = self._drop_totals_row(path_texts, columns, context)
        else:
            path_texts = list(self.items)
            item_columns = np.array([*self.items.values()]).T
            columns = dict(zip(_DEFAULT_COLUMN_NAMES, item_columns, strict=False))
        conversions = columns["conversions"]
        nulls = columns.get("nulls", np.zeros_like(conversions))
        value = columns.get("value")
        if value is not None:
            is_invalid_row = (conversions == 0) & (value != 0)
            if is_invalid_row.any():
                row_index = int(is_invalid_row.argmax())
                raise self._build_row_error(path_texts, row_index, "has a value but no conversions")
        return Journeys(self._parse_paths(path_texts), conversions, nulls, value)

    def _read_table(self) -> tuple[list[str], dict[str, Array]]:
        """Return the text of each path, and the numeric columns by option name."""
        source = self.path or self.frame
        assert source
        configured_names = {
            "conversions": self.conversions,
            "nulls": self.nulls,
            "value": self.value,
        }
        with open_table(source, self, {"column": self.column}) as table:
            for option, default_names in _DEFAULT_COLUMN_NAMES.items():
                candidates = [name.replace("_", space) for name in default_names for space in "_ "]
                detected_name = next(filter(table.header.has_column, candidates), None)
                name = configured_names[option] or detected_name
                is_disabled = name == "none" and option != "conversions"
                is_absent = not name and option == "value"
                if not (is_disabled or is_absent):
                    table.select_column(option, name or default_names[0])
            labels, columns, _ = table.read_columns(
                ["conversions", "nulls"], optional_numbers=["value"]
            )
        paths = labels["column"]
        table.reject_rows("column", paths.match_rows({""}), "but a path needs a channel")
        if "value" in columns:  # A path without conversions may omit its value.
            is_empty = np.isnan(columns["value"])
            has_conversions = columns["conversions"] != 0
            table.reject_rows("value", is_empty & has_conversions, "but the path has conversions")
            columns["value"] = np.where(is_empty, 0, columns["value"])
        for option, cells in columns.items():
            table.reject_rows(option, cells < 0, "which cannot be negative")
        return paths.list_cells(), columns

    def _drop_totals_row(
        self, path_texts: list[str], columns: dict[str, Array], context: mk.Context
    ) -> tuple[list[str], dict[str, Array]]:
        """Remove a last or first row of totals, which as a channel would get half the credit."""
        for row_index in (len(path_texts) - 1, 0):
            text = path_texts[row_index]
            has_total_label = is_total_label(text)
            is_sum_of_others = all(
                np.isclose(2 * cells[row_index], cells.sum(), rtol=1e-3)
                for cells in columns.values()
            )
            if has_total_label and is_sum_of_others:
                context.note(f"the row {quoted(text)} is the sum of the others, and was excluded")
                return (
                    path_texts[:row_index] + path_texts[row_index + 1 :],
                    {option: np.delete(cells, row_index) for option, cells in columns.items()},
                )
            is_unlabeled_total = (
                is_sum_of_others
                and len(path_texts) > 5
                and self.between not in text
                and sum(text in other_text for other_text in path_texts) == 1
            )
            if has_total_label or is_unlabeled_total:
                raise self._build_row_error(
                    path_texts,
                    row_index,
                    "looks like a totals row",
                    hint="delete it, or if it is a path, move it between two other rows",
                )
        return path_texts, columns

    def _parse_paths(self, path_texts: list[str]) -> mk.Sequences:
        rows = [text.split(self.between) for text in path_texts]
        offsets = compute_offsets(list(map(len, rows)))
        token_codes: dict[str, int] = {}
        tokens = chain.from_iterable(rows)
        codes = np.fromiter(
            (token_codes.setdefault(token, len(token_codes)) for token in tokens),
            np.int32,
            offsets[-1],
        )
        channel_names = [token.strip() for token in token_codes]
        for code, name in enumerate(channel_names):
            # "a -> b" and "a >> b" also split at ">", into channels that do not exist.
            has_arrow_suffix = self.between == ">" and name.endswith(("-", "="))
            if has_arrow_suffix or name in ("", START, END, CONVERSION):
                row_index = int(offsets.searchsorted(np.argmax(codes == code), "right")) - 1
                reason = (
                    f"has an invalid channel {quoted(name)}" if name else "has an empty channel"
                )
                hint = None
                if has_arrow_suffix or (not name and path_texts[row_index]):
                    hint = f'check the separator "between", which is {quoted(self.between)}'
                raise self._build_row_error(path_texts, row_index, reason, hint)
        index_by_name = {name: index for index, name in enumerate(dict.fromkeys(channel_names))}
        states, state_indices = self.encode_states(list(index_by_name))
        state_indices = state_indices[[index_by_name[name] for name in channel_names]]
        return mk.Sequences(states, state_indices[codes], offsets)

    def _build_row_error(
        self, path_texts: list[str], row_index: int, reason: str, hint: str | None = None
    ) -> mk.InputError:
        message = f"the path {quoted(path_texts[row_index])} in row {row_index + 1:,} {reason}"
        if self.items:
            return mk.InputError(message, "items", hint=hint)
        return mk.InputError(message, "path" if self.path else "frame", hint=hint)
