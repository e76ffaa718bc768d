"""Tests of `estimate: given`, and of the row validation that it shares with `Chain`."""

import math
import pickle

import numpy as np
import pytest
from pytest import approx

import markovkit as mk
from markovkit.models.row_rules import RowSumError


def build_from_mappings(rows):
    return mk.estimate("given", rows=rows)


def build_from_ndarray(rows):
    return mk.Chain(np.array(rows))


# Both take literals, which may be rounded. `Chain` validates them as an array.
LITERAL_BUILDERS = [build_from_mappings, mk.Chain]
ALL_BUILDERS = [*LITERAL_BUILDERS, build_from_ndarray]


@pytest.mark.parametrize("build_chain", LITERAL_BUILDERS)
def test_rows_that_sum_to_100_are_read_as_percentages(build_chain):
    with pytest.warns(mk.Note, match="every row sums to 100, so .* percentages"):
        assert build_chain([[90, 10], [50, 50]]).probability(0, 1) == 0.1


def test_normalize_divides_rows_by_their_sums():
    assert mk.estimate("given", rows=[[3, 1], [1, 1]], normalize=True).probability(0, 1) == 0.25


@pytest.mark.parametrize("build_chain", LITERAL_BUILDERS)
def test_rounded_rows_are_rescaled_with_note(build_chain):
    with pytest.warns(mk.Note, match=r'row "\d" summed to 0.999 and was rescaled'):
        chain = build_chain([[0.333] * 3] * 3)
    assert chain.probability(0, 1) == approx(1 / 3)
    assert np.asarray(mk.sample("paths", chain, start=0, length=20_000).paths).max() == 2


@pytest.mark.parametrize("build_chain", LITERAL_BUILDERS)
def test_many_rounded_rows_share_one_note(build_chain):
    with pytest.warns(mk.Note) as notes:
        build_chain([[0.333, 0.333, 0.333, 0]] * 4)
    assert [str(note.message) for note in notes] == [
        '4 rows had rounding errors and were rescaled: "0", "1", "2", "3"'
    ]


@pytest.mark.parametrize("build_chain", ALL_BUILDERS)
@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        ([[0.5, 0.4], [0.5, 0.5]], 'row "0" sums to 0.9, expected 1'),
        ([[0.999]], 'row "0" sums to 0.999, expected 1'),
        ([[0.9, 0.4], [0.1, 0.6]], '"columns"'),
        ([[1.5, -0.5], [0.5, 0.5]], "not a probability"),
        ([[math.nan, 1], [0.5, 0.5]], "NaN|nan"),
    ],
)
def test_invalid_rows_are_rejected(build_chain, rows, expected_message):
    with pytest.raises(mk.InputError, match=expected_message):
        build_chain(rows)


@pytest.mark.parametrize("build_chain", ALL_BUILDERS)
@pytest.mark.parametrize(
    ("rows", "expected_sum", "is_transposed"),
    [
        ([[0.5, 0.4], [0.5, 0.5]], 0.9, False),
        ([[0.999]], 0.999, False),
        ([[0.9, 0.4], [0.1, 0.6]], 1.3, True),
        ([[90, 40], [10, 60]], 130, True),
        ([[0.9999, 0.0003], [0.0001, 0.9997]], 1.0002, True),
    ],
)
def test_row_sum_error_has_row_sum_and_orientation(build_chain, rows, expected_sum, is_transposed):
    with pytest.raises(RowSumError) as exception_info:
        build_chain(rows)
    error = exception_info.value
    assert (error.row_label, error.row_sum) == (0, approx(expected_sum))
    assert error.is_transposed is is_transposed
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_matrix_file_with_counts_suggests_normalize(write_file):
    matrix = mk.read("matrix", path=write_file("3,1\n1,1\n", "counts.csv"))
    with pytest.raises(RowSumError, match=r'sums to 4, expected 1; .*"normalize: true"'):
        mk.estimate("given", matrix)
