"""A deterministic finite automaton that accepts the sentences that satisfy phrase constraints.

Matching ignores letter case, and skips punctuation that is not part of the phrase.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch
from markovkit_text.vocabulary import Vocabulary

REJECT_STATE = 0
ACCEPT_STATE = 1
INITIAL_STATE = 2

_MAX_STATES = 5_000
_MAX_OPERATIONS = 5_000_000

# The input symbols. Each key that occurs in a phrase has its own, from `_FIRST_KEY_SYMBOL` on.
_BOUNDARY_SYMBOL = 0
_PUNCTUATION_SYMBOL = 1
_WORD_SYMBOL = 2
_FIRST_KEY_SYMBOL = 3

type PhraseOption = Literal["start", "containing", "ending", "avoid"]
type MatchLengths = frozenset[int]  # The number of tokens in each partial match of one phrase.


class Phrase(NamedTuple):
    """A phrase constraint: the `option` that imposes it, and the key ids of its tokens."""

    option: PhraseOption
    key_ids: tuple[int, ...]

    def advance_matches(
        self, matches: MatchLengths, key_id: int | None, is_word: bool
    ) -> MatchLengths:
        """Return `matches` after one more token. `key_id` is None if no phrase has the token."""
        phrase_length = len(self.key_ids)
        if phrase_length in matches and self.option != "ending":
            return frozenset([phrase_length])
        next_matches = {
            length + 1
            for length in matches
            if length < phrase_length and self.key_ids[length] == key_id
        }
        if not is_word:
            next_matches |= matches
        if self.option != "start":
            next_matches.add(0)
        return frozenset(next_matches)

    def is_satisfied(self, matches: MatchLengths) -> bool:
        """Return whether a sentence that ends with `matches` satisfies the constraint."""
        is_matched = len(self.key_ids) in matches
        return not is_matched if self.option == "avoid" else is_matched

    def is_unsatisfiable(self, matches: MatchLengths) -> bool:
        """Return whether no continuation of `matches` can satisfy the constraint."""
        return not matches or (self.option == "avoid" and not self.is_satisfied(matches))


class PhraseAutomaton:
    """The next state is `table[state, symbols[token_id]]`.

    `BOUNDARY` leads to `ACCEPT_STATE` or `REJECT_STATE`.
    """

    def __init__(self, phrases: Sequence[Phrase], vocabulary: Vocabulary) -> None:
        phrase_key_ids = sorted({key_id for phrase in phrases for key_id in phrase.key_ids})
        key_symbols = np.zeros(len(vocabulary.key_to_id), np.int32)
        key_symbols[vocabulary.key_ids] = np.where(
            vocabulary.is_word, _WORD_SYMBOL, _PUNCTUATION_SYMBOL
        )
        is_word_key = (key_symbols[phrase_key_ids] == _WORD_SYMBOL).tolist()
        key_symbols[phrase_key_ids] = _FIRST_KEY_SYMBOL + np.arange(len(phrase_key_ids))
        self.symbols = key_symbols[vocabulary.key_ids]
        self.symbols[BOUNDARY] = _BOUNDARY_SYMBOL
        alphabet = [(None, False), (None, True), *zip(phrase_key_ids, is_word_key, strict=True)]
        self.table = _build_transition_table(phrases, alphabet)

    def match_sentences(self, batch: SentenceBatch) -> Array:
        """Return the mask of the accepted sentences."""
        states = np.full(batch.size, INITIAL_STATE)
        active_indices = np.arange(batch.size)
        token_indices = batch.offsets[:-1]
        while len(active_indices):
            symbols = self.symbols[batch.tokens[token_indices]]
            next_states = self.table[states[active_indices], symbols]
            states[active_indices] = next_states
            is_active = next_states >= INITIAL_STATE
            active_indices = active_indices[is_active]
            token_indices = token_indices[is_active] + 1
        is_accepted: Array = states == ACCEPT_STATE
        return is_accepted


def _build_transition_table(
    phrases: Sequence[Phrase], alphabet: Sequence[tuple[int | None, bool]]
) -> Array:
    """Build the table by subset construction. A state holds the partial matches of each phrase.

    `alphabet` has the `(key_id, is_word)` of each symbol after `_BOUNDARY_SYMBOL`.
    """
    states = [tuple(frozenset([0]) for _ in phrases)]
    state_indices = {states[0]: INITIAL_STATE}
    rows = [[REJECT_STATE] * (len(alphabet) + 1)] * INITIAL_STATE
    for state in states:  # The list grows during the loop.
        is_accepting = all(map(Phrase.is_satisfied, phrases, state, strict=True))
        row = [ACCEPT_STATE if is_accepting else REJECT_STATE]
        for key_id, is_word in alphabet:
            next_state = tuple(
                phrase.advance_matches(matches, key_id, is_word)
                for phrase, matches in zip(phrases, state, strict=True)
            )
            if any(map(Phrase.is_unsatisfiable, phrases, next_state, strict=True)):
                row.append(REJECT_STATE)
                continue
            if next_state not in state_indices:
                state_indices[next_state] = INITIAL_STATE + len(states)
                states.append(next_state)
            row.append(state_indices[next_state])
        rows.append(row)
        if (
            len(states) > _MAX_STATES
            or len(states) * len(alphabet) * len(phrases) > _MAX_OPERATIONS
        ):
            raise mk.InputError(
                f"too many phrases: the automaton for {len(phrases):,} phrases is too large",
                hint="use fewer or shorter phrases",
            )
    return np.array(rows, np.int32)
