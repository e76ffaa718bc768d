"""A simulated forum in which n-gram bots reply to one another."""

import markovkit as mk
lazy from markovkit_forum.forum import Forum
lazy from markovkit_forum.results import Comment, ForumResult, Post
lazy from markovkit_forum.view import ForumView

__all__ = ["Comment", "Forum", "ForumResult", "Post"]


@mk.hookimpl
def markovkit_samplers() -> dict[str, type]:
    return {"forum": Forum}


@mk.hookimpl
def markovkit_views() -> dict[str, type]:
    return {"forum": ForumView}
