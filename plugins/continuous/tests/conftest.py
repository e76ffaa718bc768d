import numpy as np
import pytest


@pytest.fixture
def generator_matrix():
    """An irreducible generator with unequal exit rates."""
    return np.array([[-3.0, 2, 1, 0], [0.5, -0.75, 0, 0.25], [0, 4, -5, 1], [0.1, 0, 0, -0.1]])
