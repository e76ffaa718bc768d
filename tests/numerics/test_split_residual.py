"""`SplitResidual` against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.linear.split_residual import SplitMatrix, SplitResidual

convert_to_fractions = np.frompyfunc(Fraction, 1, 1)


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("decades", [0, 1, 5, 12])
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_upper_bounds_enclose_exact_residual(transpose, decades, scale):
    rng = np.random.default_rng(decades)
    weights = scale * rng.random((15, 15)) * 10 ** -(decades * rng.random((15, 15)))
    np.fill_diagonal(weights, 0)
    exit_weights = weights[0] / 100
    exact_weights = convert_to_fractions(weights)
    system = np.diag(exact_weights.sum(axis=1) + convert_to_fractions(exit_weights)) - exact_weights
    system = system.T if transpose else system
    right_hand_side = rng.normal(size=15)
    matrix = SplitMatrix(Sparse.from_matrix(weights), exit_weights)
    residual = SplitResidual(matrix, right_hand_side, transpose)
    expected = convert_to_fractions(right_hand_side)
    for _ in range(3):
        correction = np.linalg.solve(system.astype(float), residual.values)
        residual.add_correction(correction)
        expected -= system @ convert_to_fractions(correction)
        assert (np.abs(expected) <= residual.upper_bounds).all()
    if decades <= 1:
        assert residual.upper_bounds.max() < 1e-17
