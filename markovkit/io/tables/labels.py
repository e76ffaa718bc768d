"""Dictionary encoding of text columns, and the rules that map their texts to states."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple
lazy import unicodedata

import attrs
import numpy as np
lazy import pyarrow as pa

from markovkit.data.states import States
from markovkit.errors import InputError, emit_note, listed, quoted
from markovkit.io.tables.arrow_arrays import (
    PADDING,
    ArrayBuilder,
    build_text_array,
    convert_to_numpy,
    convert_to_text,
)
from markovkit.numerics.arrays import Array
from markovkit.numerics.statistics.transition_counting import GAP, factorize_keys

type LetterCaseMode = Literal["error", "keep", "lower"]

# An integer as pandas or a spreadsheet exports it: 1001.0, 1,001, '1001 or ="1001". Three decimal
# zeros are excluded, since 1.000 may be a thousand.
_FORMATTED_INTEGER_PATTERN = (
    r"""-?\d+\.(?:00?|0{4,})|[1-9]\d{0,2}(?:,\d{3})+(?:\.00?)?|'\d+|="\d+\""""
)
# The labels of a total, and the error values, of spreadsheets in various languages.
_TOTAL_PATTERN = (
    "(grand )?totals?|total (général|general|geral)|totale( complessivo)?|(eind)?totaal|totalt|all|"
    "totalsumma|hovedtotal|sum|summe|suma( końcowa)?|somme|(ins)?gesamt(ergebnis|summe)?|"
    "(общий )?итого?|всего|総計|总计|合計|合计"
)
_SPREADSHEET_ERRORS = """#NV #N/D #N/B #Н/Д #VALUE! #WERT! #VALEUR! #VALOR! #¡VALOR! #VALORE!
    #WAARDE! #REF! #¡REF! #BEZUG! #RIF! #VERW! #DIV/0! #¡DIV/0! #NAME? #NOM? #NUM! #ZAHL!
    #NULL!""".split()


class LabelColumn(NamedTuple):
    """A dictionary-encoded column: row i has the text `texts[codes[i]]`."""

    texts: list[str]
    codes: Array

    def list_cells(self) -> list[str]:
        return list(map(self.texts.__getitem__, self.codes.tolist()))

    def match_rows(self, texts: Collection[str]) -> Array:
        """Return the mask of the rows that have one of `texts`."""
        mask: Array = np.array([text in texts for text in self.texts], bool)[self.codes]
        return mask


class LabelEncoder:
    """Encodes batches as a `LabelColumn` of normalized texts, in order of first appearance."""

    def __init__(self) -> None:
        self._arrays: list[pa.Array] = []  # The dictionary so far, then the pending batches.
        self._dictionary_size = self._pending_row_count = 0
        self._codes = ArrayBuilder()

    def add_batch(self, cells: pa.Array) -> None:
        self._arrays.append(convert_to_text(cells) if pa.types.is_struct(cells.type) else cells)
        self._pending_row_count += len(cells)
        # Each flush hashes the dictionary again, so the threshold grows with its size.
        if self._pending_row_count > 8 * self._dictionary_size:
            self._flush_batches()

    def _flush_batches(self) -> None:
        chunks = pa.chunked_array(self._arrays).dictionary_encode("encode").chunks
        for chunk in chunks[1 if self._dictionary_size else 0 :]:
            self._codes.append_values(convert_to_numpy(chunk.indices, np.int32))
        self._arrays = [chunks[-1].dictionary]
        self._dictionary_size, self._pending_row_count = len(self._arrays[0]), 0

    def build_column(self) -> LabelColumn:
        if self._pending_row_count:
            self._flush_batches()
        raw_texts = self._arrays[0] if self._arrays else build_text_array([])
        texts, codes = convert_to_text(raw_texts), self._codes.get_array()
        text_list = texts.to_pylist()
        is_normalized = pa.types.is_integer(raw_texts.type) or texts.equals(raw_texts)
        if is_normalized and "".join(text_list).isascii():
            return LabelColumn(text_list, codes)
        distinct_texts, new_codes = _merge_duplicates(list(map(normalize_label, text_list)))
        return LabelColumn(distinct_texts, new_codes[codes])


@attrs.frozen(kw_only=True, slots=False)
class LetterCaseOptions:
    """
    Options:
        letter_case: For labels such as "Rain" and "rain": "keep" both, or "lower" every label.
    """

    letter_case: LetterCaseMode = "error"

    def encode_states(self, texts: Sequence[str]) -> tuple[States, Array]:
        """Return the states that the distinct `texts` denote, and the state index of each text."""
        names, indices = merge_spellings(texts, self.letter_case, "letter_case")
        return States(names), indices


@attrs.frozen(kw_only=True, slots=False)
class LabelOptions(LetterCaseOptions):
    """
    Options:
        missing: Labels that mean "not known". Like an empty cell, they break the sequence.
            "#N/A" stands for all of a spreadsheet's errors.
    """

    missing: tuple[str, ...] = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")

    @property
    def missing_texts(self) -> set[str]:
        return {"", *self.missing, *(_SPREADSHEET_ERRORS if "#N/A" in self.missing else ())}

    def encode_column(self, column: LabelColumn) -> tuple[States, Array]:
        """Return the states in order of first appearance, and each row's state index or `GAP`."""
        texts, missing_texts = column.texts, self.missing_texts
        used_codes = list_used_codes(column.codes, len(texts)).tolist()
        known_codes = [code for code in used_codes if texts[code] not in missing_texts]
        if not known_codes:
            raise InputError("every state is empty or missing")
        state_indices = np.full(len(texts), GAP, np.int32)
        states, state_indices[known_codes] = self.encode_states([texts[i] for i in known_codes])
        codes = state_indices[column.codes]
        if len(known_codes) < len(used_codes):
            examples = listed(texts[code] for code in used_codes if texts[code] in missing_texts)
            gap_count = np.count_nonzero(codes == GAP)
            emit_note(f"{gap_count:,} missing value(s) ({examples}) break the sequence")
        return states, codes


def merge_spellings(
    texts: Sequence[str], letter_case: LetterCaseMode, option: str
) -> tuple[list[str], Array]:
    """Return the labels that the distinct `texts` denote, and the label index of each text.

    `option` is the name of the option that sets `letter_case`.
    """
    names, all_text = list(texts), "\n".join(texts)
    if not all_text.isascii():
        names = list(map(normalize_label, names))
    if letter_case == "lower":
        names = [name.lower() for name in names]
    if letter_case != "keep" and any(mark in all_text for mark in (".0", ",", "'", "=")):
        names = _merge_integer_spellings(names, all_text)
    indices = np.arange(len(names), dtype=np.int32)
    if names != texts:
        names, indices = _merge_duplicates(names)
    if letter_case == "error" and all_text != all_text.lower():
        name_by_lowercase: dict[str, str] = {}
        for name in names:
            if (other_name := name_by_lowercase.setdefault(name.lower(), name)) != name:
                raise build_letter_case_error(other_name, name, option)
    if ".\n" in f"{all_text}\n" or not all_text.isascii():
        for text, label in find_similar_labels(names, set(names)):
            emit_note(f"{quoted(text)} and {quoted(label)} look alike, and were kept apart")
    return names, indices


def find_similar_labels(texts: Iterable[str], labels: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield each text with the label that it equals but for a final period or letter widths."""
    for text in texts:
        label = unicodedata.normalize("NFKC", text).removesuffix(".")
        if label != text and label in labels:
            yield text, label


def find_zero_padded_pair(texts: list[str], all_text: str) -> tuple[str, str] | None:
    """Return two integers that differ only in leading zeros. `all_text` has a text on each line."""
    if "\n0" not in f"\n{all_text}" or len(set(map(len, texts))) == 1:
        return None
    padded_texts = {
        text.lstrip("0"): text for text in re.findall(r"\n(0\d+)(?=\n)", f"\n{all_text}\n")
    }
    for text in filter(str.isdecimal, texts) if padded_texts else ():
        if (padded_text := padded_texts.get(text.lstrip("0"), text)) != text:
            return padded_text, text
    return None


def _merge_integer_spellings(texts: list[str], all_text: str) -> list[str]:
    """Replace each formatted integer by its digits, if some integer has several spellings."""
    formatted_texts = re.findall(rf"\n({_FORMATTED_INTEGER_PATTERN})(?=\n)", f"\n{all_text}\n")
    integers = {
        text: text.partition(".")[0].strip("'=\"").replace(",", "") for text in formatted_texts
    }
    merged_texts = [integers.get(text, text) for text in texts] if integers else texts
    if not integers or len(set(merged_texts)) == len(set(texts)):
        return texts
    counts = Counter(merged_texts)
    example = min(text for text, digits in integers.items() if counts[digits] > 1)
    emit_note(
        f"labels such as {quoted(example)} were taken to be the same as {quoted(integers[example])}"
    )
    return merged_texts


def _merge_duplicates(texts: list[str]) -> tuple[list[str], Array]:
    index_by_text = {text: index for index, text in enumerate(dict.fromkeys(texts))}
    return list(index_by_text), np.fromiter(map(index_by_text.get, texts), np.int32, len(texts))


def list_used_codes(codes: Array, code_count: int) -> Array:
    """Return the distinct `codes` in order of first appearance, stopping once all have appeared."""
    used_codes, is_used = [codes[:0]], np.zeros(code_count, bool)
    chunk_size = max(1 << 16, code_count)
    for start in range(0, len(codes), chunk_size):
        chunk = codes[start : start + chunk_size]
        new_codes = chunk[~is_used[chunk]]
        used_codes.append(new_codes[factorize_keys(new_codes)[0]])
        is_used[used_codes[-1]] = True
        if is_used.all():
            break
    return np.concatenate(used_codes)


def normalize_label(text: str) -> str:
    """Return `text` in Unicode form NFC and without padding, unless it is only padding."""
    return unicodedata.normalize("NFC", text.strip(PADDING) or text)


def is_total_label(label: str) -> bool:
    return re.fullmatch(f"(?i)(?:{_TOTAL_PATTERN}):?", label) is not None


def build_letter_case_error(label: str, other_label: str, option: str) -> InputError:
    return InputError(
        f"{quoted(label)} and {quoted(other_label)} differ only in letter case",
        hint=f'set "{option}" to "lower" if they are the same, or to "keep" if they are not',
    )
