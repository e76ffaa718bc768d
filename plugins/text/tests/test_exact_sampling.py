"""Constrained sentences follow the model's distribution, conditioned on the constraints."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.stats import chisquare

import markovkit as mk

CAPTAIN_PATH = Path(__file__).parents[3] / "scenarios/data/voices/captain.txt"
# Its order-1 model has cycles, punctuation inside phrases, and words that recur in a sentence.
LINES = ["a b", "a b a cat", "b, a dog", "b cat b", "a dog", "a, b", "b b dog"]
LOOP_TEXT = "Go la home. " * 27 + "Go la away. " * 3 + "Go la la home. " * 9 + "Go la la away."


def sample_sentences(model, count, **options):
    return mk.sample("sentences", model, count=count, **options).sentences


def enumerate_probabilities(token_lists, temperature, join_tokens):
    """Return the probability of each sentence of the order-1 model, down to a negligible one."""
    counts = defaultdict(Counter)
    for tokens in token_lists:
        for token, next_token in pairwise([None, *tokens, None]):
            counts[token][next_token] += 1
    probabilities = {}
    stack = [([None], 1.0)]
    while stack:
        tokens, probability = stack.pop()
        weights = {token: n ** (1 / temperature) for token, n in counts[tokens[-1]].items()}
        for token, weight in weights.items():
            next_probability = probability * weight / sum(weights.values())
            if token is None:
                probabilities[join_tokens(tokens[1:])] = next_probability
            elif next_probability > 1e-7:
                stack.append(([*tokens, token], next_probability))
    return probabilities


def assert_distribution(sentences, probabilities, is_valid):
    assert all(map(is_valid, set(sentences)))
    valid = {text: p for text, p in probabilities.items() if is_valid(text)}
    scale = len(sentences) / sum(valid.values())
    expected = {text: p * scale for text, p in valid.items() if p * scale >= 10}
    counts = Counter(sentences)
    observed_counts = [counts[text] for text in expected]
    expected_counts = list(expected.values())
    # One cell pools the rare sentences. The 1 keeps it positive.
    observed_counts.append(len(sentences) - sum(observed_counts) + 1)
    expected_counts.append(len(sentences) - sum(expected_counts) + 1)
    assert len(expected) > 1
    assert chisquare(observed_counts, expected_counts).pvalue > 1e-4


def split_words(text):
    return re.findall(r"\w+", text)


@pytest.fixture(params=["rejection", "enumeration", "backward_pass"])
def sampling_method(request, monkeypatch):
    """Disable the methods that precede the requested one."""
    if request.param != "rejection":
        monkeypatch.setattr("markovkit_text.exact_sampling._INITIAL_ATTEMPTS", 0)
        is_enumerated = request.param == "enumeration"
        limit = 100_000 if is_enumerated else 0
        monkeypatch.setattr("markovkit_text.sentence_enumeration._MAX_TOTAL_TOKENS", limit)


@pytest.mark.parametrize(
    ("options", "is_valid"),
    [
        ({"containing": "b"}, lambda text: "b" in text),
        ({"containing": ["cat", "dog"]}, lambda text: "cat" in text and "dog" in text),
        ({"containing": "a b"}, lambda text: re.search(r"\ba,? b", text)),
        ({"containing": "cat", "temperature": 0.5}, lambda text: "cat" in text),
        ({"start": "b a", "ending": "b"}, lambda text: re.fullmatch(r"b,? a\b.*b", text)),
        ({"avoid": "dog"}, lambda text: "dog" not in text),
        ({"avoid": "b b", "max_words": 4}, lambda text: not re.search(r"b,? b|( .*){4}", text)),
        ({"avoid": "cat", "ending": "dog"}, lambda text: "cat" not in text and "dog" in text),
        ({"min_words": 4}, lambda text: len(split_words(text)) >= 4),
        ({"min_words": 3, "max_words": 4}, lambda text: 3 <= len(split_words(text)) <= 4),
        (
            {"max_chars": 8, "containing": "a"},
            lambda text: len(text) <= 8 and "a" in split_words(text),
        ),
        ({"max_chars": 9, "min_words": 4}, lambda text: len(text) <= 9 and text.count(" ") >= 3),
    ],
)
def test_word_sentences_match_enumeration(sampling_method, options, is_valid):
    probabilities = enumerate_probabilities(
        [re.findall(r"\w+|,", line) for line in LINES],
        options.get("temperature", 1),
        lambda tokens: " ".join(tokens).replace(" ,", ","),
    )
    model = mk.estimate("ngram", text=LINES, order=1)
    sentences = sample_sentences(model, 6000, max_copy=None, **options)
    assert_distribution(sentences, probabilities, is_valid)


@pytest.mark.parametrize(
    ("options", "is_valid"),
    [
        ({"min_words": 2, "max_words": 2}, lambda text: text.count(" ") == 1),
        ({"max_chars": 4, "ending": "b"}, lambda text: len(text) <= 4 and text.endswith("b")),
    ],
)
def test_character_sentences_match_enumeration(sampling_method, options, is_valid):
    lines = ["ab", "a b", "bc", "c ab"]
    model = mk.estimate("ngram", text=lines, order=1, tokens="characters")
    sentences = sample_sentences(model, 6000, max_copy=None, **options)
    assert_distribution(sentences, enumerate_probabilities(lines, 1, "".join), is_valid)


def test_overlap_filter_conditions_the_distribution(sampling_method):
    lines = ["a b", "b c", "a c", "c a b"]
    probabilities = enumerate_probabilities(map(str.split, lines), 1, " ".join)
    model = mk.estimate("ngram", text=lines, order=1)
    sentences = sample_sentences(model, 6000, max_words=4, max_copy_share=1)
    assert_distribution(sentences, probabilities, lambda text: len(text) < 8 and text not in lines)


@pytest.mark.parametrize("min_words", [12, 500])
def test_rare_length_keeps_the_distribution_of_endings_and_lengths(min_words):
    # "la" repeats with probability 1/5, so the excess length is geometric with mean 1/4.
    model = mk.estimate("ngram", text=LOOP_TEXT, order=1)
    sentences = sample_sentences(model, 1000, min_words=min_words)
    assert np.mean([text.endswith("home.") for text in sentences]) == approx(0.9, abs=0.035)
    mean_length = np.mean([len(text.split()) for text in sentences])
    assert mean_length == approx(min_words + 0.25, abs=0.07)


def test_rare_sentences_do_not_depend_on_count():
    model = mk.estimate("ngram", text=LOOP_TEXT, order=1)
    expected = sample_sentences(model, 20, min_words=20)
    assert sample_sentences(model, 300, min_words=20)[:20] == expected


def test_impossible_length_in_a_model_with_cycles_is_proved():
    model = mk.estimate("ngram", text="a b a b", order=1)
    with pytest.raises(mk.InputError, match=r"model has no sentence.*min_words"):
        sample_sentences(model, 1, min_words=301, max_words=301)


def test_rare_novelty_raises_error_whose_hint_works(monkeypatch):
    monkeypatch.setattr("markovkit_text.exact_sampling._WORDS_PER_SENTENCE", 1 << 16)
    monkeypatch.setattr("markovkit_text.sentence_enumeration._MAX_TOTAL_TOKENS", 0)
    model = mk.estimate("ngram", path=CAPTAIN_PATH)
    with pytest.raises(mk.InputError, match=r"too rare to sample exactly.*max_copy: null"):
        sample_sentences(model, 1, min_words=40, max_copy=2)
    assert len(sample_sentences(model, 1, min_words=40, max_copy=None)) == 1


def test_unconverged_backward_pass_raises_error_whose_hint_works(monkeypatch):
    monkeypatch.setattr("markovkit_text.conditioned_sampling._MAX_ITERATIONS", 100)
    monkeypatch.setattr("markovkit_text.exact_sampling._INITIAL_ATTEMPTS", 0)
    model = mk.estimate("ngram", text="Go" + " la" * 50 + " home.", order=1)
    options = {"ending": "home", "max_copy": None}
    with pytest.raises(mk.InputError, match=r'did not converge.*set "max_words"'):
        sample_sentences(model, 1, **options)
    assert len(sample_sentences(model, 1, max_words=900, **options)) == 1
