"""A tokenized corpus."""

from collections.abc import Iterable

import numpy as np

import markovkit as mk
from markovkit_text.corpus_encoding import SplitMode, encode_texts
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch
from markovkit_text.sentence_boundaries import separate_unpunctuated_lines
from markovkit_text.tokenizer import TokenUnit
from markovkit_text.vocabulary import Vocabulary


class Corpus:
    """Sentences of token ids. Depending on `split`, a "sentence" is a line or a paragraph."""

    def __init__(self, vocabulary: Vocabulary, sentences: SentenceBatch, split: SplitMode) -> None:
        self.vocabulary = vocabulary
        self.sentences = sentences
        self.split = split

    @classmethod
    def from_texts(
        cls, texts: Iterable[str], split: SplitMode | None = None, unit: TokenUnit = "words"
    ) -> Corpus:
        """Tokenize `texts`. The end of each text is a sentence boundary.

        If `split` is None, a text is split into sentences, or lines if it lacks punctuation.
        """
        if split is None:
            texts = map(separate_unpunctuated_lines, texts)
            split = "sentences"
        joined_tokens, token_ids = encode_texts(texts, split, unit)
        # Splitting allocates the tokens contiguously, so the fragmented memory can be released.
        vocabulary = Vocabulary(joined_tokens.split("\n"), unit)
        return cls(vocabulary, SentenceBatch.from_tokens(token_ids), split)

    @classmethod
    def from_python(cls, value: object) -> Corpus:
        items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        texts = []
        for item in items:
            if not isinstance(item, str):
                raise mk.InputError(f"expected text or a list of texts, got {type(item).__name__}")
            texts.append(item)
        return cls.from_texts(texts)

    def reindex_tokens(self, vocabulary: Vocabulary) -> SentenceBatch:
        """Return the sentences as ids of `vocabulary`. Unknown tokens get `len(vocabulary)`."""
        unknown_id = len(vocabulary)
        new_ids = np.array(
            [vocabulary.token_to_id.get(token, unknown_id) for token in self.vocabulary.tokens],
            np.int32,
        )
        return SentenceBatch(new_ids[self.sentences.tokens], self.sentences.offsets)

    def decode_sentences(self) -> list[str]:
        """Return the text of each sentence."""
        return self.vocabulary.decode_sentences(self.sentences)

    def as_sequences(self) -> mk.Sequences:
        tokens, offsets = self.sentences
        states = mk.States(self.vocabulary.labels[1:])
        state_indices = tokens[tokens != BOUNDARY] - 1
        return mk.Sequences(states, state_indices, offsets - np.arange(len(offsets)))

    def summary(self) -> dict[str, int]:
        token_counts = np.bincount(self.sentences.tokens, minlength=len(self.vocabulary))
        word_counts = token_counts[self.vocabulary.is_word]
        count_name = "letters" if self.vocabulary.unit == "characters" else "words"
        return {
            "sentences": self.sentences.size,
            count_name: int(word_counts.sum()),
            "distinct": int((word_counts > 0).sum()),
        }

    def __repr__(self) -> str:
        return f"Corpus({self.summary()})"
