"""Tokenization of a chunk, which is a run of text between whitespace.

A token is its text, with `JOINER` on each side that takes no space: `(` is `"(" + JOINER`.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal

type TokenUnit = Literal["words", "characters", "chunks"]

JOINER = "\x01"
TERMINATORS = ".!?…。！？؟।։።"
DOUBLE_QUOTES = '"“”„«»'
SINGLE_QUOTES = "'‘’‚‹›"

_PUNCTUATION = TERMINATORS + DOUBLE_QUOTES + SINGLE_QUOTES + "()[]{},;:¿¡،؛、，"
_OPENING_PUNCTUATION = "([{«‹„¿¡"
_OPENING_BRACKETS = {")": "(", "]": "[", "}": "{"}
_TITLES = frozenset(
    "Mr Mrs Ms Mx Messrs Dr Prof Rev Hon St Ste Mt Ft Capt Col Gen Lt Lieut Maj Sgt Cpl Adm Gov "
    "Sen Pres Sr Sra Jr Mme Mlle Hr Fr Nr vs cf viz bzw".split()
)
_ABBREVIATION = re.compile(r"(?:[^\W\d_]\.)+[^\W\d_]|[A-HJ-Z]")
_ELISION = re.compile(r"(?i)tis|twas|em|til|cause|\d\ds")
_DASH = re.compile(r"(-{2,}|[—―])")
_PUNCTUATION_TOKEN = re.compile(rf"[{TERMINATORS}]+|.")
_NON_PRINTING = re.compile("\x1b\\[[0-9;]*m|[\x00-\x1f\x7f-\x9f\ufeff\u200b\ud800-\udfff]")
_EMOTICON = re.compile(r"[:;=8]['-]?[()\[\]]+[.,!]*|[()]+-?[:;=]")


def tokenize_words(chunk: str) -> list[str]:
    """Split `chunk` into words, dashes, and leading and trailing punctuation."""
    if not chunk.isascii():
        chunk = _compose_accents(chunk)

    # Fast paths: a word, or a word and one punctuation mark.
    if chunk.isalnum():
        return [chunk]
    word, suffix = chunk[:-1], chunk[-1]
    if suffix in ",;:.?!" and word.isalnum() and (suffix != "." or not _is_abbreviation(word)):
        return [word, JOINER + suffix]

    if not chunk.isprintable():
        chunk = _NON_PRINTING.sub("", chunk)
    if _EMOTICON.fullmatch(chunk):  # Its bracket would always be unmatched.
        return []
    parts = _DASH.split(chunk)
    if len(parts) == 1:
        return _split_punctuation(chunk)
    tokens = _split_punctuation(parts[0])
    for left, dash, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        left_joiner = JOINER if left else ""
        right_joiner = JOINER if right else ""
        tokens += [left_joiner + dash + right_joiner, *_split_punctuation(right)]
    return tokens


def _tokenize_characters(chunk: str) -> list[str]:
    return [" ", *_NON_PRINTING.sub("", _compose_accents(chunk))]


def _tokenize_chunk(chunk: str) -> list[str]:
    return _NON_PRINTING.sub("", chunk).split()


TOKENIZERS: dict[TokenUnit, Callable[[str], list[str]]] = {
    "words": tokenize_words,
    "characters": _tokenize_characters,
    "chunks": _tokenize_chunk,
}


def _compose_accents(chunk: str) -> str:
    """Normalize to NFC, so that combining and precomposed accents give the same token."""
    return unicodedata.normalize("NFC", chunk)


def _split_punctuation(text: str) -> list[str]:
    """Split dash-free `text` into leading punctuation, a word and trailing punctuation."""
    remainder = text.lstrip(_PUNCTUATION)
    if not remainder:
        return [
            mark + JOINER if mark in _OPENING_PUNCTUATION else JOINER + mark
            for mark in _PUNCTUATION_TOKEN.findall(text)
        ]
    word = remainder.rstrip(_PUNCTUATION)
    start = len(text) - len(remainder)
    stop = start + len(word)
    if start and _is_word_prefix(text[start - 1], word):
        start -= 1
    if stop < len(text) and _is_word_suffix(text[stop], word):
        stop += 1
    prefix_tokens = [mark + JOINER for mark in _PUNCTUATION_TOKEN.findall(text, 0, start)]
    suffix_tokens = [JOINER + mark for mark in _PUNCTUATION_TOKEN.findall(text, stop)]
    return [*prefix_tokens, text[start:stop], *suffix_tokens]


def _is_word_prefix(mark: str, word: str) -> bool:
    """Return whether `mark` before `word` is part of it, as in .5 and 'tis."""
    return mark == "." or (mark in SINGLE_QUOTES and bool(_ELISION.fullmatch(word)))


def _is_word_suffix(mark: str, word: str) -> bool:
    """Return whether `mark` after `word` is part of it, as in Mr. and boys' and f(x)."""
    if mark == ".":
        return _is_abbreviation(word)
    if mark in "'’":
        return word.endswith(("s", "in"))
    return mark in _OPENING_BRACKETS and word.count(_OPENING_BRACKETS[mark]) > word.count(mark)


def _is_abbreviation(word: str) -> bool:
    return word in _TITLES or bool(_ABBREVIATION.fullmatch(word))
