"""The interface of every table format, and detection of the header row."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple
lazy import unicodedata

import attrs
import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from markovkit.errors import InputError, quoted, suggest_choice
from markovkit.io.tables.arrow_arrays import (
    build_text_array,
    convert_to_arrow,
    convert_to_numpy,
    convert_to_text,
)

MAX_HEADER_LINE = 100


@attrs.frozen(kw_only=True, slots=False)
class Delimited:
    """
    Options:
        separator: The delimiter between cells. By default the header shows it: , ; | or a tab.
        decimal: The decimal mark, for ambiguous numbers such as 1,234.
        encoding: The file's text encoding.
        sheet: The sheet to read, in a workbook that has several.
    """

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    sheet: str | None = None


class Row(NamedTuple):
    line_number: int  # Of its last line, from 1.
    cells: list[str]


class Header(NamedTuple):
    """The column names of a table whose data starts after `line_number`.

    If `is_generated`, the names are not in the file. Lines that match the regular expression
    `comment_pattern` at their start are skipped.
    """

    line_number: int
    names: list[str]
    separator: str
    is_generated: bool = False
    comment_pattern: str | None = None

    def has_column(self, name: str) -> bool:
        return normalize_heading(name) in map(normalize_heading, self.names)

    def find_column(self, name: str, table_name: str) -> int:
        """Return the index of the column `name`. An exact match has priority."""
        normalized_names = list(map(normalize_heading, self.names))
        names = self.names if name in self.names else normalized_names
        key = name if name in self.names else normalize_heading(name)
        if key not in names:
            hint = suggest_choice(name, filter(None, self.names))
            raise InputError(f"{table_name} has no column {quoted(name)}", hint=hint)
        if names.count(key) > 1:
            raise InputError(f"{names.count(key)} columns are named {quoted(name)}")
        return names.index(key)


class TableSource(ABC):
    """A table in any format.

    Attributes:
        name: The name of the table in error messages.
        separators: The delimiters that it may use. Only text has more than one.
        has_schema: Whether the first row is certain to be the header.
    """

    name: str
    separators = "\t"
    has_schema = False

    @abstractmethod
    def read_rows(self, separator: str, head_only: bool = False) -> list[Row]:
        """Return the non-blank rows as text without padding. They may differ in length.

        If `head_only`, return those that can be the header.
        """

    @abstractmethod
    def iterate_batches(self, header: Header, indices: Sequence[int]) -> Iterator[list[pa.Array]]:
        """Yield the columns at `indices` for consecutive ranges of the rows below `header`."""

    def read_head_lines(self) -> list[str]:
        return ["\t".join(row.cells) for row in self.read_rows("\t", head_only=True)]

    def describe_row(self, row_number: int) -> str:
        """Return the location of a data row, numbered from 1, for an error message."""
        return f"row {row_number:,} below the header of {self.name}"

    def find_header(self, column_names: Collection[str]) -> Header:
        """Return the row that has the most of `column_names`."""
        candidates = [self._rank_header(column_names, separator) for separator in self.separators]
        return max(candidates, key=lambda candidate: candidate[0])[1]

    def _rank_header(
        self, column_names: Collection[str], separator: str
    ) -> tuple[tuple[int, int], Header]:
        """Return the best header for `separator`, preceded by its rank among separators."""
        keys = set(map(normalize_heading, column_names))

        def rank_row(row: Row) -> tuple[int, int]:
            # A title may repeat a column's name, but has fewer cells. An index column has no name.
            match_count = len(keys.intersection(map(normalize_heading, row.cells)))
            return match_count, sum(map(bool, row.cells[1:]))

        rows = self.read_rows(separator, head_only=True)
        best_row = max(rows, key=rank_row, default=Row(0, []))
        match_count, width = rank_row(best_row)[0], len(best_row.cells)
        widths = [len(row.cells) for row in rows if row.line_number > best_row.line_number]
        # A data row may also contain a column's name, but fewer rows below it have its width.
        support = widths.count(width) if width > 1 else 0
        if 2 * support < len(widths):
            support = 0
        if separator == " " and len(self.separators) > 1:  # Any sentence splits at spaces.
            is_plausible = support and match_count == len(keys) > 1
            match_count, support = match_count if is_plausible else -1, -1
        return (match_count, support), Header(best_row.line_number, best_row.cells, separator)


def normalize_heading(heading: str) -> str:
    """Return `heading` in lowercase, with single spaces and without a comment prefix."""
    return " ".join(unicodedata.normalize("NFC", heading).casefold().split()).removeprefix("# ")


def select_data_rows(
    columns: Sequence[pa.Array], header: Header, indices: Sequence[int]
) -> list[pa.Array]:
    """Return the columns at `indices`, without blank rows and repetitions of `header`.

    In a table of one column, a blank row is an empty cell.
    """
    selected_columns = [columns[index] for index in indices]
    if sum(map(bool, header.names)) == 1 == len(set(indices)) and header.names[indices[0]]:
        return selected_columns
    is_blank = np.ones(len(columns[0]), bool)
    is_header = np.full(len(columns[0]), not header.is_generated)
    for column, name in zip(columns, header.names, strict=True):
        texts, (empty_text, heading) = convert_to_text(column), build_text_array(["", name])
        is_blank &= convert_to_numpy(pc.equal(texts, empty_text), bool)
        is_header &= convert_to_numpy(pc.equal(texts, heading), bool)
        if not (is_blank.any() or is_header.any()):
            return selected_columns
    is_data = convert_to_arrow(~(is_blank | is_header))
    return [column.filter(is_data) for column in selected_columns]
