"""Algorithms on the transition graph: communicating classes, periods and reachability."""

from collections.abc import Iterator

import attrs
import numpy as np

from markovkit.numerics.arrays import Array, compute_offsets, is_exact
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph_search import (
    accumulate_from_roots,
    find_strong_components,
    is_shallow_primitive,
    is_small_graph,
    search_breadth_first,
)

# A rapidly mixing chain is recognized in this many sparse products, without a graph search.
_MAX_PROBE_STEPS = 16


@attrs.frozen(eq=False)
class CommunicatingClasses:
    """The strongly connected components of a chain, in order of their lowest state index.

    Attributes:
        class_indices: The class of each state, or -1 if the search did not reach the state.
        closed_mask: For each class, whether no transition leaves it.
        periods: The period of each class, or 0 for a single state that is on no cycle.
    """

    class_indices: Array
    closed_mask: Array
    periods: Array

    @property
    def reached_states(self) -> Array:
        """The indices of the states that the search reached."""
        return np.flatnonzero(self.class_indices >= 0)

    @property
    def closed_class_indices(self) -> Array:
        """For each state, the index of its class among the closed classes, or else -1."""
        index_by_class = np.where(self.closed_mask, np.cumsum(self.closed_mask) - 1, -1)
        indices: Array = np.append(index_by_class, -1)[self.class_indices]
        return indices

    def list_members(self, selected_classes: Array) -> list[Array]:
        """Return the states of each class whose index is in `selected_classes`."""
        states = self.reached_states
        sorted_states = states[np.argsort(self.class_indices[states], kind="stable")]
        offsets = compute_offsets(np.bincount(self.class_indices[states]))
        starts = offsets[selected_classes].tolist()
        stops = offsets[selected_classes + 1].tolist()
        return [sorted_states[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def iterate_blocks(
        self, matrix: Array | Sparse, selected_classes: Array
    ) -> Iterator[tuple[Array, Array | Sparse]]:
        """Yield the states of each selected class, and its diagonal block of `matrix`.

        The cost of a block is proportional to its own rows, not to the size of `matrix`.
        """
        local_indices = np.zeros(len(self.class_indices), np.int32)
        member_lists = self.list_members(selected_classes)
        for class_index, members in zip(selected_classes, member_lists, strict=True):
            if isinstance(matrix, Sparse):
                local_indices[members] = np.arange(len(members))
                rows = matrix.select_rows(members)
                rows = rows.select_entries(self.class_indices[rows.indices] == class_index)
                block = Sparse(rows.indptr, local_indices[rows.indices], rows.data, len(members))
                yield members, block
            else:
                yield members, matrix[np.ix_(members, members)]


def classes(matrix: Array | Sparse, roots: Array | None = None) -> CommunicatingClasses:
    """Return the communicating classes of the states reachable from `roots`, or of all states."""
    state_count = matrix.shape[0]
    if not isinstance(matrix, Sparse) and matrix.min() > 0:
        return _build_single_class(state_count)
    graph = Sparse.from_matrix(matrix)
    if not is_small_graph(graph) and is_shallow_primitive(graph, _MAX_PROBE_STEPS):
        return _build_single_class(state_count)
    components = find_strong_components(graph)
    if roots is not None:
        components[search_breadth_first(graph, np.unique(roots)) < 0] = -1
    reached_states = np.flatnonzero(components >= 0)
    _, first_indices = np.unique(components[reached_states], return_index=True)
    first_states = np.sort(reached_states[first_indices])
    class_count = len(first_states)
    class_by_component = np.full(state_count + 1, -1)  # The last entry is for unreached states.
    class_by_component[components[first_states]] = np.arange(class_count)
    class_indices = class_by_component[components]

    sources, targets = graph.row_indices, graph.indices
    source_classes = class_indices[sources]
    internal_mask = source_classes == class_indices[targets]
    closed_mask = np.ones(class_count + 1, bool)
    closed_mask[source_classes[~internal_mask]] = False

    periods = np.zeros(class_count + 1, np.int64)
    periods[source_classes[sources == targets]] = periods[-1] = 1
    undecided_mask = internal_mask & (periods[source_classes] == 0)
    if undecided_mask.any():
        undecided_graph = graph.select_entries(undecided_mask)
        differences = _compute_depth_differences(undecided_graph, first_states)
        np.gcd.at(periods, source_classes[undecided_mask], differences)
    return CommunicatingClasses(class_indices, closed_mask[:-1], periods[:-1])


def _build_single_class(state_count: int) -> CommunicatingClasses:
    """Return the classes of an irreducible, aperiodic chain."""
    return CommunicatingClasses(np.zeros(state_count, np.int64), np.array([True]), np.array([1]))


def _compute_depth_differences(graph: Sparse, roots: Array) -> Array:
    """Return a number for each edge, such that their GCD over a class is its period.

    `graph` has no edges between classes, and `roots` holds one state of each class.
    """
    states = np.arange(graph.column_count)
    parents = search_breadth_first(graph, roots)
    parents = np.where(parents < 0, states, parents)
    depths = accumulate_from_roots(parents, (parents != states).astype(np.int64), np.add)
    differences: Array = depths[graph.row_indices] + 1 - depths[graph.indices]
    return differences


def sort_reverse_topologically(graph: Sparse) -> Array:
    """Return the states, with each class after all that it reaches, and ascending within one."""
    return np.argsort(find_strong_components(graph), kind="stable")


def propagate_labels(graph: Sparse, labels: Array, allowed_mask: Array | None = None) -> Array:
    """Return for each state the label of the nearest labeled state that reaches it, or else 0.

    This is a multi-source breadth-first search. Pass the transpose as `graph` to find the
    states that can reach a label.

    Args:
        graph: The adjacency matrix. Only its sparsity pattern is read.
        labels: An integer or boolean for each state, nonzero for the sources of the search.
        allowed_mask: The states that the search may enter. The default is all states.
    """
    labels = labels.astype(np.int32)
    unvisited_mask = labels == 0
    if allowed_mask is not None:
        unvisited_mask &= allowed_mask
    if not (unvisited_mask.any() and labels.any()):
        return labels
    if allowed_mask is not None:
        graph = graph.select_entries(unvisited_mask[graph.indices])
    sources = np.flatnonzero(labels)
    parents = search_breadth_first(graph, sources)
    if (labels[sources] == labels[sources[0]]).all():
        labels[parents >= 0] = labels[sources[0]]
        return labels
    parents = np.where(parents < 0, np.arange(len(labels)), parents)
    inherited_labels = accumulate_from_roots(parents, labels[parents] * unvisited_mask, np.add)
    return labels + inherited_labels


def is_reversible(matrix: Array | Sparse) -> bool:
    """Return whether each cycle is equally probable in both directions (Kolmogorov's criterion).

    State weights are propagated along a spanning tree, and detailed balance is then tested on
    every transition: exactly for fractions, and to a relative 1e-9 for floats.
    """
    graph = Sparse.from_matrix(matrix)
    sources, targets = graph.row_indices, graph.indices
    reverse_values = graph.get_values(targets, sources)
    if (reverse_values == 0).any():
        return False
    # Fractions are multiplied. Floats are added as logarithms.
    exact = is_exact(graph.data)
    ratios = graph.data / reverse_values if exact else np.log(graph.data) - np.log(reverse_values)
    combine = np.multiply if exact else np.add

    _, roots = np.unique(find_strong_components(graph), return_index=True)
    parents = search_breadth_first(graph, roots)
    tree_mask = (parents[targets] == sources) & (sources != targets)
    tree_ratios = np.full(len(parents), combine.identity, ratios.dtype)
    tree_ratios[targets[tree_mask]] = ratios[tree_mask]
    weights = accumulate_from_roots(parents, tree_ratios, combine)

    implied_weights = combine(weights[sources], ratios)
    if exact:
        return bool((implied_weights == weights[targets]).all())
    return bool(np.allclose(implied_weights, weights[targets], rtol=1e-14, atol=1e-9))
