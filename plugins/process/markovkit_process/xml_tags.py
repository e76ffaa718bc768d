"""The start tags of an XML file, streamed as arrays.

A Python callback per element would take most of the time. But once comments, CDATA sections and
processing instructions are removed, every "<" of well-formed XML begins a tag, so the tags are
located with array operations. Expat checks that the text is well-formed before any tag is used.
"""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat
lazy from xml.etree import ElementTree

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

import markovkit as mk
from markovkit.toolkit import Array, open_bytes

_BLOCK_LENGTH = 1 << 20
# Expat retains the open elements and the unfinished tag, so both are limited.
_MAX_DEPTH = 100
_MAX_TAG_BYTES = 1 << 23

_DECLARATION_PATTERN = rb"""(?i)<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-16)([\w.-]+)"""
# A comment, CDATA section or processing instruction. The group captures an unfinished one.
_NON_TAG_PATTERN = rb"(?s)<(?:!--.*?-->|!\[CDATA\[.*?]]>|\?.*?\?>|([!?].*))"
# Their replacement is valid exactly where they are, so expat still rejects one inside a tag.
_NON_TAG_PLACEHOLDER = b"<?_?>"
_PREFIX_PATTERN = r"(?:[^\s/>:]*:)?"
_QUOTED_VALUE = """(?:"[^"]*"|'[^']*')"""
_TAG_PATTERN = (
    r"^<(?:(?P<end>/)|(?P<start>[^?]))[^\s/>]*"
    rf"(?:\s+(?:key\s*=\s*(?P<key>{_QUOTED_VALUE})|value\s*=\s*(?P<value>{_QUOTED_VALUE})"
    rf"|[^\s/>=]+\s*=\s*{_QUOTED_VALUE}))*\s*(?P<empty>/)?>"
)
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


class _Spans(NamedTuple):
    """The byte range of one group of `_TAG_PATTERN` in each layout. An absent group is empty."""

    offsets: Array
    lengths: Array


class TagBlock:
    """The start tags in `markup`, which has only whole tags and text, and begins at `depth`.

    Tags are grouped by layout, their text with every digit replaced by 0, and each layout is
    parsed once. Timestamps and numeric ids thus cost no more than repeated values.

    Attributes:
        depths: The depth of each start tag's element. The root has depth 1.
        final_depth: The number of open elements after the block.
    """

    def __init__(self, markup: bytes, depth: int) -> None:
        self._markup = markup
        starts = np.flatnonzero(np.frombuffer(markup, np.uint8) == ord("<"))
        self._boundaries = np.append(starts, len(markup))
        layouts = _split_bytes(markup.translate(_DIGITS_TO_ZERO), self._boundaries)
        encoded = layouts.dictionary_encode()
        self._layouts = encoded.dictionary
        self._all_layout_codes = codes = np.from_dlpack(encoded.indices).astype(np.intp)
        groups = pc.extract_regex_span(self._layouts, _TAG_PATTERN)
        self._spans = {name: _convert_spans(groups.field(name)) for name in groups.type.names}

        is_start, is_end, is_empty = (
            self._spans[name].lengths for name in ("start", "end", "empty")
        )
        depths_after = depth + np.cumsum((is_start - is_end - is_empty)[codes])
        start_tag_indices = np.flatnonzero((is_start > 0)[codes])
        self._starts = starts[start_tag_indices]
        self._layout_codes = codes[start_tag_indices]
        self.depths: Array = depths_after[start_tag_indices] + is_empty[self._layout_codes]
        self.final_depth = int(depths_after[-1])

    def build_skeleton(self) -> bytes:
        """Return the markup without the empty elements that repeat an earlier one's layout.

        It is well-formed only if the markup is, since digits matter only in character references.
        """
        codes = self._all_layout_codes
        is_optional = (self._spans["empty"].lengths > 0) & ~self._match_layouts("&#")
        is_first = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
        kept_indices = np.flatnonzero(is_first | ~is_optional[codes])
        tags = take_cells(_split_bytes(self._markup, self._boundaries), kept_indices)
        return b"".join([self._markup[: self._boundaries[0]], tags.buffers()[2]])

    def match_name(self, name: str) -> Array:
        """Return the mask of the start tags whose local name is `name`, which has no digits."""
        mask: Array = self._match_layouts(rf"^<{_PREFIX_PATTERN}{name}[\s/>]")[self._layout_codes]
        return mask

    def _match_layouts(self, pattern: str) -> Array:
        return _convert_mask(pc.match_substring_regex(self._layouts, pattern))

    def read_attribute(self, name: str, tag_indices: Array) -> pa.Array:
        """Return the XML attribute "key" or "value" of the ascending `tag_indices`, or ""."""
        offsets, lengths = self._spans[name]
        layout_codes = self._layout_codes[tag_indices]
        starts = self._starts[tag_indices] + (offsets + 1)[layout_codes]  # After the quote.
        ends = starts + np.maximum(lengths - 2, 0)[layout_codes]
        pieces = _split_bytes(self._markup, np.append(np.column_stack([starts, ends]), ends[-1:]))
        texts = take_cells(pieces, np.arange(0, len(pieces), 2))
        return _unescape_values(texts).view(pa.large_string())


def iterate_tag_blocks(path: Path) -> Iterator[TagBlock]:
    """Yield the start tags of a plain or compressed XML file. A DOCTYPE is an error."""
    parser, depth = expat.ParserCreate("utf-8"), 0
    parser.SetReparseDeferralEnabled(False)  # Every tag is checked before it is yielded.
    try:
        for markup in _iterate_markup(path):
            if b"<" not in markup:
                parser.Parse(markup)
                continue
            tags = TagBlock(markup, depth)
            # The placeholder invalidates an unfinished last tag, as the next "<" would.
            parser.Parse(tags.build_skeleton() + _NON_TAG_PLACEHOLDER)
            if tags.depths.max(initial=0) > _MAX_DEPTH:
                message = f"{path.name} has elements nested over {_MAX_DEPTH} levels deep"
                raise mk.InputError(message, "path")
            depth = tags.final_depth
            yield tags
        parser.Parse(b"", True)
    except expat.ExpatError as skeleton_error:
        error = _find_syntax_error(path) or skeleton_error
        reason = f"is truncated or is not XML: {expat.ErrorString(error.code)}"
        raise mk.InputError(f"{path.name} (line {error.lineno:,}) {reason}", "path") from None


def take_cells(cells: pa.Array | pa.ChunkedArray, indices: Array) -> pa.Array | pa.ChunkedArray:
    """Return `cells[indices]`, with a null for each negative index."""
    buffers = np.packbits(indices >= 0, bitorder="little"), np.ascontiguousarray(indices, np.int64)
    return cells.take(
        pa.Array.from_buffers(pa.int64(), len(indices), [*map(pa.py_buffer, buffers)])
    )


def _iterate_markup(path: Path) -> Iterator[bytes]:
    """Yield blocks of whole tags and text, with a placeholder for any other markup."""
    remainder = b""
    for block in _iterate_utf8_blocks(path):
        markup, remainder = _split_markup(remainder + block)
        if remainder.startswith(b"<!DOCTYPE"):
            reason = (
                "has a DOCTYPE, which XES does not use and which allows entity expansion attacks"
            )
            raise mk.InputError(f"{path.name} {reason}", "path")
        if len(remainder) > _MAX_TAG_BYTES:
            message = f"{path.name} has a tag, comment or text of over {_MAX_TAG_BYTES >> 20} MiB"
            raise mk.InputError(message, "path")
        yield markup
    yield remainder


def _find_syntax_error(path: Path) -> expat.ExpatError | None:
    """Parse the unabridged text, for the line number of its first error."""
    parser = expat.ParserCreate("utf-8")
    try:
        for block in _iterate_utf8_blocks(path):
            parser.Parse(block)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        return error
    return None


def _iterate_utf8_blocks(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as file:
        encoding = _read_encoding(file.read(1024))
    try:
        with open_bytes(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
            while block := text.read(_BLOCK_LENGTH):
                yield block.encode()
    except LookupError, UnicodeError:
        hint = "name its encoding in the XML declaration, or save it as UTF-8"
        raise mk.InputError(f"{path.name} is not {encoding} text", "path", hint=hint) from None


def _read_encoding(head: bytes) -> str:
    """Return the encoding that the first bytes declare, as in appendix F of the XML standard."""
    if b"\0" in head[:4]:
        return "utf-16-le" if head.index(0) % 2 else "utf-16-be"
    declaration = re.match(_DECLARATION_PATTERN, head)
    return declaration[1].decode() if declaration else "utf-8"


def _split_markup(data: bytes) -> tuple[bytes, bytes]:
    """Return the whole tags and the text in `data`, and the markup that may be unfinished."""
    if b"!" in data or b"?" in data:
        parts = re.split(_NON_TAG_PATTERN, data)
        data = _NON_TAG_PLACEHOLDER.join(parts[::2])
        if len(parts) > 1 and parts[-2]:
            return data.removesuffix(_NON_TAG_PLACEHOLDER), b"<" + parts[-2]
    end = data.rindex(b"<") if b"<" in data else len(data)
    return data[:end], data[end:]


def _split_bytes(data: bytes, boundaries: Array) -> pa.Array:
    """Return the pieces of `data` between consecutive `boundaries`, without copying them."""
    buffers = [None, pa.py_buffer(boundaries.astype(np.int64, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), max(len(boundaries) - 1, 0), buffers)


def _convert_spans(spans: pa.Array) -> _Spans:
    pairs = np.frombuffer(spans.values.buffers()[1], np.int64, 2 * len(spans)).reshape(-1, 2)
    return _Spans(*(pairs.T * _convert_mask(spans.is_valid())))


def _convert_mask(mask: pa.Array) -> Array:
    return np.from_dlpack(mask.cast(pa.int8())).view(bool)


def _unescape_values(texts: pa.Array) -> pa.Array:
    """Expand the references and normalize the whitespace of attribute values, as XML requires."""
    data = texts.buffers()[2].to_pybytes()
    if not any(character in data for character in b"&\t\n\r"):
        return texts
    encoded = texts.dictionary_encode()
    elements = b"".join(
        b'<a b="%s"/>' % text.replace(b'"', b"&quot;") for text in encoded.dictionary.to_pylist()
    )
    values = [element.attrib["b"].encode() for element in ElementTree.XML(b"<c>%s</c>" % elements)]
    return _split_bytes(b"".join(values), np.cumsum([0, *map(len, values)])).take(encoded.indices)
