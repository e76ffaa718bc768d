"""Matching of paired delimiters: quotation marks and brackets.

Each delimiter has a one-letter code, in upper case if it opens and in lower case if it closes:
D (double quote), S (single quote), R (round), Q (square) and C (curly bracket). The code "?" is a
double quote that may do either.
"""

import re

from markovkit_text.tokenizer import (
    DOUBLE_QUOTES,
    JOINER,
    SINGLE_QUOTES,
    TokenUnit,
    tokenize_words,
)

# A quotation mark opens or closes by its position, which is also correct for German and French.
_OPENING_QUOTE_CODES = dict.fromkeys(DOUBLE_QUOTES, "D") | dict.fromkeys(SINGLE_QUOTES, "S")
_CLOSING_QUOTE_CODES = dict.fromkeys(DOUBLE_QUOTES, "d") | dict.fromkeys(SINGLE_QUOTES, "s")
_BRACKET_CODES = {"(": "R", ")": "r", "[": "Q", "]": "q", "{": "C", "}": "c"}
# Inside a word, a single quote is an apostrophe, and a double quote may open or close.
_IN_WORD_CODES = _BRACKET_CODES | dict.fromkeys(DOUBLE_QUOTES, "?")
_DELIMITER = re.compile(f"[{re.escape(DOUBLE_QUOTES + SINGLE_QUOTES + ''.join(_BRACKET_CODES))}]")

_CLOSING_QUOTES = {"“": "”", "„": "“", "«": "»", "»": "«", "‘": "’"}
_OPENING_QUOTES = {"”": "“", "“": "„", "»": "«", "«": "»", "’": "‘"}


def encode_delimiters(token: str, unit: TokenUnit = "words") -> str:
    """Return the codes of the quotation marks and brackets in `token`."""
    if not _DELIMITER.search(token):
        return ""
    if unit == "chunks":
        return "".join(map(encode_delimiters, tokenize_words(token)))
    text = token.strip(JOINER)
    if len(text) == 1 and text != token:
        quote_codes = _OPENING_QUOTE_CODES if token.endswith(JOINER) else _CLOSING_QUOTE_CODES
        return _BRACKET_CODES.get(text) or quote_codes[text]
    return "".join(_IN_WORD_CODES.get(character, "") for character in text)


def find_unmatched_delimiters(codes: str) -> list[int]:
    """Return the indices of the unmatched delimiters in `codes`, closing ones first."""
    open_indices: list[int] = []
    unopened_indices: list[int] = []
    for index, code in enumerate(codes):
        if open_indices and not code.isupper() and codes[open_indices[-1]] == code.upper():
            open_indices.pop()
        elif code.islower():
            unopened_indices.append(index)
        else:
            open_indices.append(index)
    return unopened_indices + open_indices


def get_matching_quote(token: str) -> str:
    """Return the token that closes an opening quotation mark, or opens a closing one."""
    quote = token.strip(JOINER)
    if token.endswith(JOINER):
        return JOINER + _CLOSING_QUOTES.get(quote, quote)
    return _OPENING_QUOTES.get(quote, quote) + JOINER
