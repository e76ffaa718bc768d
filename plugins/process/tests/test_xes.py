"""`read: xes`."""

import gzip
import tracemalloc

import numpy as np
import pytest

import markovkit as mk


def format_attribute(key, value):
    return f'<string key="{key}" value="{value}"/>'


def format_event(activity, timestamp="2024-01-01T00:00:00Z", attributes=""):
    date = f'<date key="time:timestamp" value="{timestamp}"/>' if timestamp else ""
    return f"<event>{format_attribute('concept:name', activity)}{date}{attributes}</event>"


def format_log(*traces):
    return "<log>" + "".join(f"<trace>{trace}</trace>" for trace in traces) + "</log>"


@pytest.fixture
def read_xes(write_file):
    return lambda text, **options: mk.read("xes", path=write_file(text, "log.xes"), **options)


def test_events_are_stably_sorted_by_utc_time(read_xes):
    events = [
        format_event("c", "2024-01-01T09:30:00.123456789Z"),
        format_event("b", "2024-01-01T10:00:00+02:00"),
        format_event("a", "2024-01-01T08:00:00"),
    ]
    log = read_xes(format_log("".join(events) + format_attribute("concept:name", "007")))
    assert list(log) == [["b", "a", "c"]]
    assert log.ids.tolist() == ["007"]
    assert log.times[0] == np.datetime64("2024-01-01T08:00")


def test_globals_nested_attributes_and_namespace_prefixes_are_ignored(read_xes):
    nested = f'<list key="parts">{format_attribute("concept:name", "inner")}</list>'
    defaults = f'<global scope="event">{format_attribute("concept:name", "__INVALID__")}</global>'
    text = format_log(format_event("R&amp;D", attributes=nested))
    text = text.replace("<log>", f"<log>{defaults}")
    assert read_xes(text.replace("<", "<x:").replace("<x:/", "</x:")) == [["R&D"]]


@pytest.mark.parametrize(
    ("declared_encoding", "encoding", "activity"),
    [
        ("ISO-8859-1", "latin-1", "Café"),
        ("windows-1252", "cp1252", "5 €"),
        ("Shift_JIS", "shift_jis", "受付"),
        ("UTF-16", "utf-16", "受付"),
        ("UTF-16BE", "utf-16-be", "受付"),
        ("UTF-8", "utf-8-sig", "受付"),
        ("UTF-8", "utf-16", "受付"),  # Saved again by an editor.
        ("utf-16", "utf-8", "受付"),  # Written through a .NET StringWriter.
    ],
)
def test_encoding_is_read_from_declaration_or_byte_order_mark(
    read_xes, declared_encoding, encoding, activity
):
    declaration = f'<?xml version="1.0" encoding="{declared_encoding}"?>'
    text = declaration + format_log(format_event(activity))
    assert read_xes(text.encode(encoding)) == [[activity]]


def test_mixed_lifecycle_transitions_require_lifecycle_option(read_xes):
    text = format_log(
        format_event("a", attributes=format_attribute("lifecycle:transition", "start"))
        + format_event("a", attributes=format_attribute("lifecycle:transition", "COMPLETE"))
        + format_event("b")
    )
    with pytest.raises(mk.InputError, match='set "lifecycle"'):
        read_xes(text)
    assert read_xes(text, lifecycle="complete") == [["a", "b"]]
    assert read_xes(text, lifecycle="all") == [["a", "a", "b"]]


def test_where_filters_by_event_or_trace_attribute(read_xes):
    gold_tier = format_attribute("tier", "gold")
    tin_tier = format_attribute("tier", "tin")
    text = format_log(
        gold_tier + format_event("a") + format_event("b", attributes=tin_tier),
        tin_tier + format_event("c"),
    )
    assert read_xes(text, where={"tier": "tin"}) == [["b"], ["c"]]
    assert read_xes(text, where={"case:tier": "gold"}) == [["a", "b"]]
    with pytest.raises(mk.InputError, match='no attribute "teir"; did you mean "tier"'):
        read_xes(text, where={"teir": "tin"})


def test_timestamps_are_required_on_all_events_or_none(read_xes):
    assert read_xes(format_log(format_event("b", None) + format_event("a", None))).times is None
    partly_timed = format_log(format_event("b") + format_event("a", None))
    with pytest.raises(mk.InputError, match=r"event 2 of trace 1 .* its case cannot be sorted"):
        read_xes(partly_timed)
    assert read_xes(partly_timed, time="none") == [["b", "a"]]


def test_empty_trace_is_excluded_with_note(read_xes):
    with pytest.warns(mk.Note, match="1 trace"):
        assert read_xes(format_log("", format_event("a"))) == [["a"]]


def format_lifecycle_event(activity, hour, transition=None):
    attributes = format_attribute("lifecycle:transition", transition) if transition else ""
    return format_event(activity, f"2024-01-01T{hour:02}:00:00Z", attributes)


def list_hours(log):
    return (np.diff(log.times) / np.timedelta64(1, "h")).tolist()


def test_event_without_lifecycle_transition_is_complete(read_xes):
    events = [("a", 1, "start"), ("a", 2), ("b", 4, "start"), ("b", 8)]
    text = format_log("".join(format_lifecycle_event(*event) for event in events))
    with pytest.raises(mk.InputError, match=r'"start", "complete".* set "lifecycle"'):
        read_xes(text)
    for options in ({"lifecycle": "complete"}, {"where": {"lifecycle:transition": "complete"}}):
        log = read_xes(text, **options)
        assert log == [["a", "b"]]
        assert list_hours(log) == [6]
    assert list_hours(read_xes(text, lifecycle="start")) == [3]
    assert read_xes(text, state=["concept:name", "lifecycle:transition"]) == [
        ["a+start", "a+complete", "b+start", "b+complete"]
    ]


def test_unmarked_event_takes_the_spelling_of_marked_completions(read_xes):
    text = format_log(format_lifecycle_event("a", 1, "COMPLETE") + format_lifecycle_event("a", 2))
    assert read_xes(text) == [["a", "a"]]
    assert read_xes(text, state=["concept:name", "lifecycle:transition"]) == [["a+COMPLETE"] * 2]


def test_descending_log_with_ties_requires_ties_option(read_xes):
    events = [("Close", 9), ("Work", 5), ("Assign", 1), ("Open", 1)]
    text = format_log(*["".join(format_lifecycle_event(*event) for event in events)] * 2)
    with pytest.raises(mk.InputError, match='set "ties"'):
        read_xes(text)
    assert read_xes(text, ties="reverse") == [["Open", "Assign", "Work", "Close"]] * 2
    assert read_xes(text, ties="keep") == [["Assign", "Open", "Work", "Close"]] * 2


def test_slash_dates_give_durations(read_xes):
    events = (
        format_event("a", "2019/11/03 00:00:00.000"),
        format_event("b", "2019/11/04 12:00:00.000"),
    )
    assert list_hours(read_xes(format_log("".join(events)))) == [36]


def test_ambiguous_dates_require_time_format(read_xes):
    text = format_log(format_event("a", "01/02/2024") + format_event("b", "01/03/2024"))
    with pytest.raises(mk.InputError, match='set "time_format"'):
        read_xes(text)
    assert list_hours(read_xes(text, time_format="%m/%d/%Y")) == [24]


def test_filter_that_truncates_a_case_requires_where_rows_or_where_first(read_xes):
    def format_trace(name, teams):
        return format_attribute("concept:name", name) + "".join(
            format_event(f"s{hour}", f"2024-01-01T0{hour}:00:00Z", format_attribute("team", team))
            for hour, team in enumerate(teams)
        )

    text = format_log(format_trace("first", "yx"), format_trace("second", "xyx"))
    log = read_xes(text, where={"team": "x"})
    assert log == [["s1"], ["s0", "s2"]]
    with pytest.raises(mk.InputError, match=r"where_first.*where_rows"):
        list_hours(log)
    assert list_hours(read_xes(text, where_rows={"team": "x"})) == [-1, 2]
    log = read_xes(text, where_first={"team": "x"})
    assert log == [["s0", "s1", "s2"]]
    assert log.ids.tolist() == ["second"]


def test_filter_value_in_another_letter_case_requires_letter_case_option(read_xes):
    tiers = ["Gold", "gold", "tin"]
    text = format_log(*(format_attribute("tier", tier) + format_event("a") for tier in tiers))
    with pytest.raises(mk.InputError, match='set "letter_case"'):
        read_xes(text, where={"tier": "Gold"})
    assert len(read_xes(text, where={"tier": "Gold"}, letter_case="lower")) == 2


def test_excluded_event_needs_no_timestamp(read_xes):
    text = format_log(format_event("b") + format_event("comment", None) + format_event("a"))
    assert list_hours(read_xes(text, where_rows={"concept:name": ["a", "b"]})) == [0]


def test_traces_with_the_same_name_stay_separate(read_xes):
    name = format_attribute("concept:name", "7")
    log = read_xes(
        format_log(name + format_event("a"), name + format_event("b"), format_event("c"))
    )
    assert log == [["a"], ["b"], ["c"]]
    assert log.ids.tolist() == ["7", "7", "3"]


NESTED_ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
INVALID_FILES = {
    "entity_expansion": (
        f'<!DOCTYPE log [<!ENTITY e0 "ha">{NESTED_ENTITIES}]>' + format_log(format_event("&e12;")),
        "DOCTYPE",
    ),
    "external_entity": ('<!DOCTYPE log [<!ENTITY e SYSTEM "other.txt">]><log>&e;</log>', "DOCTYPE"),
    "deep_nesting": ("<log>" + "<list>" * 200, "nested"),
    "long_tag": ('<log><string value="' + "x" * (9 << 20), "over 8 MiB"),
    "truncated": (format_log(format_event("a"))[:-9], "truncated"),
    "unescaped_ampersand": ("<log>\n<a/>\n<a/>\n<a b='R&D'/></log>", "line 4.* not XML"),
    "comment_in_value": (format_log(format_event("a<!-- b -->")), "not XML"),
    "invalid_reference": (format_log(format_event("&#65;") + format_event("&#00;")), "not XML"),
    "undeclared_encoding": (format_log(format_event("é")).encode("latin-1"), "not utf-8 text"),
    "csv": ("case,activity\n1,a\n", "not XML"),
    "html": ("<html></html>", "root element <log>"),
    "empty": ("<log></log>", "no events"),
    "event_outside_trace": (f"<log>{format_event('a')}</log>", "inside a trace"),
    "invalid_timestamp": (
        format_log(format_event("a", "yesterday")),
        'event 1 of trace 1 .* "yesterday"',
    ),
    "unknown_encoding": ('<?xml version="1.0" encoding="nonesuch"?><log/>', "UTF-8"),
}


@pytest.mark.parametrize("case_name", INVALID_FILES)
def test_reader_rejects_invalid_file(read_xes, case_name):
    text, expected_message = INVALID_FILES[case_name]
    with pytest.raises(mk.InputError, match=expected_message):
        read_xes(text)


def test_peak_memory_is_independent_of_attribute_count(write_file):
    def measure_peak_bytes(attribute_count):
        attributes = "".join(
            format_attribute(f"k{index}", "v" * 300) for index in range(attribute_count)
        )
        trace = format_event("a", attributes=attributes) * 20
        path = write_file(gzip.compress(format_log(*[trace] * 10).encode(), 1), "log.xes.gz")
        tracemalloc.start()
        assert len(mk.read("xes", path=path).codes) == 200
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    measure_peak_bytes(1)  # Warm up imports and caches.
    assert measure_peak_bytes(500) < measure_peak_bytes(100) + 1_000_000  # 33 and 7 MB of XML.
