"""`read: messages`: file formats, chat exports, and the removal of markup and private data."""

import json
from compression import zstd

import pytest
from markovkit_text import Corpus

import markovkit as mk

RECORDS = [
    {
        "author": "a",
        "body": "&gt; their words\n\nI **like** [tea](http://x.test) &amp; jam.",
        "score": None,
    },
    {"author": "b", "body": "Not mine."},
    {"author": "A", "body": "[deleted]", "created_utc": "1"},
    {"author": "a", "title": "A title", "selftext": "[removed]", "created_utc": 1},
]
MESSAGES = [{"from": "a", "content": "Hello there."}, {"from": "a", "content": "Good night."}]
FORMATTED_TEXT = ["Good ", {"type": "bold", "text": "night"}, "."]
EXPORTS = {
    "chat_title": {"title": "Holiday", "participants": [{"name": "a"}], "messages": MESSAGES},
    "multiple_chats": {
        "about": "x",
        "chats": {"list": [{"messages": MESSAGES[:1]}, {"messages": MESSAGES[1:]}]},
    },
    "api_envelope": {"message": "", "data": MESSAGES},
    "nested_replies": [
        MESSAGES[0]
        | {"attachments": [MESSAGES[0]], "replies": {"data": {"children": MESSAGES[1:]}}}
    ],
    "formatted_text": [
        MESSAGES[0],
        {"from": "a", "type": "service", "title": "Us"},
        {"from": "a", "text": FORMATTED_TEXT},
    ],
    "nested_body": [{"from": "a", "content": {"body": item["content"]}} for item in MESSAGES],
    "event_wrapper": [{"from": "a", "event": {"text": item["content"]}} for item in MESSAGES],
    "id_mapping": [{"title": "Mine", "mapping": {"1": MESSAGES[0], "2": MESSAGES[1]}}],
    "duplicate_text": [
        {"from": "a", "text": item["content"], "content": [item]} for item in MESSAGES
    ],
}


def read_sentences(reader_name, **options):
    corpus: Corpus = mk.read(reader_name, **options)
    return corpus.decode_sentences()


def compress_with_large_window(text):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return compressor.compress(text.encode()) + compressor.flush()


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("m.json", json.dumps(RECORDS, indent=2)),
        ("m.json", json.dumps({"name": "export", "messages": RECORDS})),
        ("m.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("RC.zst", compress_with_large_window("\n".join(map(json.dumps, RECORDS)))),
        ("m.csv", 'Author;Body\na;"> their words\n\nI like tea & jam."\nb;Not mine.\na;A title\n'),
    ],
    ids=["json_array", "json_object", "json_lines", "zstd", "csv"],
)
def test_each_format_gives_same_filtered_messages(write_file, file_name, content):
    field = ["body"] if file_name == "m.csv" else []
    path = write_file(content, file_name)
    sentences = read_sentences("messages", path=path, field=field, where={"author": "a"})
    assert sentences == ["I like tea & jam.", "A title"]


@pytest.mark.parametrize("export_name", EXPORTS)
@pytest.mark.parametrize("where", [{}, {"from": "a"}])
def test_messages_are_extracted_from_nested_exports(write_file, export_name, where):
    path = write_file(json.dumps(EXPORTS[export_name]), "m.json")
    assert read_sentences("messages", path=path, where=where) == ["Hello there.", "Good night."]


@pytest.mark.parametrize(
    "private_text",
    [
        "example.com?token=abc123",
        "192.168.1.5:8080/admin?key=s3cret",
        "localhost:8000/me",
        "ftp://bob:pw@host.test/private/file",
        "<https://host.test/a>",
        "<@!1234567890>",
        "<@&998877>",
        "<@U024BE7LH|bob>",
        "patrick.o'brien@corp.test",
        "@राहुल",
        "@bob:matrix.test",
        "<!here>",
        "<:pog:5555>",
        "<:pog:123456789012345678>",
        "bobsmith.com",
        "vpn.corp.co.uk:8443",
        "192.168.1.5",
        "5550104477@sms.test",
        "https://host.test/4000000000000002/a",
        "@<span>name</span>",
        '<span class="h-card"><a href="https://m.test/@bo">@<span>bo</span></a></span>',
        '<a href="https://x.test/a"><span class="invisible">https://</span><span>x.test/a</span></a>',
    ],
)
def test_urls_handles_and_addresses_are_removed_completely(write_file, private_text):
    text = f"Please see {private_text} today."
    path = write_file(json.dumps([text]), "m.json")
    assert read_sentences("text", text=text) == ["Please see today."]
    assert read_sentences("messages", path=path) == ["Please see today."]


def test_attachments_and_system_messages_are_skipped(write_file):
    attachment = {"content": {"msgtype": "m.image", "body": "passport.png"}}
    system_message = {"subtype": "channel_join", "text": "<@U2> has joined the channel"}
    path = write_file(json.dumps([attachment, system_message, MESSAGES[0]]), "m.json")
    assert read_sentences("messages", path=path) == ["Hello there."]


def test_html_paragraphs_and_entities_are_decoded(write_file):
    post = {
        "object": {"content": "<p>It&#39;s <b>hot</b></p><p>Tea &amp; jam<br />at 5 &lt; 6</p>"}
    }
    path = write_file(json.dumps({"orderedItems": [post]}), "outbox.json")
    assert read_sentences("messages", path=path) == ["It's hot", "Tea & jam at 5 < 6"]


def test_mention_by_name_is_removed(write_file):
    text = ["Ask ", {"type": "mention_name", "text": "Bob Oak", "user_id": 7}, " today."]
    path = write_file(json.dumps([{"text": text}]), "m.json")
    assert read_sentences("messages", path=path) == ["Ask today."]


@pytest.mark.parametrize("text", ["Un café à Łódź.", "Привет!", "It’s fine 😀", "«CAFÉ»", "Straße"])
@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_facebook_byte_escapes_are_decoded(write_file, text, encoding):
    message = {"sender_name": "Zoë", "content": text}
    message = {key: value.encode().decode(encoding) for key, value in message.items()}
    path = write_file(json.dumps({"messages": [message]}), "message_1.json")
    assert read_sentences("messages", path=path, where={"sender_name": "Zoë"}) == [text]


def test_markup_removal_preserves_plain_text(write_file):
    plain_texts = ["It is 3*4 or 5*6.", "I use node.js/react and/or x=y, #1."]
    path = write_file(json.dumps([*plain_texts, "See <https://x.test/a|the doc> *now*."]), "m.json")
    assert read_sentences("messages", path=path) == [*plain_texts, "See the doc now."]


@pytest.fixture(scope="module")
def large_json_lines():
    return "".join(json.dumps({"body": f"Message number {n}."}) + "\n" for n in range(60_000))


def test_large_dump_is_read_completely(write_file, large_json_lines):
    path = write_file(compress_with_large_window(large_json_lines), "RC.zst")
    assert mk.read("messages", path=path).summary()["sentences"] == 60_000


def test_truncated_file_raises_error(write_file, large_json_lines):
    zstd_path = write_file(compress_with_large_window(large_json_lines)[:-9000], "RC.zst")
    with pytest.raises(mk.InputError, match="cannot read"):
        mk.read("messages", path=zstd_path)
    with pytest.raises(mk.InputError, match="line 60,000"):
        mk.read("messages", path=write_file(large_json_lines[:-9], "m.jsonl"))


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"field": "bdy"}, 'did you mean "body"'),
        ({"where": {"author": "z"}}, 'no row has "z"'),
    ],
)
def test_unknown_field_or_filter_value_raises_error(write_file, options, expected_message):
    with pytest.raises(mk.InputError, match=expected_message):
        mk.read("messages", path=write_file(json.dumps(RECORDS), "m.json"), **options)
