"""Conversion of raw text to sentences of token ids.

Python code processes each distinct chunk (a run of text between whitespace) once. The running
text is processed as arrays of ids.
"""

import re
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched, chain, compress, count, islice, pairwise
from typing import Literal

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, compute_offsets
from markovkit_text.delimiters import find_unmatched_delimiters, get_matching_quote
from markovkit_text.html_markup import strip_html
from markovkit_text.private_numbers import remove_private_numbers
from markovkit_text.redaction import PRIVATE_DATA_MARKER, remove_private_data
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch
from markovkit_text.sentence_boundaries import (
    TERMINATOR_PATTERN,
    classify_boundary,
    find_sentence_ends,
)
from markovkit_text.tokenizer import TOKENIZERS, TokenUnit, tokenize_words
from markovkit_text.vocabulary import Vocabulary

SplitMode = Literal["sentences", "lines", "paragraphs"]

_BOUNDARY_CHUNK = "\0"
_SEGMENT_LENGTH = 1 << 15  # characters; the chunks of one segment fit in the CPU cache
_CHUNKS_PER_BLOCK = 512
_PEAK_BYTES_PER_CHUNK = 60  # during training
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_WHITESPACE = re.compile(r"\s")
_FILE_NAME = re.compile(r"\w\.(txt|md|gz|bz2|xz|zst|zip)$")


def encode_texts(texts: Iterable[str], split: SplitMode, unit: TokenUnit) -> tuple[str, Array]:
    """Return the distinct tokens, joined by newlines, and the sentences as token ids."""
    chunks, chunk_ids = _redact_chunks(*_encode_chunks(texts, split))
    if len(chunks) == 2 and _FILE_NAME.search(chunks[1]):
        raise mk.InputError(
            f'"{chunks[1]}" is a file name, expected text', hint='give it as "path"'
        )
    token_to_id = defaultdict(count(1).__next__, {"": BOUNDARY})
    chunk_tokens, boundary_classes = _tokenize_chunks(chunks, unit, token_to_id)
    if split == "sentences":
        end_indices = find_sentence_ends(chunks, boundary_classes, chunk_ids)
        chunk_ids = np.insert(chunk_ids, end_indices + 1, BOUNDARY)
    del chunks

    vocabulary = Vocabulary(list(token_to_id), unit)
    corpus_tokens = array("i")
    for block in SentenceBatch.from_tokens(chunk_ids).iterate_blocks():
        batch = SentenceBatch.from_tokens(chunk_tokens.select_sentences(block.tokens).tokens)
        has_words = batch.sum_by_sentence(vocabulary.is_word[batch.tokens]) > 0
        tokens = batch.tokens[np.repeat(has_words, np.diff(batch.offsets))]
        if unit == "characters":  # Each chunk begins with a space. Drop that of the first.
            tokens = tokens[(np.roll(tokens, 1) != BOUNDARY) | (tokens == BOUNDARY)]
        elif unit == "words":
            tokens = _balance_delimiters(tokens, vocabulary, token_to_id)
        corpus_tokens.frombytes(tokens.tobytes())
    return "\n".join(token_to_id), np.asarray(corpus_tokens)


def _encode_chunks(texts: Iterable[str], split: SplitMode) -> tuple[list[str], Array]:
    """Return the distinct chunks, and the text as chunk ids between two `BOUNDARY` ids."""
    # The ids are stored as bytes, which `join` copies faster than `array` converts integers.
    packed_ids = map(struct.Struct("i").pack, count(BOUNDARY))
    chunk_to_id = defaultdict(packed_ids.__next__, {_BOUNDARY_CHUNK: next(packed_ids)})
    chunk_ids = array("i", [BOUNDARY])
    for segment in _iterate_segments(texts, split):
        chunk_ids.frombytes(b"".join(map(chunk_to_id.__getitem__, segment.split())))
        mk.require_memory(
            _PEAK_BYTES_PER_CHUNK * len(chunk_ids), f"a text of over {len(chunk_ids):,} words"
        )
    chunk_ids.append(BOUNDARY)
    return list(chunk_to_id), np.asarray(chunk_ids)


def _iterate_segments(texts: Iterable[str], split: SplitMode) -> Iterator[str]:
    """Yield `texts` in segments of about `_SEGMENT_LENGTH`, with breaks as `_BOUNDARY_CHUNK`."""
    separator = f" {_BOUNDARY_CHUNK} "
    buffered_texts = []
    buffered_length = 0
    for text in map(strip_html, texts):
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if split == "lines":
            buffered_texts.append(text.replace("\n", separator))
        else:
            buffered_texts.append(_BLANK_LINE.sub(separator, text))
        buffered_length += len(text) + len(separator)
        if buffered_length < _SEGMENT_LENGTH:
            continue
        joined_text = remove_private_numbers(separator.join(buffered_texts))
        buffered_texts = [""]  # The next text then begins with a separator.
        buffered_length = 0
        start = 0
        while whitespace := _WHITESPACE.search(joined_text, start + _SEGMENT_LENGTH):
            yield joined_text[start : whitespace.start()]
            start = whitespace.start()
        yield joined_text[start:]
    yield remove_private_numbers(separator.join(buffered_texts))


def _redact_chunks(chunks: list[str], chunk_ids: Array) -> tuple[list[str], Array]:
    """Remove private data from `chunks`, drop those that become empty, and renumber the rest."""
    if not PRIVATE_DATA_MARKER.search(" ".join(chunks)):
        return chunks, chunk_ids
    redacted_chunks = list(map(remove_private_data, chunks))
    if redacted_chunks == chunks:
        return chunks, chunk_ids
    is_nonempty = np.fromiter(map(bool, redacted_chunks), bool, len(redacted_chunks))
    new_ids = np.cumsum(is_nonempty, dtype=np.int32) - 1
    return list(filter(None, redacted_chunks)), new_ids[chunk_ids[is_nonempty[chunk_ids]]]


def _tokenize_chunks(
    chunks: list[str], unit: TokenUnit, token_to_id: dict[str, int]
) -> tuple[SentenceBatch, Array]:
    """Return the token ids of each chunk, as one row of a batch, and each chunk's boundary class.

    New tokens are added to `token_to_id`.
    """
    tokenize = TOKENIZERS[unit]
    token_ids = array("i", [BOUNDARY])
    token_counts = [1]
    boundary_classes = bytearray(len(chunks))
    for block in batched(islice(chunks, 1, None), _CHUNKS_PER_BLOCK, strict=False):
        token_lists = list(map(tokenize, block))
        for index in compress(count(), map(TERMINATOR_PATTERN.search, block)):
            chunk = block[index]
            if chunk[-1] != "," and not chunk[-1].isalnum():
                word_tokens = token_lists[index] if unit == "words" else tokenize_words(chunk)
                boundary_classes[len(token_counts) + index] = classify_boundary(chunk, word_tokens)
        token_ids.fromlist(list(map(token_to_id.__getitem__, chain.from_iterable(token_lists))))
        token_counts += map(len, token_lists)
    chunk_tokens = SentenceBatch(np.asarray(token_ids), compute_offsets(token_counts))
    return chunk_tokens, np.frombuffer(boundary_classes, np.int8)


def _balance_delimiters(
    tokens: Array, vocabulary: Vocabulary, token_to_id: dict[str, int]
) -> Array:
    """Balance the quotes and brackets of each sentence, so that all can be used for training.

    A quotation that crosses a sentence boundary and covers only part of the sentence gets its
    matching mark. Every other unmatched delimiter is removed.
    """
    is_delimiter = vocabulary.has_delimiter & ~vocabulary.is_word
    delimiter_indices = np.flatnonzero(is_delimiter[tokens])
    offsets = SentenceBatch.from_tokens(tokens).offsets
    sentence_indices = np.searchsorted(offsets, delimiter_indices, "right") - 1
    codes = "".join(code[0] for code in vocabulary.delimiter_codes[tokens[delimiter_indices]])
    group_offsets = np.flatnonzero(np.diff(sentence_indices, prepend=-1, append=-1)).tolist()

    keep_mask = np.ones(len(tokens), bool)
    insertion_indices = []
    inserted_tokens = []
    for start, stop in pairwise(group_offsets):
        unmatched_indices = find_unmatched_delimiters(codes[start:stop])
        for unmatched_index in unmatched_indices:
            index = delimiter_indices[start + unmatched_index]
            code = codes[start + unmatched_index]
            sentence_start = offsets[sentence_indices[start]]
            sentence_end = offsets[sentence_indices[start] + 1] - 1
            # A closing single quote directly after a word may be an apostrophe.
            is_quote = code in "Dd" or (code == "s" and not vocabulary.is_word[tokens[index - 1]])
            is_interior = sentence_start < index < sentence_end - 1
            if is_quote and is_interior and len(unmatched_indices) == 1:
                matching_quote = get_matching_quote(vocabulary.tokens[tokens[index]])
                insertion_indices.append(sentence_end if code.isupper() else sentence_start)
                inserted_tokens.append(token_to_id[matching_quote])
            else:
                keep_mask[index] = False
    indices = np.array(insertion_indices, np.int64)
    balanced: Array = np.insert(tokens, indices, inserted_tokens)[
        np.insert(keep_mask, indices, True)
    ]
    return balanced
