"""Sentence boundary detection."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from markovkit.toolkit import Array
from markovkit_text.tokenizer import JOINER, TERMINATORS

TERMINATOR_PATTERN = re.compile(f"[{TERMINATORS}]")
_FINAL_TERMINATOR = re.compile(rf"[{TERMINATORS}](?![0-9a-z{TERMINATORS}])")

# Boundary classes: the condition under which a chunk ends a sentence.
_NEVER = 0
_UNLESS_DIGIT_FOLLOWS = 1
_UNLESS_LOWERCASE_FOLLOWS = 2
_UNLESS_ABBREVIATION = 3
_BY_DEFAULT = 4

_NUMBER_PREFIXES = frozenset(
    "no. nos. p. pp. vol. fig. ch. ca. approx. jan. feb. aug. sept. oct. nov. dec.".split()
)
_ORDINAL_OR_INITIAL = re.compile(r"(?:\d\d?|[^\W\d_])\.")
_ORDINAL_PREFIXES = frozenset("der das den dem des im vom zum zur beim".split())
_SPACED_ABBREVIATIONS = frozenset("z.b. z.t. d.h. u.a. u.u. v.a. e.g. i.e.".split())
_GERMAN_MONTHS = frozenset(
    """Januar Februar März April Mai Juni Juli
    August September Oktober November Dezember""".split()
)
_OPENING_DELIMITERS = "\"'([\u2018\u201c"
_CLOSING_PUNCTUATION = frozenset("\u00bb).")
_MIN_UNPUNCTUATED_LINES = 3
_MIN_SPARSELY_PUNCTUATED_LINES = 10
_MAX_LINES_PER_SENTENCE = 20


def separate_unpunctuated_lines(text: str) -> str:
    """Make each line a paragraph if `text` has too little punctuation to be wrapped prose."""
    if 2 * text.count(".") > text.count("\n") + text.count("\r"):
        return text
    lines = list(filter(str.strip, text.splitlines()))
    terminator_count = len(_FINAL_TERMINATOR.findall(text))
    punctuation_count = terminator_count + text.count(",") + text.count(";")
    min_lines = _MIN_SPARSELY_PUNCTUATED_LINES if terminator_count else _MIN_UNPUNCTUATED_LINES
    is_unpunctuated = len(lines) > min(
        2 * punctuation_count, _MAX_LINES_PER_SENTENCE * terminator_count
    )
    return "\n\n".join(lines) if is_unpunctuated and len(lines) >= min_lines else text


def classify_boundary(chunk: str, word_tokens: Sequence[str]) -> int:
    """Return the boundary class of `chunk`, whose word-level tokens are `word_tokens`."""
    if chunk.lower() in _NUMBER_PREFIXES:
        return _UNLESS_DIGIT_FOLLOWS
    if len(word_tokens) == 2:
        if _ORDINAL_OR_INITIAL.fullmatch(chunk):
            return _UNLESS_ABBREVIATION
        if len(word_tokens[1]) == 2 and word_tokens[1][1] in ".?!":
            return _BY_DEFAULT
    punctuation = "".join(token[1:] if token[0] == JOINER else " " for token in word_tokens)
    suffix = punctuation.rpartition(" ")[2]
    if not TERMINATOR_PATTERN.search(suffix) or suffix[-1] in ",;:-\u2014":
        return _NEVER
    if suffix[-1] in TERMINATORS and not suffix.endswith(("..", "\u2026")):
        return _BY_DEFAULT
    return _UNLESS_LOWERCASE_FOLLOWS


def find_sentence_ends(chunks: Sequence[str], boundary_classes: Array, chunk_ids: Array) -> Array:
    """Return the indices in `chunk_ids` of the last chunk of each sentence.

    Args:
        chunks: The distinct chunks.
        boundary_classes: The boundary class of each of `chunks`.
        chunk_ids: The text, as indices into `chunks`.
    """
    candidates = np.flatnonzero(boundary_classes[chunk_ids])
    candidate_classes = boundary_classes[chunk_ids[candidates]]
    next_ids, inverse = np.unique(chunk_ids[candidates + 1], return_inverse=True)
    initials = [chunks[chunk_id].lstrip(_OPENING_DELIMITERS)[:1] for chunk_id in next_ids.tolist()]

    def match_next_initial(predicate: Callable[[str], bool]) -> Array:
        mask: Array = np.fromiter(map(predicate, initials), bool, len(initials))[inverse]
        return mask

    lowercase_mask = match_next_initial(str.islower)
    uppercase_mask = match_next_initial(str.isupper)
    digit_mask = match_next_initial(str.isdigit)
    closing_mask = match_next_initial(_CLOSING_PUNCTUATION.__contains__)

    # In a text that capitalizes its sentences, a lowercase initial continues the sentence.
    is_cased = uppercase_mask.sum() >= 4 * lowercase_mask.sum()
    is_continued = lowercase_mask & (is_cased | (candidate_classes == _UNLESS_LOWERCASE_FOLLOWS))
    is_continued |= digit_mask & (candidate_classes == _UNLESS_DIGIT_FOLLOWS)

    ambiguous_indices = np.flatnonzero(candidate_classes == _UNLESS_ABBREVIATION)
    windows = chunk_ids[candidates[ambiguous_indices, None] + np.arange(-1, 2)].tolist()
    is_abbreviation = [
        _is_ordinal_or_abbreviation(chunks[previous_id], chunks[chunk_id], chunks[next_id])
        for previous_id, chunk_id, next_id in windows
    ]
    is_continued[ambiguous_indices] |= np.array(is_abbreviation, bool)
    end_indices: Array = candidates[~is_continued & ~closing_mask]
    return end_indices


def _is_ordinal_or_abbreviation(previous_chunk: str, chunk: str, next_chunk: str) -> bool:
    """Detect German ordinals, as in "am 3. Mai", and spaced abbreviations such as "z. B."."""
    if chunk[0].isdigit():
        return (
            previous_chunk.lower() in _ORDINAL_PREFIXES or next_chunk.rstrip(".,") in _GERMAN_MONTHS
        )
    return (previous_chunk + chunk).lower() in _SPACED_ABBREVIATIONS or (
        chunk + next_chunk
    ).lower().rstrip(",") in _SPACED_ABBREVIATIONS
