"""Exports results as CSV files, with user text escaped against spreadsheet formula injection."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path

from markovkit.component.result_access import get_result_fields, unwrap_value
from markovkit.data.labeled_arrays import Matrix, Table, Vector
from markovkit.data.sequences import Sequences
from markovkit.data.states import States, format_label
from markovkit.golden.serialization import to_json_value
from markovkit.io.files import replacing
from markovkit.io.matrices.exported_labels import (
    ENTRY_HEADINGS,
    escape_formula,
    format_source_heading,
)
from markovkit.numerics.csr_matrix import Sparse, as_dense
from markovkit.report.formatting import is_collection
from markovkit.runner.run import Results

type Row = Sequence[object]

_MAX_DENSE_COLUMNS = 1000  # A wider sparse matrix is written as an edge list.
_MAX_STEM_LENGTH = 60


def build_csv_writers(results: Results) -> dict[str, Callable[[Path], None]]:
    """Return a function that writes each CSV file, by file name.

    Each vector, matrix, table and list goes in `STEP.FIELD.csv`, and a step's scalars in
    `STEP.csv`.
    """
    writers: dict[str, Callable[[Path], None]] = {}
    used_stems: set[str] = set()
    for step_name, result in results.items():
        for label, rows in _generate_tables(step_name, get_result_fields(result)):
            stem = base_stem = re.sub(r"[^\w .-]", "_", label)[:_MAX_STEM_LENGTH]
            copy_number = 1
            while stem.casefold() in used_stems:  # Some file systems are case-insensitive.
                copy_number += 1
                stem = f"{base_stem}-{copy_number}"
            used_stems.add(stem.casefold())
            writers[f"{stem}.csv"] = partial(_write_csv, rows=rows)
    return writers


def _write_csv(path: Path, rows: Iterable[Row]) -> None:
    with replacing(path) as binary_file:
        # Excel needs the byte-order mark to detect UTF-8.
        text_file = io.TextIOWrapper(binary_file, "utf-8-sig", newline="")
        csv.writer(text_file).writerows(map(_convert_cell, row) for row in rows)
        text_file.detach()


def _convert_cell(value: object) -> object:
    if isinstance(value, Fraction):  # A spreadsheet would parse 7/9 as a date.
        return float(value) if abs(value) < 1e308 else to_json_value(value)
    if isinstance(value, bool):
        return str(value).upper()
    if value is None or isinstance(value, int | float):
        return value
    value = to_json_value(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return escape_formula(value) if isinstance(value, str) else value


def _generate_tables[Key](
    label: str, fields: Mapping[Key, object]
) -> Iterator[tuple[str, Iterable[Row]]]:
    """Yield the label and rows of each file for `fields`, recursing into nested mappings."""
    values = {format_label(name): unwrap_value(value) for name, value in fields.items()}
    scalar_rows = [(name, value) for name, value in values.items() if not is_collection(value)]
    if scalar_rows:
        yield label, [("field", "value"), *scalar_rows]
    for name, value in values.items():
        field_label = f"{label}.{name}"
        if isinstance(value, Vector):
            yield field_label, _generate_vector_rows(name, value)
        elif isinstance(value, Matrix):
            yield field_label, _generate_matrix_rows(value)
        elif isinstance(value, Mapping):
            yield from _generate_tables(field_label, value)
        elif isinstance(value, Sequences):
            yield field_label, _generate_sequence_rows(value)
        elif isinstance(value, States):
            yield field_label, _generate_state_rows(value)
        elif is_collection(value):
            yield field_label, _generate_table_rows(name, value)


def _generate_vector_rows(name: str, vector: Vector) -> Iterator[Row]:
    yield "state", name
    yield from zip(vector.states.names, vector.array.tolist(), strict=True)


def _generate_matrix_rows(matrix: Matrix) -> Iterator[Row]:
    row_names = matrix.rows.names
    column_names = matrix.columns.names
    storage = matrix.storage
    source_heading = format_source_heading(matrix.rows, matrix.columns)
    if isinstance(storage, Sparse) and storage.column_count > _MAX_DENSE_COLUMNS:
        yield [source_heading, *ENTRY_HEADINGS]
        for row_index, row_name in enumerate(row_names):
            column_indices, values = storage.get_row(row_index)
            for column_index, value in zip(column_indices.tolist(), values.tolist(), strict=True):
                yield row_name, column_names[column_index], value
    else:
        yield [source_heading, *column_names]
        for row_name, cells in zip(row_names, as_dense(storage), strict=True):
            yield [row_name, *cells.tolist()]


def _generate_sequence_rows(sequences: Sequences) -> Iterator[Row]:
    yield "sequence", "step", "state"
    state_names = [*sequences.states.names, None]  # Code -1 is a missing observation.
    ids = range(len(sequences)) if sequences.ids is None else sequences.ids.tolist()
    for sequence_id, (start, stop) in zip(ids, pairwise(sequences.offsets.tolist()), strict=True):
        for step, code in enumerate(sequences.codes[start:stop].tolist()):
            yield sequence_id, step, state_names[code]


def _generate_state_rows(states: States) -> Iterator[Row]:
    yield ("state",)
    yield from zip(states.names)


def _generate_table_rows(name: str, items: Iterable[object]) -> Iterator[Row]:
    """Yield the rows of a table or a list. Items that are not records go in the column `name`."""
    if isinstance(items, Table):
        table = items
    else:
        records = (
            item if isinstance(item, dict) else {name: item} for item in map(unwrap_value, items)
        )
        table = Table.from_python(records)
    table = table.expand_vector_columns()
    yield list(table.columns)
    yield from zip(*map(table.get_column, table.columns), strict=True)
