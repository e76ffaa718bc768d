"""The data that define an n-gram model, as they are saved and loaded."""

from typing import NamedTuple

from markovkit.toolkit import Array, Sparse
from markovkit_text.corpus_encoding import SplitMode
from markovkit_text.sentence_batch import SentenceBatch
from markovkit_text.vocabulary import Vocabulary


class ModelData(NamedTuple):
    """The arguments of `Ngram`, which documents them."""

    vocabulary: Vocabulary
    split: SplitMode
    contexts: Array
    transition_weights: Sparse
    counts: Array
    sentences: SentenceBatch
