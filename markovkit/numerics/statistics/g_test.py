"""Likelihood-ratio tests on contingency tables: G = 2 sum(count * log(count / expected)).

G has a chi-squared distribution only if the expected counts are large. For sparse tables, that
approximation can reject a true hypothesis almost always, or never, so their G is simulated.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import attrs
import numpy as np
lazy from scipy.special import chdtrc, stdtr

from markovkit.numerics.arrays import Array, compute_offsets
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.random.splitmix64 import Stream, advance_seeds, generate_bits
from markovkit.numerics.random.variates import sample_gamma
from markovkit.numerics.statistics.transition_counting import factorize_keys
from markovkit.numerics.thread_pool import in_slices

MIN_EXPECTED_COUNT = 5
_MAX_REPLICATES = 999
_MIN_REPLICATES = 20
# In observations times replicates. Nothing is simulated if there are more observations than this.
_SIMULATION_BUDGET = 20_000_000
_BATCH_SIZE = 1 << 17


class _SimulationChunk(NamedTuple):
    """Complete tables that are simulated together: if possible, few enough to fit in the cache."""

    observations: slice
    # Maps random bits, with one row per replicate, to the cell of each observation.
    sample_cells: Callable[[Array], Array]
    cell_count: int
    get_expected_counts: Callable[[Array], Array]


@attrs.frozen
class GTest:
    """The result of a G-test.

    Attributes:
        statistic: The test statistic.
        df: The degrees of freedom.
        p_value: The probability of a statistic at least this large under the null hypothesis.
        small_cell_proportion: The proportion of expected counts below `MIN_EXPECTED_COUNT`.
        is_approximate: Whether chi-squared was used for sparse tables too large to simulate.
    """

    statistic: float
    df: int
    p_value: float
    small_cell_proportion: float = 0.0
    is_approximate: bool = False


def run_independence_test(
    tables: Array, rows: Array, columns: Array, counts: Array, stream: Stream
) -> GTest:
    """Test whether row and column are independent within each table.

    `counts[i]` is added to the cell (`tables[i]`, `rows[i]`, `columns[i]`). Sparse tables are
    simulated by permutation, which preserves their margins.
    """
    if not len(counts):
        return GTest(0.0, 0, 1.0)
    cell_rows, row_tables = _factorize_within_tables(tables, rows)
    cell_columns, column_tables = _factorize_within_tables(tables, columns)
    first_entries, entry_cells = factorize_keys(cell_rows * len(column_tables) + cell_columns)
    cell_rows = cell_rows[first_entries]
    cell_columns = cell_columns[first_entries]
    cell_tables = row_tables[cell_rows]
    counts = np.bincount(entry_cells, counts)

    table_totals = np.bincount(cell_tables, counts)
    row_totals = np.bincount(cell_rows, counts)
    column_totals = np.bincount(cell_columns, counts)
    row_proportions = row_totals / table_totals[row_tables]
    heights, widths = np.bincount(row_tables), np.bincount(column_tables)
    table_dfs = np.maximum(heights - 1, 0) * np.maximum(widths - 1, 0)

    # Complex numbers sort by table and then by total, so no table is ever stored densely.
    sorted_columns = np.sort(column_tables + 1j * column_totals)
    row_first_columns = compute_offsets(widths)[row_tables]

    def count_small_cells(min_expected: float) -> Array:
        """Return the number of expected counts below `min_expected` in each table."""
        min_column_totals = min_expected * table_totals[row_tables] / row_totals
        stops = np.searchsorted(sorted_columns, row_tables + 1j * min_column_totals)
        return np.bincount(row_tables, stops - row_first_columns) * (table_dfs > 0)

    sparse_mask = count_small_cells(_compute_asymptotic_threshold(table_dfs)) > 0

    def generate_chunks() -> Iterator[_SimulationChunk]:
        cells = np.flatnonzero(sparse_mask[cell_tables])
        cells = cells[np.argsort(cell_tables[cells], kind="stable")]
        observed_cells = np.repeat(cells, counts[cells].astype(np.int64))
        # From high bits to low, a key holds a table, random bits and a column. So sorting the
        # keys permutes the columns within each table.
        table_bits = np.uint64(int(sparse_mask.sum()).bit_length())
        column_mask = np.uint64(2 ** int(widths[sparse_mask].max()).bit_length() - 1)
        table_ranks = np.cumsum(sparse_mask) - 1
        keys = table_ranks[cell_tables[observed_cells]].astype(np.uint64)
        keys <<= np.uint64(64) - table_bits
        local_columns = cell_columns - row_first_columns[cell_rows]
        keys |= local_columns[observed_cells].astype(np.uint64)

        table_offsets = compute_offsets(table_totals[sparse_mask].astype(np.int64))
        is_chunk_start = np.append(True, np.diff(table_offsets // (_BATCH_SIZE // 2)) > 0)
        boundaries = sorted({*table_offsets[is_chunk_start].tolist(), len(observed_cells)})
        for start, stop in pairwise(boundaries):
            observations = slice(start, stop)
            observed_rows = cell_rows[observed_cells[observations]]
            yield build_chunk(
                observations, keys[observations], observed_rows, table_bits, column_mask
            )

    def build_chunk(
        observations: slice,
        keys: Array,
        observed_rows: Array,
        table_bits: np.uint64,
        column_mask: np.uint64,
    ) -> _SimulationChunk:
        """Lay out the rows of the chunk's tables as a grid, as wide as the widest table."""
        first_observations, grid_rows = factorize_keys(observed_rows)
        distinct_rows = observed_rows[first_observations]
        grid_width = int(widths[row_tables[distinct_rows]].max())
        row_offsets = grid_rows * np.int64(grid_width)
        proportions = row_proportions[distinct_rows]
        first_columns = row_first_columns[distinct_rows]

        def sample_cells(random_bits: Array) -> Array:
            permuted_keys = ((random_bits >> table_bits) & ~column_mask) | keys
            permuted_keys.sort()
            cells: Array = row_offsets + (permuted_keys & column_mask).view(np.int64)
            return cells

        def get_expected_counts(cells: Array) -> Array:
            row_indices = cells // grid_width
            column_indices = first_columns[row_indices] + (cells - row_indices * grid_width)
            expected_counts: Array = proportions[row_indices] * column_totals[column_indices]
            return expected_counts

        cell_count = len(distinct_rows) * grid_width
        return _SimulationChunk(observations, sample_cells, cell_count, get_expected_counts)

    expected_counts = row_proportions[cell_rows] * column_totals[cell_columns]
    terms = _compute_g_terms(counts, expected_counts) * (table_dfs[cell_tables] > 0)
    tested_cell_count = (heights * widths)[table_dfs > 0].sum()
    small_cell_proportion = count_small_cells(MIN_EXPECTED_COUNT).sum() / max(tested_cell_count, 1)
    return _evaluate_test(
        terms, table_dfs, sparse_mask, table_totals, small_cell_proportion, generate_chunks, stream
    )


def run_goodness_of_fit_test(counts: Sparse, probabilities: Sparse, stream: Stream) -> GTest:
    """Test whether each row of `counts` is a sample from that row of `probabilities`.

    Rows with small expected counts are simulated by multinomial sampling.
    """
    row_totals = counts.sum_rows()
    row_dfs = (np.diff(probabilities.indptr) - 1) * (row_totals > 0)
    observed_probabilities = probabilities.get_values(counts.row_indices, counts.indices)
    if not observed_probabilities.all():
        return GTest(math.inf, int(row_dfs.sum()), 0.0)
    cell_rows = probabilities.row_indices
    expected_counts = row_totals[cell_rows] * probabilities.data
    tested_mask = row_dfs[cell_rows] > 0
    small_cell_mask = tested_mask & (expected_counts < _compute_asymptotic_threshold(row_dfs))
    sparse_mask = np.bincount(cell_rows, small_cell_mask) > 0

    def generate_chunks() -> Iterator[_SimulationChunk]:
        sources = np.repeat(np.flatnonzero(sparse_mask), row_totals[sparse_mask].astype(np.int64))
        cumulative = np.cumsum(probabilities.data)
        row_bases = np.append(0, cumulative)[probabilities.indptr[sources]]
        last_cells = probabilities.indptr[sources + 1] - 1

        def sample_cells(random_bits: Array) -> Array:
            cells = np.searchsorted(cumulative, row_bases + random_bits / 2**64, "right")
            clipped_cells: Array = np.minimum(cells, last_cells)
            return clipped_cells

        yield _SimulationChunk(
            slice(0, len(sources)), sample_cells, len(expected_counts), expected_counts.__getitem__
        )

    terms = _compute_g_terms(counts.data, row_totals[counts.row_indices] * observed_probabilities)
    small_cell_count = (expected_counts[tested_mask] < MIN_EXPECTED_COUNT).sum()
    small_cell_proportion = small_cell_count / max(tested_mask.sum(), 1)
    return _evaluate_test(
        terms, row_dfs, sparse_mask, row_totals, small_cell_proportion, generate_chunks, stream
    )


def _factorize_within_tables(tables: Array, labels: Array) -> tuple[Array, Array]:
    """Return a code for each (table, label) pair, ordered by table, and the table of each code."""
    first_entries, codes = factorize_keys(
        tables.astype(np.int64) * (int(labels.max()) + 1) + labels
    )
    table_order = np.argsort(tables[first_entries], kind="stable")
    return np.argsort(table_order)[codes], tables[first_entries[table_order]]


def _compute_asymptotic_threshold(table_dfs: Array) -> float:
    """Return the smallest expected count for which the chi-squared approximation is used.

    G is biased upward by about 1 / (6 * expected) per cell. This threshold keeps the total bias
    well below the standard deviation of G.
    """
    return max(MIN_EXPECTED_COUNT, math.sqrt(table_dfs.sum()))


def _compute_g_terms(counts: Array, expected_counts: Array) -> Array:
    ratios = counts / expected_counts
    return np.where(np.abs(ratios - 1) < 1e-14, 0, 2 * counts * np.log(ratios))


def _evaluate_test(
    terms: Array,
    table_dfs: Array,
    sparse_mask: Array,
    table_totals: Array,
    small_cell_proportion: float,
    generate_chunks: Callable[[], Iterator[_SimulationChunk]],
    stream: Stream,
) -> GTest:
    """Sum `terms` to G and compute its p-value, simulating the tables in `sparse_mask`."""
    statistic = max(float(terms.sum()), 0.0)
    df = int(table_dfs.sum())
    small_cell_proportion = float(small_cell_proportion)
    observation_count = int(table_totals[sparse_mask].sum())
    if not 0 < observation_count <= _SIMULATION_BUDGET:
        p_value = float(chdtrc(df, statistic)) if df else 1.0
        is_approximate = observation_count > 0
        return GTest(statistic, df, p_value, small_cell_proportion, is_approximate)

    affordable_replicates = _SIMULATION_BUDGET // observation_count
    replicate_count = min(max(affordable_replicates, _MIN_REPLICATES), _MAX_REPLICATES)
    null_statistics = np.zeros(replicate_count)
    for chunk in generate_chunks():
        null_statistics += _simulate_chunk(chunk, observation_count, replicate_count, stream)
    # The other tables contribute a chi-squared variate.
    gamma_shapes = np.full(replicate_count, table_dfs[~sparse_mask].sum() / 2)
    null_statistics += 2 * sample_gamma(stream.child("ample"), gamma_shapes)
    p_value = _estimate_p_value(statistic, null_statistics)
    return GTest(statistic, df, p_value, small_cell_proportion)


def _estimate_p_value(statistic: float, null_statistics: Array) -> float:
    replicate_count = len(null_statistics)
    cube_roots = np.cbrt(null_statistics)
    if replicate_count < _MAX_REPLICATES and cube_roots.std() > 1e-9 * cube_roots.mean():
        # There are too few replicates to count a tail, but with this much data the cube root of
        # G is nearly normal.
        prediction_error = cube_roots.std(ddof=1) * math.sqrt(1 + 1 / replicate_count)
        t_statistic = (cube_roots.mean() - np.cbrt(statistic)) / prediction_error
        return float(f"{stdtr(replicate_count - 1, t_statistic):.3g}")
    tail_count = np.count_nonzero(null_statistics >= statistic * (1 - 1e-9) - 1e-9)
    return float((1 + tail_count) / (1 + replicate_count))


def _simulate_chunk(
    chunk: _SimulationChunk, draws_per_replicate: int, replicate_count: int, stream: Stream
) -> Array:
    """Return the contribution of `chunk` to G in each replicate."""
    observations = np.arange(chunk.observations.start, chunk.observations.stop)
    replicates_per_batch = max(_BATCH_SIZE // len(observations), 1)
    seed = stream.derive_seeds(0)

    def simulate_replicates(start: int, stop: int) -> Array:
        statistics = []
        for batch_start in range(start, stop, replicates_per_batch):
            batch = np.arange(batch_start, min(batch_start + replicates_per_batch, stop))
            seeds = advance_seeds(seed, batch[:, None] * draws_per_replicate)
            sampled_cells = chunk.sample_cells(generate_bits(seeds, observations))
            replicates, cells, counts = _count_cells(sampled_cells, chunk.cell_count)
            terms = _compute_g_terms(counts, chunk.get_expected_counts(cells))
            statistics.append(np.bincount(replicates, terms))
        return np.concatenate(statistics)

    element_count = replicate_count * len(observations) // 4
    return np.concatenate(in_slices(simulate_replicates, replicate_count, element_count))


def _count_cells(cells: Array, cell_count: int) -> tuple[Array, Array, Array]:
    """Return the row, the value and the count of each distinct value in each row of `cells`."""
    row_count, row_length = cells.shape
    if cell_count <= 4 * row_length:
        counts = np.bincount((cells + np.arange(row_count)[:, None] * cell_count).ravel())
        keys = np.flatnonzero(counts > 0)
        rows = keys // cell_count
        return rows, keys - rows * cell_count, counts[keys]
    cells = cells.astype(np.int32 if cell_count < 2**31 else np.int64)  # int32 sorts faster.
    cells.sort()
    is_run_start = np.ones(cells.shape, bool)
    np.not_equal(cells[:, 1:], cells[:, :-1], out=is_run_start[:, 1:])
    run_starts = np.flatnonzero(is_run_start)
    run_lengths = np.diff(run_starts, append=cells.size)
    return run_starts // row_length, cells.ravel()[run_starts].astype(np.int64), run_lengths
