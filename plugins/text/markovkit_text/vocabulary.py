"""The mapping between tokens and integer ids, with per-token attributes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count
from zlib import crc32

import numpy as np

from markovkit.toolkit import END, GAMMA, START, Array, factorize_keys, mix_bits
from markovkit_text.delimiters import encode_delimiters
from markovkit_text.redaction import has_private_data
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch
from markovkit_text.tokenizer import JOINER, TOKENIZERS, TokenUnit, tokenize_words

_WORD_CHARACTER = re.compile(r"[^\W_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff]")
# Indexed by whether the token has a joiner on its (left, right).
_LABEL_SUFFIXES = {
    (False, True): "opening",
    (True, False): "closing",
    (True, True): "joining",
    (False, False): "alone",
}


def normalize_token(token: str) -> str:
    """Return `token` case-folded, without joiners, and with straight apostrophes."""
    return token.replace(JOINER, "").casefold().replace("\u2019", "'")


class Vocabulary:
    """The distinct tokens of a corpus. Its array properties are indexed by token id.

    A token's key is its normalized form, by which phrases and keywords are matched. Keys have
    ids of their own.

    Args:
        tokens: The token of each id. The first, for `BOUNDARY`, is the empty string.
        unit: The tokenization that produced `tokens`.
    """

    def __init__(self, tokens: Sequence[str], unit: TokenUnit) -> None:
        self.tokens = tokens
        self.unit = unit

    def __len__(self) -> int:
        return len(self.tokens)

    def _build_array(self, values: Iterable[object], dtype: type) -> Array:
        return np.fromiter(values, dtype, len(self))

    @cached_property
    def token_to_id(self) -> dict[str, int]:
        return {token: token_id for token_id, token in enumerate(self.tokens)}

    @cached_property
    def _non_alphanumeric_tokens(self) -> dict[int, str]:
        """The few tokens, by id, whose attributes need a regular expression."""
        is_alphanumeric = self._build_array(map(str.isalnum, self.tokens), bool)
        return {index: self.tokens[index] for index in np.flatnonzero(~is_alphanumeric).tolist()}

    @cached_property
    def is_word(self) -> Array:
        is_word = np.ones(len(self), bool)
        tokens = self._non_alphanumeric_tokens
        is_word[list(tokens)] = [bool(_WORD_CHARACTER.search(token)) for token in tokens.values()]
        return is_word

    @cached_property
    def is_private(self) -> Array:
        """The mask of the tokens with private data, which only an imported model can contain."""
        if self.unit != "chunks":
            return np.zeros(len(self), bool)
        return self._build_array(map(has_private_data, self.tokens), bool)

    def compute_key(self, token: str) -> str:
        """Return the key of `token`. The key of a chunk is that of its first word."""
        if self.unit == "chunks":
            token = next(filter(_WORD_CHARACTER.search, tokenize_words(token or " ")), token)
        return normalize_token(token)

    @cached_property
    def key_to_id(self) -> dict[str, int]:
        return self._key_tables[0]

    @cached_property
    def key_ids(self) -> Array:
        """The id of each token's key."""
        return self._key_tables[1]

    def _join_keys(self) -> str:
        """Return the key of each token, one per line."""
        if self.unit == "chunks":
            return "\n".join(map(self.compute_key, self.tokens))
        return normalize_token("\n".join(self.tokens))

    @cached_property
    def _key_tables(self) -> tuple[dict[str, int], Array]:
        keys = self._join_keys().split("\n")
        key_to_id: dict[str, int] = defaultdict(count().__next__)
        key_ids = self._build_array(map(key_to_id.__getitem__, keys), np.int32)
        return dict(key_to_id), key_ids

    @cached_property
    def key_hashes(self) -> Array:
        """The hash of each token's key. Unlike `key_ids`, it needs no table of the keys."""
        keys = self._join_keys().encode(errors="replace").split(b"\n")
        checksums = self._build_array(map(crc32, keys), np.uint64)
        hashes: Array = mix_bits(checksums + GAMMA)
        return hashes

    @cached_property
    def delimiter_codes(self) -> Array:
        """The result of `encode_delimiters` for each token."""
        codes = np.full(len(self), "", object)
        tokens = self._non_alphanumeric_tokens
        codes[list(tokens)] = [encode_delimiters(token, self.unit) for token in tokens.values()]
        return codes

    @cached_property
    def has_delimiter(self) -> Array:
        return self.delimiter_codes.astype(bool)

    @cached_property
    def labels(self) -> list[str]:
        """A unique state label for each token."""
        labels = [token.strip(JOINER) for token in self.tokens]
        label_counts = Counter([*labels, START, END])
        for token_id, token in enumerate(self.tokens):
            if label_counts[labels[token_id]] > 1:
                suffix = _LABEL_SUFFIXES[token.startswith(JOINER), token.endswith(JOINER)]
                labels[token_id] += f" ({suffix})"
        return labels

    def tokenize_phrase(self, phrase: str) -> list[str]:
        """Return the tokens of `phrase`, including any that are out of vocabulary."""
        tokens = [token for chunk in phrase.split() for token in TOKENIZERS[self.unit](chunk)]
        # The character tokenizer puts a space before every chunk, including the first.
        return tokens[1:] if self.unit == "characters" else tokens

    @cached_property
    def _space_masks(self) -> tuple[Array, Array]:
        """The masks of the tokens that allow a space before them, and after them."""
        lines = "\n".join(self.tokens) + "\n"
        encoded = np.frombuffer(lines.encode(errors="replace"), np.uint8)
        newline_indices = np.flatnonzero(encoded == ord("\n"))
        first_bytes = encoded[np.append(0, newline_indices[:-1] + 1)]
        last_bytes = encoded[newline_indices - 1]
        is_spaced = (np.arange(len(self)) != BOUNDARY) & (self.unit != "characters")
        return is_spaced & (first_bytes != ord(JOINER)), is_spaced & (last_bytes != ord(JOINER))

    def _find_leading_spaces(self, tokens: Array) -> Array:
        """Return the mask of the `tokens` that are preceded by a space."""
        space_before_mask, space_after_mask = self._space_masks
        space_mask: Array = space_before_mask[tokens] & np.roll(space_after_mask[tokens], 1)
        return space_mask

    @cached_property
    def _token_lengths(self) -> Array:
        lengths = (len(token.replace(JOINER, "")) if token else 1 for token in self.tokens)
        return self._build_array(lengths, np.int32)

    def count_characters(self, batch: SentenceBatch) -> Array:
        """Return the length of each sentence as decoded text."""
        lengths = self._token_lengths[batch.tokens] + self._find_leading_spaces(batch.tokens)
        return batch.sum_by_sentence(lengths) - 1  # `BOUNDARY` has length 1.

    def count_added_characters(self, previous_tokens: Array, tokens: Array) -> Array:
        """Return the length that each of `tokens` adds to the text after its previous token."""
        space_before_mask, space_after_mask = self._space_masks
        has_space = space_before_mask[tokens] & space_after_mask[previous_tokens]
        return np.where(tokens == BOUNDARY, 0, self._token_lengths[tokens] + has_space)

    def count_added_words(self, previous_tokens: Array, tokens: Array) -> Array:
        """Return 1 for each of `tokens` that starts a word after its previous token, else 0."""
        is_word_start = self.is_word[tokens]
        if self.unit == "characters":
            is_word_start &= ~self.is_word[previous_tokens]
        return is_word_start.astype(np.int32)

    def decode_sentences(self, batch: SentenceBatch) -> list[str]:
        """Return the text of each sentence."""
        # A form is a token id, with the presence of a leading space in its lowest bit.
        forms = 2 * batch.tokens + self._find_leading_spaces(batch.tokens)
        first_indices, form_indices = factorize_keys(forms)
        form_texts = []
        for form in forms[first_indices].tolist():
            text = (self.tokens[form // 2] or "\n").replace(JOINER, "")
            form_texts.append(" " + text if form % 2 else text)
        return "".join(np.array(form_texts, object)[form_indices].tolist()).split("\n")[:-1]
