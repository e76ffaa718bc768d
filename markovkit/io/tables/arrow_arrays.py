"""Conversions between Arrow arrays, NumPy arrays and Python values.

They use buffers, because `pa.array`, `pa.scalar` and `to_numpy` import pandas if it is installed.
"""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from numpy.typing import DTypeLike
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from markovkit.numerics.arrays import Array, compute_offsets

# Whitespace, no-break and zero-width spaces, and the byte-order mark of a concatenated file.
PADDING = " \t\r\n\u00a0\u2007\u2009\u202f\u3000\u200b\ufeff"


class FloatText(str):
    """The text of a typed float. Its decimal mark is a point, whatever the option `decimal`."""


def format_cell(value: object) -> str:
    """Return a typed value as text. Workbooks and pandas store the label 7 as 7.0."""
    if isinstance(value, float | np.floating):
        if value.is_integer() and abs(float(value)) < 2**53:
            return str(int(value))
        return "" if np.isnan(value) else FloatText(value)
    if isinstance(value, str | Decimal):
        return value if isinstance(value, str) else FloatText(f"{value:f}")
    text = "" if value is None else str(value).removesuffix(" 00:00:00")
    return text.lower() if isinstance(value, bool | np.bool) else text


def convert_to_numpy(array: pa.Array, dtype: DTypeLike) -> Array:
    """Return a read-only view of a fixed-width array. The values of nulls are arbitrary."""
    if pa.types.is_boolean(array.type):
        array = array.cast(pa.uint8())
    return np.frombuffer(array.buffers()[1] or b"", dtype, array.offset + len(array))[
        array.offset :
    ]


def convert_to_arrow(values: Array) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))
    if values.dtype == bool:
        return pa.Array.from_buffers(pa.uint8(), len(values), [None, buffer]).cast(pa.bool_())
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def build_text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = compute_offsets(list(map(len, encoded))).astype(np.int32)
    return pa.StringArray.from_buffers(len(texts), *map(pa.py_buffer, (offsets, b"".join(encoded))))


def build_cell_array(values: Sequence[object]) -> pa.Array:
    """Return values of any types as text or, if some are floats, as a struct of text and a flag."""
    texts = list(map(format_cell, values))
    is_float = np.array([isinstance(text, FloatText) for text in texts], bool)
    if not is_float.any():
        return build_text_array(texts)
    fields = [build_text_array(texts), convert_to_arrow(is_float)]
    return pa.StructArray.from_arrays(fields, ["text", "is_float"])


def convert_to_text(array: pa.Array) -> pa.Array:
    """Return the cells as strings without padding. A null becomes the empty string."""
    if pa.types.is_struct(array.type):
        array = array.field("text")
    elif pa.types.is_timestamp(array.type):
        zero_suffix = r"( 00:00:00)?\.0+$| 00:00:00$"
        array = pc.replace_substring_regex(array.cast(pa.string()), zero_suffix, "")
    elif pa.types.is_floating(array.type) or pa.types.is_duration(array.type):
        encoded = array.dictionary_encode()
        array = build_text_array(list(map(format_cell, encoded.dictionary.to_pylist())))
        array = array.take(encoded.indices)
    array = array.cast(pa.string())
    if array.null_count:
        array = array.fill_null(build_text_array([""])[0])
    return pc.utf8_trim(array, PADDING)


def encode_distinct_texts(array: pa.Array) -> tuple[list[str], Array]:
    """Return the text of each distinct cell, and the index of each cell in that list."""
    encoded = convert_to_text(array).dictionary_encode()
    return encoded.dictionary.to_pylist(), convert_to_numpy(encoded.indices, np.int32)


class ArrayBuilder:
    """Concatenates arrays in a growing buffer, so that a large column is never held twice."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._dtype = np.dtype(np.int32)

    def append_values(self, values: Array) -> None:
        dtype = np.result_type(self._dtype, values) if self._buffer else values.dtype
        if self._buffer and dtype != self._dtype:
            self._buffer = bytearray(self.get_array().astype(dtype).view(np.uint8).data)
        self._dtype = dtype
        self._buffer += np.ascontiguousarray(values, dtype).view(np.uint8).data

    def get_array(self) -> Array:
        return np.frombuffer(self._buffer, self._dtype)
