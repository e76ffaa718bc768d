"""`estimate: ngram` and `read: ngram`: training and loading an n-gram model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import attrs

import markovkit as mk
from markovkit.toolkit import listed
from markovkit_text.corpus import Corpus
from markovkit_text.ngram_model import Ngram
from markovkit_text.text_reader import TextReader, TextSourceOptions, TokenizationOptions

Weight = Annotated[float, mk.Bounds(0, 1e100)]


@attrs.frozen(kw_only=True)
class WeightedCorpus:
    of: Corpus
    weight: Weight = 1.0


@attrs.frozen(kw_only=True)
class NgramEstimator(TokenizationOptions, TextSourceOptions, mk.Estimator[Corpus | None, Ngram]):
    """An n-gram language model (a word-level Markov chain), fitted by counting transitions.

    "path" and "text" are shortcuts for a "read: text" step, and take its options.

    Options:
        order: The Markov order: the number of preceding tokens that the next token depends on.
        mix: A mixture of corpora, as {step: weight} or a list of {of, weight}. Each corpus
            contributes sentences in proportion to its weight, regardless of its size.
    """

    instead_of_input = ("path", "text", "mix")

    order: Annotated[int, mk.Bounds(1, 20)] = 2
    mix: Mapping[Corpus, Weight] | list[WeightedCorpus] | None = None

    def estimate(self, corpus: Corpus | None, context: mk.Context) -> Ngram:
        reader = TextReader(
            path=self.path,
            text=self.text,
            encoding=self.encoding,
            split=self.split,
            tokens=self.tokens,
        )
        if corpus is None and self.mix is None:
            corpus = reader.read(context)
        elif reader != TextReader():
            raise self._build_reader_options_error()
        mixture = [WeightedCorpus(of=corpus)] if corpus else self._resolve_mixture()
        corpora = [member.of for member in mixture]
        if not all(corpus.sentences.size for corpus in corpora):
            raise mk.InputError("the text is empty: it has no words")
        return Ngram.from_corpora(corpora, [member.weight for member in mixture], self.order)

    def _build_reader_options_error(self) -> mk.InputError:
        if self.mix is not None:
            return mk.InputError(
                'the options of "read: text" cannot be combined with "mix"',
                "mix",
                hint="set them on the step that reads each text",
            )
        return mk.InputError(
            'the options of "read: text" do not apply to a corpus that is already tokenized',
            hint="set them on the step that reads the text",
        )

    def _resolve_mixture(self) -> list[WeightedCorpus]:
        """Return the members of `mix` that have a positive weight."""
        if isinstance(self.mix, Mapping):
            mixture = [
                WeightedCorpus(of=corpus, weight=weight) for corpus, weight in self.mix.items()
            ]
        else:
            mixture = self.mix or []
        mixture = [member for member in mixture if member.weight > 0]
        if not mixture:
            raise mk.InputError("expected at least one corpus with a weight above 0", "mix")
        units = {member.of.vocabulary.unit for member in mixture}
        if len(units) > 1:
            raise mk.InputError(
                f'the corpora have different values of "tokens": {listed(sorted(units))}', "mix"
            )
        return mixture


@attrs.frozen
class NgramReader(mk.Reader[Ngram]):
    """A saved n-gram language model: markovkit's NumPy archive, or markovify's JSON.

    Options:
        path: The model file.
    """

    path: Path

    def read(self, context: mk.Context) -> Ngram:
        with mk.blame("path"):
            return Ngram.from_file(self.path)
