"""N-gram models: mixtures, next-word prediction, conversion to a chain, and perplexity."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import markovkit as mk

CAPTAIN_PATH = Path(__file__).parents[3] / "scenarios/data/voices/captain.txt"


def test_mixture_weights_are_independent_of_corpus_size(run_scenario):
    results = run_scenario(f"""
        steps:
          long: {{read: text, text: {"Tea is hot. " * 100}}}
          short: {{read: text, text: Jam.}}
          mixture: {{estimate: ngram, mix: [{{of: long}}, {{of: short, weight: 3}}]}}
          first_word: {{solve: next_word}}
    """)
    assert dict(results["first_word"].next) == approx({"Jam": 0.75, "Tea": 0.25})


def test_next_word_backs_off_and_completes_prefix():
    text = "I love Markov chains. Markov chains love me. Markov is I."
    model = mk.estimate("ngram", text=text, order=2)
    result = mk.solve("next_word", model, history="they hate markov")
    assert dict(result.next) == approx({"chains": 2 / 3, "is": 1 / 3})
    assert result.order == 1
    assert result.suggestions == ["chains", "is", "Markov"]
    assert mk.solve("next_word", model, history="I", prefix="ch").suggestions == ["chains"]


@pytest.mark.parametrize("order", [1, 2, 3])
def test_likelihood_matches_maximum_likelihood_chain(order):
    corpus = mk.read("text", text=CAPTAIN_PATH.read_text()[:3000])
    model = mk.estimate("ngram", corpus, order=order)
    chain = mk.estimate("mle", corpus, order=order, ends=True)
    for sequence in list(corpus.as_sequences())[:9]:
        probability = mk.solve("likelihood", model, sequence=sequence).probability
        expected = mk.solve("likelihood", chain, sequence=sequence).probability
        assert probability > 0
        assert probability == approx(expected)


def extract_ngrams(lines, order):
    ngrams = []
    for line in lines:
        tokens = ["^"] * order + line.split() + ["$"]
        ngrams += [tuple(tokens[start : start + order + 1]) for start in range(len(tokens) - order)]
    return ngrams


def compute_kneser_ney_probability(ngram, count_tables):
    """Evaluate the textbook recursion. `count_tables[i]` counts the n-grams of length i + 1."""
    if not ngram:
        return 1 / (len(count_tables[0]) + 1)
    counts = count_tables[len(ngram) - 1]
    backoff_probability = compute_kneser_ney_probability(ngram[1:], count_tables)
    context_counts = [count for other, count in counts.items() if other[:-1] == ngram[:-1]]
    if not context_counts:
        return backoff_probability
    count_frequencies = Counter(counts.values())
    discount = count_frequencies[1] / (count_frequencies[1] + 2 * count_frequencies[2])
    backoff_count = discount * len(context_counts) * backoff_probability
    return (max(counts[ngram] - discount, 0) + backoff_count) / sum(context_counts)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_perplexity_matches_reference_kneser_ney(order):
    text = CAPTAIN_PATH.read_text().replace("'", "").lower()
    lines = [" ".join(re.findall(r"[\w-]+", line)) for line in text.splitlines()]
    training_lines, test_lines = lines[:-20], lines[-20:]
    count_tables = [Counter(extract_ngrams(training_lines, order))]
    for _ in range(order):
        count_tables.insert(0, Counter(ngram[1:] for ngram in count_tables[0]))
    test_ngrams = extract_ngrams(test_lines, order)
    probabilities = [compute_kneser_ney_probability(ngram, count_tables) for ngram in test_ngrams]

    model = mk.estimate("ngram", text=training_lines, order=order)
    result = mk.solve("perplexity", model, text=test_lines)
    assert result.perplexity == approx(np.exp(-np.mean(np.log(probabilities))), rel=1e-12)
    assert result.unknown == sum(ngram[-1:] not in count_tables[0] for ngram in test_ngrams)
    assert result.unknown > 0


def test_perplexity_on_small_corpus_uses_fallback_discount():
    model = mk.estimate("ngram", text="Tea is hot.")
    with pytest.warns(mk.Note, match="too small"):
        result = mk.solve("perplexity", model, text="Tea is zesty.")
    assert result.unknown == 1
    assert 1 < result.perplexity < 100
