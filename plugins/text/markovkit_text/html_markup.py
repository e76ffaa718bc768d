"""Conversion of HTML fragments, such as Mastodon's posts, to plain text."""

import re
lazy import html

_ATTRIBUTES = r"(?:\s+[\w:-]+=[^<>]*)?\s*/?"
_BLOCK_TAG = rf"</?(?:p|div|li|ul|ol|h[1-6]|blockquote|pre){_ATTRIBUTES}>"
_LINE_BREAK_TAG = r"<br\s*/?>"
_INLINE_TAG = rf"</?(?:a|span|b|i|u|em|strong|code|del|img|bdi){_ATTRIBUTES}>"


def strip_html(text: str) -> str:
    """Remove the common tags, so that a handle or URL that they divide is contiguous again.

    A `text` without a closing tag is returned unchanged.
    """
    if "<" not in text or "</" not in text:
        return text
    text = re.sub(_LINE_BREAK_TAG, "\n", re.sub(_BLOCK_TAG, "\n\n", text))
    return html.unescape(re.sub(_INLINE_TAG, "", text))
