"""`sample: sentences`: text generation from an n-gram model."""

from typing import Annotated

import attrs

import markovkit as mk
from markovkit_text.constraints import GenerationOptions
from markovkit_text.ngram_model import Ngram
from markovkit_text.phrase_automaton import PhraseOption
from markovkit_text.sentence_generator import SentenceGenerator

_BYTES_PER_SENTENCE = 400


@attrs.frozen
class SentencesResult:
    sentences: list[str]


@attrs.frozen(kw_only=True)
class Sentences(GenerationOptions, mk.Sampler[Ngram, SentencesResult]):
    """Text generation: new sentences sampled from an n-gram model, under optional constraints.

    The result is "count" independent samples from the model conditioned on the constraints;
    otherwise an error names the constraint that prevents this. Quotes and brackets are always
    balanced. Phrases match in any letter case.

    Options:
        count: The number of sentences.
        start: The words that each sentence begins with.
        containing: A word or phrase that each sentence contains, or a list of them.
        ending: The words or punctuation that each sentence ends with.
    """

    count: Annotated[int, mk.Bounds(1, 10**8)] = 1
    start: str | None = None
    containing: tuple[str, ...] = ()
    ending: str | None = None

    def sample(self, model: Ngram, context: mk.Context) -> SentencesResult:
        mk.require_memory(_BYTES_PER_SENTENCE * self.count, f"{self.count:,} sentences")
        generator = SentenceGenerator(model, self, self._list_required_phrases())
        sentences = generator.generate_sentences(self.count, context.stream, context.progress)
        return SentencesResult(sentences)

    def _list_required_phrases(self) -> list[tuple[PhraseOption, str]]:
        phrases: list[tuple[PhraseOption, str]] = []
        if self.start is not None:
            phrases.append(("start", self.start))
        phrases += [("containing", text) for text in self.containing]
        if self.ending is not None:
            phrases.append(("ending", self.ending))
        return phrases
