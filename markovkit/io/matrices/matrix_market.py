"""The Matrix Market exchange format.

SciPy's `mmread` is not used: it truncates 1.0D-02 and 1,5 to 1, and crashes on trailing whitespace.
"""

import re
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from markovkit.errors import InputError, quoted
from markovkit.io.files import open_text
from markovkit.limits import require_state_count
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse

_BANNER_PATTERN = (
    r"%+ ?matrixmarket matrix (coordinate|array) (real|double|(?:unsigned-)?integer|pattern)"
    r"(?: (general|symmetric|skew-symmetric|hermitian))?"
)


def read_matrix_market(path: Path) -> Array | Sparse:
    with open_text(path) as file:
        layout, field, symmetry = _parse_banner(next(filter(str.strip, file), ""), path.name)
        sizes = _parse_sizes(_read_data_line(file), 2 if layout == "array" else 3, path.name)
        if symmetry != "general" and sizes[0] != sizes[1]:
            raise InputError(f"{path.name} is declared {symmetry}, but is not square")
        field_count = 1 if layout == "array" else 2 if field == "pattern" else 3
        entries = _parse_entries(file, field_count, path.name)
    if layout == "array":
        return _build_dense_matrix(entries.ravel(), sizes, symmetry, path.name)
    return _build_sparse_matrix(entries, sizes, symmetry, path.name)


def _parse_banner(line: str, file_name: str) -> tuple[str, str, str]:
    """Return the layout, the field type and the symmetry."""
    match = re.fullmatch(_BANNER_PATTERN, " ".join(line.lower().split()))
    if match is None:
        raise InputError(
            f"{file_name} begins with {quoted(line.strip())}, expected the banner of a real "
            'matrix, such as "%%MatrixMarket matrix coordinate real general"'
        )
    return match[1], match[2], match[3] or "general"


def _read_data_line(file: TextIO) -> str:
    """Return the next line that is neither blank nor a comment, or "" at the end of `file`."""
    return next((text for line in file if (text := line.partition("%")[0].strip())), "")


def _parse_sizes(line: str, size_count: int, file_name: str) -> list[int]:
    fields = line.split()
    if len(fields) != size_count or not all(map(str.isdecimal, fields)):
        raise InputError(
            f"the size line of {file_name} is {quoted(line)}, expected {size_count} integers"
        )
    sizes = list(map(int, fields))
    require_state_count(max(sizes[:2]))
    return sizes


def _parse_entries(file: TextIO, field_count: int, file_name: str) -> Array:
    first_line = _read_data_line(file)
    if not first_line:
        return np.empty((0, field_count))
    # Fortran writes the exponent letter as D.
    lines = (line.replace("D", "e").replace("d", "e") for line in chain([first_line], file))
    entries: Array = np.loadtxt(lines, comments="%", ndmin=2)
    if entries.shape[1] != field_count:
        raise InputError(
            f"{file_name} has the entry {quoted(first_line)}, "
            f"but its banner requires {field_count} number(s) on each line"
        )
    return entries


def _require_entry_count(count: int, expected_count: int, file_name: str) -> None:
    if count != expected_count:
        raise InputError(f"{file_name} declares {expected_count:,} entries, but has {count:,}")


def _build_dense_matrix(values: Array, sizes: list[int], symmetry: str, file_name: str) -> Array:
    """Arrange `values`, which are in column-major order, as a matrix or as its lower triangle."""
    row_count, column_count = sizes
    if symmetry == "general":
        _require_entry_count(len(values), row_count * column_count, file_name)
        return values.reshape(column_count, row_count).T.copy()
    is_skew = symmetry == "skew-symmetric"
    triangle_size = row_count - is_skew
    _require_entry_count(len(values), triangle_size * (triangle_size + 1) // 2, file_name)
    columns, rows = np.triu_indices(row_count, int(is_skew))
    matrix = np.zeros(sizes)
    matrix[columns, rows] = -values if is_skew else values
    matrix[rows, columns] = values
    return matrix


def _build_sparse_matrix(entries: Array, sizes: list[int], symmetry: str, file_name: str) -> Sparse:
    row_count, column_count, entry_count = sizes
    _require_entry_count(len(entries), entry_count, file_name)
    indices = entries[:, :2]
    is_valid = (indices >= 1) & (indices <= sizes[:2]) & (indices == np.floor(indices))
    if not is_valid.all():
        raise InputError(
            f"{file_name} has the index {indices[~is_valid][0]:.12g}, which is outside its "
            f"{row_count:,} x {column_count:,} matrix",
            hint="Matrix Market indices are integers from 1",
        )
    rows, columns = indices.T.astype(np.int64) - 1
    values = entries[:, 2] if entries.shape[1] == 3 else np.ones(len(entries))
    if symmetry != "general":
        # Some writers list both triangles, so only an entry without a counterpart is mirrored.
        is_unpaired = ~np.isin(columns * row_count + rows, rows * row_count + columns)
        sign = -1 if symmetry == "skew-symmetric" else 1
        values = np.append(values, sign * values[is_unpaired])
        rows, columns = np.append(rows, columns[is_unpaired]), np.append(columns, rows[is_unpaired])
    return Sparse.from_entries(rows, columns, values, (row_count, column_count))
