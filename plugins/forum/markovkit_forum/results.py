"""The result of `sample: forum`. Each `ranking` parameter is a key of `RANKINGS`."""

from collections.abc import Iterator

import attrs

import markovkit as mk
from markovkit_forum.ranking import RANKINGS


@attrs.frozen
class Comment:
    id: str
    parent: str  # The id of the post, or of another comment.
    author: str
    body: str
    score: int
    ups: int
    downs: int
    seconds: int  # Simulated time since the start of the forum.


@attrs.frozen
class Post:
    id: str
    author: str
    title: str
    body: str
    score: int
    ups: int
    downs: int
    seconds: int
    comments: list[Comment]

    def group_replies(self, ranking: str = "best") -> dict[str, list[Comment]]:
        """Return the ranked replies to the post and to each comment, by parent id."""
        replies: dict[str, list[Comment]] = {self.id: []}
        replies |= {comment.id: [] for comment in self.comments}
        for comment in sorted(self.comments, key=RANKINGS[ranking], reverse=True):
            replies[comment.parent].append(comment)
        return replies

    def iterate_comments(self, ranking: str = "best") -> Iterator[tuple[int, Comment]]:
        """Yield `(depth, comment)` for each comment, depth first."""
        replies = self.group_replies(ranking)
        stack = [(0, comment) for comment in reversed(replies[self.id])]
        while stack:
            depth, comment = stack.pop()
            yield depth, comment
            stack += [(depth + 1, reply) for reply in reversed(replies[comment.id])]


@attrs.frozen
class ForumResult:
    posts: list[Post]
    karma: mk.Vector

    def rank_posts(self, ranking: str = "hot") -> list[Post]:
        """Return the posts in ranked order, with the user's post pinned first."""
        ranked_posts = sorted(self.posts, key=RANKINGS[ranking], reverse=True)
        # The user is the only author without karma, and False sorts first.
        return sorted(ranked_posts, key=lambda post: post.author in self.karma)
