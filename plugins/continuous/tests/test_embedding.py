"""Generators and stochastic roots of transition matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm, fractional_matrix_power

import markovkit as mk


def test_embeddable_matrix_gives_exact_generator_and_root(generator_matrix):
    chain = mk.Chain(expm(generator_matrix / 2))
    embedded, root = (
        mk.estimate("generator", chain, period=0.5),
        mk.estimate("root", chain, parts=6),
    )
    assert_allclose(embedded.generator.toarray(), generator_matrix, rtol=1e-10)
    assert_allclose(root.chain.matrix, expm(generator_matrix / 12), rtol=1e-9)
    assert (root.distance, root.negatives, embedded.distance) == (0, 0, 0)


def test_non_embeddable_matrix_reports_its_distance():
    with pytest.warns(mk.Note):  # No rates give two transitions of exactly one period each.
        assert mk.estimate("generator", np.eye(3)[[1, 2, 2]]).distance > 0.3
    with pytest.warns(mk.Note, match="no close valid solution"):
        root = mk.estimate("root", mk.Chain([[0.2, 0.8], [0.8, 0.2]]), parts=2)
    assert root.distance == pytest.approx(0.3, abs=1e-3)  # No square has a negative eigenvalue.


def test_published_rating_matrix_gives_reference_defaults_and_valid_root(
    run_scenario, data_directory, expected_values
):
    expected = expected_values["JLT.csv"]["rows_rescaled"]
    with pytest.warns(mk.Note, match="rescaled"):
        results = run_scenario(f"""
            steps:
              file: {{read: matrix, path: {data_directory}/JLT.csv}}
              yearly: {{estimate: given}}
              1: {{solve: hitting, target: 7, within: 1}}
              5: {{solve: hitting, target: 7, within: 5}}
              10: {{solve: hitting, target: 7, within: 10}}
              monthly: {{estimate: root, parts: 12}}
              rates: {{estimate: generator, of: yearly}}
              by_rates: {{solve: hitting, of: rates, target: 7, within: 5}}
        """)
    for years, probabilities in expected["pd"].items():
        assert results[years].probability.array[:7] == pytest.approx([*probabilities.values()])
    mean_years = expected["mean_years_to_default"]
    assert results["1"].steps.array[:7] == pytest.approx([*mean_years.values()])
    root, yearly = results["monthly"], results["yearly"].matrix
    assert root.negatives == expected["negative_in_12th_root"]
    assert results["rates"].negatives == expected["negative_offdiag_in_log"]
    residual = np.linalg.matrix_power(root.chain.matrix, 12) - yearly
    assert root.distance == pytest.approx(np.abs(residual).max())
    clipped_root = fractional_matrix_power(yearly, 1 / 12).real.clip(0)
    clipped_root /= clipped_root.sum(axis=1, keepdims=True)
    clipped_residual = np.linalg.matrix_power(clipped_root, 12) - yearly
    assert np.linalg.norm(residual) < np.linalg.norm(clipped_residual)
    probabilities = results["by_rates"].probability.array[:7]
    assert probabilities == pytest.approx([*expected["pd"]["5"].values()], abs=1e-3)
