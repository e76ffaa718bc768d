"""Phone and card numbers are removed from a corpus, and other numbers are kept."""

import json
import random

import pytest

import markovkit as mk

PRIVATE_NUMBERS = """\
+44 7700 900123
+447700900123
+44 (0)20 7946 0958
(+34) 612 345 678
+1 (555) 010-4477
+49 30/1234567
+33 6 12 34 56 78
0044 7700 900123
555-010-4477
555‑010‑4477
555.010.4477
555 123 1999
(555) 010-4477
1-800-555-0100
5550104477
555-0104
07700 900123
020 7946 0958
06 12 34 56 78
06.12.34.56.78
030 / 1234567
98765 43210
138 0013 8000
٠٧٧٠٠٩٠٠١٢٣
078-05-1120
4000 0000 0000 0002
4000-0000-0000-0002
4000000000000002
3782 822463 10005
4000 0000 0000 0002 12/27""".splitlines()

ORDINARY_NUMBERS = """\
1999
1914-1918
1914–18
1914 - 1918
1914 1918 1939 1945
2019/2020/2021
(1809-1882)
$1,234,567.89
$1234567891
1234567891 USD
€1.234.567.891
1 234 567 891
12,345,678,901
10000000000
8,045,311,447
299792458
4294967296 bytes
3.14159265358979
0.000123456789
2024-01-02
2024-01-02 10:30:15
01/02/2024
01.02.2024 09:30
01.02.2024-05.02.2024
20240102
500-1000
800-1200
10000-20000
12500-13750
1 2 3 4 5 6 7 8 9 10 11
10 20 30 40 50 60
1.5 2.25 3.75 10.125
+1 000 000
+12.5%
1.2.3
ISBN 978-0-306-40615-7""".splitlines()


def read_sentences(reader_name, **options):
    return mk.read(reader_name, **options).decode_sentences()


@pytest.mark.parametrize("number", PRIVATE_NUMBERS)
def test_private_number_is_removed(write_file, number):
    text = f"Try {number} today. It is {number}, yes."
    expected = ["Try today.", "It is, yes."]
    assert read_sentences("text", text=text) == expected
    assert read_sentences("messages", path=write_file(json.dumps([text]), "m.json")) == expected


@pytest.mark.parametrize("number", ORDINARY_NUMBERS)
def test_ordinary_number_is_kept(number):
    expected = [f"Try {number} today.", f"It is {number}, yes."]
    assert read_sentences("text", text=" ".join(expected)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Call me on 612 345 678 today.", "Call me on today."),
        ("My number is 9123 4567 now.", "My number is now."),
        ("Call me on 2024-01-02 please.", "Call me on 2024-01-02 please."),
        ("Try +44 7700\n900123 today.", "Try today."),
        ("In 2019, 555-010-4477 cost $20.", "In 2019, cost $20."),
        ("Try 555-010-4477 10:30 today.", "Try 10:30 today."),
    ],
)
def test_context_decides_ambiguous_number(text, expected):
    assert read_sentences("text", text=text) == [expected]


def test_random_phone_and_card_numbers_are_removed_at_any_offset():
    generator = random.Random(0)
    formats = ["+44 7### ######", "(2##) 5##-####", "07### 9####1", "4### 5### 6### ###1"]
    templates = " ".join(f"Try {generator.choice(formats)} now." for _ in range(5000))
    text = "".join(generator.choice("0123456789") if c == "#" else c for c in templates)
    assert set(read_sentences("text", text=text)) == {"Try now."}


def test_imported_model_generates_no_phone_number(write_file):
    chain = [
        [["___BEGIN__"], {"Try": 1}],
        [["Try"], {"+44": 1, "555-010-4477": 1, "tea": 1}],
        [["+44"], {"7700": 1}],
        [["7700"], {"900123": 1}],
        *([[word], {"___END__": 1}] for word in ["900123", "555-010-4477", "tea"]),
    ]
    model = mk.read("ngram", path=write_file(json.dumps(chain), "m.json"))
    assert set(mk.sample("sentences", model, count=50, max_copy=None).sentences) == {"Try tea"}
