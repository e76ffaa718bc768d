"""The packed-key sort, compared with `np.lexsort`."""

import numpy as np
import pytest

from markovkit.io.tables.row_order import compute_row_order


@pytest.mark.parametrize("id_count", [1, 7, 100_000])
@pytest.mark.parametrize("time_type", ["small", "outlier", "full range", "float"])
def test_row_order_matches_lexsort(id_count, time_type):
    rng, row_count = np.random.default_rng(0), 300_000
    ids = rng.integers(id_count, size=row_count, dtype=np.int32)
    small_times = rng.integers(-500, 500, row_count)
    times = {
        "small": small_times,
        "outlier": np.append(small_times[1:], 2**62),
        "full range": rng.integers(-(2**63), 2**63, row_count),
        "float": small_times * rng.choice([0.0, 1e-300, 1, 1 + 1e-15, 1e300], row_count),
    }[time_type]
    assert np.array_equal(compute_row_order(ids, times), np.lexsort((times, ids)))
