"""`read: matrix` on Matrix Market, NumPy, SciPy and PRISM files."""

import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile
from compression import zstd
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
from pytest import approx

import markovkit as mk

TRANSITIONS = [[0.25, 0.75], [1, 0]]
BANNER = "%%MatrixMarket matrix coordinate real general\n"
WRITERS = {
    "m.npy": lambda path: np.save(path, TRANSITIONS),
    "m.npz": lambda path: np.savez(path, P=TRANSITIONS, states=["a", "b"]),
    "csr.npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(TRANSITIONS)),
    "csc.npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.csc_array(TRANSITIONS)),
    "array.mtx": lambda path: scipy.io.mmwrite(path, np.array(TRANSITIONS)),
    "coordinate.mtx": lambda path: scipy.io.mmwrite(path, scipy.sparse.coo_array(TRANSITIONS)),
    "m.xlsx": lambda path: pd.DataFrame(TRANSITIONS, [5, 7], [5, 7]).to_excel(path),
    "m.parquet": pl.DataFrame(TRANSITIONS, ["a", "b"], orient="row").write_parquet,
    "m.tra": lambda path: path.write_text("2 3\n0 0 .25\n0 1 .75 go\n1 0 1\n"),
    "m.csv": lambda path: path.write_text(".25,.75\n1,0\n"),
}


@pytest.fixture
def read_matrix(write_file):
    return lambda content, name: mk.read("matrix", path=write_file(content, name))


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_read_plain_and_compressed(read_matrix, tmp_path, name):
    WRITERS[name](tmp_path / name)
    content = (tmp_path / name).read_bytes()
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        archive.writestr(name, content)
    matrices = [read_matrix(content, name), mk.read("matrix", path=tmp_path / "m.zip")]
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}.items():
        matrices.append(read_matrix(module.compress(content), f"{name}.{suffix}"))
    for matrix in matrices:
        assert np.asarray(mk.estimate("given", matrix)).tolist() == TRANSITIONS
    with pytest.raises(mk.InputError):
        mk.estimate("given", read_matrix(content[: len(content) * 2 // 3], name))


def test_object_array_is_not_unpickled(tmp_path):
    np.savez(tmp_path / "m.npz", P=np.array(TRANSITIONS, object))
    with pytest.raises(mk.InputError, match="cannot be read"):
        mk.read("matrix", path=tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("indptr", "indices"), [([0, 1, 2], [0, 2]), ([0, 3, 2], [0, 1]), ([0, 2], [0, 1])]
)
def test_invalid_csr_indices_are_rejected(tmp_path, indptr, indices):
    path = tmp_path / "m.npz"
    np.savez(path, format="csr", shape=[2, 2], indptr=indptr, indices=indices, data=[1.0, 1.0])
    with pytest.raises(mk.InputError, match="index arrays are invalid"):
        mk.read("matrix", path=path)


@pytest.mark.parametrize(
    ("reader", "name", "unused_modules"),
    [("matrix", "csr.npz", "pyarrow scipy numba pandas"), ("edges", "e.csv", "scipy numba pandas")],
)
def test_reader_does_not_import_unused_libraries(tmp_path, reader, name, unused_modules):
    WRITERS["csr.npz"](tmp_path / "csr.npz")
    (tmp_path / "e.csv").write_text("source,target,weight\na,b,1\n")
    script = (
        f"import sys, markovkit; markovkit.read({reader!r}, path={name!r}); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert not set(unused_modules.split()) & set(modules.split())


@pytest.mark.parametrize(
    "text",
    [
        *(BANNER + "2 2 3\n1 1 .25\n1 2 .75\n2 1 1" + ending for ending in (" ", "\t", "\r", "")),
        BANNER + "2 2 3\n1 1 2.5D-01\n1 2 7.5d-1\n2 1 +1.0D+00\n",
        BANNER + "\n% a comment\n  2\t2  3 \n\n1 1 .25 % x\n% more\n1.0 2.0 .75\n2 1 1\n\n",
        BANNER + "2 2 4\n1 1 .25\n1 2 .5\n2 1 1\n1 2 .25\n",
        "\ufeff%MatrixMarket MATRIX Coordinate Double General\r2 2 3\r1 1 .25\r1 2 .75\r2 1 1\r",
        "%%MatrixMarket matrix array real general\n2 2\n.25\n1\n.75\n0\n",
    ],
)
def test_matrix_market_dialects_give_the_same_matrix(read_matrix, text):
    matrix = read_matrix(text.encode(), "m.mtx")
    assert (matrix.rows, np.asarray(matrix).tolist()) == ([1, 2], TRANSITIONS)


@pytest.mark.parametrize("entries", ["2 2 2\n1 1 3\n1 2 5", "2 2 3\n1 1 3\n2 1 5\n1 2 5"])
def test_symmetric_matrix_market_may_list_either_or_both_triangles(read_matrix, entries):
    matrix = read_matrix(BANNER.replace("general", "symmetric") + entries, "m.mtx")
    assert np.asarray(matrix).tolist() == [[3, 5], [5, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BANNER + "1 1 1\n1 1 1,5\n", "1,5"),
        (BANNER + "1 1 1\n1 1 1/2\n", "1/2"),
        (BANNER + "2 2 1\n0 1 1\n", "index 0.*from 1"),
        (BANNER + "2 2 1\n1.5 1 1\n", "index 1.5"),
        (BANNER + "2 2 2\n1 1 1\n", "declares 2 entries, but has 1"),
        (BANNER + "2 2 1\n1 1\n", "requires 3 number"),
        (BANNER + "2 2\n1 1 1\n", "size line"),
        (BANNER + f"{10**12} {10**12} 1\n1 1 1\n", "states"),
        (BANNER.replace("real", "complex") + "1 1 1\n1 1 1 0\n", "real matrix"),
        ("", "banner"),
    ],
)
def test_invalid_matrix_market_error_names_the_cause(read_matrix, text, message):
    with pytest.raises(mk.InputError, match=message):
        read_matrix(text, "m.mtx")


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("convert_matrix", [np.asarray, scipy.sparse.coo_array])
def test_random_matrices_written_by_scipy_are_read_exactly(tmp_path, symmetry, convert_matrix):
    generator = np.random.default_rng(0)
    for size in range(2, 8):
        values = generator.normal(size=(size, size)) * (generator.random((size, size)) < 0.6)
        values = {"symmetric": values + values.T, "skew-symmetric": values - values.T}.get(
            symmetry, values[1:]
        )
        scipy.io.mmwrite(tmp_path / "m.mtx", convert_matrix(values), symmetry=symmetry)
        assert np.array_equal(mk.read("matrix", path=tmp_path / "m.mtx"), values)


@pytest.mark.parametrize(
    "text",
    [
        "# Transitions (DTMC)\n3 4\n0 1 1/3\n0 2 2/3\n1 1 1\n2 2 1\n",
        "3 5\n0 0.25:0 0.25:1 0.5:2\n1 1:1\n2 1:2\n",
        "3 4\n0 1/3:1:go 2/3:2:go\n1 1:1\n2 1:2\n",
    ],
)
def test_prism_fractions_and_row_format(read_matrix, text):
    chain = mk.estimate("given", read_matrix(text, "m.tra"), exact=True)
    assert mk.solve("hitting", chain, target=2).probability[0] == Fraction(2, 3)


def test_prism_deadlocks_get_self_loops_in_discrete_time_only(read_matrix):
    text = "3 3\n0 0 0.25\n0 1 0.25\n0 2 0.5\n"
    with pytest.warns(mk.Note, match="2 deadlock"):
        chain = mk.estimate("given", read_matrix(text, "m.tra"))
    assert mk.solve("hitting", chain, target=2).probability[0] == approx(2 / 3)
    assert not np.asarray(read_matrix(f"# Transitions (CTMC)\n{text}", "m.tra"))[1:].any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 2 2\n0 0 1 1\n1 0 0 1\n", "decision process"),
        ("2 3\n0 1 1\n1 0 1\n", "declares 3 transitions, but has 2"),
        ("2 2\n0 2 1\n1 0 1\n", "state 2, expected 0 to 1"),
        ("2 2\n0 1 1/0\n1 0 1\n", '"1/0", which is not a number'),
        ("2 2\n0 1:1\n1 1\n", "not value:target"),
    ],
)
def test_invalid_prism_error_names_the_cause(read_matrix, text, message):
    with pytest.raises(mk.InputError, match=message):
        read_matrix(text, "m.tra")


def test_prism_labels_are_valid_as_states(read_matrix, write_file):
    write_file(lzma.compress(b'0="init" 1="one" 2="both"\n0: 1 2\n1: 0 2\n'), "m.v2.lab.xz")
    content = bz2.compress(b"2 3\n0 0 .25\n0 1 .75\n1 0 1\n")
    chain = mk.estimate("given", read_matrix(content, "m.v2.tra.bz2"))
    assert dict(mk.solve("distribution", chain, after=1).distribution) == {0: 1, 1: 0}
    assert dict(mk.solve("hitting", chain, target="one").steps) == {0: 0, 1: 1}
    assert dict(mk.solve("hitting", chain, target="both").steps) == {0: 0, 1: 0}
    with pytest.raises(mk.InputError, match="labels 2 states"):
        mk.solve("distribution", chain, start="both", after=1)


def test_prism_dice_matches_reference_values(run_scenario, data_directory, expected_values):
    expected = expected_values["prism/dice"]
    results = run_scenario(f"""
        steps:
          file:
            read: matrix
            path: {data_directory}/prism/dice.tra
            expect: {{rows: 13, entries: 20, labels.end: 6}}
          die: {{estimate: given}}
          six: {{solve: hitting, target: six}}
          flips: {{solve: absorption}}
    """)
    assert results["six"].from_start.probability == approx(expected["p_six"], rel=1e-12)
    assert results["flips"].from_start.steps == approx(expected["flips"], rel=1e-12)
