"""Mixing times, eigenvalues and entropy rates, against their definitions."""

import math

import numpy as np
import pytest
from pytest import approx

import markovkit as mk

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")


@pytest.mark.parametrize("seed", range(12))
def test_mixing_matches_matrix_powers_and_eigenvalues(seed):
    rng = np.random.default_rng(seed)
    matrix = 0.3 * rng.dirichlet(np.full(6, 0.3), 6) + 0.7 * np.eye(6)[rng.permutation(6)]
    powers = np.array([np.linalg.matrix_power(matrix, n) for n in range(2000)])
    distances, moduli = (
        np.abs(powers - powers[-1]).sum(axis=2) / 2,
        np.abs(np.linalg.eigvals(matrix)),
    )
    solution = mk.solve("mixing", matrix, distance=0.01)
    assert solution.mixing_time == np.argmax(distances.max(axis=1) <= 0.01)
    assert mk.solve("mixing", matrix, start=2).mixing_time == np.argmax(distances[:, 2] <= 0.25)
    assert solution.eigenvalues["modulus"] == approx(np.sort(moduli)[:0:-1])
    assert solution.spectral_gap == approx(1 - np.sort(moduli)[-2])
    assert solution.entropy_rate == approx(-powers[-1, 0] @ (matrix * np.log2(matrix)).sum(axis=1))


@pytest.mark.parametrize("matrix", [[[1, 1e-18], [3e-18, 1]], [[1e-18, 1], [1, 3e-18]]])
def test_tiny_spectral_gap_has_relative_accuracy(matrix):
    assert mk.solve("mixing", matrix).spectral_gap == approx(4e-18, rel=1e-12, abs=0)


def test_cycle_has_gap_zero_and_shift_register_has_gap_one():
    solution = mk.solve("mixing", np.roll(np.eye(4), 1, axis=1))
    assert (solution.spectral_gap, solution.mixing_time, solution.entropy_rate) == (0, math.inf, 0)
    for start, time in ((0, math.inf), ({0: 0.5, 1: 0.5}, 1)):
        periodic_rows = [[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]]
        assert mk.solve("mixing", periodic_rows, start=start, distance=0.1).mixing_time == time
    assert solution.eigenvalues["imaginary"] == [0, 1, -1, 0]
    solution = mk.solve("mixing", np.tile(np.kron(np.eye(16), [0.3, 0.7]), (2, 1)))
    assert (solution.eigenvalues["modulus"], solution.spectral_gap) == ([1, 0, 0, 0, 0], 1)


def test_spurious_eigenvalues_of_defective_matrix_are_not_reported():
    # A run of successes becomes independent of its start, so all eigenvalues but one are 0.
    for size in (40, 700):
        matrix = np.eye(size, k=1) / 2
        matrix[:, 0] = matrix[-1, -1] = 0.5
        assert mk.solve("mixing", matrix).spectral_gap in ((1,) if size == 40 else (1, None))
