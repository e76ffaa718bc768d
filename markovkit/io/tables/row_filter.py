"""The `where` option: selection of rows by the text of their cells."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from markovkit.errors import InputError, blame, quoted, suggest_choice
from markovkit.io.tables.labels import (
    LetterCaseMode,
    build_letter_case_error,
    find_similar_labels,
    normalize_label,
)
from markovkit.numerics.arrays import Array

_MAX_HINT_CHOICES = 1000


class ColumnFilter:
    """Matches the cells of `column` against `values`, which the option `option` gives."""

    def __init__(
        self, option: str, column: str, values: Iterable[str], letter_case: LetterCaseMode
    ) -> None:
        self.option = option
        self.column = column
        self._letter_case = letter_case
        self._values = list(map(_normalize_value, values))
        self._value_by_lowercase = {value.lower(): value for value in self._values}
        self._matched_values: set[str] = set()  # In lowercase.
        self._case_variants: set[str] = set()
        self._sample_texts: dict[str, None] = {}

    def match_texts(self, texts: Sequence[str]) -> Array:
        """Return the mask of the `texts` that match, and record them for `validate_matches`."""
        if len(self._sample_texts) < _MAX_HINT_CHOICES:
            self._sample_texts |= dict.fromkeys(filter(None, texts))
        is_match = np.zeros(len(texts), bool)
        for index, text in enumerate(map(_normalize_value, texts)):
            if text.lower() in self._value_by_lowercase:
                if self._letter_case == "lower" or text in self._values:
                    is_match[index] = True
                    self._matched_values.add(text.lower())
                else:
                    self._case_variants.add(text)
        return is_match

    def validate_matches(self) -> None:
        """Raise if a value matched no text, or if the column also has it in another spelling."""
        with blame(self.option, self.column):
            for value in self._values or [""]:
                if value.lower() not in self._matched_values:
                    raise InputError(
                        f"no row has {quoted(value)} in the column {quoted(self.column)}",
                        hint=suggest_choice(value, self._sample_texts),
                    )
            if self._case_variants and self._letter_case == "error":
                variant = min(self._case_variants)
                value = self._value_by_lowercase[variant.lower()]
                raise build_letter_case_error(value, variant, "letter_case")
            excluded_texts = self._sample_texts.keys() - self._values
            similar_pair = min(find_similar_labels(excluded_texts, self._values), default=None)
            if similar_pair is not None and self._letter_case != "keep":
                text, value = similar_pair
                raise InputError(
                    f"{quoted(text)} looks like {quoted(value)}, but its rows would be excluded",
                    hint='list it too, or set "letter_case: keep" to exclude them',
                )


def build_filters(
    conditions: Mapping[str, str | Sequence[str]],
    letter_case: LetterCaseMode = "error",
    option: str = "where",
) -> list[ColumnFilter]:
    """Return a filter for each item of `conditions`, which is {column: value or values}."""
    return [
        ColumnFilter(option, column, [values] if isinstance(values, str) else values, letter_case)
        for column, values in conditions.items()
    ]


def _normalize_value(text: str) -> str:
    """Unify the spellings that depend on the exporting program: TRUE and true, 1.0 and 1."""
    if text.lower() in ("true", "false"):
        return text.lower()
    is_integral = text.endswith(".0") and re.fullmatch(r"-?\d+\.0", text)
    return text[:-2] if is_integral else normalize_label(text)
