"""`read: table` on logs as databases, spreadsheets and loggers export them."""

import re
from datetime import datetime, timedelta

import pandas as pd
import pytest

import markovkit as mk

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")
HEADER = "id,t,s\n"
EVENTS = "u,2024-01-01 09:00,a\nu,2024-01-01 09:07,b\nu,2024-01-01 11:31,a\n"


@pytest.fixture
def read_log(write_file):
    def read_log(rows, **options):
        path = write_file(HEADER + rows, "t.csv")
        return mk.read("table", path=path, id="id", time="t", state="s", **options)

    return read_log


def format_rows(times, states="a"):
    return "".join(f"u,{time},{states[i % len(states)]}\n" for i, time in enumerate(times))


def get_suggested_max_gap(read_log, rows, message):
    with pytest.raises(mk.InputError, match=message) as error_info:
        read_log(rows)
    return re.search(r'"max_gap: (.*?)"', error_info.value.hint)[1]


@pytest.mark.parametrize("period_days", [1, 7])
@pytest.mark.parametrize("jitter_seconds", [1, 60])
def test_suggested_max_gap_tolerates_jitter(read_log, period_days, jitter_seconds):
    start = datetime(2024, 1, 1, 8)
    rows = format_rows(
        start + timedelta(index * period_days, index * 7 % 50 * jitter_seconds)
        for index in range(20)
        if index != 9
    )
    log = read_log(rows, max_gap=get_suggested_max_gap(read_log, rows, "1 gap"))
    assert list(map(len, log)) == [9, 10]


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/New_York"])
def test_weekends_are_not_gaps_in_a_series_of_weekdays(read_log, zone):
    days = pd.bdate_range("2024-02-26", periods=30, tz=zone)
    assert read_log(format_rows(days)) == [["a"] * 30]
    rows = format_rows(days.delete([7, 15]))
    log = read_log(rows, max_gap=get_suggested_max_gap(read_log, rows, "2 gap"))
    assert list(map(len, log)) == [7, 7, 14]


@pytest.mark.parametrize("zone", ["+01:00", "-08:00", "Asia/Tokyo"])
def test_gap_is_reported_in_the_zone_of_the_log(read_log, zone):
    rows = format_rows(f"2024-01-{day:02} 00:00 {zone}" for day in range(1, 15) if day != 10)
    message = re.escape(f"between 2024-01-09 00:00:00 {zone} and 2024-01-11 00:00:00 {zone}")
    log = read_log(rows, max_gap=get_suggested_max_gap(read_log, rows, message))
    assert list(map(len, log)) == [9, 4]


@pytest.mark.parametrize("states", ["a", "ab"])
@pytest.mark.parametrize("start", ["2024-03-30", "2024-10-26"])
def test_clock_change_in_local_times_requires_offsets(read_log, start, states):
    times = pd.date_range(start, periods=72, freq="h", tz="Europe/Berlin")
    with pytest.raises(mk.InputError, match=r"daylight saving time.*UTC offsets"):
        read_log(format_rows(times.tz_localize(None), states))
    assert read_log(format_rows(times, states)) == [list(states * 72)[:72]]


@pytest.mark.parametrize(
    ("zone", "utc_hours"),
    [
        ("America/New_York", [14, 13]),
        ("America/Port-au-Prince", [14, 13]),
        ("America/Argentina/Buenos_Aires", [12, 12]),
        ("Etc/GMT+5", [14, 14]),
    ],
)
def test_iana_zone_names(read_log, zone, utc_hours):
    log = read_log(format_rows(f"2024-{month}-01 09:00:00 {zone}" for month in ("01", "07")))
    assert [time.hour for time in log.times.tolist()] == utc_hours


def test_repeated_hour_in_a_named_zone_requires_an_offset(read_log):
    rows = "u,2024-11-03 00:30 America/New_York,a\nu,2024-11-03 01:30 {},b\n"
    with pytest.raises(mk.InputError, match=r"daylight saving time.*UTC offset"):
        read_log(rows.format("America/New_York"))
    assert read_log(rows.format("-05:00")).times[1] == datetime(2024, 11, 3, 6, 30)


@pytest.mark.parametrize("spelling", ["1001.00", '"1,001"', "'1001", '="1001"', "1001.0000"])
def test_spellings_of_an_integer_id_are_merged(read_log, spelling):
    rows = f"1001,1,a\n{spelling},2,b\n1001,3,a\n{spelling},4,b\n"
    with pytest.warns(mk.Note, match='same as "1001"'):
        assert read_log(rows) == [list("abab")]
    assert read_log(rows, id_letter_case="keep") == [list("aa"), list("bb")]


def test_spellings_of_an_integer_state_are_merged(read_log):
    log = read_log(format_rows(range(5), ["1", "2", "1.00", "2.0", "1.000"]))
    assert log == [["1", "2", "1", "2", "1.000"]]


@pytest.mark.parametrize("other_id", ["1001", "01001"])
def test_ids_that_differ_in_leading_zeros_get_a_note(read_log, other_id):
    with pytest.warns(mk.Note, match=f'"001001" and "{other_id}" look alike'):
        assert read_log(f"{other_id},1,a\n001001,2,b\n") == [["a"], ["b"]]


@pytest.mark.parametrize("offset", [0, 2])
def test_merged_cells_apply_to_every_row(tmp_path, offset):
    frame = pd.DataFrame({"id": list("uuuvvv"), "t": [1, 3, 8, 2, 6, 13], "s": list("abcabc")})
    path = tmp_path / "t.xlsx"
    frame.set_index(["id", "t"]).to_excel(path, startrow=offset, startcol=offset)
    assert mk.read("table", path=path, id="id", time="t", state="s") == [list("abc")] * 2


def test_export_appended_twice_requires_repeats(read_log):
    with pytest.raises(mk.InputError, match=r'3 row.*"repeats"'):
        read_log(EVENTS * 2)
    assert read_log(EVENTS * 2, repeats="drop") == [list("aba")]


def test_overlapping_exports_of_events_get_a_note(read_log):
    rows = EVENTS + "u,2024-01-01 11:31,a\nu,2024-01-02 17:00,b\n"
    with pytest.warns(mk.Note, match=r"1 row.*repeats: drop"):
        assert read_log(rows) == [list("abaab")]
    assert read_log(rows, repeats="drop") == [list("abab")]


@pytest.mark.parametrize(
    "footer",
    [
        "Total,,3\n",
        ",Grand Total,3\n",
        "(3 rows)\n",
        "\n(3 rows affected)\n\nCompletion time: 2024-01-02T10:00:00\n",
    ],
)
def test_footer_is_excluded(read_log, footer):
    assert read_log(EVENTS + footer) == [list("aba")]


@pytest.mark.parametrize("rows", ["u,,all\n", "Total,,3\n" + EVENTS])
def test_other_row_without_a_time_is_rejected(read_log, rows):
    with pytest.raises(mk.InputError, match=r'row 4 .* an empty cell in the column "t".*remove'):
        read_log(EVENTS + rows)


@pytest.mark.parametrize("time_format", [None, "%G-W%V"])
def test_weeks(time_format):
    weeks = pd.period_range("2024-01-01", periods=3, freq="W")
    times = weeks.start_time.strftime(time_format) if time_format else weeks
    log = mk.read("table", frame=pd.DataFrame({"t": times, "s": "a"}), time="t", state="s")
    assert log.times.tolist() == [datetime(2024, 1, day) for day in (1, 8, 15)]


def test_final_hour_may_be_unpadded(read_log):
    log = read_log(format_rows(["202401019", "2024010110"]), time_format="%Y%m%d%H")
    assert log.times.tolist() == [datetime(2024, 1, 1, 9), datetime(2024, 1, 1, 10)]


def test_parquet_directory_is_read_as_a_frame(tmp_path):
    path, columns = tmp_path / "t.parquet", {"id": "id", "state": "s"}
    pd.DataFrame({"id": list("uuv"), "s": list("abc")}).to_parquet(path, partition_cols=["id"])
    with pytest.raises(mk.InputError, match=r"directory.*read_parquet"):
        mk.read("table", path=path, **columns)
    assert mk.read("table", frame=pd.read_parquet(path), **columns) == [["a", "b"], ["c"]]
