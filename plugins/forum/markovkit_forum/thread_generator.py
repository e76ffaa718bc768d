"""Generation of posts and replies: the choice of parent, author and text."""

from collections.abc import Sequence
from itertools import count

import attrs

import markovkit as mk
from markovkit.toolkit import quoted
from markovkit_forum.bot import Bot
from markovkit_forum.keywords import KeywordExtractor, KeywordWeights
from markovkit_forum.random_source import RandomSource

USER_NAME = "you"

# The parent of a reply is chosen by popularity, novelty and root bias (Gomez et al., 2013).
_POPULARITY_WEIGHT = 0.07
_NOVELTY_DECAY = 0.65
_ROOT_BIAS = 0.35
_MIN_PARENT_WEIGHT = 0.02
_MAX_DEPTH = 12

_MIN_AUTHOR_WEIGHT = 0.05
_RECIPROCITY_FACTOR = 4.0  # for the bot that the parent replied to
_REPEAT_REPLY_FACTOR = 0.05  # for each recent reply by the same bot to the same parent

_KEYWORD_DECAY = 0.8  # for each recent message of the thread with that keyword
_MAX_KEYWORD_ATTEMPTS = 12
_SECOND_SENTENCE_PROBABILITY = 0.2
_MEAN_REPLY_DELAY_SECONDS = 420
_FALLBACK_SENTENCE_COUNT = 500


@attrs.define(eq=False)
class Message:
    """A post or, if it has a `parent`, a comment. `seconds` is its simulated time."""

    author: str
    body: str
    seconds: int
    keywords: KeywordWeights
    parent: Message | None = None
    title: str = ""
    depth: int = 0
    replies: list[Message] = attrs.Factory(list)

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.title, self.body)))


class ThreadGenerator:
    """Generates the messages of one forum. No sentence or post subject is used twice."""

    def __init__(self, bots: Sequence[Bot], extractor: KeywordExtractor) -> None:
        self._bots = bots
        self._extractor = extractor
        self._used_sentences: set[str] = set()
        self._used_subjects: set[str] = set()

    def create_user_post(self, title: str, seconds: int) -> Message:
        return Message(USER_NAME, "", seconds, self._extractor.extract_keywords(title), title=title)

    def generate_post(self, bot: Bot, seconds: int, random: RandomSource) -> Message:
        """Return a post by `bot`, with a title and a body on one subject."""
        subject = self._sample_subject(bot, random)
        title = self._generate_sentence(bot, subject, random, is_title=True)
        title = title or self._generate_fallback_sentence(bot, random)
        body_keywords = subject or self._extractor.extract_keywords(title)
        body = self._generate_sentence(bot, body_keywords, random) or ""
        keywords = self._extractor.extract_keywords(f"{title}\n\n{body}")
        keywords |= {word: 1.5 * max(keywords.values()) for word in subject if word in keywords}
        return Message(bot.name, body, seconds, keywords, title=title)

    def generate_reply(self, thread: Sequence[Message], random: RandomSource) -> Message:
        """Return a new comment on a message of `thread`, and add it to that message's replies."""
        parent, bot, body = self._sample_reply(thread, random)
        body_keywords = self._extractor.extract_keywords(body)
        unused_keywords = {
            word: weight for word, weight in parent.keywords.items() if word not in body_keywords
        }
        if (
            bot.compute_coverage(unused_keywords)
            and random.sample_uniform() < _SECOND_SENTENCE_PROBABILITY
            and (second_sentence := self._generate_sentence(bot, unused_keywords, random))
        ):
            body = f"{body} {second_sentence}"
        seconds = thread[-1].seconds + random.sample_delay(_MEAN_REPLY_DELAY_SECONDS)

        # Repeated keywords lose weight, so that the topic of the thread drifts.
        keywords = self._extractor.extract_keywords(body)
        for word in keywords:
            repeat_count = sum(word in message.keywords for message in thread[-30:])
            keywords[word] *= _KEYWORD_DECAY**repeat_count
        reply = Message(bot.name, body, seconds, keywords, parent, depth=parent.depth + 1)
        parent.replies.append(reply)
        return reply

    def _sample_subject(self, bot: Bot, random: RandomSource) -> KeywordWeights:
        """Return one unused keyword of `bot` that other bots also have, or none if none exists."""
        other_bots = [other for other in self._bots if other is not bot]
        words = [
            word
            for word, word_count in bot.word_counts.items()
            if word_count >= 4 and word not in self._used_subjects
        ]
        weights = []
        for word in words:
            shared_count = sum(min(other.word_counts.get(word, 0), 12) for other in other_bots)
            weights.append(self._extractor.compute_weight(word) ** 2 * shared_count**3)
        if not any(weights):
            return {}
        subject = words[random.sample_index(weights)]
        self._used_subjects.add(subject)
        return {subject: 1.0}

    def _sample_reply(
        self, thread: Sequence[Message], random: RandomSource
    ) -> tuple[Message, Bot, str]:
        """Return a parent, an author and a sentence, resampling a pair that gives no sentence.

        The first `_MAX_KEYWORD_ATTEMPTS` attempts require a keyword of the parent.
        """
        parent_weights = [
            _compute_parent_weight(message, age=len(thread) - index)
            for index, message in enumerate(thread)
        ]
        for attempt in count():
            parent = thread[random.sample_index(parent_weights)]
            bots = [bot for bot in self._bots if bot.name != parent.author]
            bot = bots[random.sample_index([_compute_author_weight(bot, parent) for bot in bots])]
            requires_keyword = attempt < _MAX_KEYWORD_ATTEMPTS
            if requires_keyword and not bot.compute_coverage(parent.keywords):
                continue
            keywords = parent.keywords if requires_keyword else {}
            sentence = self._generate_sentence(bot, keywords, random)
            if sentence or attempt > 2 * _MAX_KEYWORD_ATTEMPTS:
                break
        return parent, bot, sentence or self._generate_fallback_sentence(bot, random)

    def _generate_sentence(
        self, bot: Bot, keywords: KeywordWeights, random: RandomSource, *, is_title: bool = False
    ) -> str | None:
        sentence = bot.generate_sentence(
            keywords, random.spawn_stream(), self._used_sentences, is_title=is_title
        )
        if sentence:
            self._used_sentences.add(sentence)
        return sentence

    def _generate_fallback_sentence(self, bot: Bot, random: RandomSource) -> str:
        """Return any unused sentence of `bot`, regardless of relevance and fluency."""
        stream = random.spawn_stream()
        try:
            sentences = bot.generator.generate_sentences(_FALLBACK_SENTENCE_COUNT, stream)
        except mk.InputError as error:
            raise mk.InputError(
                f"bot {quoted(bot.name)} cannot generate a sentence: {error.message}",
                "bots",
                bot.name,
                hint=error.hint,
            ) from None
        for sentence in sentences:
            if sentence not in self._used_sentences:
                self._used_sentences.add(sentence)
                return sentence
        raise mk.InputError(
            f"bot {quoted(bot.name)} has no unused sentences left",
            "bots",
            bot.name,
            hint='give it more text or a lower "order", or reduce "posts" and "comments"',
        )


def _compute_parent_weight(message: Message, age: int) -> float:
    """Return the weight of `message` as a parent. The newest message of a thread has `age` 1."""
    if message.depth >= _MAX_DEPTH:
        return 0.0
    weight = _POPULARITY_WEIGHT * len(message.replies) + _NOVELTY_DECAY**age
    if message.parent is None:
        weight += _ROOT_BIAS
    return weight + _MIN_PARENT_WEIGHT


def _compute_author_weight(bot: Bot, parent: Message) -> float:
    """Return the weight of `bot` as the author of a reply to `parent`."""
    weight = _MIN_AUTHOR_WEIGHT + bot.compute_coverage(parent.keywords)
    if parent.parent is not None and parent.parent.author == bot.name:
        weight *= _RECIPROCITY_FACTOR
    reply_count = sum(reply.author == bot.name for reply in parent.replies[-12:])
    return weight * _REPEAT_REPLY_FACTOR**reply_count
