"""`read: paths`."""

import pandas as pd
import pytest

import markovkit as mk

CSV_TEXT = "path,total_conversions,total_conversion_value,total_null\na > b,1,2.5,3.0\nb,2,10,1\n"


def test_spreadsheet_export_and_data_frame_match_plain_csv(write_file):
    expected = mk.read("paths", path=write_file(CSV_TEXT, "a.csv"))
    export = "\ufeffExport\r\n\r\nPath;Conversions;Value;Nulls\r\n a>b ;1;2,5;3\r\n\r\nb;2;10;1\r\n"
    export_path = write_file(export.encode(), "b.csv")
    for options in ({"path": export_path}, {"frame": pd.read_csv("a.csv")}):
        journeys = mk.read("paths", **options)
        assert journeys.paths == expected.paths == [["a", "b"], ["b"]]
        assert journeys.summary() == expected.summary()
    assert expected.summary() == {
        "rows": 2,
        "channels": 2,
        "conversions": 3,
        "nulls": 4,
        "value": 12.5,
    }


@pytest.mark.parametrize(
    ("original", "replacement", "expected_message"),
    [
        ("a > b", "a -> b", '"between"'),
        ("a > b", "a > > b", "empty channel"),
        ("a > b", "a > B", "letter case"),
        ("a > b", "(start) > b", 'channel "(start)"'),
        (",3.0", ",-3", "cannot be negative"),
        (",3.0", ",many", "not a number"),
        ("b,1,", "b,0,", "value but no conversions"),
        ("b,2,10,1", "b,2,10,1\nTotal,9,9,9", "looks like a totals row"),
        ("total_null", "misses", 'no column "total_null"'),
    ],
)
def test_reader_rejects_invalid_table(
    write_file, get_error_message, original, replacement, expected_message
):
    write_file(CSV_TEXT.replace(original, replacement), "a.csv")
    assert expected_message in get_error_message("steps: {paths: {read: paths, path: a.csv}}")


def test_reader_drops_totals_row_and_allows_blank_value_without_conversions(write_file):
    text = CSV_TEXT.replace("total_conversions", "Total Conversions") + "c,0,,4\nTotal,3,12.5,8\n"
    with pytest.warns(mk.Note, match="sum of the others"):
        journeys = mk.read("paths", path=write_file(text, "a.csv"))
    assert journeys.paths.states == ["a", "b", "c"]
    assert journeys.value.tolist() == [2.5, 10, 0]


def test_reader_drops_german_totals_row(write_file):
    path = write_file("path;conversions;nulls\na > b;3;4\nb;2;1\nGesamtergebnis;5;5\n", "p.csv")
    with pytest.warns(mk.Note, match="sum of the others"):
        journeys = mk.read("paths", path=path)
    assert sum(mk.solve("attribution", journeys).conversions.values()) == pytest.approx(5)


def test_reader_rejects_blank_value_with_conversions(write_file):
    with pytest.raises(mk.InputError, match=r"row 2 .* but the path has conversions"):
        mk.read("paths", path=write_file(CSV_TEXT.replace(",10,", ",,"), "a.csv"))
