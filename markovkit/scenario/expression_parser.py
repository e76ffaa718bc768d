"""The tokenizer and parser for expressions such as `1 - exp(-rate)`.

Numbers, names and strings are replaced by placeholders, so Python's parser sees only operators,
and a Python keyword such as `lambda` can name a parameter.
"""

import ast
import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from markovkit.errors import InputError, quoted
from markovkit.models.probability_entries import RoundedLiteral

MAX_EXPRESSION_LENGTH = 1_000
MAX_DECIMAL_EXPONENT = 400
KEYWORDS = ("and", "or", "not", "if", "else")

_NUMBER_PATTERN = (
    r"(?P<digits>(?:\d+(?:_\d{3})*\.?\d*|\.\d+)(?:[eE](?P<exponent>[-+]?\d+))?) *(?P<percent>%)?"
)
_TOKEN_PATTERNS = (
    _NUMBER_PATTERN,
    r"\$?(?P<name>[^\W\d]\w*)",
    r"\$\{(?P<braced_name>\w+)\}",
    r"""(?P<string>"[^"]*"|'[^']*')""",
    r"(?P<operator>\*\*|[<>=!]=|[-+*/^<>()\[\],.])",
    r"(?P<invalid>\S)",
)
_TOKEN_REGEX = re.compile(rf"\s*(?:{'|'.join(_TOKEN_PATTERNS)})")
_DATE_PATTERN = r"\d{4}([-/])\d\d\1\d\d|\d\d?([-/])\d\d?\2(?:19|20)\d\d"
_INVALID_CHARACTER_HINTS = {
    "%": "% means percent, and mod(a, b) returns the remainder",
    "=": "compare with ==",
    "\u2212": "write a minus sign as -",
}


class DateLiteralError(InputError):
    """Text such as 2024-01-02, which is valid arithmetic but is probably a date."""


class SyntaxTree(NamedTuple):
    """A parsed expression. Each `ast.Name` in `root` is a key of `names` or of `literals`."""

    root: ast.expr
    names: dict[str, str]
    literals: dict[str, Fraction | str]


def parse_expression(text: str) -> SyntaxTree | Fraction:
    """Return the syntax tree of `text` or, as a fast path, the value of a single number."""
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise InputError(f"an expression has at most {MAX_EXPRESSION_LENGTH:,} characters")
    if re.fullmatch(_DATE_PATTERN, text):
        raise DateLiteralError(
            f"{quoted(text)} looks like a date", hint="for arithmetic, add spaces to it"
        )
    if number_token := re.fullmatch(_NUMBER_PATTERN, text):
        return _parse_number(number_token)

    python_tokens = []
    names: dict[str, str] = {}
    literals: dict[str, Fraction | str] = {}
    for index, token in enumerate(_TOKEN_REGEX.finditer(text)):
        if token["invalid"]:
            raise make_syntax_error(text, _INVALID_CHARACTER_HINTS.get(token["invalid"]))
        name = token["name"] or token["braced_name"]
        if token["operator"] or name in KEYWORDS:
            python_tokens.append((token["operator"] or name).replace("^", "**"))
            continue
        placeholder = f"_{index}"
        python_tokens.append(placeholder)
        if name:
            names[placeholder] = name
        elif token["string"]:
            literals[placeholder] = token["string"][1:-1]
        else:
            literals[placeholder] = _parse_number(token)
    try:
        root = ast.parse(" ".join(python_tokens), mode="eval").body
    except SyntaxError, RecursionError, MemoryError:
        raise make_syntax_error(text) from None
    return SyntaxTree(root, names, literals)


def make_syntax_error(text: str, hint: str | None = None) -> InputError:
    """Return the error for the invalid expression `text`, inferring a `hint` if there is none."""
    if not hint and text.count("(") != text.count(")"):
        hint = "parentheses are unbalanced; inside { } or [ ], put quotes around a comma"
    elif not hint and re.search(r"\d,\d", text):
        hint = "write decimals with a point, and thousands without commas"
    return InputError(f"expected a number or a formula, not {quoted(text)}", hint=hint)


def _parse_number(token: re.Match[str]) -> Fraction:
    number_text = token["digits"]
    has_large_exponent = abs(int(token["exponent"] or 0)) > MAX_DECIMAL_EXPONENT
    if has_large_exponent or not math.isfinite(float(number_text)):
        raise InputError(f"{quoted(number_text)} is out of range: the limit is 1e308")
    value = Decimal(number_text)
    if token["percent"]:
        # Dividing by 100 would round to the precision of the decimal context.
        sign, digits, exponent = value.as_tuple()
        value = Decimal((sign, digits, int(exponent) - 2))
    return RoundedLiteral.from_digits(value)
