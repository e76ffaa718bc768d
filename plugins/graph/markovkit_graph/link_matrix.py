"""Products with the link matrix of a graph, as sums over its edge list.

Each sum adds its terms in the order of the edges. So the result is the same in NumPy and in the
compiled kernel, and for any number of threads.
"""

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, Kernel, in_slices, sort_by_group

# A node with more edges has several accumulators, which limits the rounding error of its sum.
_MAX_TERMS = 256
# Above this many edges, they are sorted into tiles, whose targets and sources fit in the CPU's
# cache. Threads share the work by rows of tiles, which have no target in common.
_MAX_UNTILED_EDGES = 2_000_000
_MIN_TILE_TARGET_BITS = 14
_MIN_TILE_SOURCE_BITS = 11
_CHUNK_SIZE = 1 << 16
# The time that the compiled kernel saves over NumPy.
_MICROSECONDS_PER_EDGE = 0.002


class _Accumulators:
    """An assignment of edges to partial sums, for one sum per node.

    Attributes:
        indices: The accumulator of each edge. The first `node_count` are the nodes' own.
        count: The number of accumulators.
        rounding_count: The most additions that any term passes through.
    """

    def __init__(self, nodes: Array, node_count: int) -> None:
        degrees = _count_occurrences(nodes, node_count)
        self._node_count = node_count
        self._hubs = np.flatnonzero(degrees > _MAX_TERMS)
        block_counts = -(-degrees[self._hubs] // _MAX_TERMS)
        self._block_starts = np.cumsum(block_counts) - block_counts
        self.indices = nodes
        self.count = node_count + int(block_counts.sum())
        self.rounding_count = int(min(degrees.max(), _MAX_TERMS) + block_counts.max(initial=0))
        if len(self._hubs):
            hub_indices = np.zeros(node_count, np.min_scalar_type(len(self._hubs)))
            hub_indices[self._hubs] = np.arange(1, len(self._hubs) + 1)
            edge_hubs = hub_indices[nodes]
            edges = np.flatnonzero(edge_hubs)
            edges = edges[np.argsort(edge_hubs[edges], kind="stable")]  # a radix sort up to 16 bits
            hub_degrees = degrees[self._hubs]
            shifts = self._block_starts * _MAX_TERMS - (np.cumsum(hub_degrees) - hub_degrees)
            term_indices = np.arange(len(edges)) + np.repeat(shifts, hub_degrees)
            self.indices = nodes.copy()
            self.indices[edges] = node_count + term_indices // _MAX_TERMS

    def combine_sums(self, partial_sums: Array) -> Array:
        """Return each node's sum, as a view of `partial_sums`."""
        sums = partial_sums[: self._node_count]
        sums[self._hubs] = np.add.reduceat(partial_sums[self._node_count :], self._block_starts)
        return sums


class LinkMatrix:
    """`damping` times the transition probabilities along `edges`. Dangling nodes have zero rows.

    Attributes:
        dangling_nodes: The nodes without outgoing weight.
        rounding_count: The most additions that any term of a product passes through.
    """

    def __init__(self, edges: mk.Edges, damping: float) -> None:
        node_count = len(edges.states)
        self._targets = _Accumulators(edges.targets, node_count)
        self.rounding_count = self._targets.rounding_count
        if edges.weights is None:
            out_weights = _count_occurrences(edges.sources, node_count)
        else:
            out_weights = _sum_out_weights(edges.sources, edges.weights, node_count)
        self.dangling_nodes = np.flatnonzero(out_weights == 0)
        self._source_factors = damping / np.where(out_weights == 0, 1, out_weights)
        self._scaled_ranks = np.empty(node_count)

        # Unsigned indices skip Numba's wraparound check.
        self._columns: list[Array] = [
            edges.sources.view(np.uint32),
            self._targets.indices.view(np.uint32),
        ]
        if edges.weights is not None:
            self._columns.append(edges.weights)
        self._row_offsets = np.array([0, len(edges)])
        if len(edges) > _MAX_UNTILED_EDGES:
            self._sort_into_tiles()

    def _sort_into_tiles(self) -> None:
        sources, targets, *_ = self._columns
        # A larger graph has larger tiles, because the sort is slow with over 2^15 of them.
        index_bits = self._targets.count.bit_length()
        target_bits = max(_MIN_TILE_TARGET_BITS, index_bits - 6)
        source_bits = max(_MIN_TILE_SOURCE_BITS, index_bits - 9)
        row_count = (self._targets.count >> target_bits) + 1
        row_length = (self._targets.count >> source_bits) + 1
        tiles = np.empty(len(sources), np.uint16)

        def assign_tiles(start: int, stop: int) -> None:
            for chunk_start in range(start, stop, _CHUNK_SIZE):
                edges = slice(chunk_start, min(chunk_start + _CHUNK_SIZE, stop))
                rows = targets[edges] >> target_bits
                tiles[edges] = rows * row_length + (sources[edges] >> source_bits)

        in_slices(assign_tiles, len(tiles), len(tiles))
        tile_offsets, *self._columns = sort_by_group(tiles, row_count * row_length, *self._columns)
        self._row_offsets = tile_offsets[::row_length]

    @property
    def edge_count(self) -> int:
        return len(self._columns[0])

    def propagate_ranks(self, ranks: Array) -> Array:
        """Return the part of `ranks` that each node receives along its incoming edges."""
        scaled_ranks = np.multiply(ranks, self._source_factors, out=self._scaled_ranks)
        partial_sums = np.zeros(self._targets.count)
        add_flows = _ADD_FLOWS.select_implementation(self.edge_count * _MICROSECONDS_PER_EDGE)
        offsets = self._row_offsets

        def process_rows(start_edge: int, stop_edge: int) -> None:
            edges = slice(*offsets[np.searchsorted(offsets, (start_edge, stop_edge))])
            sources, targets, *weight_columns = (column[edges] for column in self._columns)
            weights = weight_columns[0] if weight_columns else np.zeros(0)
            add_flows(sources, targets, weights, scaled_ranks, partial_sums)

        in_slices(process_rows, self.edge_count, self.edge_count if len(offsets) > 2 else 0)
        return self._targets.combine_sums(partial_sums)


def _sum_out_weights(sources: Array, weights: Array, node_count: int) -> Array:
    """Return each node's total outgoing weight, with an error of a few roundings."""
    estimates, leading_sums, remainder_sums = np.zeros((3, node_count))
    with np.errstate(over="ignore"):
        np.add.at(estimates, sources, weights)
    if not ((estimates == 0) | ((estimates > 1e-290) & (estimates < 1e290))).all():
        raise mk.InputError(
            "the weights of a node's outgoing edges must sum to between 1e-290 and 1e290"
        )
    for start in range(0, len(sources), _CHUNK_SIZE):
        edges = slice(start, start + _CHUNK_SIZE)
        # Adding and subtracting a larger number rounds to a grid on which the sum is exact.
        offsets = 4 * estimates.take(sources[edges])
        leading_parts = (offsets + weights[edges]) - offsets
        np.add.at(leading_sums, sources[edges], leading_parts)
        np.add.at(remainder_sums, sources[edges], weights[edges] - leading_parts)
    out_weights: Array = leading_sums + remainder_sums
    return out_weights


def _count_occurrences(nodes: Array, node_count: int) -> Array:
    def count_slice(start: int, stop: int) -> Array:
        counts = np.zeros(node_count, np.uint32)
        np.add.at(counts, nodes[start:stop], np.uint32(1))  # `bincount` would copy to 64 bits.
        return counts

    total_counts: Array = np.sum(in_slices(count_slice, len(nodes), len(nodes)), 0, np.int64)
    return total_counts


def _add_flows(sources: Array, targets: Array, weights: Array, values: Array, sums: Array) -> None:
    """Add `weights * values[sources]` to `sums[targets]`. Empty `weights` stand for 1."""
    if len(weights):
        for edge in range(len(sources)):
            sums[targets[edge]] += weights[edge] * values[sources[edge]]
    else:
        for edge in range(len(sources)):
            sums[targets[edge]] += values[sources[edge]]


def _add_flows_in_numpy(
    sources: Array, targets: Array, weights: Array, values: Array, sums: Array
) -> None:
    for start in range(0, len(sources), _CHUNK_SIZE):
        edges = slice(start, start + _CHUNK_SIZE)
        flows = values.take(sources[edges])
        if len(weights):
            flows *= weights[edges]
        np.add.at(sums, targets[edges], flows)


_ADD_FLOWS = Kernel(_add_flows, fallback=_add_flows_in_numpy)
