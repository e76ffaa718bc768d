"""The constraints on generated sentences, and the check of candidates against them."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Annotated

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, quoted, suggest_choice
from markovkit_text.delimiters import find_unmatched_delimiters
from markovkit_text.ngram_model import Ngram
from markovkit_text.overlap_filter import SentenceWords
from markovkit_text.phrase_automaton import Phrase, PhraseAutomaton, PhraseOption
from markovkit_text.private_numbers import remove_private_numbers
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch

MAX_TOKENS = 5_000  # per sentence
_MAX_PHRASE_TOKENS = 100

Length = Annotated[int, mk.Bounds(1, 10**9)]


class Violation(IntEnum):
    """The constraint that a sentence violates, in the order of the checks."""

    NONE = 0
    LENGTH = 1
    PHRASE = 2
    DELIMITER = 3
    OVERLAP = 4
    PRIVATE_NUMBER = 5


@attrs.frozen(kw_only=True, slots=False)
class GenerationOptions:
    """The options of every component that generates sentences.

    Options:
        min_words: The minimum number of words in a sentence.
        max_words: The maximum number of words in a sentence.
        max_chars: The maximum number of characters in a sentence.
        temperature: The sampling temperature. Below 1 it favors frequent next words, and above 1
            rare ones.
        avoid: Words or phrases to exclude, in any letter case. "word*" excludes every word with
            that prefix.
        max_copy: The maximum number of consecutive words shared with the training text. null
            disables this overlap filter (the copy guard), which allows whole training sentences.
        max_copy_share: The maximum length of such an overlap, as a fraction of the sentence.
    """

    min_words: Annotated[int, mk.Bounds(1, 1000)] = 1
    max_words: Length | None = None
    max_chars: Length | None = None
    temperature: Annotated[float, mk.Bounds(0.05, 100)] = 1.0
    avoid: tuple[str, ...] = ()
    max_copy: Length | None = 15
    max_copy_share: Annotated[float, mk.Bounds(0, 1)] = 0.7

    def check(self) -> None:
        if self.max_words is not None and self.min_words > self.max_words:
            raise mk.InputError(
                f'"min_words" is {self.min_words}, expected at most "max_words" ({self.max_words})',
                "min_words",
            )


class Constraints:
    """The generation `options`, resolved against the vocabulary of `model`.

    `required_phrases` has the option name and the text of each phrase that must appear.
    """

    def __init__(
        self,
        model: Ngram,
        options: GenerationOptions,
        required_phrases: Sequence[tuple[PhraseOption, str]] = (),
    ) -> None:
        self.model = model
        self.options = options
        self.max_words = min(options.max_words or MAX_TOKENS, options.max_chars or MAX_TOKENS)
        self.has_overlap_filter = options.max_copy is not None and model.sentences.size > 0
        self.banned_token_mask = model.vocabulary.is_private.copy()
        self.phrases: list[Phrase] = []
        for text in options.avoid:
            self._ban_phrase(text)
        for option, text in required_phrases:
            self._require_phrase(option, text)

    def _ban_phrase(self, text: str) -> None:
        vocabulary = self.model.vocabulary
        keys = list(map(vocabulary.compute_key, vocabulary.tokenize_phrase(text)))
        if len(keys) == 1:
            self._ban_word(keys[0])
        elif keys and all(key in vocabulary.key_to_id for key in keys):
            self.phrases.append(Phrase("avoid", tuple(vocabulary.key_to_id[key] for key in keys)))

    def _ban_word(self, pattern: str) -> None:
        """Ban the tokens that match `pattern`, including compounds and possessives of it."""
        vocabulary = self.model.vocabulary
        stem = pattern.rstrip("*")
        is_prefix = len(pattern) > 1 and pattern.endswith("*")

        def contains_stem(key: str) -> bool:
            parts = (key, *key.replace("'s", "").replace("'", "-").split("-"))
            return any(part.startswith(stem) for part in parts) if is_prefix else stem in parts

        banned_key_ids = [
            key_id
            for key, key_id in vocabulary.key_to_id.items()
            if stem in key and contains_stem(key)
        ]
        self.banned_token_mask |= np.isin(vocabulary.key_ids, banned_key_ids)
        self.banned_token_mask[BOUNDARY] = False

    def _require_phrase(self, option: PhraseOption, text: str) -> None:
        vocabulary = self.model.vocabulary
        key_ids = []
        for token in vocabulary.tokenize_phrase(text):
            key_id = vocabulary.key_to_id.get(vocabulary.compute_key(token))
            if key_id is None:
                raise mk.InputError(
                    f"the vocabulary has no word {quoted(token)}",
                    option,
                    hint=self._suggest_word(token),
                )
            if self.banned_token_mask[vocabulary.key_ids == key_id].all():
                raise mk.InputError(f'{quoted(token)} is required, but "avoid" excludes it', option)
            key_ids.append(key_id)
        if not 0 < len(key_ids) <= _MAX_PHRASE_TOKENS:
            raise mk.InputError(
                f"expected 1 to {_MAX_PHRASE_TOKENS} tokens, got {len(key_ids):,}", option
            )
        self.phrases.append(Phrase(option, tuple(key_ids)))

    def _suggest_word(self, token: str) -> str | None:
        """Search the keys of similar length, starting with those that have the same initial."""
        keys = [
            key for key in self.model.vocabulary.key_to_id if key and abs(len(key) - len(token)) < 3
        ]
        keys.sort(key=lambda key: key[:1] != token[:1].lower())
        return suggest_choice(token, keys)

    @property
    def length_options(self) -> list[str]:
        """The names of the length limits that are set."""
        is_set_by_name = {
            "min_words": self.options.min_words > 1,
            "max_words": self.options.max_words is not None,
            "max_chars": self.options.max_chars is not None,
        }
        return [name for name, is_set in is_set_by_name.items() if is_set]

    @cached_property
    def automaton(self) -> PhraseAutomaton:
        return PhraseAutomaton(self.phrases, self.model.vocabulary)

    def compute_max_overlap(self, word_counts: Array) -> Array:
        """Return the longest allowed overlap, in words, for sentences of `word_counts` words."""
        relative_limits = np.rint(self.options.max_copy_share * word_counts).astype(np.int64)
        limits: Array = np.minimum(relative_limits, self.options.max_copy or MAX_TOKENS)
        return limits

    def find_violations(self, batch: SentenceBatch) -> Array:
        """Return the first `Violation` of each sentence."""
        checks: dict[Violation, Callable[[SentenceBatch], Array]] = {}
        checks[Violation.LENGTH] = self._violates_length
        if self.phrases:
            checks[Violation.PHRASE] = self._violates_phrases
        checks[Violation.DELIMITER] = self._violates_delimiters
        if self.has_overlap_filter:
            checks[Violation.OVERLAP] = self._violates_overlap
        if self.model.vocabulary.unit == "chunks":  # An imported model's text was not redacted.
            checks[Violation.PRIVATE_NUMBER] = self._has_private_number

        violations = np.full(batch.size, Violation.NONE)
        valid_indices = np.arange(batch.size)
        for violation, check in checks.items():
            if len(valid_indices) and (is_invalid := check(batch)).any():
                violations[valid_indices[is_invalid]] = violation
                valid_indices = valid_indices[~is_invalid]
                batch = batch.select_sentences(np.flatnonzero(~is_invalid))
        return violations

    def _violates_length(self, batch: SentenceBatch) -> Array:
        word_counts = SentenceWords(self.model.vocabulary, batch).counts
        is_invalid: Array = (word_counts < self.options.min_words) | (word_counts > self.max_words)
        if self.options.max_chars is not None:
            is_invalid |= self.model.vocabulary.count_characters(batch) > self.options.max_chars
        return is_invalid

    def _violates_phrases(self, batch: SentenceBatch) -> Array:
        return ~self.automaton.match_sentences(batch)

    def _violates_delimiters(self, batch: SentenceBatch) -> Array:
        vocabulary = self.model.vocabulary
        tokens = batch.tokens[vocabulary.has_delimiter[batch.tokens] | (batch.tokens == BOUNDARY)]
        codes = np.where(tokens == BOUNDARY, " ", vocabulary.delimiter_codes[tokens])
        sentence_codes = "".join(codes).split(" ")
        return np.fromiter(map(_is_unbalanced, sentence_codes), bool, batch.size)

    def _violates_overlap(self, batch: SentenceBatch) -> Array:
        words = SentenceWords(self.model.vocabulary, batch)
        index = self.model.overlap_index
        banned_lengths = self.compute_max_overlap(words.counts) + 1
        has_overlap: Array = index.count_shared_ngrams(words, banned_lengths) > 0
        return has_overlap | index.find_copied_sentences(words)

    def _has_private_number(self, batch: SentenceBatch) -> Array:
        sentences = self.model.vocabulary.decode_sentences(batch)
        return np.array([remove_private_numbers(text) != text for text in sentences], bool)


@lru_cache(maxsize=4096)
def _is_unbalanced(delimiter_codes: str) -> bool:
    return bool(find_unmatched_delimiters(delimiter_codes))
