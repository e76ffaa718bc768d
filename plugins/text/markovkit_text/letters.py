"""`read: letters`: a text as a sequence of vowels and consonants."""

import unicodedata

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import compute_offsets
from markovkit_text.text_reader import TextSourceOptions

_STATE_LABELS = ["vowel", "consonant"]
_VOWEL = 0
_CONSONANT = 1


@attrs.frozen(kw_only=True)
class LetterReader(TextSourceOptions, mk.Reader[mk.Sequences]):
    """A text as a sequence of "vowel" and "consonant", as in Markov's study of Eugene Onegin.

    Whitespace, punctuation, accents and letter case are ignored.

    Options:
        vowels: The vowels. Every other letter is a consonant.
        silent: Letters to ignore, as Markov ignored the hard and soft signs.
    """

    vowels: str = "aeiouæøœаеиоуыэюяієѣαεηιουω"
    silent: str = "ъь"

    def read(self, context: mk.Context) -> mk.Sequences:
        texts = [_normalize_letters(text) for text in self.iterate_texts()]
        table = self._build_translation_table(set().union(*texts))
        sequences = [np.frombuffer(text.translate(table).encode(), np.int8) for text in texts]
        lengths = list(map(len, sequences))
        if not sum(lengths):
            raise self.build_empty_text_error()
        states = mk.States(_STATE_LABELS)
        return mk.Sequences(states, np.concatenate(sequences), compute_offsets(lengths))

    def _build_translation_table(self, characters: set[str]) -> dict[int, int | None]:
        """Map each code point to its state index, or to None if it is ignored."""
        vowels = _normalize_letters(self.vowels)
        silent_letters = _normalize_letters(self.silent)
        table: dict[int, int | None] = {}
        for character in characters:
            if character in silent_letters or not character.isalpha():
                table[ord(character)] = None
            else:
                table[ord(character)] = _VOWEL if character in vowels else _CONSONANT
        return table


def _normalize_letters(text: str) -> str:
    """Case-fold `text` and separate its accents from their letters."""
    return unicodedata.normalize("NFD", text.casefold())
