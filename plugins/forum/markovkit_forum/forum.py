import math
from collections.abc import Mapping, Sequence
from typing import Annotated

import attrs
from markovkit_text import Corpus, Ngram, Style

import markovkit as mk
from markovkit.toolkit import quoted
from markovkit_forum.bot import Bot
from markovkit_forum.results import Comment, ForumResult, Post
from markovkit_forum.thread_generator import USER, Conversation, Dice, Message
from markovkit_forum.topics import Topics
from markovkit_forum.vote_simulation import votes

MAX_COMMENTS = 100_000


@attrs.frozen(kw_only=True)
class Forum(Style, mk.Sampler[None, ForumResult]):
    """A forum of word bots that answer one another, and vote.

    A reply is built round the telling words of its parent, in the bot's own voice. No bot
    answers itself, and nothing is said twice. The limits on length hold for each sentence.

    Options:
        bots: {name: an ngram step}, for two or more.
        posts: The number of threads.
        comments: The comments in a thread, on average.
        prompt: A title of your own, which opens the first thread.
    """

    bots: Mapping[str, Ngram]
    posts: Annotated[int, mk.Bounds(1, 10_000)] = 6
    comments: Annotated[int, mk.Bounds(0, 1_000)] = 8
    prompt: str | None = None
    max_words: Annotated[int, mk.Bounds(1, 1_000)] | None = 26

    def check(self) -> None:
        super().check()
        if len(self.bots) < 2:
            raise mk.InputError("a forum needs at least two bots", "bots")
        if self.posts * self.comments > MAX_COMMENTS:
            raise mk.InputError(f"a forum has at most {MAX_COMMENTS:,} comments", "comments")
        if self.prompt and (
            len(self.prompt) > 1_000 or not Corpus.of([self.prompt]).sentences.size
        ):
            raise mk.InputError("expected a title with some words, in 1,000 characters", "prompt")
        for name, model in self.bots.items():
            if name == USER:
                raise mk.InputError(
                    f'the name "{USER}" is kept for the prompt\'s author', "bots", name
                )
            if model.vocabulary.kind == "characters":
                raise mk.InputError(f"{quoted(name)} needs a model of words", "bots", name)

    def sample(self, _: None, context: mk.Context) -> ForumResult:
        topics = Topics(self.bots.values())
        bots = []
        for name, model in self.bots.items():
            with mk.blame("bots", name):
                bots.append(Bot(name, model, self, topics))
        conversation, dice = Conversation(bots, topics), Dice(context.stream)
        turn, sizes = dice.pick([1] * len(bots)), self._sizes(dice)
        threads: list[list[Message]] = []
        seconds = 0
        for number, size in enumerate(sizes):
            dice, seconds = Dice(context.stream.child(f"post {number}")), seconds + 1
            seconds += dice.wait(3_600)
            if number == 0 and self.prompt:
                thread = [conversation.prompted(self.prompt, seconds)]
                if not thread[0].topic:
                    context.note("no bot has words for the prompt, so they talk of other things")
            else:
                thread = [conversation.post(bots[(turn + number) % len(bots)], seconds, dice)]
            for _comment in range(size):
                thread.append(conversation.reply(thread, dice))
                context.progress(sum(sizes[:number]) + len(thread), sum(sizes) + 1)
            threads.append(thread)
        return _result(threads, bots)

    def _sizes(self, dice: Dice) -> list[int]:
        """Threads differ in length. Each has at least half the average, and the mean is exact."""
        sizes = [math.ceil(self.comments / 2)] * self.posts
        appeal = [0.2 + dice.uniform() ** 2 for _ in sizes]
        if self.prompt:
            appeal[0] = 1.5
        for _ in range(self.posts * self.comments - sum(sizes)):
            sizes[dice.pick(appeal)] += 1
        return sizes


def _result(threads: Sequence[Sequence[Message]], bots: Sequence[Bot]) -> ForumResult:
    messages = [message for thread in threads for message in thread]
    tallies = dict(zip(messages, zip(*votes(messages, bots), strict=True), strict=True))
    karma = {bot.name: 0 for bot in bots}
    posts = []
    for number, (opening, *replies) in enumerate(threads, 1):
        ids = {opening: f"p{number}"} | {m: f"p{number}c{n}" for n, m in enumerate(replies, 1)}
        facts = {}
        for message in ids:
            ups, downs = tallies[message]
            facts[message] = (message.body, ups - downs, ups, downs, message.seconds)
            if message.author in karma:
                karma[message.author] += ups - downs
        comments = [Comment(ids[m], ids[m.parent or opening], m.author, *facts[m]) for m in replies]
        posts.append(Post(ids[opening], opening.author, opening.title, *facts[opening], comments))
    names = sorted(karma, key=lambda name: -karma[name])
    return ForumResult(posts, mk.Vector(names, [karma[name] for name in names]))
