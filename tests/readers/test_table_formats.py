"""`read: table` on Parquet files, workbooks and data frames, whose cells have types."""

import csv
import gzip
import random
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import markovkit as mk

LOG = {
    "id": ["u", "v", "u", "v"],
    "day": [datetime(2020, *day) for day in ((2, 13), (1, 20), (2, 1), (1, 2))],
    "state": ["007", "b", "=1+1", "c,d"],
}
EXPECTED = [["=1+1", "007"], ["c,d", "b"]]
COLUMNS = {"state": "state", "id": "id", "time": "day"}


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    workbook.save(path)
    return path


def write_all_formats(directory, columns):
    """Return the options that read `columns` from each of the five kinds of source."""
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    with (directory / "t.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    pl.DataFrame(columns).write_parquet(directory / "t.parquet")
    write_workbook(directory / "t.xlsx", log=rows)
    return [
        *({"path": directory / f"t.{suffix}"} for suffix in ("csv", "parquet", "xlsx")),
        *({"frame": library.DataFrame(columns)} for library in (pd, pl)),
    ]


@pytest.mark.filterwarnings("ignore::markovkit.Note")
@pytest.mark.parametrize("seed", range(24))
def test_random_table_gives_the_same_log_in_every_format(tmp_path, seed):
    rng, start = random.Random(seed), datetime(2023, 12, 20)
    ids = rng.choice([[7, 10**12, -3], ["007", "7", "é", "a b"], [1.5, 2.25]])
    states = rng.choice(
        [[1, 2, 30, None], [2.5, 0.125, None], ["007", "7", 'say "x"', "a,b", "x\ny", "=1", None]]
    )
    time_type = ("timestamp", "date", "day first", "duration", "integer", "float")[seed % 6]
    steps = [rng.randrange(400) for _ in range(60)]
    times = {
        "timestamp": [start + timedelta(seconds=step * 1001.5) for step in steps],
        "date": [(start + timedelta(step)).date() for step in steps],
        "day first": [start + timedelta(hours=7 * step) for step in steps],
        "duration": [timedelta(minutes=17 * step) for step in steps],
        "integer": [step - 200 for step in steps],
        "float": [step / 8 - 20 for step in steps],
    }[time_type]
    columns = {
        "id": rng.choices(ids, k=60),
        "day": [f"{time:%d/%m/%Y %H:%M}" for time in times] if time_type == "day first" else times,
        "state": rng.choices(states, k=60),
        "weight": rng.choices([0.0, 1.125, 2.0, 1e-7], k=60),
        "group": rng.choices([1, 2, None], [4, 1, 1], k=60),
    }
    if time_type in ("date", "duration"):
        origin = datetime(1970, 1, 1)
        times = [origin + (t - origin.date() if time_type == "date" else t) for t in times]
    row_indices = [index for index in range(60) if columns["group"][index] == 1]
    id_order = list(dict.fromkeys(columns["id"][index] for index in row_indices))
    row_indices.sort(key=lambda index: (id_order.index(columns["id"][index]), times[index]))
    expected_states = [columns["state"][index] for index in row_indices]

    for source in write_all_formats(tmp_path, columns):
        options = {"where_rows": {"group": 1}, "max_gap": "none", "ties": "keep", "repeats": "keep"}
        log = mk.read("table", **source, **COLUMNS, weight="weight", **options)
        assert log.ids.tolist() == list(map(str, id_order))
        assert [*(*sequence for sequence in log)] == [s and str(s) for s in expected_states]
        assert log.times.tolist() == [times[index] for index in row_indices]
        assert log.weights.tolist() == [columns["weight"][index] for index in row_indices]


@pytest.mark.parametrize("name", ["a[1].parquet", "a.parquet.gz", "a.xlsx", "a.XLSX.gz"])
def test_suffix_selects_the_format(tmp_path, name):
    path = tmp_path / name
    if "parquet" in name:
        pd.DataFrame(LOG).to_parquet(path)
    else:
        write_workbook(path, log=[["Visits"], [], list(LOG), *zip(*LOG.values(), strict=True)])
    if name.endswith("gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert mk.read("table", path=path, **COLUMNS) == EXPECTED


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(LOG).set_index("day").astype("category"),
        pd.DataFrame(LOG).astype(object),
        pd.DataFrame(LOG).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(LOG).assign(day=pd.to_datetime(LOG["day"], utc=True).tz_convert("Asia/Tokyo")),
        pl.DataFrame(LOG).cast({"state": pl.Categorical, "day": pl.Date}),
        pl.LazyFrame(LOG),
        pa.table(LOG),
    ],
)
def test_frame_column_types(frame):
    log = mk.read("table", frame=frame, **COLUMNS)
    assert log == EXPECTED
    assert log.to_pandas()["sequence"].tolist() == ["u", "u", "v", "v"]
    assert log.to_pandas()["time"].tolist() == [LOG["day"][row] for row in (2, 0, 3, 1)]


@pytest.mark.parametrize("last_value", [2.5, "007", "D"])
def test_object_column_of_integers_keeps_a_value_of_another_type(last_value):
    frame = pd.DataFrame({"s": pd.Series([1, 2] * 2000 + [last_value], dtype=object)})
    assert mk.read("table", frame=frame, state="s")[0][-3:] == ["1", "2", str(last_value)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([7, None, 8.5], ["7", None, "8.5"]),
        (np.array([0.1, np.nan], np.float32), ["0.1", None]),
        ([12345678901234, None], ["12345678901234", None]),
        (pd.Categorical([1, None, "x"]), ["1", None, "x"]),
        ([True, None], ["true", None]),
    ],
)
def test_null_does_not_change_the_other_labels(values, expected):
    with pytest.warns(mk.Note, match="missing"):
        assert mk.read("table", frame=pd.DataFrame({"s": values, "n": 1}), state="s") == [expected]


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(("values", "message"), [([], "no rows"), ([None], "every state is empty")])
def test_frame_without_states_is_rejected(library, values, message):
    with pytest.raises(mk.InputError, match=message):
        mk.read("table", frame=library.DataFrame({"s": values}), state="s")


def test_column_names_that_differ_in_letter_case_are_distinct(tmp_path):
    for source in write_all_formats(tmp_path, {"S": ["a", "b"], "s": ["x", "y"]}):
        assert mk.read("table", **source, state="s") == [["x", "y"]]
        assert mk.read("table", **source, state="S") == [["a", "b"]]


@pytest.mark.parametrize(
    "weights", [[1.125, 2.5], [1.125, "2,5"], [Decimal("1.125"), Decimal("2.5")]]
)
def test_decimal_option_does_not_apply_to_typed_numbers(tmp_path, weights):
    path = write_workbook(tmp_path / "t.xlsx", log=[["s", "w"], *zip("ab", weights, strict=True)])
    for source in ({"frame": pd.DataFrame({"s": ["a", "b"], "w": weights})}, {"path": path}):
        log = mk.read("table", **source, state="s", weight="w", decimal=",")
        assert log.weights.tolist() == [1.125, 2.5]


def test_workbook_row_of_errors_breaks_the_sequence(tmp_path):
    rows = [["n", "state"], [1, "a"], ["#N/A", "#N/A"], [3, "b"]]
    with pytest.warns(mk.Note, match="1 missing"):
        log = mk.read("table", path=write_workbook(tmp_path / "t.xlsx", log=rows), state="state")
    assert log == [["a", None, "b"]]


def test_pandas_periods_intervals_and_booleans():
    frame = pd.DataFrame(
        {"t": pd.period_range("2023-11", periods=3, freq="M"), "s": pd.cut([1, 9, 2], [0, 5, 10])}
    ).assign(is_valid=[True, True, False])
    log = mk.read("table", frame=frame[::-1], time="t", state="s", where={"is_valid": True})
    assert log == [["(0, 5]", "(5, 10]"]]


def test_sheet_is_selected_by_its_columns_or_by_name(tmp_path):
    numbers, letters = [["state"], [7], [8]], [["state"], ["x"]]
    path = write_workbook(tmp_path / "a.xlsx", about=[["Read me"]], log=numbers)
    with pytest.warns(mk.Note, match='sheet "log"'):
        assert mk.read("table", path=path, state="state") == [["7", "8"]]
    path = write_workbook(tmp_path / "b.xlsx", numbers=numbers, letters=letters)
    with pytest.raises(mk.InputError, match='needs "sheet"'):
        mk.read("table", path=path, state="state")
    assert mk.read("table", path=path, state="state", sheet="letters") == [["x"]]


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_corrupt_file_is_rejected(write_file, name):
    with pytest.raises(mk.InputError, match="cannot read"):
        mk.read("table", path=write_file("state\na\n", name), state="state")
