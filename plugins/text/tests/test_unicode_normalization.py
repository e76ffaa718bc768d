"""Tests of Unicode normalization in the text readers."""

import pytest
from markovkit_text import Corpus

import markovkit as mk


def test_message_filter_ignores_spacing_case_and_unicode_form(write_file):
    names = ["Zoë", " zoë ", "Zoe\u0308", "Ｚｏë", "Zoe"]
    path = write_file("".join(f'{{"by": "{name}", "body": "Hi."}}\n' for name in names), "m.jsonl")
    assert mk.read("messages", path=path, where={"by": "Zoë"}).summary()["sentences"] == 4


@pytest.mark.parametrize("tokens", ["words", "characters"])
def test_tokenizer_composes_accents_and_strips_color_codes(tokens):
    corpus: Corpus = mk.read("text", text="\x1b[32mThe\x1b[0m cafe\u0301.", tokens=tokens)
    assert corpus.decode_sentences() == ["The café."]
