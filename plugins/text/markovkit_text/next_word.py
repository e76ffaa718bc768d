"""`solve: next_word`: next-word prediction with backoff."""

from collections.abc import Iterator

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import END, Array, sum_by
from markovkit_text.ngram_model import Ngram
from markovkit_text.sentence_batch import BOUNDARY
from markovkit_text.tokenizer import JOINER, TERMINATORS
from markovkit_text.vocabulary import normalize_token

_UNKNOWN_ID = -1


@attrs.frozen
class NextWordResult:
    suggestions: list[str]
    next: mk.Vector
    order: int


@attrs.frozen(kw_only=True)
class NextWord(mk.Solver[Ngram, NextWordResult]):
    """Next-word prediction (autocomplete), as on a phone's keyboard.

    "next" has the most probable tokens and their probabilities, given the longest suffix of the
    history that occurs in the training text; "order" is the length of that suffix. "suggestions"
    has only words, and backs off to shorter suffixes if there are too few.

    Options:
        history: The beginning of the sentence.
        prefix: The first letters of the next word.
        top: The number of predictions.
    """

    history: str = ""
    prefix: str = ""
    top: mk.Positive = 3

    def solve(self, model: Ngram, context: mk.Context) -> NextWordResult:
        vocabulary = model.vocabulary
        prefix = normalize_token(self.prefix)
        prefix_mask = np.array(
            [normalize_token(token).startswith(prefix) for token in vocabulary.tokens]
        )
        labels = [END, *vocabulary.labels[1:]]
        suggestions: dict[str, str] = {}
        probabilities = mk.Vector([], [])
        matched_order = 0
        for order, token_weights in self._iterate_backoff_weights(model):
            weights = token_weights * prefix_mask
            ranked_ids = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
            if len(ranked_ids) and not probabilities:
                top_ids = ranked_ids[: self.top]
                top_labels = [labels[token_id] for token_id in top_ids]
                probabilities = mk.Vector(top_labels, weights[top_ids] / weights.sum())
                matched_order = order
            for token_id in ranked_ids[vocabulary.is_word[ranked_ids]].tolist():
                suggestions.setdefault(normalize_token(labels[token_id]), labels[token_id])
                if len(suggestions) == self.top:
                    return NextWordResult(list(suggestions.values()), probabilities, matched_order)
        return NextWordResult(list(suggestions.values()), probabilities, matched_order)

    def _iterate_backoff_weights(self, model: Ngram) -> Iterator[tuple[int, Array]]:
        """Yield each suffix length of the history, longest first, with the next-token weights.

        Each suffix is matched twice: exactly, and then by key, which ignores letter case.
        """
        vocabulary = model.vocabulary
        tokens = vocabulary.tokenize_phrase(self.history)
        if tokens and _is_terminator(tokens[-1]) and model.split == "sentences":
            tokens = []
        token_ids = [vocabulary.token_to_id.get(token, _UNKNOWN_ID) for token in tokens]
        key_ids = [
            vocabulary.key_to_id.get(vocabulary.compute_key(token), _UNKNOWN_ID) for token in tokens
        ]
        for order in range(model.order, -1, -1):
            for ids, by_key in ((token_ids, False), (key_ids, True)):
                padded_ids = [BOUNDARY] * model.order + ids
                states = model.find_states(padded_ids[len(padded_ids) - order :], by_key=by_key)
                transitions = model.transition_weights.select_rows(states)
                next_tokens = model.last_tokens[transitions.indices]
                yield order, sum_by(next_tokens, transitions.data, len(vocabulary))


def _is_terminator(token: str) -> bool:
    return token[0] == JOINER and token[-1] in TERMINATORS
