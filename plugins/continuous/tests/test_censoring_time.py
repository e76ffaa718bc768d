"""`observed_until` is written in the notation of the log's times."""

import datetime

import pandas as pd
import pytest

import markovkit as mk

ELAPSED_TIMES = pd.to_timedelta([0, 10, 12.5], unit="h")
LOCAL_TIMES = pd.Timestamp("2024-01-13") + ELAPSED_TIMES


def measure_uptime(times, observed_until):
    """Return the hours in "up" of a unit that is down from its second time to its third."""
    frame = pd.DataFrame({"t": times, "s": ["up", "down", "up"]})
    log = mk.read("table", frame=frame, time="t", state="s")
    chain = mk.estimate(
        "fit_rates", log, per="hour", observed_until=observed_until, states=["down", "up"]
    )
    return chain.exposure["up"]


@pytest.mark.parametrize("times", [ELAPSED_TIMES, ["0:00:00", "10:00:00", "12:30:00"]])
def test_log_of_durations_requires_a_duration(times):
    for invalid_time in ("2024-12-31", 100):
        with pytest.raises(mk.InputError, match=r'duration.*"100:00:00" or "365 days"'):
            measure_uptime(times, invalid_time)
    for duration in ("100:00:00", "4 days 04:00:00"):
        assert measure_uptime(times, duration) == 97.5
    assert measure_uptime(times, "365 days") == 8757.5


@pytest.mark.parametrize("is_typed", [False, True])
@pytest.mark.parametrize("zone", ["+09:00", "-08:00", "UTC", "Europe/Berlin"])
def test_time_without_offset_is_in_the_zone_of_the_log(zone, is_typed):
    times = LOCAL_TIMES.tz_localize(zone) if is_typed else [f"{t} {zone}" for t in LOCAL_TIMES]
    assert measure_uptime(times, "2024-01-14") == 21.5
    assert measure_uptime(times, str(pd.Timestamp("2024-01-14", tz=zone).tz_convert("UTC"))) == 21.5
    with pytest.raises(mk.InputError, match="last in the log, 2024-01-13 12:30:00"):
        measure_uptime(times, "2024-01-13 12:00")


def test_log_with_several_offsets_requires_an_offset():
    times = ["2024-10-27 00:00+02:00", "2024-10-27 09:00+01:00", "2024-10-27 11:30+01:00"]
    with pytest.raises(mk.InputError, match=r"several UTC offsets.*add its offset"):
        measure_uptime(times, "2024-10-28")
    assert measure_uptime(times, "2024-10-28 00:00+01:00") == 22.5


@pytest.mark.parametrize("observed_until", ["14.01.2024", "2024-01-14", "20240114T00"])
def test_date_may_be_in_the_format_of_the_log_or_iso(observed_until):
    assert measure_uptime(LOCAL_TIMES.strftime("%d.%m.%Y %H:%M"), observed_until) == 21.5


@pytest.mark.parametrize(
    ("times", "observed_until", "expected_hours"),
    [
        (LOCAL_TIMES, pd.Timestamp("2024-01-14"), 21.5),
        (LOCAL_TIMES, datetime.date(2024, 1, 14), 21.5),
        (ELAPSED_TIMES, pd.Timedelta(hours=100), 97.5),
        (ELAPSED_TIMES, datetime.timedelta(hours=100), 97.5),
    ],
)
def test_time_may_be_a_python_object(times, observed_until, expected_hours):
    assert measure_uptime(times, observed_until) == expected_hours
