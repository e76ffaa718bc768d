"""`read: sequences`: separators, missing values and panels in wide format."""

from fractions import Fraction

import pytest

import markovkit as mk

PANEL_HEADER = "id,y2020,y2021,y2022,y2023\n"
PANEL_ROWS = "p1,job,job,none,job\np2,none,none,job,job\np3,job,job,none,none\n"
ROWS_WITHOUT_IDS = "job,job,none,job\nnone,none,job,job\njob,job,none,none\n"


@pytest.fixture
def read_text(write_file):
    return lambda text, **options: mk.read("sequences", path=write_file(text, "s.txt"), **options)


@pytest.mark.parametrize("arrow", ["→", "⇒", "➔", "➡️", "»", "->", "-->", "=>", ">", ">>"])
@pytest.mark.parametrize("padding", ["", " "])
def test_arrow_is_a_separator(read_text, arrow, padding):
    text = "home page|cart|paid\nhome page|cart\n".replace("|", padding + arrow + padding)
    assert list(read_text(text)) == [["home page", "cart", "paid"], ["home page", "cart"]]


@pytest.mark.parametrize("symbol", ["-", "/", "↦", "\t>\t", ",\t"])
def test_symbol_between_all_states_is_a_separator(read_text, symbol):
    assert list(read_text(f"a {symbol} b {symbol} c\na\n")) == [["a", "b", "c"], ["a"]]


@pytest.mark.parametrize("line", ["+ - + - +", "a - b b -", "up - down + up"])
def test_symbol_elsewhere_is_a_state(read_text, line):
    assert list(read_text(line)) == [line.split()]


@pytest.mark.parametrize("text", ['"a b","x>y"', '"a b" "x>y"'])
def test_quoted_state_may_contain_a_separator(read_text, text):
    assert list(read_text(text)) == [["a b", "x>y"]]


@pytest.mark.parametrize(
    ("text", "separator", "expected"),
    [
        ("a,b → c", "→", ["a,b", "c"]),
        ("low\t>50", "\t", ["low", ">50"]),
        ("<5 >5", " ", ["<5", ">5"]),
        ("a ← b", "←", ["a", "b"]),
    ],
)
def test_ambiguous_separator_requires_the_option(read_text, text, separator, expected):
    with pytest.raises(mk.InputError, match='"separator"'):
        read_text(text)
    assert list(read_text(text, separator=separator)) == [expected]


@pytest.mark.parametrize("gap", [None, float("nan")])
@pytest.mark.parametrize("is_nested", [False, True])
def test_none_breaks_the_sequence(gap, is_nested):
    items = ["a", "a", gap, "b", "b"]
    with pytest.warns(mk.Note, match="1 missing"):
        sequences = mk.read("sequences", items=[items] if is_nested else items)
    chain = mk.estimate("mle", sequences)
    assert (chain.states, chain.matrix.tolist()) == (["a", "b"], [[1, 0], [0, 1]])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (PANEL_HEADER + PANEL_ROWS, {"header": True, "ids": True}),
        (PANEL_HEADER.removeprefix("id") + PANEL_ROWS, {"header": True, "ids": True}),
        ("sep=,\nLabor survey,,,,\n" + PANEL_HEADER + PANEL_ROWS, {"header": True, "ids": True}),
        (PANEL_ROWS, {"ids": True}),
        ("jan,feb,mar,apr\n" + ROWS_WITHOUT_IDS, {"header": True}),
    ],
)
def test_wide_panel_is_rejected_until_header_and_ids_are_declared(read_text, text, options):
    hint = " and ".join(f'"{option}: true"' for option in options)
    with pytest.raises(mk.InputError, match=f"wide format.*set {hint}, or false"):
        read_text(text)
    chain = mk.estimate("mle", read_text(text, **options), exact=True)
    assert (chain.states, chain.probability("job", "job")) == (["job", "none"], Fraction(3, 5))


def test_apparent_header_and_ids_can_be_declared_states(read_text):
    sequences = read_text(PANEL_HEADER + PANEL_ROWS, header=False, ids=False)
    assert [sequence[0] for sequence in sequences] == ["id", "p1", "p2", "p3"]


def test_workbook_is_rejected_with_a_hint(write_file):
    with pytest.raises(mk.InputError, match="save it as CSV"):
        mk.read("sequences", path=write_file(b"PK", "panel.xlsx"))


@pytest.mark.parametrize(
    ("text", "option"),
    [("Site visits\na,b\nb,a\n", "header"), ("a,b,p1\nb,a,p2\na,a,p3\n", "ids")],
)
def test_title_or_final_id_column_is_rejected(read_text, text, option):
    with pytest.raises(mk.InputError, match=f'"{option}: false"'):
        read_text(text)
    assert len(read_text(text, **{option: False})) == 3


def test_comments_and_fences_are_skipped(read_text):
    assert list(read_text("```csv\n# Site visits\na,b\n```\n")) == [["a", "b"]]


def test_ids_are_kept_with_the_sequences(read_text):
    assert read_text(PANEL_ROWS, ids=True).ids.tolist() == ["p1", "p2", "p3"]


@pytest.mark.parametrize(
    "text",
    [
        ROWS_WITHOUT_IDS,
        "search home cart\nmail home cart\nad home cart\n",
        "The cat sat down\nA dog ran off\nMy bird flew away\n",
        "1 2 3 1\n2 3 1 1\n3 1 2 2\n",
        "0.5 1.25 3.5\n0.75 2.5 1.5\n0.25 4.5 6.5\n",
    ],
)
def test_ordinary_sequences_are_not_taken_for_a_panel(read_text, text):
    assert len(read_text(text)) == 3
