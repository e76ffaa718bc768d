"""Parsing of observations, and validation of the options of the HMM components."""

import math

import numpy as np
import pytest
from scipy import stats

import markovkit as mk


@pytest.mark.parametrize(
    ("delimiter", "cells", "reader_options", "ambiguous_cell"),
    [
        (";", ["950", "1.200", "1.350", "110"], {"decimal": ","}, "1.200"),
        (";", ["950", "1.200", "1350,0", "110"], {}, "1.200"),
        (",", ["950.0", '"1,200"', "1350", "110"], {}, '"1,200"'),
    ],
)
def test_gaussian_observations_use_number_format_of_their_file(
    write_file, delimiter, cells, reader_options, ambiguous_cell
):
    def read_cells(cells, **options):
        lines = [f"day{delimiter}watts", *(f"1{delimiter}{cell}" for cell in cells)]
        path = write_file("\n".join(lines), "watts.csv")
        return mk.read("table", path=path, state="watts", **options)

    model = mk.estimate("hidden", transitions=[[1]], means=[1000], sds=200)
    result = mk.solve("likelihood", model, sequence=read_cells(cells, **reader_options))
    sum_of_squares = (50**2 + 200**2 + 350**2 + 890**2) / 200**2
    expected = -sum_of_squares / 2 - 4 * math.log(200 * math.sqrt(2 * math.pi))
    assert result.log_probability == pytest.approx(expected)
    for invalid_cell, expected_message in ((ambiguous_cell, "two ways"), ("-", '"-"')):
        with pytest.raises(mk.InputError, match=expected_message):
            mk.solve("likelihood", model, sequence=read_cells(["950", invalid_cell]))


def test_nan_and_masked_entries_are_missing_observations():
    model = mk.estimate("hidden", transitions=[[0.9, 0.1], [0.2, 0.8]], means=[0, 5], sds=1)
    masked = np.ma.masked_equal([0.1, 999, 0.2], 999)
    for sequence in (masked, [masked], masked[None], [0.1, math.nan, 0.2]):
        with pytest.warns(mk.Note, match="1 missing"):
            assert mk.solve("viterbi", model, sequence=sequence).paths == [[0, 0, 0]]
    assert mk.Sequences.from_python(np.ma.masked_equal([1, 9, 2], 9)) == [[1, None, 2]]


@pytest.mark.parametrize(
    ("step", "expected_message"),
    [
        ("{solve: viterbi, sequence: [x, yy]}", 'no symbol "yy"'),
        ("{solve: viterbi}", 'needs "sequence"'),
        ("{solve: viterbi, sequence: []}", "no observations"),
        ("{solve: hitting, target: a, of: model}", "takes a chain"),
        ("{estimate: hidden, transitions: [[1]], means: [0]}", '"means" and "sds"'),
        ("{estimate: hidden, transitions: [[1]], emissions: [[0.5, 0.4]]}", "sums to 0.9"),
        ("{estimate: hidden, transitions: [[1, 0], [0, 1]], means: [0, 1], sds: 1}", '"start"'),
        ("{estimate: baum_welch, states: 2, of: {read: sequences, items: [.5, 1]}}", "gaussian"),
        (
            "{estimate: baum_welch, states: 2, emissions: gaussian, "
            "of: {read: sequences, items: [1, x]}}",
            'the data has "x"',
        ),
    ],
)
def test_invalid_step_raises_input_error_naming_cause(get_error_message, step, expected_message):
    model = "{estimate: hidden, transitions: {a: {a: 1}}, emissions: {a: {x: 0.5, y: rest}}}"
    assert expected_message in get_error_message(f"steps:\n  model: {model}\n  invalid: {step}")


@pytest.mark.parametrize("convert_rows", [list, np.array, lambda rows: np.array(rows, float)])
def test_column_vector_requires_rows_option(convert_rows):
    parameters = {"transitions": [[0.8, 0.2], [0.3, 0.7]], "emissions": [[0.9, 0.1], [0.2, 0.8]]}
    model = mk.estimate("hidden", **parameters, start=[0.5, 0.5])
    column = convert_rows([[1], [1], [0]])
    with pytest.raises(mk.InputError, match=r'column vector.*"rows"'):
        mk.solve("viterbi", model, sequence=column)
    result = mk.solve("viterbi", model, sequence=column, rows="observations")
    assert result.probability == pytest.approx(0.06048)
    result = mk.solve("viterbi", model, sequence=column, rows="sequences")
    assert result.probability == pytest.approx(0.4 * 0.4 * 0.45)


@pytest.mark.parametrize("feature_count", [2, 13])
def test_feature_vectors_are_rejected(feature_count):
    rng = np.random.default_rng(0)
    states = np.repeat([0, 1] * 6, 10)
    features = 5 * states[:, None] + rng.normal(size=(120, feature_count))
    options = {"states": 2, "emissions": "gaussian", "restarts": 1}
    for data in (features, mk.read("sequences", items=features.astype(str).tolist())):
        with pytest.raises(mk.InputError, match=r"feature vectors.*one column"):
            mk.estimate("baum_welch", data, **options)
    with pytest.raises(mk.InputError, match="not a vector"):
        mk.estimate("baum_welch", features, rows="observations", **options)
    assert mk.estimate("baum_welch", features[:, 0], **options).chain.matrix[0, 0] > 0.85
    model = mk.estimate("hidden", transitions=[[1]], means=[0], sds=1)
    result = mk.solve("likelihood", model, sequence=features, rows="sequences")
    assert result.log_probability == pytest.approx(stats.norm.logpdf(features).sum())


def test_many_independent_sequences_need_no_rows_option():
    model = mk.estimate("hidden", transitions=[[0.9, 0.1], [0.2, 0.8]], means=[0, 5], sds=1)
    for seed in range(5):
        arrays = mk.sample("paths", model, length=8, count=100, seed=seed).paths
        assert len(mk.solve("viterbi", model, sequence=arrays).paths) == 100


def test_fitted_model_has_log_likelihood_and_converged_attributes():
    model = mk.estimate("baum_welch", list("aaab"), states=1)
    assert model.log_likelihood == pytest.approx(math.log(0.75**3 * 0.25))
    assert model.converged is True
