"""`solve: perplexity`: evaluation of an n-gram model on a text."""

import math

import attrs
import numpy as np

import markovkit as mk
from markovkit_text.corpus import Corpus
from markovkit_text.kneser_ney import compute_log_probabilities
from markovkit_text.ngram_model import Ngram
from markovkit_text.text_reader import TextSourceOptions


@attrs.frozen
class PerplexityResult:
    perplexity: float
    log_probability: float
    tokens: int
    unknown: int


@attrs.frozen(kw_only=True)
class Perplexity(TextSourceOptions, mk.Solver[Ngram, PerplexityResult]):
    """The perplexity of a text under an n-gram model, with interpolated Kneser-Ney smoothing.

    "perplexity" is exp(-log_probability / tokens); lower is more predictable. The tokens include
    punctuation and the end of each sentence. "unknown" counts the out-of-vocabulary tokens, which
    are also scored.

    Options:
        corpus: A step that reads the text, instead of "path" or "text".
    """

    corpus: Corpus | None = None

    def solve(self, model: Ngram, context: mk.Context) -> PerplexityResult:
        batch = self._read_corpus(model).reindex_tokens(model.vocabulary)
        token_count = len(batch.tokens)
        log_probability = math.fsum(compute_log_probabilities(model, batch, context.note))
        return PerplexityResult(
            perplexity=math.exp(-log_probability / token_count),
            log_probability=log_probability,
            tokens=token_count,
            unknown=int(np.count_nonzero(~np.isin(batch.tokens, model.last_tokens))),
        )

    def _read_corpus(self, model: Ngram) -> Corpus:
        """Return the text to score, tokenized in the same unit as `model`."""
        if self.corpus is not None and (self.path or self.text is not None):
            raise mk.InputError('expected only one of "corpus", "path" and "text"', "corpus")
        unit = model.vocabulary.unit
        split = None if model.split == "sentences" else model.split
        corpus = self.corpus or Corpus.from_texts(self.iterate_texts(), split, unit)
        if corpus.vocabulary.unit != unit:
            corpus = Corpus.from_texts(corpus.decode_sentences(), "lines", unit)
        if not corpus.sentences.size:
            raise self.build_empty_text_error()
        return corpus
