"""Extraction of a component's help text from its docstring and those of its base classes."""

import inspect
import re

_OPTIONS_HEADING = "Options:"


def get_description(cls: type) -> str:
    """Return the docstring of `cls` without its `Options:` section."""
    description, _ = _split_docstring(cls)
    return description.strip()


def get_headline(cls: type) -> str:
    """Return the first paragraph of the docstring of `cls`, on one line."""
    first_paragraph, _, _ = get_description(cls).partition("\n\n")
    return " ".join(first_paragraph.split())


def parse_option_help(cls: type) -> dict[str, str]:
    """Return the help text by option name. A subclass's text overrides that of its bases."""
    help_by_option: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        _, section = _split_docstring(base)
        # An entry starts at the first line's indentation, and continues on deeper lines.
        section = section.lstrip("\n")
        indentation = section.removesuffix(section.lstrip(" "))
        pieces = re.split(rf"^{indentation}(\w+):", section, flags=re.MULTILINE)
        for name, text in zip(pieces[1::2], pieces[2::2], strict=True):
            help_by_option[name] = " ".join(text.split())
    return help_by_option


def _split_docstring(cls: type) -> tuple[str, str]:
    """Return the text before and after the `Options:` heading."""
    description, _, options = inspect.cleandoc(cls.__doc__ or "").partition(_OPTIONS_HEADING)
    return description, options
