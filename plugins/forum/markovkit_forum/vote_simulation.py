"""Simulated votes: each bot prefers the messages that are probable under its own model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markovkit_text import Corpus, compute_log_probabilities

from markovkit.toolkit import Array
from markovkit_forum.bot import Bot
from markovkit_forum.thread_generator import Message

_DOWNVOTE_QUANTILE = 0.2
_UPVOTE_QUANTILE = 0.45
_BASELINE_WEIGHT = 0.7


class Votes(NamedTuple):
    ups: int
    downs: int

    @property
    def score(self) -> int:
        return self.ups - self.downs


def simulate_votes(messages: Sequence[Message], bots: Sequence[Bot]) -> dict[Message, Votes]:
    """Return the votes on each message, including one upvote by its author.

    Each bot ranks the other authors' messages by their mean log-probability under its model. Part
    of the mean over all voters is subtracted, so that common words are no advantage. The bot
    downvotes below `_DOWNVOTE_QUANTILE` and upvotes above `_UPVOTE_QUANTILE`.
    """
    texts = [" ".join(message.text.split()) for message in messages]
    units = {bot.model.vocabulary.unit for bot in bots}
    corpora = {unit: Corpus.from_texts(texts, "lines", unit) for unit in units}
    log_probabilities = np.array(
        [_compute_mean_log_probabilities(bot, corpora[bot.model.vocabulary.unit]) for bot in bots]
    )
    voter_mask = np.array([[message.author != bot.name for message in messages] for bot in bots])
    baselines = np.average(log_probabilities, axis=0, weights=voter_mask)
    preferences = np.round(log_probabilities - _BASELINE_WEIGHT * baselines, 9)

    ups = np.ones(len(messages), int)
    downs = np.zeros(len(messages), int)
    for bot_preferences, message_mask in zip(preferences, voter_mask, strict=True):
        quantiles = _compute_quantile_ranks(bot_preferences[message_mask])
        ups[message_mask] += quantiles > _UPVOTE_QUANTILE
        downs[message_mask] += quantiles < _DOWNVOTE_QUANTILE
    return dict(zip(messages, map(Votes, ups.tolist(), downs.tolist(), strict=True), strict=True))


def _compute_mean_log_probabilities(bot: Bot, corpus: Corpus) -> Array:
    """Return the log-probability per token of each sentence in `corpus`."""
    batch = corpus.reindex_tokens(bot.model.vocabulary)
    log_probabilities = compute_log_probabilities(bot.model, batch, emit_note=lambda _: None)
    means: Array = batch.sum_by_sentence(log_probabilities) / np.diff(batch.offsets)
    return means


def _compute_quantile_ranks(values: Array) -> Array:
    quantiles: Array = (np.argsort(np.argsort(values, kind="stable")) + 0.5) / len(values)
    return quantiles
