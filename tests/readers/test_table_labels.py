"""States, ids, weights and filters in `read: table`."""

import numpy as np
import pytest

import markovkit as mk

COLUMNS = {"id": "id", "time": "t"}
# Case 1 moves from team x to team y, and takes 10 days. Case 2 takes 2 days.
HANDOVER_LOG = """\
id,t,state,team
1,2024-01-11,close,y
1,2024-01-01,open,x
1,2024-01-05,work,x
2,2024-01-01,open,x
2,2024-01-03,close,x
3,2024-01-01,open,y
3,2024-01-09,close,y
"""


@pytest.fixture
def read_text(write_file):
    def read_text(text, **options):
        return mk.read("table", path=write_file(text, "t.csv"), state="state", **options)

    return read_text


def test_labels_are_text(read_text):
    labels = ["007", "7", "1.10", "C#", "o'clock", "no"]
    assert read_text("state\n" + "\n".join(labels)) == [labels]


@pytest.mark.parametrize("marker", ["NA", "", "\u00a0", "#NV", "#REF!"])
def test_missing_state_breaks_the_sequence(read_text, marker):
    with pytest.warns(mk.Note, match="1 missing"):
        log = read_text(f"state\na\na\n{marker}\n#tag\n#tag\n")
    assert log == [["a", "a", None, "#tag", "#tag"]]


def test_missing_option_makes_na_a_state(read_text):
    assert read_text("state\na\nNA\n", missing=[]) == [["a", "NA"]]


def test_states_that_differ_in_letter_case_require_the_option(read_text):
    with pytest.raises(mk.InputError, match='"letter_case"'):
        read_text("state\nRain\nrain\n")
    assert read_text("state\nRain\nrain\n", letter_case="lower") == [["rain", "rain"]]


def test_similar_labels_get_a_note(read_text):
    with pytest.warns(mk.Note, match="look alike"):
        read_text("state\nRain\nRain.\n")


def test_filter_rejects_a_similar_value_until_it_is_listed_or_kept_apart(read_text):
    text = "g,state\nnorth,a\nnorth.,b\n"
    with pytest.raises(mk.InputError, match="rows would be excluded"):
        read_text(text, where={"g": "north"})
    assert read_text(text, where={"g": ["north", "north."]}) == [["a", "b"]]
    assert read_text(text, where={"g": "north"}, letter_case="keep") == [["a"]]


def test_ids_that_differ_in_letter_case_require_the_option(read_text):
    text = "id,state\nann,home\nAnn,cart\nann,paid\n"
    with pytest.raises(mk.InputError, match='"id_letter_case"'):
        read_text(text, id="id")
    assert read_text(text, id="id", id_letter_case="keep") == [["home", "paid"], ["cart"]]
    for option in ("id_letter_case", "letter_case"):
        with pytest.warns(mk.Note, match="merged"):
            assert read_text(text, id="id", **{option: "lower"}) == [["home", "cart", "paid"]]


@pytest.mark.filterwarnings("ignore::markovkit.Note")
@pytest.mark.parametrize("variants", [("7", "7.0"), ("é", "e\u0301"), ("u", "u\u00a0")])
def test_variants_of_one_id_are_merged(read_text, variants):
    log = read_text("id,state\n{},a\n{},b\n".format(*variants), id="id")
    assert (log, log.ids.tolist()) == ([["a", "b"]], [variants[0]])


@pytest.mark.parametrize("marker", ["NULL", "NA", "", "#N/A", "1.23457E+15"])
def test_missing_id_requires_the_option(read_text, marker):
    text = f"id,state\n{marker},home\nu,cart\n{marker},paid\n"
    with pytest.raises(mk.InputError, match=r'row 1 .*"missing_ids"'):
        read_text(text, id="id")
    assert read_text(text, id="id", missing_ids="keep") == [["home", "paid"], ["cart"]]
    with pytest.warns(mk.Note, match="2 row"):
        log = read_text(text, id="id", missing_ids="drop")
    assert (log, log.ids.tolist(), log.states) == ([["cart"]], ["u"], ["cart"])


def test_where_weight_and_max_gap(read_text):
    text = "g;t;state;w\nx;1;a;1\nx;2;b;1,5\ny;3;z;1\nx;3;a;50%\nx;9;a;1\n"
    with pytest.warns(mk.Note, match="interval"):
        log = read_text(text, time="t", weight="w", where={"g": "x"}, max_gap=2)
    assert np.asarray(mk.estimate("mle", log).counts).tolist() == [[0, 1.5], [0.5, 0]]


@pytest.mark.parametrize(
    ("weight", "message"),
    [('"1,234"', "two ways.*decimal"), ("-1", "negative"), ("", "not a number"), ("inf", "not a")],
)
def test_invalid_weight_is_rejected(read_text, weight, message):
    with pytest.raises(mk.InputError, match=f"row 2 .*{message}"):
        read_text(f"state,w\na,1\nb,{weight}\n", weight="w")


def test_ids_follow_where_and_max_gap(read_text):
    text = "g,id,t,state\nn,w,1,z\ny,v,1,a\ny,u,1,b\ny,v,9,c\n"
    with pytest.warns(mk.Note, match="interval"):
        log = read_text(text, where={"g": "y"}, max_gap=2, **COLUMNS)
    assert (log, log.ids.tolist()) == ([["a"], ["c"], ["b"]], ["v", "v", "u"])
    assert log.states == ["a", "c", "b"]


def test_where_value_in_two_letter_cases_requires_the_option(read_text):
    text = "g,state\nx,a\nX,b\n"
    with pytest.raises(mk.InputError, match="letter_case"):
        read_text(text, where={"g": "x"})
    assert read_text(text, where={"g": "x"}, letter_case="keep") == [["a"]]
    assert read_text(text, where={"g": "x"}, letter_case="lower") == [["a", "b"]]


def test_where_that_truncates_a_case_is_rejected_only_for_durations(read_text):
    log = read_text(HANDOVER_LOG, where={"team": "x"}, **COLUMNS)
    assert mk.estimate("mle", log, ends=True).transitions["open"]["work"] == 0.5
    assert len(log.to_pandas()) == 4
    with pytest.raises(mk.InputError, match=r'"team".*"where_first".*"where_rows"'):
        mk.solve("process_map", log)


@pytest.mark.parametrize(
    ("options", "expected_days"),
    [
        ({"where_first": {"team": "x"}}, (10 + 2) / 2),
        ({"where_rows": {"team": "x"}}, (4 + 2) / 2),
        ({"where": {"id": [1, 3]}}, (10 + 8) / 2),
    ],
)
def test_filters_with_unambiguous_durations(read_text, options, expected_days):
    log = read_text(HANDOVER_LOG, **options, **COLUMNS)
    assert mk.solve("process_map", log).mean_days == pytest.approx(expected_days)
