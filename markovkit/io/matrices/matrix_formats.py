"""Dispatch by file suffix to the parsers of Matrix Market, NumPy, SciPy and PRISM files."""

import io
from collections.abc import Mapping
from pathlib import Path
lazy import zipfile
lazy import zlib

import numpy as np
lazy from scipy.sparse import load_npz

from markovkit.data.labeled_arrays import convert_to_storage
from markovkit.data.raw_matrix import RawMatrix
from markovkit.data.states import States
from markovkit.errors import InputError, listed
from markovkit.io.files import get_format_suffix, open_bytes
from markovkit.limits import require_state_count
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
lazy from markovkit.io.matrices.matrix_market import read_matrix_market
lazy from markovkit.io.matrices.prism import read_prism_matrix

MATRIX_SUFFIXES = (".mtx", ".mm", ".npz", ".npy", ".tra")


def read_matrix_file(path: Path, label_path: Path | None = None) -> RawMatrix:
    """Read a file with one of `MATRIX_SUFFIXES`. `label_path` is the .lab file of a .tra file."""
    try:
        match get_format_suffix(path):
            case ".mtx" | ".mm":
                return _number_states(read_matrix_market(path), first_state=1)
            case ".tra":
                return read_prism_matrix(path, label_path)
            case _:
                return _read_numpy_file(path)
    except InputError:
        raise
    except (ValueError, KeyError, OverflowError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        # NumPy's later sentences recommend arguments that the user cannot pass.
        reason = str(error).partition(". ")[0].partition("; ")[0]
        raise InputError(f"{path.name} cannot be read: {reason}") from None


def _number_states(storage: Array | Sparse, first_state: int = 0) -> RawMatrix:
    shape, dtype = storage.shape, storage.dtype
    if len(shape) != 2 or dtype.kind not in "biuf" or not all(shape):
        raise InputError(f"expected a matrix of real numbers, got shape {shape} and dtype {dtype}")
    rows, columns = (States(range(first_state, first_state + size)) for size in shape)
    if isinstance(storage, Sparse):
        return RawMatrix(rows, columns, storage.with_data(np.asarray(storage.data, np.float64)))
    return RawMatrix(rows, columns, np.asarray(storage, np.float64))


def _read_numpy_file(path: Path) -> RawMatrix:
    with open_bytes(path) as file:
        content = file.read()
    if not content.startswith((b"PK", b"\x93NUMPY")):
        raise InputError(f"{path.name} is not a NumPy file")
    arrays = np.load(io.BytesIO(content), allow_pickle=False)
    if isinstance(arrays, np.ndarray):
        return _number_states(arrays)
    if "format" in arrays:
        return _number_states(_load_sparse_matrix(arrays, content))
    matrices = [array for array in arrays.values() if np.ndim(array) == 2]
    if len(matrices) != 1:
        raise InputError(f"expected one matrix in {path.name}, which holds {listed(arrays)}")
    matrix = _number_states(matrices[0])
    if "states" not in arrays:
        return matrix
    states = States(arrays["states"].ravel())
    return RawMatrix(states, states, matrix.storage)


def _load_sparse_matrix(arrays: Mapping[str, Array], content: bytes) -> Array | Sparse:
    """Load the output of `scipy.sparse.save_npz`. CSR, the usual format, does not import SciPy."""
    row_count, column_count = map(int, arrays["shape"])
    require_state_count(max(row_count, column_count))
    if arrays["format"].item() not in ("csr", b"csr"):
        scipy_matrix = load_npz(io.BytesIO(content))
        if scipy_matrix.format in ("csc", "bsr"):
            scipy_matrix.check_format(full_check=True)
        return convert_to_storage(scipy_matrix)
    indptr, indices, data = arrays["indptr"], arrays["indices"], arrays["data"]
    if not (
        indptr.dtype.kind == indices.dtype.kind == "i"
        and indptr.shape == (row_count + 1,)
        and indices.shape == data.shape == (indptr[-1],)
        and indptr[0] == 0
        and (indptr[1:] >= indptr[:-1]).all()
        and ((indices >= 0) & (indices < column_count)).all()
    ):
        raise ValueError("its CSR index arrays are invalid")
    rows = np.repeat(np.arange(row_count), np.diff(indptr))
    return Sparse.from_entries(rows, indices, data, (row_count, column_count))
