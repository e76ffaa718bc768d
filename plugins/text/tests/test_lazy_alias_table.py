"""Rows that are built on demand sample exactly as the complete alias table does."""

import numpy as np
import pytest
from markovkit_text.lazy_alias_table import LazyAliasTable

from markovkit.toolkit import Sparse, alias_table, locate_slot, resolve_slot


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("density", [0.02, 0.5, 1])
def test_successors_equal_those_of_complete_table(seed, density):
    generator = np.random.default_rng(seed)
    size = int(generator.integers(1, 60))
    counts = generator.zipf(2, (size, size)) * (generator.random((size, size)) < density)
    counts[:, 0] += 1
    matrix = Sparse.from_matrix(counts).normalize_rows()
    complete_table = alias_table(matrix)
    lazy_table = LazyAliasTable(matrix)
    for path_count in [1, 10, 2000, 2000, 5000]:
        states = generator.integers(size, size=path_count, dtype=np.uint64)
        bits = generator.integers(2**64, size=path_count, dtype=np.uint64)
        expected = resolve_slot(complete_table, *locate_slot(complete_table, states, bits))
        assert lazy_table.sample_successors(states, bits).tolist() == expected.tolist()
