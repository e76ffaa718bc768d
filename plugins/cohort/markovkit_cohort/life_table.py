"""`read: life_table`: values by age band, such as mortality probabilities."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    Array,
    Delimited,
    LetterCaseOptions,
    as_number_array,
    build_filters,
    open_table,
    quoted,
)

_YEARS_PATTERN = r"(?: *(?:years?|yrs?\.?|y)(?: old)?)?"
_AGE_BAND_PATTERN = re.compile(
    r"(?:ages? )?(?:(?P<under><|under |less than )|(?P<minimum>>=|\u2265))? *"
    rf"(?P<first>\d+(?:\.\d+)?)(?: *(?:[-\u2010-\u2014]|to) *(?P<last>\d+))?{_YEARS_PATTERN}"
    rf"(?P<open> *(?:\+|plus)| (?:and|or|&) (?:over|older|above|more|up))?{_YEARS_PATTERN}",
    re.IGNORECASE,
)
# Added to an age, so that twelve cycles of 1/12 reach the next year despite rounding error.
_AGE_TOLERANCE = 1e-9


class LifeTable(mk.Vector):
    """A value for each age band. A band ends where the next starts, and the last at `end_age`."""

    def __init__(
        self, labels: list[str], values: Array, start_ages: list[float], end_age: float
    ) -> None:
        super().__init__(labels, values)
        self._band_edges = np.array([*start_ages, end_age])

    def get_entries(self, ages: Array) -> Array:
        """Return the value of the band that contains each of `ages`."""
        ages = np.asarray(ages, np.float64)
        band_indices = np.searchsorted(self._band_edges, ages + _AGE_TOLERANCE, "right") - 1
        is_out_of_range = (band_indices < 0) | (band_indices >= len(self))
        if is_out_of_range.any():
            raise self._build_range_error(ages[is_out_of_range].flat[0])
        values: Array = self.array[band_indices]
        return values

    def _build_range_error(self, age: float) -> mk.InputError:
        first_start, last_start = self._band_edges[[0, -2]]
        if age < first_start:
            return mk.InputError(f"the life table begins at age {first_start:g}, after age {age:g}")
        return mk.InputError(
            f"the life table ends before age {age:g}",
            hint=f'if its last row applies to all later ages, write that age as "{last_start:g}+"',
        )

    def __getitem__(self, key: object) -> mk.Number:
        """Look up a band by its label, if `key` is a string, or else by an age."""
        value: mk.Number = (
            super().__getitem__(key)
            if isinstance(key, str)
            else np.asarray(self.get_entries(np.asarray(key))).item()
        )
        return value

    def summary(self) -> dict[str, object]:
        return {"rows": len(self), "first": self.states[0], "last": self.states[-1]}


@attrs.frozen(kw_only=True)
class LifeTableReader(LetterCaseOptions, Delimited, mk.Reader[LifeTable]):
    """A life table for "solve: cohort": a value for each age, such as the annual mortality.

    Ages are written 60, 60-64, <1 or 85+. A row applies from its age up to the next row's. The
    last age band is as wide as the previous one, unless its label gives an end. Looking up any
    other age is an error.

    Options:
        values: {age: value}, instead of a file.
        path: A CSV, Parquet or xlsx file, which may be compressed.
        age: The column of ages.
        value: The column of values.
        where: A row filter, as {column: text}, such as {sex: female}.
    """

    values: Mapping[str, mk.Number] | None = None
    path: Path | None = None
    age: str = "age"
    value: str | None = None
    where: Mapping[str, str] = attrs.Factory(dict)

    def check(self) -> None:
        if (self.values is None) == (self.path is None):
            raise mk.InputError('expected exactly one of "path" and "values"')
        if self.path is not None and self.value is None:
            raise mk.InputError('"path" requires "value", the name of the column of values', "path")

    def read(self, context: mk.Context) -> LifeTable:
        if self.path is None:
            with mk.blame("values"):
                return _build_life_table(list((self.values or {}).items()), context.exact)
        rows, excluded_ages = self._read_rows(self.path)
        with mk.blame("path"):
            return _build_life_table(rows, context.exact, excluded_ages)

    def _read_rows(self, path: Path) -> tuple[list[tuple[str, mk.Number]], list[str]]:
        """Return the age label and value of each row that matches `where`, and the other labels."""
        filters = build_filters(self.where, self.letter_case)
        with open_table(path, self, {"age": self.age, "value": self.value or ""}, filters) as table:
            columns = table.read_columns(["value"], excluded_role="age")
        age_labels = columns.labels["age"].list_cells()
        rows = list(zip(age_labels, columns.values["value"].tolist(), strict=True))
        return rows, columns.excluded_labels


class _AgeBand(NamedTuple):
    label: str
    value: mk.Number
    start: float
    end: float | None  # Exclusive, or None if the label does not give one.


def _build_life_table(
    rows: Sequence[tuple[str, mk.Number]], exact: bool, excluded_ages: Sequence[str] = ()
) -> LifeTable:
    if not rows:
        raise mk.InputError("the life table has no rows")
    band_by_start: dict[float, _AgeBand] = {}
    for label, value in rows:
        if not math.isfinite(value):
            raise mk.InputError(f"expected a finite number, got {value}", label)
        start, end = _parse_age_band(label)
        if start in band_by_start:
            raise mk.InputError(
                f"the age {quoted(label)} occurs twice", label, hint='filter the rows with "where"'
            )
        band_by_start[start] = _AgeBand(label, value, start, end)

    start_ages = sorted(band_by_start)
    bands = [band_by_start[start] for start in start_ages]
    for band, next_band in pairwise(bands):
        # Bands may overlap by a year: some tables write one year as 60-61, others five as 60-64.
        if band.end is not None and not 0 <= band.end - next_band.start <= 1:
            raise mk.InputError(
                f"the age bands are not contiguous: after {quoted(band.label)}, "
                f"the next row is for age {next_band.start:g}"
            )
    _reject_filtered_gaps(bands, excluded_ages)
    values = as_number_array([band.value for band in bands], exact)
    return LifeTable([band.label for band in bands], values, start_ages, _infer_end_age(bands))


def _reject_filtered_gaps(bands: Sequence[_AgeBand], excluded_ages: Sequence[str]) -> None:
    """Raise if a band is unusually wide and an excluded row, probably mistyped, lies inside it."""
    valid_labels = filter(_AGE_BAND_PATTERN.fullmatch, excluded_ages)
    excluded_starts = sorted({_parse_age_band(label)[0] for label in valid_labels})
    widths = np.diff([band.start for band in bands])
    for index, (band, next_band) in enumerate(pairwise(bands)):
        # Abridged tables widen with age (0, 1, 5, 10), so the next band is the reference.
        reference_width = widths[index + 1 if index + 1 < len(widths) else index - 1]
        if band.end is None and widths[index] > reference_width:
            for age in excluded_starts:
                if band.start < age < next_band.start:
                    raise mk.InputError(
                        f'the age {age:g} occurs only in rows that "where" excludes',
                        hint=f"correct that row or, if the age {quoted(band.label)} covers it, "
                        f'write that age as "{band.start:g}-{next_band.start - 1:g}"',
                    )


def _infer_end_age(bands: Sequence[_AgeBand]) -> float:
    """Return the exclusive end of the last band, following the convention of the one before."""
    last = bands[-1]
    if len(bands) == 1:
        return last.end or last.start + 1
    previous = bands[-2]
    if not last.end:
        return last.start + (last.start - previous.start)
    overlap = previous.end - last.start if previous.end else 0
    return last.end - overlap


def _parse_age_band(label: str) -> tuple[float, float | None]:
    """Return the band's first age and, if `label` gives one, its exclusive end."""
    match = _AGE_BAND_PATTERN.fullmatch(" ".join(label.split()))
    if match is None:
        raise mk.InputError(f"expected an age such as 60, 60-64 or 85+, got {quoted(label)}", label)
    first_age = float(match["first"])
    if match["under"]:
        return 0, first_age
    if match["open"] or match["minimum"]:
        return first_age, math.inf
    if match["last"]:
        return first_age, int(match["last"]) + 1
    return first_age, None
