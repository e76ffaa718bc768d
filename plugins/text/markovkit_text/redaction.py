"""Removal of user handles, e-mail addresses, URLs and host names from a chunk of text."""

import re

from markovkit_text.private_numbers import remove_private_numbers

# `\w` excludes combining accents and vowel signs.
_LETTER = r"\w\u0300-\u036f\u0900-\u0963\u0970-\u0eff"
_ADDRESS = (
    rf"(?<![{_LETTER}.+-])(?:[{_LETTER}.+-]+')?[{_LETTER}.+-]*"
    rf"@[{_LETTER}](?:[{_LETTER}.@-]*[{_LETTER}])?(?::[\w.-]+\.\w+)?"
)
_HANDLE = r"(?<!\w)/?(?i:u|user)/[\w-]+|<(?:@[!&]?|[#!]|a?:\w+:)\w+(?:\|[^>]*)?>"
_HOST = r"(?:[\w.-]+\.(?!js\b)[a-z]{2,}|\d+(?:\.\d+){3}|localhost)(?::\d+)?"
_URL = (
    rf"(?:(?<![a-zA-Z])[a-zA-Z]+://|\bwww\.|(?<![\w.-]){_HOST}(?:/|\?\w+=))"
    r"""[^\s<>"]*[^\s<>".,;:!?)\]']"""
)
# These top-level domains are not words or file suffixes, which may also follow a full stop.
_DOMAINS = "com|org|net|edu|gov|io|info|biz|dev|xyz|eu|uk|de|fr|nl|ch|ru|cn|jp|br|au|ca|nz|local"
_BARE_HOST = (
    rf"(?<![\w.-])(?:(?:[\w-]+\.)+(?:{_DOMAINS})|(?:10|[12]\d\d|[2-9]\d)(?:\.\d{{1,3}}){{3}})"
    r"(?![\w-]|\.\w)(?::\d+)?/?"
)
_PRIVATE_DATA = f"{_HANDLE}|<?(?:{_URL}|{_ADDRESS})>?|{_BARE_HOST}"
# Every match of `_PRIVATE_DATA` contains a match of this much faster pattern.
PRIVATE_DATA_MARKER = re.compile(r"[@/=<.](?:(?<!\.)|\w\w|(?<=www\.)|\d)")


def remove_private_data(chunk: str) -> str:
    """Return `chunk` without handles, e-mail addresses, URLs and host names."""
    return re.sub(_PRIVATE_DATA, "", chunk) if PRIVATE_DATA_MARKER.search(chunk) else chunk


def has_private_data(chunk: str) -> bool:
    return remove_private_numbers(remove_private_data(chunk)) != chunk
