"""N-gram language models: corpus readers, sentence generation and perplexity."""

import markovkit as mk
lazy from markovkit_text.constraints import GenerationOptions
lazy from markovkit_text.corpus import Corpus
lazy from markovkit_text.kneser_ney import compute_log_probabilities
lazy from markovkit_text.letters import LetterReader
lazy from markovkit_text.messages import MessageReader
lazy from markovkit_text.next_word import NextWord
lazy from markovkit_text.ngram import NgramEstimator, NgramReader
lazy from markovkit_text.ngram_model import Ngram
lazy from markovkit_text.perplexity import Perplexity
lazy from markovkit_text.sentence_batch import SentenceBatch
lazy from markovkit_text.sentence_generator import SentenceGenerator
lazy from markovkit_text.sentences import Sentences
lazy from markovkit_text.text_reader import TextReader

__all__ = [
    "Corpus",
    "GenerationOptions",
    "LetterReader",
    "MessageReader",
    "NextWord",
    "Ngram",
    "NgramEstimator",
    "NgramReader",
    "Perplexity",
    "SentenceBatch",
    "SentenceGenerator",
    "Sentences",
    "TextReader",
    "compute_log_probabilities",
]


@mk.hookimpl
def markovkit_readers() -> dict[str, type]:
    return {
        "text": TextReader,
        "messages": MessageReader,
        "letters": LetterReader,
        "ngram": NgramReader,
    }


@mk.hookimpl
def markovkit_estimators() -> dict[str, type]:
    return {"ngram": NgramEstimator}


@mk.hookimpl
def markovkit_solvers() -> dict[str, type]:
    return {"next_word": NextWord, "perplexity": Perplexity}


@mk.hookimpl
def markovkit_samplers() -> dict[str, type]:
    return {"sentences": Sentences}
