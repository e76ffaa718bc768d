"""Conversion of a Markdown message to plain text."""

import html
import re

from markovkit_text.html_markup import strip_html

_EMPHASIS = r"(?<![\s*])\*+|\*+(?![\s*])|~~|`|>!|!<|\b_+|(?<!_)_+\b"
_SUBSTITUTIONS = [
    # Code blocks
    (re.compile(r"```.*?```", re.DOTALL), "\n\n"),
    # Block quotes, which have another author, and horizontal rules
    (re.compile(r"^(?: *>(?!!).*|[-*_ ]{3,})$", re.MULTILINE), ""),
    # Heading and list markers
    (re.compile(r"^ *(?:#+|[-*+]|\d+\.) +", re.MULTILINE), "\n"),
    # Links and images
    (re.compile(r"!?\[([^\[\]]*)\]\((?:[^()]|\([^()]*\))*\)"), r"\1"),
    # Slack links
    (re.compile(r"<\w+:[^\s<>|]*\|([^<>]*)>"), r"\1"),
    # Emphasis, except for an escaped character or a multiplication sign
    (re.compile(rf"\\([^\w\s]|_)|((?<=\d)\*(?=\d))|{_EMPHASIS}"), r"\1\2"),
]
_MARKDOWN_SYNTAX = re.compile(r"[`>*_#\[~\\]|^ *[-+\d]", re.MULTILINE)


def strip_markdown(message: str) -> str:
    """Return `message` without Markdown syntax, code blocks, block quotes and HTML."""
    # Reddit HTML-escapes its Markdown, which may itself contain entities.
    message = strip_html(html.unescape(html.unescape(message)))
    if _MARKDOWN_SYNTAX.search(message):
        for pattern, replacement in _SUBSTITUTIONS:
            message = pattern.sub(replacement, message)
    return message
