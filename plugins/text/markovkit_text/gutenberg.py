"""Removal of the boilerplate around the book in a Project Gutenberg file."""

import re

_MAX_HEADER_LENGTH = 50_000
_START_MARKER = re.compile(
    r"^\*\*\* ?START OF (?:THE|THIS) PROJECT GUTENBERG[^*]*\*+", re.MULTILINE
)
_END_MARKER = re.compile(
    r"\n(?:\*\*\* ?END OF (?:THE|THIS) PROJECT GUTENBERG|End of (?:the )?Project Gutenberg)"
)
_INDEX_HEADING = re.compile(r"\n *INDEX\.? *\n")
_NON_PROSE_PARAGRAPH = re.compile(
    r"\s*(?:Produced by|E-?text prepared|\[Illustration|Transcriber's [Nn]ote"
    r"|[IVX]+\. .*\n +[IVX]+\. "
    r"|(?:CHAPTER|Chapter|ADVENTURE|No\.) [\dIVXLC]+\b[^\n]*(?:\n[^a-z]*)?$)"
)


def strip_gutenberg_boilerplate(text: str) -> str:
    """Remove the license, credits, headings, index and the underscores of _italics_.

    A `text` without Project Gutenberg's start marker is returned unchanged.
    """
    start_marker = _START_MARKER.search(text[:_MAX_HEADER_LENGTH])
    if start_marker is None:
        return text
    end_marker = _END_MARKER.search(text, start_marker.end())
    book = text[start_marker.end() : end_marker.start() if end_marker else None]
    if index_heading := _INDEX_HEADING.search(book, len(book) * 2 // 3):
        book = book[: index_heading.start()]
    paragraphs = re.split(r"\n\s*\n", book.replace("_", ""))
    return "\n\n".join(filter(_is_prose, paragraphs))


def _is_prose(paragraph: str) -> bool:
    is_heading = paragraph.isupper() and '"' not in paragraph
    return not is_heading and not _NON_PROSE_PARAGRAPH.match(paragraph)
