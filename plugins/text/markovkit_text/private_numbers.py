"""Removal of phone and payment card numbers from text.

A run of digit groups is private if it has the shape of such a number, or if it has as many digits
as one and cannot be read as years, dates, ranges or quantities.
"""

import re

_MIN_DIGITS = 7
_MIN_DIGITS_WITH_COUNTRY_CODE = 8
_MIN_DIGITS_WITH_TRUNK_PREFIX = 9
_MIN_DIGITS_WITHOUT_PREFIX = 10
_MAX_UNGROUPED_DIGITS = 19
_CONTEXT_LENGTH = 30  # characters

_DASHES = "\u2010\u2011\u2012\u2013\u2212"
_SEPARATOR = rf"(?:\)?\s?[-{_DASHES}/]\s?\(?|\.|\)?\s{{1,2}}\(?|[()])"
# The first character is one class, which `re` scans for much faster than for an alternation.
_DIGIT_GROUPS = re.compile(rf"\d\d*+(?:{_SEPARATOR}\d++(?![:,]\d\d?\b))*+")
_NORMALIZED_SEPARATORS = str.maketrans(dict.fromkeys(_DASHES, "-") | dict.fromkeys("()", " "))

_PRIVATE_SHAPE = re.compile(
    r"(?:1[-. ])?\d{3}[-. ]+\d{3}[-. ]+\d{4}"  # North America
    r"|\d{3}-(?:0\d{3}|[3-9]\d\d[1-9])|\d{3}-\d\d-\d{4}"  # a local or social security number
    r"|0[1-9](?:[-. ]\d\d){4}"  # France
)
_YEAR = r"(?:1\d|20)\d\d"
_QUANTITY = rf"(?:{_YEAR}|[1-9]\d{{0,2}}|0|[1-9]\d{{1,6}}00|[1-9]\d*000|(?:0|[1-9]\d*)\.\d+)"
_DATE = r"(?:\d\d?[-./]\d\d?[-./](?:\d\d){1,2}|\d{4}[-./]\d\d?[-./]\d\d?)"
_ORDINARY_NUMBER = re.compile(
    rf"{_DATE}(?:[-/]{_DATE})?|{_YEAR}[-/]\d\d|[-/]|{_QUANTITY}(?:[-/]{_QUANTITY})*+"
    r"|[1-9]\d{0,8}-[1-9]\d{0,8}"
)
_THOUSANDS = r"[1-9]\d{0,2}(?:[ .]\d{3})+"
_GROUPED_QUANTITY = re.compile(rf"{_THOUSANDS}(?:\.\d\d?)?(?: ?- ?{_THOUSANDS})?")
_DATE_OR_AMOUNT = re.compile(rf"{_DATE}|{_YEAR}-{_YEAR}|.*000|\d+\.\d{{1,3}}")

_PREFIX = re.compile(r"\(?\+? ?\(?\Z")
_QUANTITY_PREFIX = re.compile(r"(?:[$€£¥₹] ?|\d[.,]|\b(?:USD|EUR|GBP|ISBN(?:-1[03])?:?) )\Z")
_QUANTITY_SUFFIX = re.compile(
    r"(?i) ?(?:[%$€£¥₹]|(?:usd|eur|gbp|dollars|euros|pounds|bytes|km|miles|people)\b)"
)
_HANDLE_PREFIX = re.compile(r"(?:@\w*|<[@#][!&]?|<a?:\w+:)\Z")
_PHONE_CUE = re.compile(
    r"(?i)\b(?:call|dial|ring|text|fax|tel|\w*phone|tel[eé]fono?|mobile|cell|whatsapp|card"
    r"|(?:my|his|her|our|your) number)\b\W*(?:(?:me|us|him|her|at|on|is|no|number)\b\W*)*\Z"
)


def remove_private_numbers(text: str) -> str:
    """Return `text` without phone and card numbers."""
    if text.isascii() and not any(digit in text for digit in "0123456789"):
        return text
    parts = []
    position = 0
    for match in _DIGIT_GROUPS.finditer(text):
        if len(match[0]) < _MIN_DIGITS:
            continue
        context = text[max(match.start() - _CONTEXT_LENGTH, position) : match.start()]
        prefix = _find_prefix(context, match[0])
        is_quantity = _QUANTITY_PREFIX.search(context) or _QUANTITY_SUFFIX.match(text, match.end())
        # `remove_private_data` removes a whole handle, and needs its digits to match it.
        is_handle = match[0].isdecimal() and _HANDLE_PREFIX.search(context)
        if not is_quantity and not is_handle and _is_private(match[0], prefix, context):
            parts.append(text[position : match.start() - len(prefix)])
            position = match.end()
    return "".join([*parts, text[position:]])


def _find_prefix(context: str, number: str) -> str:
    """Return the plus sign and opening bracket at the end of `context` that belong to `number`."""
    prefix = match[0].lstrip() if (match := _PREFIX.search(context)) else ""
    return prefix if number.count(")") > number.count("(") else prefix.lstrip("(")


def _is_private(number: str, prefix: str, context: str) -> bool:
    digit_count = sum(map(str.isdecimal, number))
    groups = number.translate(_NORMALIZED_SEPARATORS).split()
    number = " ".join(groups)
    if digit_count < _MIN_DIGITS or (number.isdecimal() and digit_count > _MAX_UNGROUPED_DIGITS):
        return False
    if _PRIVATE_SHAPE.fullmatch(number):
        return True
    has_country_code = "+" in prefix and digit_count >= _MIN_DIGITS_WITH_COUNTRY_CODE
    if has_country_code or _PHONE_CUE.search(context):
        is_amount = _DATE_OR_AMOUNT.fullmatch(number) and digit_count < _MIN_DIGITS_WITHOUT_PREFIX
        return not is_amount
    if _GROUPED_QUANTITY.fullmatch(number) or all(map(_is_ordinary, groups)):
        return False
    if number.startswith("0"):
        return digit_count >= _MIN_DIGITS_WITH_TRUNK_PREFIX
    return digit_count >= _MIN_DIGITS_WITHOUT_PREFIX


def _is_ordinary(group: str) -> bool:
    return bool(_ORDINARY_NUMBER.fullmatch(group))
