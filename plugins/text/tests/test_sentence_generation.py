"""`sample: sentences`: constraints, the overlap filter and the sampling distribution."""

import re
from pathlib import Path

import pytest
from pytest import approx

import markovkit as mk

CAPTAIN_PATH = Path(__file__).parents[3] / "scenarios/data/voices/captain.txt"
CATS_TEXT = "Cats chase red balls. Dogs like red bones."


def train_model(text, **options):
    return mk.estimate("ngram", text=text, **options)


def sample_sentences(model, count=30, **options):
    return mk.sample("sentences", model, count=count, **options).sentences


def split_words(text):
    return re.findall(r"[\w'-]+", text.lower())


@pytest.fixture(scope="module")
def captain_model():
    return mk.estimate("ngram", path=CAPTAIN_PATH)


def test_sentences_exclude_handles_addresses_and_urls():
    text = "Hello @sam how are you. Ask u/sam or /u/sam at sam.k@x.test. See http://x.test/sam."
    text += " Or x.test/d/sam?id=1 will do."
    assert "sam" not in " ".join(sample_sentences(train_model(text), max_copy=None))


def test_markovify_end_marker_is_an_ordinary_word():
    text = "Type ___END__ to stop."
    assert sample_sentences(train_model(text), 1, max_copy=None) == [text]


def test_overlap_filter_allows_only_novel_sentences():
    for seed in range(20):
        sentences = sample_sentences(train_model(CATS_TEXT, order=1), seed=seed)
        assert set(sentences) == {"Cats chase red bones.", "Dogs like red balls."}


@pytest.mark.parametrize(
    ("text", "options", "expected_message"),
    [
        (
            "Owls hunt at night. Bees work by day.",
            {},
            "every possible sentence is a copy.*max_copy",
        ),
        (
            "Go home. Run away. Go away.",
            {"min_words": 2, "max_words": 2},
            '"max_words".*overlap filter',
        ),
        ("Yes. No.", {}, "is a copy"),
        (CATS_TEXT, {"start": "Cots"}, 'no word "Cots"; did you mean "cats"'),
        (CATS_TEXT, {"start": "red"}, 'no sentence that satisfies "start"'),
        (CATS_TEXT, {"containing": ["balls", "bones"]}, 'no sentence that satisfies "containing"'),
        (CATS_TEXT, {"max_words": 3}, "shortest sentence has 4 words"),
        (CATS_TEXT, {"min_words": 5}, 'no sentence that satisfies "min_words"'),
        (CATS_TEXT, {"avoid": "RED"}, 'no sentence that satisfies "avoid"'),
    ],
)
def test_infeasible_constraints_raise_error_with_cause(text, options, expected_message):
    with pytest.raises(mk.InputError, match=expected_message):
        sample_sentences(train_model(text, order=1), **options)


@pytest.mark.parametrize(
    ("options", "is_valid"),
    [
        ({"start": "the dog"}, lambda text: text.startswith("The dog")),
        ({"containing": "mainmast"}, lambda text: "mainmast" in text),
        (
            {"containing": ["mainmast", "pigeons"]},
            lambda text: "mainmast" in text and "pigeons" in text,
        ),
        (
            {"containing": "alarm clock", "ending": "?"},
            lambda text: "alarm clock" in text and text.endswith("?"),
        ),
        (
            {"start": "Rain", "ending": "mutiny"},
            lambda text: split_words(text)[0] == "rain" and split_words(text)[-1] == "mutiny",
        ),
        ({"min_words": 9, "max_words": 9}, lambda text: len(split_words(text)) == 9),
        ({"min_words": 90}, lambda text: len(split_words(text)) >= 90),
        ({"max_chars": 40}, lambda text: len(text) <= 40),
        (
            {"avoid": ["the", "I have", "pig*"]},
            lambda text: not re.search(r"(?i)\bthe\b|\bi have\b|\bpig", text),
        ),
    ],
)
def test_sentences_satisfy_constraints(captain_model, options, is_valid):
    sentences = sample_sentences(captain_model, **options)
    assert len(sentences) == 30
    assert [sentence for sentence in sentences if not is_valid(sentence)] == []


@pytest.mark.parametrize(("max_copy", "max_copy_share"), [(15, 0.7), (5, 0.7), (15, 0.4)])
def test_longest_overlap_equals_limit(captain_model, max_copy, max_copy_share):
    training_text = f" {' '.join(split_words(CAPTAIN_PATH.read_text()))} "
    sentences = sample_sentences(
        captain_model, 300, max_copy=max_copy, max_copy_share=max_copy_share
    )
    margins = set()
    for words in map(split_words, sentences):
        longest_overlap = max(
            stop - start
            for stop in range(len(words) + 1)
            for start in range(stop)
            if stop - start < 18 and f" {' '.join(words[start:stop])} " in training_text
        )
        margins.add(min(max_copy, round(max_copy_share * len(words))) - longest_overlap)
    assert min(margins) == 0


@pytest.mark.parametrize("unit", ["words", "characters"])
def test_sentences_are_independent_of_chunk_and_block_sizes(monkeypatch, unit):
    text = CAPTAIN_PATH.read_text()
    expected = sample_sentences(train_model(text, tokens=unit, order=3), 100)
    monkeypatch.setattr("markovkit.numerics.statistics.transition_counting._CHUNK_SIZE", 7)
    monkeypatch.setattr("markovkit_text.sentence_batch._BLOCK_SIZE", 50)
    assert sample_sentences(train_model(text, tokens=unit, order=3), 100) == expected


def test_quotes_and_brackets_are_balanced():
    text = (
        'He is (very good) at it. She said "it is good" at once. It is [very odd (to me)] at times.'
    )
    sentences = set(sample_sentences(train_model(text, order=1), 500, max_copy=None))
    assert any('"' in sentence for sentence in sentences)
    for sentence in sentences:
        delimiters = re.sub(r'[^()\[\]"]', "", sentence)
        for _ in range(len(delimiters)):
            delimiters = re.sub(r'\(\)|\[\]|""', "", delimiters)
        assert delimiters == "", sentence


@pytest.mark.parametrize("options", [{}, {"containing": "x"}, {"ending": "x"}])
def test_sentence_frequency_matches_model_probability(options):
    model = train_model("A x. A x. A x. B x.", order=1)
    sentences = sample_sentences(model, 4000, max_copy=None, **options)
    assert sentences.count("B x.") / 4000 == approx(0.25, abs=0.025)


def test_low_temperature_sharpens_distribution():
    model = train_model("a. a. a. b.", order=1)
    sentences = sample_sentences(model, 4000, max_copy=None, temperature=0.5)
    assert sentences.count("b.") / 4000 == approx(0.1, abs=0.02)


def test_first_sentences_depend_on_seed_but_not_on_count(captain_model):
    expected = sample_sentences(captain_model, 5)
    assert sample_sentences(captain_model, 500)[:5] == expected
    assert sample_sentences(captain_model, 5, seed=1) != expected


def test_character_model_generates_novel_words():
    names = ["maria", "marta", "karin", "martin", "nina"]
    new_names = sample_sentences(train_model(names, tokens="characters", order=2))
    assert "marin" in new_names
    assert set(new_names).isdisjoint(names)
