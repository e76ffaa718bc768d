"""`read: table` on delimited text: dialects, headers, quoting and malformed rows."""

import csv
import io
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import pytest

import markovkit as mk
from markovkit.io.tables import text_source
from markovkit.toolkit import Delimited, open_table

LOG = "id,day,state\nu,2020-01-13,a\nv,2020-01-20,b\nu,2020-02-01,b\nv,2020-01-02,c\n"
EXPECTED = [["a", "b"], ["c", "b"]]
COLUMNS = {"state": "state", "id": "id", "time": "day"}


@pytest.fixture
def read_text(write_file):
    def read_text(content, **options):
        path = write_file(content.encode() if isinstance(content, str) else content, "t[1].csv")
        return mk.read("table", path=path, **{"state": "state"} | options)

    return read_text


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_source, "_BLOCK_LENGTH", 200)


@pytest.mark.parametrize(
    "text",
    [
        *(LOG.replace(",", separator) for separator in (";", "\t", "|", " , ", "   ")),
        *(LOG.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", "\n  \n", ",\n", "\0\n")),
        LOG.replace("\n", "\r\n", 2),
        LOG.replace(",a", ",a,"),
        LOG + ",,\n",
        LOG.replace("\nv", "\n\ufeffid,day,state\nv"),
        "\ufeff" + LOG.rstrip(),
        "Visits by state\n\n" + LOG,
        "state\n" + LOG,
        '"Visits\n' + LOG,
        f"```csv\n{LOG}```\n",
        "# " + LOG,
        LOG.replace("id,day,state", "ID,Day,STATE"),
        "id,day,state\nu,1/13/20,a\nv,1/20/20,b\nu,2/1/20,b\nv,1/2/20,c\n",
        "id,day,state\nu,13.01.2020 9:05,a\nv,20.01.2020,b\nu,13.01.2020 10:00,b\nv,2.1.2020,c\n",
        "id;day;state\nu;Jan 3, 2020 9:00 AM;a\nv;May 1, 2020 1:00 PM;b\n"
        "u;Jan 3, 2020 1:00 PM;b\nv;May 1, 2020 12:30 PM;c\n",
        "id,day,state\nu,9,a\nv,20,b\nu,10,b\nv,3,c\n",
        "id;day;state\nu;9,5;a\nv;1.020,5;b\nu;10;b\nv;3;c\n",
    ],
)
def test_dialect_does_not_change_the_log(read_text, text):
    assert read_text(text, **COLUMNS) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "state,fields\na,id|name\nb,id|state|zip\nc,id|city|zip\nd,id|town|zip\n",
        'state,"note\n(optional)"\na,x\nb,y\nc,z\nd,z\n',
        ",state,note\n0,a,x\n1,b,state\n2,c,x\n3,d,x\n",
    ],
)
def test_header_is_not_confused_with_data(read_text, text):
    assert read_text(text) == [list("abcd")]


@pytest.mark.parametrize(
    "text",
    [
        "state\ncafé\nb\ncafé\n\n\n",
        "state\ncafé\nb\ncafe\u0301\n",
        'n,state\n1,café\u00a0\n2,   "b"\n3,café\n',
        'n,state\n1,café\u200b\n2,\t"b" \n3,café\n',
    ],
)
def test_invisible_characters_do_not_create_a_state(read_text, text):
    assert read_text(text) == [["café", "b", "café"]]


def test_space_before_a_quote_and_inch_mark(read_text):
    assert read_text('n,state\n1, "x,y"\n2,5" disk\n3,"a, ""b"""\n') == [
        ["x,y", '5" disk', 'a, "b"']
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,state\n1,x\n2,y,z\n", "line 3 .* more cells"),
        ("a,state\n" + '1,"x\ny"\n\n' * 100 + "2\n", "line 302 .* fewer cells"),
        ("a,state\n" + "1,x\n" * 100 + '2,"y\n3,z\n', "line 102 .* not closed"),
        ('a,state\n1,"x\n2,y\n3,"z"\n', "line 2 .* not closed"),
        ("a,states\n1,x\n", 'did you mean "states"'),
        ("state,state\na,b\n", '2 columns are named "state"'),
        ("state\ncaf\xe9\n".encode("cp1252"), "encoding"),
        ("", "empty"),
        ("a,state\n\n", "no rows"),
    ],
)
def test_malformed_file_error_names_the_cause(read_text, small_blocks, content, message):
    with pytest.raises(mk.InputError, match=message):
        read_text(content)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_random_cells_survive_a_round_trip(write_file, small_blocks, separator, quoting):
    rng, buffer = random.Random(0), io.StringIO()
    rows = [
        (str(index), *("".join(rng.choices('aé ,;|\t\n"', k=rng.randrange(8))) for _ in "xy"))
        for index in range(500)
    ]
    csv.writer(buffer, delimiter=separator, quoting=quoting).writerows([("n", "x", "y"), *rows])
    path = write_file(buffer.getvalue().encode(), "t.csv")
    with open_table(path, Delimited(), {name: name for name in "nxy"}) as table:
        assert list(table.iterate_rows()) == [tuple(map(str.strip, row)) for row in rows]


def test_random_log_is_sorted_as_by_python(read_text, monkeypatch):
    monkeypatch.setattr(text_source, "_BLOCK_LENGTH", 20_000)
    rng, rows, text = random.Random(0), [], "id,day,state,w\n"
    for _ in range(10_000):
        case_id = rng.choice(["{}", "customer-é-{}"]).format(rng.randrange(200))
        state, weight = rng.choice(["a", "b c", "long, long label"]), rng.randrange(999) / 100
        time = datetime(rng.choice([1900, 2000, 2023]), 1, 1)
        time += timedelta(days=rng.randrange(50), seconds=rng.choice([0, 0, 61, 7.25, 1e-6]))
        zone = timezone(timedelta(minutes=rng.choice([0, 330, -480])))
        local_time = rng.choice([time, time.replace(tzinfo=UTC).astimezone(zone)])
        time_text = local_time.isoformat(rng.choice("T ")).replace("+00:00", "Z")
        rows.append((case_id, time, state, weight))
        text += f'{case_id} , {time_text},"{state}",{weight}' + rng.choice(
            ["\n", "\r\n", "\n,,,\n"]
        )
    id_order = list(dict.fromkeys(row[0] for row in rows))
    rows.sort(key=lambda row: (id_order.index(row[0]), row[1]))
    frame = read_text(text, weight="w", repeats="keep", **COLUMNS).to_pandas()
    assert list(frame[["sequence", "time", "state", "weight"]].itertuples(False, None)) == rows


def test_format_is_decided_by_a_later_block(read_text, small_blocks):
    text = "day;state;w\n" + "01/02/2024;a;1.250\n" * 100 + "01/13/2024;b;0,5\n"
    log = read_text(text, time="day", weight="w", repeats="keep")
    assert log.times[[0, -1]].tolist() == [datetime(2024, 1, 2), datetime(2024, 1, 13)]
    assert log.weights[[0, -1]].tolist() == [1250, 0.5]


def test_error_in_a_later_block_counts_the_filtered_rows(read_text, small_blocks):
    text = "day,state\n" + "1,a\nnone,b\n" * 100 + "soon,a\n"
    with pytest.raises(mk.InputError, match=r'row 201 .* "soon"'):
        read_text(text, time="day", where={"state": "a"})


def test_reading_imports_no_slow_library(write_file):
    write_file('id,day,state,w\nu,13/01/2020,"a",1\nu,14/01/2020,,1.5\nu,15/01/2020,a,1\n', "t.csv")
    pd.read_csv("t.csv", parse_dates=["day"], dayfirst=True).to_parquet("t.parquet")
    script = f"""
import sys, markovkit as mk
for path in ("t.csv", "t.parquet"):
    mk.read("table", path=path, weight="w", where={{"id": "u"}}, **{COLUMNS})
assert not {{"numba", "scipy", "pandas"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
