"""Extraction of messages from the JSON exports of chat applications and forums."""

import json
import re
from collections.abc import Collection, Iterable, Iterator

type Record = dict[str, object]

DEFAULT_TEXT_FIELDS = ("body", "text", "message", "content", "comment", "title", "selftext")
# The keys of a message that hold further messages. Others hold attachments, polls or quoted posts.
_REPLY_KEYS = frozenset("messages comments replies children posts data items results".split())
_SYSTEM_SUBTYPES = ("channel_join", "channel_leave")
_ATTACHMENT_TYPES = ("m.image", "m.file", "m.audio", "m.video")
# A UTF-8 sequence that was decoded as Latin-1, and that is implausible as Latin-1 text.
_MOJIBAKE = re.compile("[\xc2-\xf4][\x80-\x9f]|[\xc2-\xc6\xce-\xdb\xe0-\xef][\xa0-\xbf]")


def iterate_records(
    values: Iterable[object], text_fields: tuple[str, ...], inherited_keys: Collection[str]
) -> Iterator[Record]:
    """Yield each record in `values`, and the records nested in it, depth first.

    Args:
        values: Decoded JSON values. One that is not an object is the text of a message.
        text_fields: The fields that identify a message. A record with none is a wrapper.
        inherited_keys: The keys whose scalar values a wrapper passes on to the records in it.
    """
    message_fields = [name for name in text_fields if name != "title"] or text_fields
    for value in values:
        stack: list[Record] = [value if isinstance(value, dict) else {text_fields[0]: value}]
        while stack:
            record = stack.pop()
            yield record
            if any(get_field(record, name) is not None for name in message_fields):
                child_keys = sorted(_REPLY_KEYS & record.keys())
                inherited: Record = {}
            else:
                child_keys = list(record)
                inherited = {
                    key: record[key]
                    for key in inherited_keys
                    if isinstance(record.get(key), str | int)
                }
            for key in reversed(child_keys):
                child = record[key]
                items = reversed(child) if isinstance(child, list) else [child]
                stack += (inherited | item for item in items if isinstance(item, dict))


def find_text_fields(record: Record) -> list[str]:
    """Return the default text fields in `record`, ignoring system messages and a chat's title."""
    if record.get("type") == "service" or record.get("subtype") in _SYSTEM_SUBTYPES:
        return []
    is_chat = isinstance(record.get("messages") or record.get("mapping"), list | dict)
    return [
        name for name in DEFAULT_TEXT_FIELDS if name in record and not (is_chat and name == "title")
    ]


def get_field(record: Record, name: str) -> object:
    """Return the value at the key or dotted path `name`, or None if there is none."""
    if name in record:
        return record[name]
    value: object = record
    for key in name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def extract_text(value: object, max_depth: int = 8) -> str:
    """Return the text of a field. Formatted text may be a list of parts or a nested record."""
    if isinstance(value, str):
        return value if value.isascii() else _repair_mojibake(value)
    if value is None or not max_depth:
        return ""
    if isinstance(value, dict):
        if value.get("msgtype") in _ATTACHMENT_TYPES:
            return ""  # Its body is a file name.
        if value.get("type") == "mention_name":
            return ""  # Telegram mentions a user who has no handle by name.
        content = next(
            (value[key] for key in (*DEFAULT_TEXT_FIELDS, "parts") if key in value), None
        )
        return extract_text(content, max_depth - 1)
    if isinstance(value, list):
        is_inline = len(set(map(type, value))) > 1  # Plain strings alternate with formatted spans.
        separator = "" if is_inline else "\n\n"
        return separator.join(extract_text(part, max_depth - 1) for part in value)
    return json.dumps(value)


def _repair_mojibake(text: str) -> str:
    """Decode `text` if it has one character per UTF-8 byte, as Facebook and Instagram write it."""
    if not _MOJIBAKE.search(text):
        return text
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text
