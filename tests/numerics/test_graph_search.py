"""Graph traversals, in Python and in SciPy, against NetworkX."""

import math

import networkx as nx
import numpy as np
import pytest

from markovkit.numerics import graph_search
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import classes, propagate_labels, sort_reverse_topologically


@pytest.fixture(autouse=True, params=["python", "scipy"])
def select_implementation(request, monkeypatch):
    if request.param == "scipy":
        monkeypatch.setattr(graph_search, "_MAX_PYTHON_GRAPH_SIZE", 0)


def build_random_graph(seed):
    """Return a graph of 12 states whose cycle lengths are multiples of 1, 2 or 3."""
    rng = np.random.default_rng(seed)
    period = seed % 3 + 1
    adjacency = rng.random((12, 12)) < 0.4 * period * rng.random()
    adjacency &= np.subtract.outer(np.arange(12), np.arange(12) + 1) % period == 0
    return Sparse.from_matrix(adjacency * 1.0), nx.DiGraph(adjacency)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("root", [None, 5])
def test_classes_match_networkx(seed, root):
    matrix, graph = build_random_graph(seed)
    if root is not None:
        graph = graph.subgraph(nx.descendants(graph, root) | {root})
    expected = sorted(map(sorted, nx.strongly_connected_components(graph)))
    result = classes(matrix, None if root is None else np.array([root]))
    member_lists = result.list_members(np.arange(len(result.periods)))
    assert [members.tolist() for members in member_lists] == expected
    for members, is_closed, period in zip(
        expected, result.closed_mask, result.periods, strict=True
    ):
        assert is_closed == (not nx.node_boundary(graph, members))
        cycles = nx.simple_cycles(graph.subgraph(members), length_bound=12)
        assert period == math.gcd(*map(len, cycles))


@pytest.mark.parametrize("seed", range(30))
def test_reverse_topological_order_puts_each_class_after_those_it_reaches(seed):
    matrix, graph = build_random_graph(seed)
    ranks = np.argsort(sort_reverse_topologically(matrix))
    for source, target in graph.edges:
        assert ranks[target] < ranks[source] or nx.has_path(graph, target, source)


@pytest.mark.parametrize("seed", range(30))
def test_propagate_labels_gives_label_of_nearest_source(seed):
    matrix, graph = build_random_graph(seed)
    sources = np.zeros(12, int)
    sources[[1, 2]] = 1, 2
    labels = propagate_labels(matrix, sources, allowed_mask=np.arange(12) > 0)
    graph.remove_node(0)
    distances = nx.multi_source_dijkstra_path_length(graph, [1, 2])
    assert set(np.flatnonzero(labels)) == set(distances)
    for state, distance in distances.items():
        assert nx.shortest_path_length(graph, labels[state], state) == distance
