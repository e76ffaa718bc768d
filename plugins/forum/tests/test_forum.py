"""`sample: forum`: thread structure, votes, and the relevance of replies."""

import math
import random
import re
from collections import Counter
from pathlib import Path
from statistics import mean

import pytest
from markovkit_forum import Post

import markovkit as mk

PROJECT_ROOT = Path(__file__).parents[3]
VOICES_DIRECTORY = PROJECT_ROOT / "scenarios/data/voices"
BOOK_NAMES = {
    "Doyle": "sherlock",
    "Carroll": "alice",
    "Austen": "austen",
    "Francatelli": "cookery",
    "Darwin": "darwin",
}
SENTENCE_BOUNDARY = re.compile(
    r"(?<!Mr\.)(?<!Mrs\.)(?<!Dr\.)(?<!St\.)(?<![A-Z]\.)(?<=[.!?]) (?=[A-Z])"
)


def split_words(text):
    return re.findall(r"[a-z0-9]+(?:['-][a-z0-9]+)*", text.lower().replace("_", ""))


def extract_words(message):
    title = message.title if isinstance(message, Post) else ""
    return split_words(f"{title} {message.body}")


def list_messages(forum):
    return [message for post in forum.posts for message in (post, *post.comments)]


def list_reply_pairs(forum):
    """Return `(comment, parent)` for each comment."""
    messages = {message.id: message for message in list_messages(forum)}
    return [
        (comment, messages[comment.parent]) for post in forum.posts for comment in post.comments
    ]


def train_model(name):
    return mk.estimate("ngram", path=VOICES_DIRECTORY / f"{name}.txt")


@pytest.fixture(scope="module")
def two_bots():
    return {name: train_model(name) for name in ("cat", "captain")}


@pytest.fixture(scope="module")
def bundled_forum():
    return mk.run("word-bots")["forum"]


def test_replies_are_nested_unique_and_by_another_author(bundled_forum):
    pairs = list_reply_pairs(bundled_forum)
    assert len(pairs) == 7 * 8
    assert all(comment.author != parent.author for comment, parent in pairs)
    assert all(comment.seconds > parent.seconds for comment, parent in pairs)
    assert len({comment.body for comment, _ in pairs}) == len(pairs)
    depth_counts = Counter(
        depth for post in bundled_forum.posts for depth, _ in post.iterate_comments()
    )
    assert depth_counts[0] > depth_counts[2] > 0


def test_karma_is_sum_of_scores_by_author(bundled_forum):
    expected_karma = Counter()
    for message in list_messages(bundled_forum):
        assert message.score == message.ups - message.downs
        expected_karma[message.author] += message.score
    del expected_karma["you"]
    assert dict(bundled_forum.karma) == expected_karma


def test_replies_to_prompt_are_relevant_and_reproducible(two_bots):
    prompt = "Tell me about pigeons"

    def sample_posts(seed):
        return mk.sample(
            "forum", bots=two_bots, posts=1, comments=6, prompt=prompt, seed=seed
        ).posts

    (post,) = sample_posts(1)
    assert (post.author, post.title) == ("you", prompt)
    assert any("pigeons" in comment.body.lower() for comment in post.group_replies()[post.id])
    assert sample_posts(1) == [post]
    assert sample_posts(2) != [post]


def test_prompt_with_unknown_words_gets_replies_and_a_note(two_bots):
    with pytest.warns(mk.Note, match="no bot knows a keyword"):
        forum = mk.sample("forum", bots=two_bots, posts=1, comments=3, prompt="Zyzzyva?")
    assert len(forum.posts[0].comments) == 3


def test_bot_that_covers_keywords_replies_first(two_bots):
    bots = two_bots | {"manager": train_model("manager")}
    forums = [
        mk.sample("forum", bots=bots, posts=1, comments=1, prompt="ship crew harbour", seed=seed)
        for seed in range(8)
    ]
    first_authors = [forum.posts[0].comments[0].author for forum in forums]
    assert first_authors.count("captain") >= 7


def test_bot_upvotes_messages_from_same_model(two_bots):
    forum = mk.sample(
        "forum", bots=two_bots | {"second_cat": two_bots["cat"]}, posts=4, comments=10
    )
    comments = [comment for comment, _ in list_reply_pairs(forum)]
    mean_scores = {
        name: mean(comment.score for comment in comments if comment.author == name)
        for name in two_bots
    }
    assert mean_scores["cat"] > mean_scores["captain"]


def test_single_bot_raises_error(two_bots):
    with pytest.raises(mk.InputError, match="two bots"):
        mk.sample("forum", bots={"cat": two_bots["cat"]})


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("Owls hunt at night.", '"tiny".*is a copy.*max_copy'),
        ("Cats chase red balls. Dogs like red bones.", '"tiny" has no unused sentences'),
    ],
)
def test_bot_with_too_little_text_raises_error(two_bots, text, expected_message):
    bots = two_bots | {"tiny": mk.estimate("ngram", text=text, order=1)}
    with pytest.raises(mk.InputError, match=expected_message):
        mk.sample("forum", bots=bots)


def compute_keyword_overlap_rate(forum, books):
    """Return the fraction of replies that share an uncommon word with their parent."""
    word_counts = Counter(word for words in books.values() for word in words)
    common_words = {word for word, _ in word_counts.most_common(200)}
    return mean(
        bool(set(extract_words(comment)) & set(extract_words(parent)) - common_words)
        for comment, parent in list_reply_pairs(forum)
    )


def compute_parent_retrieval_accuracy(forum):
    """Return how often TF-IDF similarity ranks a reply's parent above nine random comments."""
    messages = list_messages(forum)
    document_counts = Counter(word for message in messages for word in set(extract_words(message)))

    def compute_tf_idf(message):
        weights = {
            word: count * math.log(len(messages) / document_counts[word])
            for word, count in Counter(extract_words(message)).items()
        }
        norm = math.hypot(*weights.values())
        return {word: weight / norm for word, weight in weights.items()}

    def compute_similarity(comment, other):
        comment_vector = compute_tf_idf(comment)
        return sum(
            weight * comment_vector.get(word, 0) for word, weight in compute_tf_idf(other).items()
        )

    rng = random.Random(0)
    pairs = list_reply_pairs(forum)
    correct_count = 0
    for comment, parent in pairs:
        other_comments = [other for other, _ in pairs if other.id not in (comment.id, parent.id)]
        distractors = rng.sample(other_comments, 9)
        max_similarity = max(compute_similarity(comment, other) for other in distractors)
        correct_count += compute_similarity(comment, parent) > max_similarity
    return correct_count / len(pairs)


def find_copied_sentences(forum, books):
    """Return the sentences that overlap their author's book by more than the default limit."""
    book_texts = {author: f" {' '.join(words)} " for author, words in books.items()}
    copied_sentences = []
    for message in list_messages(forum):
        for sentence in SENTENCE_BOUNDARY.split(message.body):
            words = split_words(sentence)
            length = min(15, round(0.7 * len(words))) + 1
            ngrams = (words[start : start + length] for start in range(len(words) - length + 1))
            if any(f" {' '.join(ngram)} " in book_texts[message.author] for ngram in ngrams):
                copied_sentences.append(sentence)
    return copied_sentences


def test_classics_forum_replies_are_relevant_and_not_copied(data_directory):
    forum = mk.run(PROJECT_ROOT / "examples/classics-forum.yaml")["forum"]
    books = {
        author: split_words((data_directory / f"books/{name}.txt").read_text())
        for author, name in BOOK_NAMES.items()
    }
    assert compute_keyword_overlap_rate(forum, books) >= 0.9
    assert compute_parent_retrieval_accuracy(forum) >= 0.7
    assert find_copied_sentences(forum, books) == []
