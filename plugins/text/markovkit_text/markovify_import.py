"""Import of the JSON that markovify's `to_json` writes."""

import json
from collections.abc import Mapping
from typing import TextIO

import numpy as np

from markovkit.toolkit import Sparse
from markovkit_text.model_data import ModelData
from markovkit_text.sentence_batch import BOUNDARY, SentenceBatch
from markovkit_text.vocabulary import Vocabulary

_BEGIN_MARKER = "___BEGIN__"
_END_MARKER = "___END__"


def read_markovify_json(file: TextIO) -> ModelData:
    """Read a markovify `Text` or `Chain`, preserving its tokens, counts and probabilities."""
    document = json.load(file)
    if not isinstance(document, dict):
        document = {"chain": document}
    chain = document["chain"]
    if isinstance(chain, str):
        chain = json.loads(chain)
    token_to_id = {_BEGIN_MARKER: BOUNDARY, _END_MARKER: BOUNDARY}

    def encode_word(word: str) -> int:
        return token_to_id.setdefault(word, len(token_to_id) - 1)

    order = len(chain[0][0])
    initial_context = (BOUNDARY,) * order
    context_to_state = {initial_context: 0}
    sources, targets, counts = [], [], []
    for words, successors in chain:
        context = tuple(map(encode_word, words))
        for word, count in _parse_successors(successors).items():
            if word == _END_MARKER:
                next_context = initial_context
            else:
                next_context = (*context[1:], encode_word(word))
            sources.append(context_to_state.setdefault(context, len(context_to_state)))
            targets.append(context_to_state.setdefault(next_context, len(context_to_state)))
            counts.append(count)
    shape = len(context_to_state), len(context_to_state)
    weights = Sparse.from_entries(np.array(sources), np.array(targets), np.array(counts), shape)

    sentence_tokens = []
    for words in document.get("parsed_sentences") or ():
        sentence_tokens += [*map(encode_word, words), BOUNDARY]
    tokens = [" ".join(str(word).split()) for word in list(token_to_id)[2:]]
    return ModelData(
        vocabulary=Vocabulary(["", *tokens], "chunks"),
        split="sentences",
        contexts=np.array(list(context_to_state), np.int32),
        transition_weights=weights,
        counts=weights.data,
        sentences=SentenceBatch.from_tokens(np.array(sentence_tokens, np.int32)),
    )


def _parse_successors(
    successors: dict[str, float] | tuple[list[str], list[float]],
) -> Mapping[str, float]:
    """Return the count of each next word. A compiled model stores words and cumulative counts."""
    if isinstance(successors, dict):
        return successors
    return dict(zip(successors[0], np.diff(successors[1], prepend=0).tolist(), strict=True))
