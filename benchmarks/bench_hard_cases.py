"""Badly scaled and badly separated chains, and PageRank on a graph of blocks."""

import warnings
from functools import partial, reduce

import igraph
import numpy as np
from synthetic_chains import build_component_rates, build_power_law_chain, build_well_mixed_chain
from timing import Row, compare_with_peer, time_function

import markovkit as mk


def benchmark_power_law():
    for direction, is_symmetric in (("undirected", True), ("directed", False)):
        matrix = build_power_law_chain(50_000, is_symmetric=is_symmetric)
        seconds = time_function(partial(mk.solve, "stationary", matrix), repeats=1)
        description = f"stationary, {direction} power-law graph, 50,000 nodes, weights 1e-6 to 1e3"
        yield Row(description, seconds)


def benchmark_mixing():
    matrix = build_well_mixed_chain(50_000)

    def compute_gap():
        assert mk.solve("mixing", matrix).spectral_gap is not None

    yield Row("spectral gap, 50,000 random sparse states", time_function(compute_gap, repeats=1))


def benchmark_stiff_distribution(time=1000):
    failure_rates, repair_rates = np.logspace(-9, 3, 13), np.logspace(-6, 6, 13)
    rates = build_component_rates(failure_rates, repair_rates)
    total_rates = failure_rates + repair_rates
    unavailabilities = -failure_rates / total_rates * np.expm1(-time * total_rates)
    expected = reduce(np.kron, [[1 - value, value] for value in unavailabilities[::-1]])

    def compute_distribution():
        result = mk.solve("distribution", mk.estimate("rates", rates), start=0, after=time)
        assert np.abs(result.distribution.array - expected).sum() < 1e-9

    description = "distribution, 8,192 states, rates 1e-9 to 1e6"
    yield Row(description, time_function(compute_distribution, repeats=1))


def benchmark_block_pagerank(node_count=600_000, edge_count=6_600_000):
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(node_count, size=(2, edge_count), dtype=np.int32)
    targets = np.where(rng.random(edge_count) < 0.75, sources // 150 * 150 + targets % 150, targets)
    graph = igraph.Graph(node_count, np.column_stack([sources, targets]), directed=True)

    def compute_ranks():
        return np.asarray(mk.solve("pagerank", mk.Edges(range(node_count), sources, targets)).rank)

    assert np.abs(compute_ranks() - graph.pagerank()).sum() < 1e-9
    description = "PageRank, 6e5 nodes, 6.6e6 links, 75% within blocks of 150"
    yield compare_with_peer(description, compute_ranks, "igraph", graph.pagerank, 3)


def run_benchmarks():
    with warnings.catch_warnings(action="ignore", category=mk.Note):
        yield from benchmark_power_law()
        yield from benchmark_mixing()
        yield from benchmark_stiff_distribution()
    yield from benchmark_block_pagerank()
