"""The time column of `read: table`: formats, regular series, ties and duplicates."""

import random
import re
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import markovkit as mk

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")
MONTHS = [date(2022, 11, 13), date(2022, 12, 13), date(2023, 1, 13), date(2023, 2, 13)]


@pytest.fixture
def read_rows(write_file):
    """A function that reads (id, time, state) rows through a CSV file."""

    def read_rows(rows, **options):
        text = "id,t,s\n" + "".join('{},"{}",{}\n'.format(*row) for row in rows)
        path = write_file(text, "t.csv")
        return mk.read("table", path=path, id="id", time="t", state="s", **options)

    return read_rows


@pytest.fixture
def parse_times(read_rows):
    """A function that reads each text as its own sequence, and returns the times."""

    def parse_times(texts, **options):
        rows = [(index, text, "a") for index, text in enumerate(texts)]
        return read_rows(rows, **options).times.tolist()

    return parse_times


def format_monthly_rows(time_format):
    return [("u", day.strftime(time_format), s) for day, s in zip(MONTHS, "abcd", strict=True)]


def get_suggested_max_gap(error):
    value = re.search(r'"max_gap: (.*?)"', error.hint)[1]
    return float(value) if value[-1].isdecimal() else value


@pytest.mark.parametrize(
    "time_format",
    [
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%MZ",
        "%Y/%m/%d %H:%M:%S.%f",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y, %I:%M:%S %p",
        "%-m/%-d/%Y %-I:%M\u202f%p",
        "%-d.%-m.%Y %-H:%M",
        "%d-%b-%Y",
        "%A, %B %-d, %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S %Y",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d%H%M%S",
        "%b %Y",
    ],
)
def test_inferred_format_agrees_with_strptime(parse_times, time_format):
    rng = random.Random(time_format)
    times = [datetime(1950, 1, 1) + timedelta(seconds=rng.uniform(0, 4e9)) for _ in range(300)]
    texts = [time.strftime(time_format) for time in times]
    padded_format = time_format.replace("%-", "%")
    assert parse_times(texts) == [datetime.strptime(text, padded_format) for text in texts]


@pytest.mark.parametrize(
    ("text", "time_format", "expected"),
    [
        ("01/02/2024 09:30", "%d/%m/%Y", datetime(2024, 2, 1, 9, 30)),
        ("01/02/2024 09:30:01.25", "%m/%d/%Y %H:%M:%S.%f", datetime(2024, 1, 2, 9, 30, 1, 250000)),
        ("2024-01-02 09h30 CET", "%Y-%m-%d %Hh%M %Z", datetime(2024, 1, 2, 8, 30)),
        ("2024-01-02 9:5:3.250", "%F %T.%g", datetime(2024, 1, 2, 9, 5, 3, 250000)),
        ("2012023", "%d%m%Y", datetime(2023, 1, 2)),
        ("2024-W05", "%G-W%V", datetime(2024, 1, 29)),
        ("2024.060", "%Y.%j", datetime(2024, 2, 29)),
    ],
)
def test_time_format_option(parse_times, text, time_format, expected):
    assert parse_times([text], time_format=time_format) == [expected]


def test_four_digit_year_directive_rejects_two_digits(parse_times):
    with pytest.raises(mk.InputError, match='does not fit "%d/%m/%Y"'):
        parse_times(["13/01/24"], time_format="%d/%m/%Y")


@pytest.mark.parametrize(
    "text",
    ["2023-02-29", "2020-13-01", "2020-01-01 25:00", "2020-01-01x", "infinity", "0020-01-01", ""],
)
def test_invalid_time_error_names_the_row(parse_times, text):
    with pytest.raises(mk.InputError, match="row 2"):
        parse_times(["2020-01-01", text])


def test_one_invalid_compact_date_does_not_turn_the_column_into_numbers(parse_times):
    with pytest.raises(mk.InputError, match=r'row 2 .*"20230229".* not a valid date'):
        parse_times(["20230228", "20230229"])


@pytest.mark.parametrize(
    "text",
    [
        "2024-07-01 10:00",
        "2024-07-01T15:30:00+05:30",
        "2024-07-01 03:00:00-07",
        "2024-07-01 12:00:00 CEST",
        "2024-07-01 06:00:00 AM EDT",
        "2024-07-01 12:00:00 GMT+2",
        "2024-07-01 12:00:00 Europe/Berlin",
        "2024-07-01T12:00:00+02:00[Europe/Berlin]",
    ],
)
def test_mixed_zones_are_converted_to_utc(parse_times, text):
    assert parse_times(["2024-07-01T10:00:00Z", text]) == [datetime(2024, 7, 1, 10)] * 2


def test_zone_names_across_the_end_of_summer_time(parse_times):
    start, end = parse_times(["27.10.2024 01:30:00 CEST", "27.10.2024 03:30:00 CET"])
    assert end - start == timedelta(hours=3)


def test_ambiguous_zone_name_requires_time_zones(parse_times):
    texts = ["2024-01-01 12:00 IST"]
    with pytest.raises(mk.InputError, match=r'"IST".*time_zones'):
        parse_times(texts)
    assert parse_times(texts, time_zones={"IST": 5.5}) == [datetime(2024, 1, 1, 6, 30)]


def test_nanoseconds_determine_the_order(read_rows):
    times = ["2024-01-01 00:00:00.000000002", "2024-01-01 00:00:00.000000001"]
    assert read_rows(zip("uu", times, "ba", strict=True)) == [["a", "b"]]
    frame = pd.DataFrame({"t": pd.to_datetime(times), "s": ["b", "a"]})
    assert mk.read("table", frame=frame, time="t", state="s") == [["a", "b"]]
    assert read_rows([("u", 2**60 + 1, "b"), ("u", 2**60, "a")]) == [["a", "b"]]


@pytest.mark.parametrize("text", ["9999-12-31", "9999-12-31 23:59:59.9999999"])
def test_nanoseconds_beyond_their_range_are_rejected(parse_times, text):
    with pytest.raises(mk.InputError, match="between the years"):
        parse_times(["2024-01-01 00:00:00.0000001", text])


def test_durations_of_a_nanosecond_log(read_rows):
    rows = [("u", "2024-01-01 00:00:00.000000001", "a"), ("u", "2024-01-02 12:00", "b")]
    assert mk.solve("process_map", read_rows(rows)).mean_days == pytest.approx(1.5)


@pytest.mark.parametrize("is_typed", [False, True])
def test_date_and_clock_columns_are_joined(is_typed):
    times = pd.Series([datetime(2024, 3, 7, 1, 30), datetime(2024, 3, 6, 22, 30)])
    frame = pd.DataFrame({"date": times.dt.normalize(), "clock": times.dt.time, "s": ["b", "a"]})
    frame = frame if is_typed else frame.astype(str)
    log = mk.read("table", frame=frame, time=["date", "clock"], state="s")
    assert (log, log.times.tolist()) == ([["a", "b"]], sorted(times))


@pytest.mark.parametrize("is_typed", [False, True])
def test_durations(is_typed):
    frame = pd.DataFrame({"t": pd.to_timedelta([27, 0, 3], unit="h"), "s": list("cab")})
    log = mk.read("table", frame=frame if is_typed else frame.astype(str), time="t", state="s")
    assert log == [list("abc")]
    assert np.diff(log.times).tolist() == [timedelta(hours=3), timedelta(hours=24)]


def test_times_of_day_must_be_in_order_unless_declared_durations(read_rows):
    clocks = pd.Series(pd.to_datetime(["2024-01-01 11:00", "2024-01-01 14:00"])).dt.time
    log = mk.read("table", frame=pd.DataFrame({"t": clocks, "s": ["a", "b"]}), time="t", state="s")
    assert np.diff(log.times).tolist() == [timedelta(hours=3)]
    rows = [("u", "23:50", "a"), ("u", "00:10", "b")]
    with pytest.raises(mk.InputError, match=r"midnight.*time_format: duration"):
        read_rows(rows)
    assert read_rows(rows, time_format="duration") == [["b", "a"]]


@pytest.mark.parametrize("time_format", ["%Y%m%d", "%Y%m%d%H%M%S", "%m.%Y"])
def test_unambiguous_numeric_dates(read_rows, time_format):
    log = read_rows(format_monthly_rows(time_format)[::-1])
    assert log == [list("abcd")]
    assert (np.diff(log.times) / np.timedelta64(1, "D")).tolist() == [30, 31, 31]


def test_numeric_dates_are_inferred_from_the_filtered_rows(read_rows):
    rows = [("v", 7, "a"), ("u", 20240131, "a"), ("u", 20240201, "b")]
    log = read_rows(rows, where={"id": "u"})
    assert log.times.tolist() == [datetime(2024, 1, 31), datetime(2024, 2, 1)]


@pytest.mark.parametrize(
    "time_format", ["%Y%m", "%Y.%m", "%m.%y", "%m%Y", "%d%m%Y", "%m%d%Y", "%m%d%y", "%y/%m/%d"]
)
def test_ambiguous_dates_are_read_with_the_suggested_format(read_rows, time_format):
    rows = format_monthly_rows(time_format)
    with pytest.raises(mk.InputError, match=f"time_format.*{time_format}"):
        read_rows(rows)
    assert read_rows(rows, time_format=time_format) == [list("abcd")]


@pytest.mark.parametrize(
    "days",
    [
        [date(2014, 3, 28), date(2014, 4, 15), date(2024, 5, 27), date(2024, 6, 14)],
        [date(year, month, 1) for year in (2022, 2023) for month in range(1, 13)],
    ],
)
def test_two_digit_years_require_time_format(parse_times, days):
    texts = [f"{day:%y/%m/%d}" for day in days]
    with pytest.raises(mk.InputError, match=r'time_format.*"%y/%m/%d"'):
        parse_times(texts)
    assert [time.date() for time in parse_times(texts, time_format="%y/%m/%d")] == days


def test_ambiguous_date_is_accepted_if_no_duration_depends_on_it(read_rows):
    assert read_rows([("u", "01/02/2024 10:00", "b"), ("u", "01/02/2024 9:00", "a")]) == [
        ["a", "b"]
    ]


def test_time_format_number_overrides_dates(read_rows):
    assert read_rows(format_monthly_rows("%m.%y"), time_format="number") == [list("cdab")]


def test_day_and_month_without_year_require_time_format(read_rows):
    with pytest.raises(mk.InputError, match=r"%d\.%m"):
        read_rows([("u", "31.01", "a"), ("u", "01.02", "b")])


@pytest.mark.parametrize("template", ["{0}Q{1}", "{0}-q{1}", "Q{1} {0}", "Q{1}{0}"])
def test_quarters(read_rows, template):
    quarters = {"b": (2023, 1), "a": (2022, 4), "c": (2023, 3)}
    rows = [("u", template.format(*quarter), state) for state, quarter in quarters.items()]
    log = read_rows(rows, max_gap="1 quarter")
    assert log == [["a", "b"], ["c"]]
    assert log.times[0] == np.datetime64("2022-10-01")


@pytest.mark.parametrize("gap_count", [1, 3, 6])
@pytest.mark.parametrize("frequency", ["h", "D", "W", "ME", "BME", "QE", "6ME", "BYE"])
def test_suggested_max_gap_breaks_only_at_the_gaps(read_rows, frequency, gap_count):
    times = pd.date_range("2001-01-01", periods=15, freq=frequency).delete(
        range(1, 2 * gap_count, 2)
    )
    rows = [(subject, time, "a") for subject in "uv" for time in times]
    with pytest.raises(mk.InputError, match=f"{2 * gap_count} gap") as error_info:
        read_rows(rows)
    log = read_rows(rows, max_gap=get_suggested_max_gap(error_info.value))
    assert len(log) == 2 * (gap_count + 1)


@pytest.mark.parametrize(
    ("times", "subject_count", "gap_count"),
    [
        ([date(2024, 1, day) for day in (1, 2, 3, 4, 5, 25, 26, 27, 28)], 2, 2),
        ([1, 2, 9, 10], 30, 30),
        ([2015, 2016, 2018, 2021], 2, 4),
    ],
)
def test_panel_with_gaps_requires_max_gap(read_rows, times, subject_count, gap_count):
    rows = [(subject, time, "a") for subject in range(subject_count) for time in times]
    with pytest.raises(mk.InputError, match=f"{gap_count} gap") as error_info:
        read_rows(rows)
    log = read_rows(rows, max_gap=get_suggested_max_gap(error_info.value))
    assert len(log) == subject_count + gap_count
    assert len(read_rows(rows, max_gap="none")) == subject_count


@pytest.mark.parametrize(
    ("observed_fraction", "states"), [(0.7, "abcdef"), (0.66, "a"), (0.25, "a")]
)
def test_daily_panel_with_missing_days_requires_max_gap(read_rows, observed_fraction, states):
    rng = random.Random(0)
    rows = [
        (subject, MONTHS[0] + timedelta(day), rng.choice(states))
        for subject in range(30)
        for day in range(40)
        if rng.random() < observed_fraction
    ]
    with pytest.raises(mk.InputError, match='"max_gap: 1 day"'):
        read_rows(rows)


@pytest.mark.parametrize("resolution", [timedelta(seconds=1), timedelta(minutes=1), timedelta(1)])
@pytest.mark.parametrize("min_steps", [0, 1])
def test_event_log_is_not_taken_for_a_panel(read_rows, resolution, min_steps):
    rng, rows = random.Random(0), []
    for case in range(200):
        time = datetime(2024, 1, 1, tzinfo=UTC) + case * resolution
        for activity in ("open", "assign", "work", "close"):
            time += (min_steps + int(rng.expovariate(1 / 3))) * resolution
            rows.append((case, time, activity))
    assert list(read_rows(rows)) == [["open", "assign", "work", "close"]] * 200


def test_duplicate_rows_in_a_regular_series_require_repeats(read_rows):
    rows = [(subject, day, s) for subject in "uv" for day, s in zip(MONTHS, "abab", strict=True)]
    with pytest.raises(mk.InputError, match=r"5 row.*repeats"):
        read_rows(rows + rows[:5])
    assert read_rows(rows + rows[:5], repeats="drop") == [list("abab")] * 2
    assert read_rows(rows + rows[:1], repeats="keep") == [list("aabab"), list("abab")]
    events = [("u", MONTHS[0] + timedelta(days), "a") for days in (0, 0, 1, 5, 12, 40)]
    assert read_rows(events) == [["a"] * 6]


def test_ties_in_a_descending_file_require_the_ties_option(read_rows):
    rows = [("u", 1, "open"), ("u", 1, "assign"), ("u", 4, "work"), ("u", 9, "close")]
    with pytest.raises(mk.InputError, match="ties"):
        read_rows(rows[::-1])
    assert read_rows(rows[::-1], ties="reverse") == [["open", "assign", "work", "close"]]
    assert read_rows(rows[::-1], ties="keep") == [["assign", "open", "work", "close"]]


def test_descending_file_of_single_day_cases_requires_the_ties_option(read_rows):
    with pytest.raises(mk.InputError, match="newest"):
        read_rows([(case, MONTHS[case], s) for case in (2, 1, 0) for s in ("close", "open")])


@pytest.mark.parametrize("is_concatenated", [False, True])
def test_two_series_with_one_id_are_rejected(read_rows, is_concatenated):
    rows = [("u", MONTHS[0] + timedelta(days), state) for state in "ab" for days in range(12)]
    with pytest.raises(mk.InputError, match=r'12 row.*"id"'):
        read_rows(rows if is_concatenated else sorted(rows))
