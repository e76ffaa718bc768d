"""The XES parser, against ElementTree on randomly written XML."""

import random
from xml.etree import ElementTree

import pytest
from markovkit_process import xml_tags
from markovkit_process.xes_parser import parse_xes

import markovkit as mk

KEYS = ["concept:name", "k1", "k2", "a&b"]
ESCAPED_KEYS = ["concept:name", "concept&#58;name", "k1", "k2", "k3", "a&amp;b", "value"]
VALUE_PIECES = [
    *"a7 8é受>?!\t\n\r",
    *[
        "/>",
        "-->",
        "?>",
        "\r\n",
        "&amp;",
        "&lt;",
        "&quot;",
        "&apos;",
        "&#10;",
        "&#150;",
        "&#x1F600;",
    ],
    *[" key=", " value="],
]
FILLERS = [
    *["", "", "\n\t", 'text > "/>', "&lt;event>", "<!---->", "<!-- <event> <? <![CDATA[ -->"],
    *["<![CDATA[</trace> <!-- ]] ]]>", "<?note <trace> <!-- ? ?>"],
]


def format_element(rng, name, attributes=(), children=()):
    name = rng.choice(["", "", "x:"]) + name
    text = f"<{name}"
    for attribute, value in rng.sample(attributes, len(attributes)):
        quote, other_quote = rng.sample("\"'", 2)
        value = value.replace("7", other_quote)
        text += (
            rng.choice([" ", "\n  "]) + attribute + rng.choice(["=", " = "]) + quote + value + quote
        )
    text += rng.choice(["", " "])
    if not children and rng.random() < 0.8:
        return f"{text}/>"
    content = "".join(rng.choice(FILLERS) + child for child in [*children, ""])
    return f"{text}>{content}</{name}{rng.choice(['', ' '])}>"


def format_attributes(rng, max_count):
    elements = []
    for _ in range(rng.randint(0, max_count)):
        value = "".join(rng.choices(VALUE_PIECES, k=rng.randrange(4)))
        attributes = [("key", rng.choice(ESCAPED_KEYS)), ("value", value)]
        attributes += rng.sample([("keys", "k1"), ("x:value", "other")], rng.randrange(3))
        name = rng.choice(["string", "date", "events", "tracer"])
        elements.append(
            format_element(rng, name, attributes, format_attributes(rng, max_count // 3))
        )
    return elements


def format_random_log(rng):
    children = format_attributes(rng, 3)
    children.append(format_element(rng, "global", children=format_attributes(rng, 3)))
    for _ in range(3):
        members = format_attributes(rng, 3)
        for _ in range(rng.randint(1, 3)):
            members.append(format_element(rng, "event", children=format_attributes(rng, 4)))
        children.append(format_element(rng, "trace", children=rng.sample(members, len(members))))
    children.append(format_element(rng, "trace"))
    rng.shuffle(children)
    log = format_element(rng, "log", [("xmlns:x", "urn:x")], children)
    return f"<?xml version='1.0'?><!-- <log> -->\n{log}<!-- end -->"


def list_expected_values(elements, key):
    return [{child.get("key"): child.get("value") for child in item}.get(key) for item in elements]


@pytest.mark.parametrize("seed", range(30))
def test_columns_match_element_tree_at_any_block_length(write_file, monkeypatch, seed):
    rng = random.Random(seed)
    data = format_random_log(rng).encode()
    monkeypatch.setattr(xml_tags, "_BLOCK_LENGTH", rng.choice([7, 61, 500, 10**6]))
    traces, events, trace_indices = parse_xes(write_file(data, "log.xes"), KEYS, KEYS)
    root = ElementTree.XML(data)
    expected_traces = root.findall("{*}trace")
    for key in KEYS:
        assert traces.build_column(key).to_pylist() == list_expected_values(expected_traces, key)
        expected_values = list_expected_values(root.findall("{*}trace/{*}event"), key)
        assert events.build_column(key).to_pylist() == expected_values
    assert trace_indices.tolist() == [
        index for index, trace in enumerate(expected_traces) for _ in trace.findall("{*}event")
    ]


@pytest.mark.parametrize("seed", range(4))
def test_corrupted_file_is_rejected_if_element_tree_rejects_it(write_file, monkeypatch, seed):
    rng = random.Random(seed)
    event = '<event><string key="k1" value="a1"/><int key="k2" value="&#65;"/></event>\n'
    text = f"<log>{f'<trace>{event * 3}</trace>' * 2}</log>"
    monkeypatch.setattr(xml_tags, "_BLOCK_LENGTH", [150, 10**6][seed % 2])
    rejected_count = 0
    for _ in range(40):
        index = rng.randrange(len(text))
        suffix = rng.choice([text[index:], text[index + 1 :], text[index + 9 :], ""])
        corrupted = text[:index] + rng.choice(["", *"<>\"'&/0 \x01", "<!--", "<?"]) + suffix
        try:
            ElementTree.XML(corrupted)
        except ElementTree.ParseError:
            rejected_count += 1
            with pytest.raises(mk.InputError):
                parse_xes(write_file(corrupted.encode(), "log.xes"), KEYS, KEYS)
    assert rejected_count > 20
