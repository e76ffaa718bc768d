"""Rendering of a forum as terminal text and as HTML."""

import hashlib
import textwrap
from collections.abc import Iterator

lazy import jinja2

import markovkit as mk
from markovkit_forum.ranking import RANKINGS, compute_net_score
from markovkit_forum.results import Comment, ForumResult, Post

_DISCLAIMER = "Bots wrote these posts, comments and votes. Each bot is a Markov chain of words."


class ForumView(mk.View[ForumResult]):
    """A forum as indented threads in the terminal, and as a browsable site in an HTML report."""

    def text(self, result: ForumResult, width: int) -> str:
        lines = textwrap.wrap(_DISCLAIMER, width)
        for post in result.rank_posts():
            lines += ["", "=" * min(width, 78), *_format_thread(post, width)]
        karma = ", ".join(f"{name} {points}" for name, points in result.karma.items())
        return "\n".join([*lines, "", *textwrap.wrap(f"karma: {karma}", width)])

    def html(self, result: ForumResult) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("markovkit_forum", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        messages: list[Post | Comment] = []
        post_by_message_id = {}
        for post in result.posts:
            messages += [post, *post.comments]
            post_by_message_id[post.id] = post
            post_by_message_id |= {comment.id: post for comment in post.comments}
        messages.sort(key=compute_net_score, reverse=True)
        current_seconds = max(message.seconds for message in messages) + 60
        bot_names = sorted(result.karma)
        return environment.get_template("forum.html").render(
            forum=result,
            disclaimer=_DISCLAIMER,
            rankings=RANKINGS,
            format_count=_format_count,
            format_age=lambda message: _format_age(current_seconds - message.seconds),
            # A page may hold several forums, and a bot's name may not be a valid element id.
            forum_id="f" + hashlib.sha256(ascii(result.posts[0]).encode()).hexdigest()[:6],
            bot_indices={name: index for index, name in enumerate(bot_names)},
            messages_by_bot={
                name: [message for message in messages if message.author == name]
                for name in bot_names
            },
            post_by_message_id=post_by_message_id,
        )


def _format_thread(post: Post, width: int) -> Iterator[str]:
    yield from textwrap.wrap(post.title, width)
    yield f"{_format_byline(post)}, {_format_count(len(post.comments), 'comment')}"
    yield from textwrap.wrap(post.body, width)
    for depth, comment in post.iterate_comments():
        indent = "| " * min(depth + 1, width // 6)
        yield indent.removesuffix("| ")
        yield indent + _format_byline(comment)
        yield from textwrap.wrap(
            comment.body, width, initial_indent=indent, subsequent_indent=indent
        )


def _format_byline(message: Post | Comment) -> str:
    return f"[{message.author}] {_format_count(message.score, 'point')}"


def _format_count(count: int, noun: str) -> str:
    suffix = "" if abs(count) == 1 else "s"
    return f"{count:,} {noun}{suffix}"


def _format_age(seconds: int) -> str:
    for unit, unit_seconds in (("day", 86_400), ("hour", 3_600)):
        if seconds >= unit_seconds:
            return f"{_format_count(seconds // unit_seconds, unit)} ago"
    return f"{seconds // 60} min ago"
