"""`read: text` and `read: letters`."""

import textwrap
from pathlib import Path

import pytest
from markovkit_text import Corpus

import markovkit as mk

CAPTAIN_PATH = Path(__file__).parents[3] / "scenarios/data/voices/captain.txt"


def read_sentences(**options):
    corpus: Corpus = mk.read("text", **options)
    return corpus.decode_sentences()


@pytest.mark.parametrize(
    "expected",
    [
        ["Tea (hot) is good.", 'She said "more".'],
        ["tea is hot.", "milk is cold.", "jam is sweet."],
        ["Capt. Hale met Mr. Oak at Mt. Snow."],
        ["J. K. paid $3.50, e.g. for No. 7--a bargain!", "Was it?"],
        ['"Is it?" she asked.', "'Tis the boys' dog, isn't it?"],
        ["Type ___END__ to stop."],
        ["Он пришёл домой.", "«Где ты был?»"],
        ["„Komm her“, rief sie.", "¿Qué hora es?"],
        ["Wir kommen am 3. Oktober z. B. zum 2. Mal.", "Das ist d. h. Alltag."],
        ["I am 30.", "She chose plan b.", "Good."],
        ["मैं घर जाता हूँ।", "वह आती है।"],
    ],
)
def test_segmentation_and_tokenization_round_trip(expected):
    assert read_sentences(text=" ".join(expected)) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["One two three.", "Four", "Five six."]),
        ({"split": "lines"}, ["One two", "three. Four", "Five six."]),
        ({"split": "paragraphs"}, ["One two three. Four", "Five six."]),
    ],
)
def test_line_break_is_a_space_unless_split_by_lines(write_file, options, expected):
    path = write_file(b"\xef\xbb\xbfOne two\r\nthree. Four\r\n\r\nFive six.\r\n", "text.txt")
    assert read_sentences(path=path, **options) == expected


UNPUNCTUATED_LINES = [f"{who} saw the {what}" for who in "abcd" for what in ["cat", "dog", "owl"]]


@pytest.mark.parametrize(
    "lines",
    [
        UNPUNCTUATED_LINES,
        UNPUNCTUATED_LINES[:3],
        [*UNPUNCTUATED_LINES, "really?", "it cost 3.50", "yes."],
        [f"well, {line}" for line in UNPUNCTUATED_LINES],
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.filterwarnings("ignore:the text is too small")
def test_text_without_full_stops_has_one_sentence_per_line(lines, newline):
    text = newline.join(lines) + newline
    assert read_sentences(text=text) == lines
    model = mk.estimate("ngram", text)
    assert model.summary()["sentences"] == len(lines)
    expected = mk.solve("perplexity", model, text=lines).perplexity
    assert mk.solve("perplexity", model, text=text).perplexity == expected


def test_explicit_split_joins_lines_without_full_stops():
    text = "\n".join(UNPUNCTUATED_LINES)
    assert read_sentences(text=text, split="sentences") == [" ".join(UNPUNCTUATED_LINES)]


@pytest.mark.parametrize("width", [30, 50, 72])
def test_wrapped_prose_is_split_at_full_stops(width):
    text = " ".join(CAPTAIN_PATH.read_text().split())
    wrapped_text = textwrap.fill(text, width, break_on_hyphens=False)
    assert read_sentences(text=wrapped_text) == read_sentences(text=text)


def test_quotation_across_sentences_is_balanced_in_each():
    sentences = read_sentences(text='"Go on. Stay here," he said. He said, "Wait. Now." Fine :)')
    assert sentences == ["Go on.", '"Stay here," he said.', 'He said, "Wait."', "Now.", "Fine"]


def test_segmentation_is_independent_of_text_length():
    text = CAPTAIN_PATH.read_text()
    assert read_sentences(text=text * 20) == read_sentences(text=text) * 20


def test_glob_reads_all_files_and_strips_gutenberg_boilerplate(write_file):
    write_file("One.", "a[1]/1.txt")
    book = """\
        Licence.
        *** START OF THE PROJECT GUTENBERG EBOOK X ***

        CHAPTER I.

        A _fine_ day.

        End of Project Gutenberg's X
        *** END OF THE PROJECT GUTENBERG EBOOK X ***
        Law."""
    write_file(book, "a[1]/2.txt")
    assert read_sentences(path="a[1]/*.txt") == ["One.", "A fine day."]


def test_stray_null_is_ignored_but_utf16_needs_encoding(write_file):
    assert read_sentences(path=write_file(b"Tea\0 is hot.", "a.txt")) == ["Tea is hot."]
    path = write_file("Чай уже готов.".encode("utf-16-le"), "b.txt")
    with pytest.raises(mk.InputError, match='"encoding"'):
        read_sentences(path=path)
    assert read_sentences(path=path, encoding="utf-16-le") == ["Чай уже готов."]


def test_empty_file_raises_error(write_file):
    with pytest.raises(mk.InputError, match=r"text\.txt is empty"):
        mk.estimate("ngram", path=write_file(" \n", "text.txt"))


def test_letters_ignore_accents_punctuation_and_silent_letters():
    sequences = mk.read("letters", text="Él, мать!")
    assert list(sequences) == [["vowel", "consonant", "consonant", "vowel", "consonant"]]
