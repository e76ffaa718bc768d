"""`read: messages`: a corpus from chat or forum messages."""

import unicodedata
from collections.abc import Iterator, Mapping
from itertools import batched, compress
from pathlib import Path

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    Delimited,
    build_filters,
    get_format_suffix,
    open_table,
    quoted,
    suggest_choice,
)
from markovkit_text.chat_exports import (
    DEFAULT_TEXT_FIELDS,
    extract_text,
    find_text_fields,
    get_field,
    iterate_records,
)
from markovkit_text.corpus import Corpus
from markovkit_text.json_stream import iterate_json_values
from markovkit_text.markdown import strip_markdown
from markovkit_text.text_reader import TokenizationOptions, expand_patterns

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_DUMP_SUFFIXES = {".zst", ".bz2", ".xz"}  # Reddit's dumps are JSON Lines with only such a suffix.
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".parquet", ".xlsx"}
_ROWS_PER_BATCH = 1024
_DELETION_MARKERS = ("[deleted]", "[removed]")
_MAX_HINT_CHOICES = 1000


@attrs.frozen(kw_only=True)
class MessageReader(TokenizationOptions, Delimited, mk.Reader[Corpus]):
    """A corpus with one message per row or record: a table, JSON, JSON Lines, or a Reddit dump.

    Markdown syntax, block quotes, HTML tags, "[deleted]" messages, user handles, addresses, and
    phone and card numbers are removed.

    Options:
        path: A file, a glob pattern such as dumps/*.zst, or a list of them.
        field: The column or key that holds the text, or a list of them. In JSON, a.b is a nested
            key, and the default is body, text, message, content, comment, title or selftext.
        where: A filter, as {column: value or values}. Only matching messages are read. The
            comparison ignores letter case and surrounding whitespace.
    """

    path: tuple[Path, ...]
    field: tuple[str, ...] = ()
    where: Mapping[str, tuple[str, ...]] = attrs.Factory(dict)

    def read(self, context: mk.Context) -> Corpus:
        texts = map(strip_markdown, self._iterate_messages())
        corpus = Corpus.from_texts(texts, self.split or "sentences", self.tokens)
        if not corpus.sentences.size:
            raise mk.InputError("the messages are empty: they have no words", "path")
        return corpus

    def _iterate_messages(self) -> Iterator[str]:
        """Yield the distinct texts of each row that matches `where`."""
        conditions = {
            column: list(map(_normalize_value, values)) for column, values in self.where.items()
        }
        filters = build_filters(conditions, "lower")
        has_rows = False
        for rows in batched(self._iterate_rows(), _ROWS_PER_BATCH, strict=False):
            has_rows = True
            row_mask = np.ones(len(rows), bool)
            for index, column_filter in enumerate(filters):
                row_mask &= column_filter.match_texts(
                    [_normalize_value(row[index]) for row in rows]
                )
            for row in compress(rows, row_mask):
                for text in dict.fromkeys(row[len(filters) :]):
                    if text.strip() not in _DELETION_MARKERS:
                        yield text
        if has_rows:
            for column_filter in filters:
                column_filter.validate_matches()

    def _iterate_rows(self) -> Iterator[tuple[str, ...]]:
        """Yield each row's values for the columns of `where`, followed by its texts."""
        for path in expand_patterns(self.path):
            if _is_json(path):
                yield from self._iterate_json_rows(path)
            else:
                yield from self._iterate_table_rows(path)

    def _iterate_table_rows(self, path: Path) -> Iterator[tuple[str, ...]]:
        if not self.field:
            raise mk.InputError(
                f'"field" is required for the table {path.name}',
                hint="set it to the column that holds the text",
            )
        columns = {f"where{index}": name for index, name in enumerate(self.where)}
        columns |= {f"field{index}": name for index, name in enumerate(self.field)}
        with open_table(path, self, columns) as table:
            yield from table.iterate_rows()

    def _iterate_json_rows(self, path: Path) -> Iterator[tuple[str, ...]]:
        missing_fields = set(self.field) or {DEFAULT_TEXT_FIELDS[0]}
        observed_keys: dict[str, None] = {}
        json_values = iterate_json_values(path, self.encoding)
        for record in iterate_records(json_values, self.field or DEFAULT_TEXT_FIELDS, self.where):
            text_fields = self.field or find_text_fields(record)
            if missing_fields:
                if len(observed_keys) < _MAX_HINT_CHOICES:
                    observed_keys |= dict.fromkeys(record)
                present_fields = {
                    name for name in text_fields if get_field(record, name) is not None
                }
                if self.field:
                    missing_fields -= present_fields
                elif present_fields:  # Any one of the default fields is sufficient.
                    missing_fields.clear()
            values = [get_field(record, name) for name in (*self.where, *text_fields)]
            yield tuple(map(extract_text, values))
        if missing_fields and observed_keys:
            name = min(missing_fields)
            raise mk.InputError(
                f"no record in {path.name} has the field {quoted(name)}",
                "field",
                hint=suggest_choice(name, observed_keys),
            )


def _normalize_value(value: str) -> str:
    return unicodedata.normalize("NFKC", value).casefold().strip()


def _is_json(path: Path) -> bool:
    format_suffix = get_format_suffix(path)
    if format_suffix in _JSON_SUFFIXES or _JSON_SUFFIXES.intersection(path.suffixes):
        return True
    return path.suffix.lower() in _DUMP_SUFFIXES and format_suffix not in _TABLE_SUFFIXES
