"""Kolmogorov-Smirnov and reproducibility tests of the random variates."""

import numpy as np
import pytest
from scipy import stats

from markovkit.numerics.random import variates
from markovkit.numerics.random.splitmix64 import Stream

STREAM = Stream.from_seed(1)
SAMPLE_SIZE = 50_000


@pytest.mark.parametrize("shape", [1e-9, 1e-3, 0.3, 1, 5, 1e12])
def test_log_gamma_sample_matches_its_distribution_at_any_shape(shape):
    sample = variates.sample_log_gamma(STREAM, np.full(SAMPLE_SIZE, shape))
    assert stats.kstest(sample, stats.loggamma(shape).cdf).pvalue > 0.01


def test_normal_beta_and_dirichlet_samples_match_their_distributions():
    dirichlet_sample = variates.sample_dirichlet(STREAM, np.tile([0.2, 0, 1, 3], (SAMPLE_SIZE, 1)))
    assert not dirichlet_sample[:, 1].any()
    for sample, distribution in (
        (variates.sample_normal(STREAM, SAMPLE_SIZE), stats.norm),
        (variates.sample_beta(STREAM, np.full(SAMPLE_SIZE, 0.5), 3), stats.beta(0.5, 3)),
        (dirichlet_sample[:, 2], stats.beta(1, 3.2)),
    ):
        assert stats.kstest(sample, distribution.cdf).pvalue > 0.01


def test_gamma_variate_does_not_depend_on_the_rest_of_the_sample():
    shapes = np.linspace(0.01, 3, 100)
    expected = variates.sample_gamma(STREAM, shapes)[40:60]
    actual = variates.sample_gamma(STREAM, shapes[40:60], first=40)
    assert actual == pytest.approx(expected, rel=1e-12, abs=0)
