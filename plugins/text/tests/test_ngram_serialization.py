"""Saving and loading n-gram models, and importing markovify's JSON."""

import pickle
from pathlib import Path

import pytest
from pytest import approx

import markovkit as mk

CAPTAIN_PATH = Path(__file__).parents[3] / "scenarios/data/voices/captain.txt"
CATS_TEXT = "Cats chase red balls. Dogs like red bones."


def sample_sentences(model, count=30, **options):
    return mk.sample("sentences", model, count=count, **options).sentences


@pytest.fixture
def mixture_model():
    corpora = [
        mk.read("text", text=text, tokens="characters") for text in (CATS_TEXT, "A red cat.")
    ]
    return mk.estimate("ngram", mix=dict.fromkeys(corpora, 1))


def test_saved_model_generates_same_sentences(mixture_model, tmp_path):
    path = tmp_path / "model.npz"
    for model in (mk.estimate("ngram", path=CAPTAIN_PATH), mixture_model):
        model.save(path)
        assert sample_sentences(mk.read("ngram", path=path)) == sample_sentences(model)


def test_pickled_model_generates_same_sentences(mixture_model):
    expected = sample_sentences(mixture_model)
    assert sample_sentences(pickle.loads(pickle.dumps(mixture_model))) == expected


def test_corrupt_model_file_raises_error(mixture_model, tmp_path):
    path = tmp_path / "model.npz"
    mixture_model.save(path)
    content = path.read_bytes()
    for corrupt_content in (content[:-200], content[:300] + b"x" + content[301:], b"", b"{}"):
        path.write_bytes(corrupt_content)
        with pytest.raises(mk.InputError, match="damaged"):
            mk.read("ngram", path=path)


def test_format_1_file_loads():
    model = mk.read("ngram", path=Path(__file__).with_name("cats-format-1.npz"))
    assert set(sample_sentences(model)) == {"Cats chase red bones.", "Dogs like red balls."}


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("retain_original", [False, True])
def test_markovify_import_preserves_probabilities(write_file, is_compiled, retain_original):
    markovify = pytest.importorskip("markovify")
    text = CATS_TEXT + " Dogs like red bones. Ask @sam now."
    markovify_model = markovify.Text(text, state_size=1, retain_original=retain_original)
    if is_compiled:
        markovify_model = markovify_model.compile()
    model = mk.read("ngram", path=write_file(markovify_model.to_json(), "model.json"))

    probabilities = mk.solve("next_word", model, history="red").next
    assert dict(probabilities) == approx({"bones.": 2 / 3, "balls.": 1 / 3})
    assert len(set(sample_sentences(model, 200, max_copy=None))) == 4
    if retain_original:
        assert set(sample_sentences(model, containing="balls")) == {"Dogs like red balls."}
    else:
        with pytest.raises(mk.InputError, match="without its sentences"):
            sample_sentences(model)
