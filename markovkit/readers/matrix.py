"""`read: matrix`: a matrix of probabilities, counts or rates from a file."""

from pathlib import Path
from typing import Literal

import attrs

from markovkit.component.base import Reader
from markovkit.component.context import Context
from markovkit.data.raw_matrix import RawMatrix
from markovkit.errors import InputError
from markovkit.io.files import get_format_suffix
from markovkit.io.matrices.matrix_formats import MATRIX_SUFFIXES, read_matrix_file
from markovkit.io.tables.source import Delimited
lazy from markovkit.io.matrices.prism import fix_deadlocks
lazy from markovkit.io.matrices.text_matrix import read_text_matrix
lazy from markovkit.io.tables.data_table import open_source


@attrs.frozen(kw_only=True)
class MatrixReader(Delimited, Reader[RawMatrix]):
    """A matrix of probabilities, percentages, counts or rates, from a file.

    It may have row labels, column labels or both. Without labels, states are numbered from 0, or
    from 1 in Matrix Market. An empty cell is 0.

    Options:
        path: A CSV, TSV, Parquet, xlsx, Matrix Market (.mtx), NumPy or SciPy (.npy, .npz) or
            PRISM (.tra) file, which may be compressed.
        orientation: Whether the file's "rows" or its "columns" are the source states.
        labels: PRISM's .lab file. By default it has the directory and stem of the .tra file.
            Its labels are valid as states, and "init" is the default start.
    """

    path: Path
    orientation: Literal["rows", "columns"] = "rows"
    labels: Path | None = None

    def check(self) -> None:
        if self.labels is not None and get_format_suffix(self.path) != ".tra":
            raise InputError('"labels" requires a PRISM .tra file as "path"', "labels")

    def read(self, context: Context) -> RawMatrix:
        suffix = get_format_suffix(self.path)
        try:
            if suffix in MATRIX_SUFFIXES:
                matrix = read_matrix_file(self.path, self.labels)
            else:
                matrix = read_text_matrix(open_source(self.path, self), self.decimal)
        except InputError as error:
            error.option_path = error.option_path or ("path",)
            raise
        if self.orientation == "columns":
            matrix = matrix.to_transpose()
        return fix_deadlocks(matrix) if suffix == ".tra" else matrix
