"""The length limits of a sentence, as counters that each transition increments."""

from typing import NamedTuple

import numpy as np

from markovkit.toolkit import Array
from markovkit_text.constraints import Constraints

# The iterations that the last layer of an unbounded counter typically needs, in units of layers.
_UNBOUNDED_LAYER_COST = 200


class LengthCounter(NamedTuple):
    """A count that must end between `minimum` and `maximum`.

    `increments` has one entry per transition. They are 0 or 1 if `minimum` is positive. Without a
    `maximum`, the count saturates at `minimum`.
    """

    increments: Array
    minimum: int
    maximum: int | None

    @property
    def last_count(self) -> int:
        return self.minimum if self.maximum is None else self.maximum

    @property
    def layer_count(self) -> int:
        """The number of values that the count can take, including those above `maximum`."""
        return self.last_count + 1 + int(self.increments.max())


def build_length_counters(constraints: Constraints) -> list[LengthCounter]:
    """Return counters that each accept every valid sentence, from the cheapest to the costliest."""
    options = constraints.options
    model = constraints.model
    vocabulary = model.vocabulary
    previous_tokens = model.last_tokens[model.transition_weights.row_indices]
    tokens = model.last_tokens[model.transition_weights.indices]
    word_increments = vocabulary.count_added_words(previous_tokens, tokens)
    counters = [LengthCounter(word_increments, options.min_words, None)]
    if options.max_words is not None:
        counters.append(LengthCounter(word_increments, options.min_words, options.max_words))
    if options.max_chars is not None:
        increments = vocabulary.count_added_characters(previous_tokens, tokens)
        increments = np.minimum(increments, options.max_chars + 1)
        counters.append(LengthCounter(increments, 0, options.max_chars))
    return sorted(counters, key=_estimate_cost)


def _estimate_cost(counter: LengthCounter) -> int:
    return counter.last_count + (_UNBOUNDED_LAYER_COST if counter.maximum is None else 0)
