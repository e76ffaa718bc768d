"""Formats a number, a label or a collection as one line of text."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import islice
from typing import TypeGuard

from markovkit.component.result_access import unwrap_value
from markovkit.data.states import States, format_label

MAX_ITEMS = 60
_MAX_NESTED_ITEMS = 4


def is_collection(value: object) -> TypeGuard[Mapping[object, object] | Sequence[object]]:
    """Return whether `value` is a mapping, or a sequence other than a string."""
    return isinstance(value, Mapping | Sequence) and not isinstance(value, str)


def format_value(value: object, max_items: int = MAX_ITEMS) -> str:
    """Return `value` as display text. A collection is truncated to `max_items`."""
    value = unwrap_value(value)
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}" if abs(value) >= 100_000 else str(value)
    if isinstance(value, Fraction):
        return _format_fraction(value)
    if isinstance(value, float):
        return _format_float(value)
    if is_collection(value):
        return _format_collection(value, max_items)
    return str(value)


def _format_fraction(value: Fraction) -> str:
    is_short = max(abs(value.numerator), value.denominator) < 10**9
    exceeds_float_range = abs(value) > 1e308
    if is_short or exceeds_float_range:
        return str(value)
    return f"\N{ALMOST EQUAL TO}{_format_float(float(value))}"


def _format_float(value: float) -> str:
    if 0.9999995 <= value < 1 - 1e-14:  # Six digits would round this probability to 1.
        precision = 2 - math.floor(math.log10(1 - value))
        return f"{value:.{precision}g}"
    if 1e5 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:z.6g}"


def _format_collection(items: Mapping[object, object] | Sequence[object], max_items: int) -> str:
    if isinstance(items, Mapping):
        texts = [
            f"{format_label(key)}: {format_value(items[key], _MAX_NESTED_ITEMS)}"
            for key in islice(items, max_items)
        ]
    elif isinstance(items, States):
        texts = [format_label(label) for label in islice(items, max_items)]
    else:
        texts = [format_value(item, _MAX_NESTED_ITEMS) for item in islice(items, max_items)]
    if len(items) > max_items:
        texts.append(f"... ({len(items):,} in total)")
    return ", ".join(texts) if texts else "none"
