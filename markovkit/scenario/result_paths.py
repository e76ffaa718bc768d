"""Parsing and static typing of result paths, such as `buy.probability["(start)"]`."""

import re
from types import NoneType
from typing import get_type_hints

import attrs

from markovkit.component.option_types import ResultPath
from markovkit.component.protocols import has_summary
from markovkit.component.type_introspection import list_allowed_types
from markovkit.errors import InputError, quoted, suggest_choice

# One of .name, ["label"], ['label'] and [label].
_PART_REGEX = re.compile(r"""\.([^.\[\]]+)|\[\s*(?:"(.*?)"|'(.*?)'|([^\]]*?))\s*\]""")


def get_path_root(text: str) -> str:
    """Return the first part of the path `text`, which names a step or a field."""
    return re.split(r"[.\[]", text, maxsplit=1)[0]


def parse_result_path(text: str) -> ResultPath:
    parts: list[str] = []
    dotted_text = f".{text}"
    position = 0
    while position < len(dotted_text):
        match = _PART_REGEX.match(dotted_text, position)
        if match is None:
            raise InputError(f'expected a path such as step.field["label"], not {quoted(text)}')
        parts.append(match[match.lastindex or 0])
        position = match.end()
    return ResultPath(text, tuple(parts))


def infer_path_type(result_type: type, parts: tuple[str, ...], description: str) -> type:
    """Return the annotated type at `parts`, or `object` if it is known only at run time.

    Args:
        description: How to refer to the result in the error for an unknown field.
    """
    value_type = result_type
    for part in parts:
        if not attrs.has(value_type) or has_summary(value_type):
            return object
        field_names = [field.name for field in attrs.fields(value_type)]
        if part not in field_names:
            hint = suggest_choice(part, field_names)
            raise InputError(f"{description} has no {quoted(part)}", hint=hint)
        try:
            annotation = get_type_hints(value_type).get(part, object)
            field_types = set(list_allowed_types(annotation)) - {NoneType}
        except NameError:  # The annotation uses a name that is imported under TYPE_CHECKING.
            return object
        value_type = field_types.pop() if len(field_types) == 1 else object
        description = quoted(part)
    return value_type if isinstance(value_type, type) else object
