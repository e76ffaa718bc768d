"""`solve: pagerank`: PageRank of a graph or a chain."""

from collections.abc import Mapping
from typing import Annotated

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, as_number_array, sum_by
from markovkit_graph.pagerank_iteration import PowerIteration

Weight = Annotated[mk.Number, mk.Bounds(0, 1e300)]

_MAX_EXACT_NODES = 100
_MAX_DIRECT_NODES = 400
_TIE_TOLERANCE = 1e-12


@attrs.frozen
class PageRankResult:
    rank: mk.Vector


@attrs.frozen(kw_only=True)
class PageRank(mk.Solver[mk.Edges | mk.Chain, PageRankResult]):
    """PageRank centrality: the stationary distribution of a random walk with teleportation.

    With probability "damping" the walk (the random surfer) follows an edge, chosen in proportion
    to its weight, and otherwise it teleports. From a dangling node, which has no outgoing edge, it
    always teleports. The ranks sum to 1. The reported L1 error bound is proved, and includes
    rounding.

    Options:
        damping: The damping factor: the probability of following an edge. It is below 1.
        personalize: The teleport distribution of personalized PageRank: a node, a list of nodes,
            or {node: weight}. By default it is uniform.
        top: Return only this many nodes, highest rank first. Ties keep the order of the nodes.
        tolerance: The maximum L1 error: the sum of the absolute errors of all ranks.
    """

    damping: Annotated[mk.Number, mk.Bounds(0, 1)] = 0.85
    personalize: tuple[mk.State, ...] | Mapping[mk.State, Weight] | None = None
    top: mk.Positive | None = None
    tolerance: Annotated[float, mk.Bounds(1e-15, 1)] = 1e-9

    def check(self) -> None:
        if float(self.damping) == 1:
            raise mk.InputError(
                "expected a damping factor below 1",
                "damping",
                hint='for a random walk without teleportation, use "solve: stationary"',
            )

    def solve(self, graph: mk.Edges | mk.Chain, context: mk.Context) -> PageRankResult:
        ranks = self._compute_ranks(graph, context)
        if isinstance(graph, mk.Chain):
            rank = graph.label_distribution(ranks)
        else:
            rank = mk.Vector(graph.states, ranks)
        if self.top is None:
            return PageRankResult(rank)
        nodes = _select_top_nodes(rank.array.astype(np.float64), self.top)
        return PageRankResult(mk.Vector(rank.states.select_states(nodes), rank.array[nodes]))

    def _compute_ranks(self, graph: mk.Edges | mk.Chain, context: mk.Context) -> Array:
        node_count = len(graph.states)
        if not node_count:
            raise mk.InputError("the graph has no nodes")
        exact = context.exact and node_count <= _MAX_EXACT_NODES
        if context.exact and not exact:
            context.note(f"a graph of over {_MAX_EXACT_NODES} nodes is ranked in floating point")
        teleport = self._build_teleport_distribution(graph.states, exact)
        context.method("power iteration")
        if exact:
            return self._solve_directly(graph, teleport, exact, context)
        edges = graph if isinstance(graph, mk.Edges) else mk.Edges.from_matrix(graph.transitions)
        iteration = PowerIteration(edges, float(self.damping), teleport)
        initial_ranks = teleport
        if node_count <= _MAX_DIRECT_NODES:  # One iteration then suffices to prove the bound.
            initial_ranks = self._solve_directly(graph, teleport, exact, context)
        ranks, error_bound = iteration.compute_ranks(initial_ranks, self.tolerance, context)
        context.error(error_bound, "L1", proved=True, tolerance=self.tolerance)
        return ranks

    def _build_teleport_distribution(self, states: mk.States, exact: bool) -> Array:
        if self.personalize is None:
            node_weights = as_number_array(np.ones(len(states)), exact)
        else:
            if isinstance(self.personalize, Mapping):
                weight_by_label = self.personalize
            else:
                weight_by_label = dict.fromkeys(self.personalize, 1)
            with mk.blame("personalize"):
                nodes = np.array([states.index(label) for label in weight_by_label], np.int64)
                weights = as_number_array(list(weight_by_label.values()), exact)
                node_weights = sum_by(nodes, weights, len(states))
                if not node_weights.any():
                    raise mk.InputError("expected at least one node with a weight above 0")
        distribution: Array = node_weights / node_weights.sum()
        return distribution

    def _solve_directly(
        self, graph: mk.Edges | mk.Chain, teleport: Array, exact: bool, context: mk.Context
    ) -> Array:
        """Return the stationary distribution of the dense Google matrix."""
        if isinstance(graph, mk.Chain):
            weights = graph.sparse_matrix
        else:
            weights = graph.build_count_matrix(exact)
        weights = weights.with_data(as_number_array(weights.data, exact))
        link_matrix = weights.normalize_rows().to_dense()
        damping = as_number_array(self.damping, exact).item()
        teleport_probabilities = np.where(link_matrix.any(axis=1), 1 - damping, 1)
        chain = mk.Chain(damping * link_matrix + np.outer(teleport_probabilities, teleport))
        return np.asarray(mk.Stationary().solve(chain, context).distribution)


def _select_top_nodes(ranks: Array, count: int) -> Array:
    """Return the indices of the `count` highest `ranks`. Tied nodes are in index order."""
    count = min(count, len(ranks))
    cutoff = np.partition(ranks, -count)[-count]
    nodes = np.flatnonzero(ranks >= cutoff * (1 - 1e-9))
    nodes = nodes[np.argsort(-ranks[nodes], kind="stable")]
    is_below_previous = ranks[nodes[1:]] < ranks[nodes[:-1]] * (1 - _TIE_TOLERANCE)
    tie_groups = np.cumsum(np.append(False, is_below_previous))
    top_nodes: Array = nodes[np.lexsort((nodes, tie_groups))][:count]
    return top_nodes
