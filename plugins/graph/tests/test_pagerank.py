"""`solve: pagerank`."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from markovkit_graph import link_matrix
from pytest import approx

import markovkit as mk
from markovkit.numerics import thread_pool


def solve_dense_pagerank(weight_matrix, damping):
    """Return the ranks for a uniform teleport distribution, by a dense linear solve."""
    node_count = len(weight_matrix)
    teleport = np.full(node_count, 1 / node_count)
    link_matrix = weight_matrix.copy()
    link_matrix[link_matrix.sum(axis=1) == 0] = teleport
    link_matrix /= link_matrix.sum(axis=1, keepdims=True)
    return np.linalg.solve(np.eye(node_count) - damping * link_matrix.T, (1 - damping) * teleport)


@pytest.mark.parametrize("node_count", [60, 900])
@pytest.mark.parametrize(("damping", "tolerance"), [(0.85, 1e-3), (0.85, 1e-11), (0.999, 1e-8)])
def test_error_is_within_reported_bound(tmp_path, run_scenario, node_count, damping, tolerance):
    rng = np.random.default_rng(node_count)
    edge_count = 8 * node_count
    sources = rng.integers(node_count - 5, size=edge_count)
    # Weakly connected clusters converge as slowly as the damping allows. Node 0 is a hub.
    cluster_targets = sources // 30 * 30 + rng.integers(15, size=edge_count)
    targets = np.where(sources % 30 < 15, cluster_targets, 0)
    weight_matrix = np.zeros((node_count, node_count))
    np.add.at(weight_matrix, (sources, targets), rng.random(edge_count))
    np.save(tmp_path / "g.npy", weight_matrix)
    results = run_scenario(f"""
        steps:
          links: {{read: edges, path: g.npy}}
          pages: {{solve: pagerank, damping: {damping}, tolerance: {tolerance}}}
    """)
    expected = solve_dense_pagerank(weight_matrix, damping)
    actual_error = np.abs(np.asarray(results["pages"].rank) - expected).sum()
    reported_error = results.diagnostics["pages"].error
    assert actual_error <= reported_error["bound"] <= tolerance
    assert reported_error["proved"]


def test_isolated_nodes_count_in_normalization():
    rank = mk.solve("pagerank", mk.Edges(range(5000), [0, 1, 2], [1, 2, 3])).rank
    expected = [0.99907902, 1.84829619, 2.57013079, 3.18369019]
    assert 5000 * np.asarray(rank)[:4] == approx(expected, abs=5e-6)


@pytest.mark.parametrize("graph_type", [nx.DiGraph, nx.Graph, nx.MultiDiGraph])
@pytest.mark.parametrize("personalize", [None, {0: 3, 5: 1}])
def test_ranks_match_networkx(graph_type, personalize):
    graph = graph_type(nx.gnm_random_graph(500, 900, seed=1, directed=True))
    graph.add_weighted_edges_from([(0, 0, 2.5), (0, 7, 4), (0, 7, 4)])
    expected = nx.pagerank(graph, personalization=personalize, tol=1e-15, max_iter=1000)
    rank = mk.solve("pagerank", graph, personalize=personalize).rank
    assert dict(rank) == approx(expected, abs=1e-9)


@pytest.mark.parametrize("node_count", [4, 1000])
def test_unreachable_node_has_rank_zero(node_count):
    edges = mk.Edges(range(node_count), [0, 1, 2, 3], [1, 0, 3, 2])
    assert not np.asarray(mk.solve("pagerank", edges, personalize=0).rank)[2:].any()


def test_chain_and_exact_edge_list_match_closed_form():
    # a = 1/4 + b/4 and b = 1 - a.
    chain = mk.Chain([[0, 1], [0.5, 0.5]], ["a", "b"])
    assert mk.solve("pagerank", chain, damping=0.5).rank["a"] == approx(2 / 5, rel=1e-14)
    edges = [("a", "b"), ("b", "a"), ("b", "b")]
    assert mk.solve("pagerank", edges, damping=0.5, exact=True).rank["a"] == Fraction(2, 5)


def test_top_keeps_node_order_for_ties():
    assert list(mk.solve("pagerank", nx.cycle_graph(37), top=5).rank) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("damping: 1", "stationary"),
        ("personalize: z", 'no state "z"'),
        ("personalize: {a: 0}", "above 0"),
        ("damping: 0.99999999", 'set "tolerance"'),
    ],
)
def test_pagerank_rejects_invalid_options(get_error_message, options, expected_message):
    assert expected_message in get_error_message(f"""
        steps:
          graph: {{read: edges, items: [[a, b], [b, a], [b, c, 3]]}}
          ranks: {{solve: pagerank, {options}}}
    """)


@pytest.mark.parametrize(
    ("file_name", "reader_options"),
    [("flights-airport.csv", ", weight: count"), ("p2p-Gnutella08.txt", "")],
)
def test_public_graphs_match_reference_values(
    run_scenario, data_directory, expected_values, file_name, reader_options
):
    results = run_scenario(f"""
        steps:
          edges: {{read: edges, path: {data_directory / file_name}{reader_options}}}
          ranks: {{solve: pagerank, top: 10}}
    """)
    expected = expected_values[file_name]
    edges = results["edges"]
    assert edges.summary() == {"nodes": expected["nodes"], "edges": expected["edges"]}
    assert len(edges.states) - len(set(edges.sources)) == expected["dangling"]
    rank = results["ranks"].rank
    assert list(rank) == [str(node) for node, _ in expected["top10"]]
    assert np.asarray(rank) == approx([value for _, value in expected["top10"]], abs=1e-9)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("is_tiled", [False, True])
def test_ranks_with_hubs_are_identical_in_every_implementation(monkeypatch, is_weighted, is_tiled):
    if is_tiled:
        monkeypatch.setattr(link_matrix, "_MAX_UNTILED_EDGES", 0)
        monkeypatch.setattr(link_matrix, "_MIN_TILE_TARGET_BITS", 4)
        monkeypatch.setattr(link_matrix, "_MIN_TILE_SOURCE_BITS", 4)
    rng = np.random.default_rng(0)
    sources, targets = (600 * rng.random((2, 20_000)) ** 4).astype(int)
    weights = rng.random(20_000) if is_weighted else None
    edges = mk.Edges(range(600), sources, targets, weights)
    weight_matrix = np.zeros((600, 600))
    np.add.at(weight_matrix, (sources, targets), weights if is_weighted else 1)
    monkeypatch.setenv("MARKOVKIT_COMPILE", "never")
    ranks = np.asarray(mk.solve("pagerank", edges).rank)
    assert np.abs(ranks - solve_dense_pagerank(weight_matrix, 0.85)).sum() < 1e-9

    monkeypatch.setenv("MARKOVKIT_COMPILE", "always")
    monkeypatch.setenv("MARKOVKIT_THREADS", "3")
    monkeypatch.setattr(thread_pool, "_MIN_ELEMENTS_PER_THREAD", 100)
    assert (np.asarray(mk.solve("pagerank", edges).rank) == ranks).all()
