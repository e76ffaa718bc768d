"""Maximum likelihood under detailed balance, with its numerical failures as input errors."""

import numpy as np

from markovkit.errors import InputError
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.statistics.reversible_mle import estimate_reversible_counts


def fit_reversible_counts(counts: Sparse, class_indices: Array) -> Sparse:
    """Return the counts expected by the maximum-likelihood chain that is reversible per class."""
    try:
        return estimate_reversible_counts(counts, class_indices)
    except FloatingPointError, np.linalg.LinAlgError:
        raise InputError(
            "the counts span too many orders of magnitude for a reversible fit",
            hint='increase "prior"',
        ) from None
