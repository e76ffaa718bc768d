"""`read: sequences`: state sequences from inline lists, or from the lines of a text file."""

from itertools import chain
from pathlib import Path

import attrs
import numpy as np

from markovkit.component.base import Reader
from markovkit.component.context import Context
from markovkit.data.sequences import Sequences
from markovkit.errors import InputError, listed, quoted
from markovkit.io.files import get_format_suffix, open_text
from markovkit.io.sequence_lines import (
    count_title_rows,
    detect_separator,
    has_final_id_column,
    has_header,
    has_id_column,
    is_content_line,
    split_line,
)
from markovkit.io.tables.labels import LabelColumn, LabelOptions, normalize_label
from markovkit.numerics.arrays import compute_offsets
lazy from markovkit.io.tables.data_table import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES

type _Item = str | None


@attrs.frozen(kw_only=True)
class SequenceReader(LabelOptions, Reader[Sequences]):
    """Sequences from inline lists, or from a file with one on each line.

    Options:
        items: A list of states, or a list of such lists. With "separator", a list of lines.
            A null is a missing value.
        path: A text file. Blank lines, and lines that begin with "# ", are skipped.
        separator: The delimiter between states; "" makes each character a state. By default it
            is the arrow, ; , | or tab that the file uses, or else whitespace.
        header: Whether the file has a line of column names. It is required if it seems to.
        ids: Whether each line begins with an id. It is required if the lines seem to.
        encoding: The file's text encoding.
    """

    items: list[_Item | list[_Item]] | None = None
    path: Path | None = None
    separator: str | None = None
    header: bool | None = None
    ids: bool | None = None
    encoding: str = "utf-8"

    def check(self) -> None:
        if (self.items is None) == (self.path is None):
            raise InputError('set either "items" or "path"')
        if self.path is None and (self.header or self.ids):
            option = "header" if self.header else "ids"
            raise InputError(f'"{option}" requires "path"', option)

    def read(self, context: Context) -> Sequences:
        rows = self._split_items() if self.path is None else self._read_rows(self.path)
        ids = np.array([row.pop(0) for row in rows], object) if self.ids else None
        items = list(chain.from_iterable(rows))
        if not items:
            raise InputError("there are no sequences", "items" if self.path is None else "path")
        code_by_text = {text: code for code, text in enumerate(dict.fromkeys(items))}
        codes = np.fromiter(map(code_by_text.__getitem__, items), np.int32, len(items))
        texts = [normalize_label(text.strip() or text) for text in code_by_text]
        # Normalization can make two texts equal.
        code_by_label = {label: code for code, label in enumerate(dict.fromkeys(texts))}
        codes = np.array([code_by_label[text] for text in texts], np.int32)[codes]
        states, codes = self.encode_column(LabelColumn(list(code_by_label), codes))
        return Sequences(states, codes, compute_offsets(list(map(len, rows))), ids=ids)

    def _split_items(self) -> list[list[str]]:
        """Return the rows of `items`, with an empty text for each null."""
        items = self.items or []
        texts = [item or "" for item in items if not isinstance(item, list)]
        if texts and self.separator is None:
            if len(texts) < len(items):
                raise InputError("expected either states or lists of states, not a mix", "items")
            return [texts]
        return [
            [state or "" for state in item]
            if isinstance(item, list)
            else split_line(item or "", self.separator or "")
            for item in items
        ]

    def _read_rows(self, path: Path) -> list[list[str]]:
        """Return the cells of each line below the header."""
        if get_format_suffix(path) in (*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES):
            raise InputError(f"{path.name} is not a text file", "path", hint="save it as CSV")
        with open_text(path, self.encoding) as file:
            lines = [line.rstrip("\n\0") for line in file if is_content_line(line)]
        separator = self.separator
        if separator is None:
            separator = detect_separator(lines[1:] if self.header else lines)
        rows = [row for line in lines if (row := split_line(line, separator))]
        if not separator:
            return rows[1:] if self.header else rows
        title_count = count_title_rows(rows) if self.header is not False else 0
        if self.header or (self.header is None and has_header(rows[title_count:])):
            self._reject_undeclared_panel(rows[title_count:], True, path.name)
            return rows[title_count + 1 :]
        if title_count and " " in rows[0][0]:
            raise InputError(
                f"{path.name} begins with {quoted(rows[0][0])}, which seems to be a title",
                "path",
                hint='begin that line with "# ", or set "header: false" if it is a state',
            )
        self._reject_undeclared_panel(rows, False, path.name)
        return rows

    def _reject_undeclared_panel(
        self, rows: list[list[str]], is_header_present: bool, file_name: str
    ) -> None:
        """Raise if `rows` seem to have a header or ids, and the options do not say."""
        body = rows[1:] if is_header_present else rows
        if self.ids is not False and has_final_id_column(body):
            raise InputError(
                f"the last column of {file_name} seems to hold ids, such as {quoted(body[0][-1])}",
                "path",
                hint='move it first and set "ids: true", or set "ids: false" if it holds states',
            )
        causes = {}
        if self.header is None and is_header_present:
            causes["header"] = f"its first line holds column names ({listed(rows[0], 3)})"
        if self.ids is None and has_id_column(body, is_header_present):
            causes["ids"] = f"its first column holds ids ({listed((row[0] for row in body), 3)})"
        if causes:
            settings = " and ".join(f'"{option}: true"' for option in causes)
            raise InputError(
                f"{file_name} seems to be a panel in wide format: {' and '.join(causes.values())}",
                "path",
                hint=f"set {settings}, or false if these are states",
            )
