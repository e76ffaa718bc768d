"""The interpreted and compiled builders of alias tables."""

import numpy as np
import pytest

from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.random.alias_table import alias_table


def compute_slot_probabilities(table, state_count):
    """Return the probability of each target of a table with one row."""
    aliases = table.slots % 2 ** int(table.alias_bits)
    thresholds = (table.slots - aliases) / 2.0**64
    primary_mass = np.bincount(table.targets, thresholds, state_count)
    alias_mass = np.bincount(aliases.astype(int), 1 - thresholds, state_count)
    return (primary_mass + alias_mass) / len(table.slots)


def build_unaligned_array(values):
    return np.frombuffer(b"\0" + values.tobytes(), offset=1)


def build_little_endian_array(values):
    return values.astype(np.dtype(float).newbyteorder("<"))


@pytest.mark.parametrize("mode", ["never", "always"])
@pytest.mark.parametrize("convert", [np.asarray, build_unaligned_array, build_little_endian_array])
def test_slots_encode_the_probabilities(monkeypatch, mode, convert):
    monkeypatch.setenv("MARKOVKIT_COMPILE", mode)
    expected = np.random.default_rng(0).dirichlet(np.full(50, 0.3))
    matrix = Sparse.from_entries(np.zeros(50, int), np.arange(50), expected, (1, 50))
    table = alias_table(matrix.with_data(convert(expected)))
    np.testing.assert_allclose(compute_slot_probabilities(table, 50), expected, rtol=0, atol=1e-14)
