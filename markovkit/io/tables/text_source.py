"""Delimited text, parsed by Arrow in blocks of complete rows.

Arrow accepts an unclosed quote and misreads a padded one, so the quoting is validated first.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy from pyarrow import csv as arrow_csv

from markovkit.errors import InputError
from markovkit.io.files import open_text
from markovkit.io.tables.arrow_arrays import PADDING, build_text_array
from markovkit.io.tables.source import (
    MAX_HEADER_LINE,
    Delimited,
    Header,
    Row,
    TableSource,
    select_data_rows,
)

_BLOCK_LENGTH = 1 << 20
_MAX_ROW_LENGTH = 1 << 21
# The row count that psql, sqlcmd and SQL Server Management Studio print after a result.
_SQL_FOOTER_PATTERN = r"(?m)^\(\d+ rows?( affected)?\)\s*(Completion time: .*\s*)?\Z"
_QUOTED = '"[^"]*(?:""[^"]*)*"'


class _Dialect:
    """The grammar of rows with one separator. A quote inside an unquoted cell is literal."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        delimiter = rf"\x{ord(separator):02x}"
        padding = {" ": "", "\t": " *"}.get(separator, r"[ \t]*")
        plain, boundary = rf"[^{delimiter}\n]", rf"[{delimiter}\n]"
        quoted_cell = rf"{padding}((?>{_QUOTED})){padding}(?={boundary})"
        cell = rf'(?>{quoted_cell}|(?!"){plain}*)'
        self._quoted_cell = rf"(?<!{plain}){quoted_cell}"
        self._cell = rf"(?:{quoted_cell}|({plain}*)){boundary}"
        self._row = rf"(?:{cell}{delimiter})*+{cell}\n"
        unpadded_cell = rf'{_QUOTED}| *(?:[^" \t\n{delimiter}]{plain}*)?'
        self._unpadded_rows = rf"^(?:(?:{unpadded_cell}){boundary})*$"

    def split_rows(self, text: str) -> Iterator[Row]:
        line_number = 0
        for match in re.finditer(rf"{self._row}|.*\n" if '"' in text else r".*\n", text):
            line_number += match[0].count("\n")
            cells = match[0].split(self._separator)
            if '"' in match[0]:
                pairs = re.findall(self._cell, match[0])
                cells = [plain or quoted[1:-1].replace('""', '"') for quoted, plain in pairs]
            yield Row(line_number, [cell.strip(PADDING) for cell in cells])

    def split_block(self, text: str) -> tuple[str, str]:
        """Return the leading valid rows, without padding around quotes, and the remaining text."""
        if '"' not in text:
            return text, ""
        # Arrow's regular expressions are several times faster than Python's.
        if pc.match_substring_regex(build_text_array([text]), self._unpadded_rows).true_count:
            return text, ""
        end = next(re.finditer(f"(?:{self._row})*+", text)).end()
        return re.sub(self._quoted_cell, r"\1", text[:end]), text[end:]


class TextSource(TableSource):
    def __init__(self, path: Path, options: Delimited) -> None:
        separator = options.separator
        if separator is not None and not re.fullmatch(r'(?!["\r\n])[\x01-\x7f]', separator):
            raise InputError('expected one character, such as ";" or "\\t"', "separator")
        self.name = path.name
        self.separators = separator or ",;\t| "
        self._path = path
        self._encoding = options.encoding

    @cached_property
    def _head_lines(self) -> list[str]:
        with open_text(self._path, self._encoding) as file:
            lines = list(islice(file, MAX_HEADER_LINE))
        if lines and ("\0\0" in lines[0] or lines[0][1:4:2] == "\0\0"):
            hint = 'if it is UTF-16, set "encoding"'
            raise InputError(f"{self.name} is not a text table", "path", hint=hint)
        if not any(line.strip(PADDING) for line in lines):
            raise InputError(f"{self.name} is empty", "path")
        return lines

    def read_head_lines(self) -> list[str]:
        return [line.removesuffix("\n") for line in self._head_lines]

    def read_rows(self, separator: str, head_only: bool = False) -> list[Row]:
        text = "".join(self._head_lines)
        if not head_only:
            with open_text(self._path, self._encoding) as file:
                text = file.read()
        elif separator == " ":  # The prefix of a commented header is not a cell.
            text = re.sub("(?m)^# ", "", text)
        rows = _Dialect(separator).split_rows(_normalize_text(text, separator))
        return [row for row in rows if any(row.cells)]

    def iterate_batches(self, header: Header, indices: Sequence[int]) -> Iterator[list[pa.Array]]:
        dialect = _Dialect(header.separator)
        line_count, remainder = header.line_number, ""
        with open_text(self._path, self._encoding) as file:
            list(islice(file, line_count))
            while len(remainder) <= _MAX_ROW_LENGTH and (text := file.read(_BLOCK_LENGTH)):
                text = _normalize_text(text + file.readline(), header.separator)
                if footer := re.compile(_SQL_FOOTER_PATTERN).search(text, max(len(text) - 200, 0)):
                    text = text[: footer.start()]
                if header.comment_pattern:
                    text = re.sub(f"(?m)^(?:{header.comment_pattern}).*", "", text)
                block, remainder = dialect.split_block(remainder + text)
                if block:
                    try:
                        columns = _parse_block(block, header)
                    except pa.ArrowInvalid:
                        columns = self._parse_ragged_block(block, header, line_count)
                    line_count += block.count("\n")
                    yield select_data_rows(columns, header, indices)
        if remainder:
            raise InputError(
                f"line {line_count + 1:,} of {self.name} has a quotation mark that is not closed, "
                "or text after a closing one",
                "path",
            )

    def _parse_ragged_block(self, block: str, header: Header, line_count: int) -> list[pa.Array]:
        """Skip blank rows and trailing separators, and reject any other row of the wrong width."""
        width, rows = len(header.names), []
        for line_number, cells in _Dialect(header.separator).split_rows(block):
            if len(cells) >= width and not any(cells[width:]):
                rows.append(cells)
            elif any(cells) and cells != ["```"]:  # A table may be copied with its Markdown fence.
                raise InputError(
                    f"line {line_count + line_number:,} of {self.name} has "
                    f"{'more' if len(cells) > width else 'fewer'} cells than the "
                    f"{'first row' if header.is_generated else 'header'}'s {width}",
                    "path",
                )
        return [build_text_array([cells[index] for cells in rows]) for index in range(width)]


def _normalize_text(text: str, separator: str) -> str:
    """Remove NUL padding, end the last line, and collapse blanks if `separator` is a space."""
    text = (text.replace("\0", "") if "\0" in text else text) + (
        "" if text.endswith("\n") else "\n"
    )
    if separator == " " and any(blanks in f"\n{text}" for blanks in ("\t", "  ", " \n", "\n ")):
        return re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", text))
    return text


def _parse_block(block: str, header: Header) -> list[pa.Array]:
    data = block.encode()
    names = [str(index) for index in range(len(header.names))]
    has_quotes = '"' in block  # Without them, Arrow's parser is faster.
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        arrow_csv.ParseOptions(
            delimiter=header.separator,
            quote_char='"' if has_quotes else False,
            newlines_in_values=has_quotes,
            ignore_empty_lines=len(names) > 1,
        ),
        arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    return [column.chunk(0) if column else build_text_array([]) for column in table.columns]
