"""Keyword extraction, by word frequency and a part-of-speech heuristic."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from markovkit_text import Corpus, Ngram

from markovkit.toolkit import Array

type KeywordWeights = Mapping[str, float]

# Word frequency is the main signal, in any language. These lists refine it for English.
_NOUN_PREDECESSORS = frozenset(
    """a an the my your his her our their its this every no some
    of for at with about before after""".split()
)
_VERB_PREDECESSORS = frozenset(("i", "he", "she", "we", "they", "who", "nobody"))
_STOP_VERBS = frozenset(
    """am is are was were has have had do does did can cannot could will would shall should may
    might must go get gets got make made say says said""".split()
)
_STOP_WORDS = frozenset(
    """about above after again against all also although always among and another any anyone
    anything are around because been before behind being below between both but can cannot could
    did does doing done down during each either else enough even ever every everyone everything few
    first for from get gets going got had has have having her here hers herself him himself his how
    however into its itself just last least less let like little made make many may middle might
    more most much must myself neither never next nobody none nor not nothing now off once one only
    other others our out over own perhaps quite rather really said same say says shall she should
    since some someone something still such than that the their them then there these they thing
    things this those though three through thus too two under until upon very was way well were
    what when where whether which while who whole whom whose why will with within without would
    yes yet you your yours yourself
    bad best better case cases course fact good kind lot order part place
    right sort wrong""".split()
)


class _WordCounts(NamedTuple):
    total: dict[str, int]
    as_noun: dict[str, int]
    as_verb: dict[str, int]


class KeywordExtractor:
    """Weights a word by its rarity in the training texts of all `models`, and its use as a noun."""

    def __init__(self, models: Iterable[Ngram]) -> None:
        self.word_counts_by_model: dict[Ngram, dict[str, int]] = {}
        self._word_counts = Counter[str]()
        self._noun_counts = Counter[str]()
        self._verb_counts = Counter[str]()
        for model in models:
            counts = _count_words(model)
            self.word_counts_by_model[model] = counts.total
            self._word_counts.update(counts.total)
            self._noun_counts.update(counts.as_noun)
            self._verb_counts.update(counts.as_verb)
        self._total_word_count = self._word_counts.total()

    def is_verb(self, word: str) -> bool:
        """Guess from its suffix and its preceding words whether `word` is a finite verb."""
        if word in _STOP_WORDS or len(word) < 3 or word.endswith(("ly", "ing")):
            return word in _STOP_VERBS
        noun_count = self._noun_counts[word]
        verb_count = self._verb_counts[word]
        is_used_as_verb = verb_count > noun_count and 8 * verb_count >= self._word_counts[word]
        is_inflected = word.endswith(("s", "ed", "n't")) and not word.endswith(("ss", "'s", "us"))
        return is_used_as_verb or (is_inflected and not noun_count)

    def compute_weight(self, word: str) -> float:
        """Return the weight of `word` as a keyword: 0 for an unknown word or a stop word."""
        count = self._word_counts[word]
        if not count or word in _STOP_WORDS or "'" in word or (len(word) < 3 and word.isascii()):
            return 0.0
        rarity = max(math.log(max(self._total_word_count, 2_000) / (count + 2)) - 4.5, 0)
        noun_score = min(3 * self._noun_counts[word] / (count + 1), 1)
        return round(math.pow(rarity, 0.75) * (0.2 + noun_score), 6)

    def extract_keywords(self, text: str) -> dict[str, float]:
        """Return the keywords of `text` with their weights, in descending order of weight."""
        words = Corpus.from_texts([text]).vocabulary.key_to_id
        weights = {word: self.compute_weight(word) for word in words}
        ranked_words = sorted(weights, key=lambda word: -weights[word])
        return {word: weights[word] for word in ranked_words if weights[word]}


def _count_words(model: Ngram) -> _WordCounts:
    """Count each word in the training text: in total, in noun position and in verb position."""
    vocabulary = model.vocabulary
    words = list(vocabulary.key_to_id)
    key_ids = vocabulary.key_ids[model.sentences.tokens]

    def match_neighbor(predicate: Callable[[str], bool], offset: int) -> Array:
        """Return the mask of the tokens for which the token at `offset` satisfies `predicate`."""
        return np.roll(np.array(list(map(predicate, words)))[key_ids], -offset)

    def sum_by_word(ids: Array, weights: Array) -> dict[str, int]:
        counts = np.bincount(ids, weights)
        return {words[key_id]: int(counts[key_id]) for key_id in np.flatnonzero(counts)}

    # An adjective also follows "the", but it does not end the noun phrase.
    is_phrase_end = match_neighbor(lambda word: len(word) < 3 or word in _STOP_WORDS, 1)
    noun_mask = match_neighbor(_NOUN_PREDECESSORS.__contains__, -1) & is_phrase_end
    verb_mask = match_neighbor(_VERB_PREDECESSORS.__contains__, -1)
    emitted_tokens = model.last_tokens[model.transition_weights.indices]
    emitted_word_counts = model.counts * vocabulary.is_word[emitted_tokens]
    return _WordCounts(
        total=sum_by_word(vocabulary.key_ids[emitted_tokens], emitted_word_counts),
        as_noun=sum_by_word(key_ids, noun_mask),
        as_verb=sum_by_word(key_ids, verb_mask),
    )
