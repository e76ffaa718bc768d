"""Graph traversals: in Python for a small graph, which then needs no SciPy, and else in SciPy."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
lazy from scipy.sparse import csc_array, csgraph, csr_array

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse

# Up to this many edges and states, a traversal in Python takes a few milliseconds.
_MAX_PYTHON_GRAPH_SIZE = 30_000
# A tree has at most 2 edges per state, in both directions together.
_MIN_EXPANDER_DEGREE = 2.5


def is_small_graph(graph: Sparse) -> bool:
    """Return whether `graph` is traversed without SciPy."""
    return len(graph.indices) + 4 * graph.column_count <= _MAX_PYTHON_GRAPH_SIZE


def find_strong_components(graph: Sparse) -> Array:
    """Return each state's strongly connected component, numbered in reverse topological order."""
    if is_small_graph(graph):
        return np.array(_run_tarjan(graph.indptr.tolist(), graph.indices.tolist()), np.int64)
    components: Array
    _, components = csgraph.connected_components(
        _get_pattern(graph).to_scipy(), connection="strong"
    )
    return components


def search_breadth_first(graph: Sparse, sources: Array) -> Array:
    """Return each state's parent in a search from `sources`: itself for a source, -1 if unreached.

    `sources` holds distinct state indices.
    """
    state_count = graph.column_count
    if is_small_graph(graph):
        indptr, targets, queue = graph.indptr.tolist(), graph.indices.tolist(), sources.tolist()
        parent_list = [-1] * state_count
        for source in queue:
            parent_list[source] = source
        for state in queue:
            for target in targets[indptr[state] : indptr[state + 1]]:
                if parent_list[target] < 0:
                    parent_list[target] = state
                    queue.append(target)
        return np.array(parent_list, np.int64)
    # SciPy searches from one state, so an extra state leads to all the sources.
    indices = np.append(graph.indices, sources.astype(np.int32))
    indptr = np.append(graph.indptr, len(indices))
    extended_graph = Sparse(indptr, indices, np.ones(len(indices)), state_count + 1)
    _, predecessors = csgraph.breadth_first_order(extended_graph.to_scipy(), state_count)
    parents: Array = np.maximum(predecessors[:-1], -1)
    parents[sources] = sources
    return parents


def accumulate_from_roots(parents: Array, values: Array, combine: np.ufunc) -> Array:
    """Combine `values` along each state's path from its root, by pointer jumping.

    A root is its own parent, and its value must be the identity of `combine`.
    """
    ancestors = parents
    while ((next_ancestors := ancestors[ancestors]) != ancestors).any():
        values = combine(values, values[ancestors])
        ancestors = next_ancestors
    return values


def is_shallow_primitive(graph: Sparse, max_steps: int) -> bool:
    """Return whether paths of up to `max_steps` prove that `graph` is irreducible and aperiodic.

    They do if every state has a path of one common length to state 0, and likewise from it.
    """
    pattern = _get_pattern(graph).to_scipy()
    return all(
        any(mask.all() for mask in islice(_generate_reached_masks(matrix, 0), max_steps))
        for matrix in (pattern, pattern.T)
    )


def is_expanding(graph: Sparse) -> bool:
    """Return whether `graph` has many cycles, and a few steps lead to most of its states."""
    state_count = graph.column_count
    if len(graph.indices) < _MIN_EXPANDER_DEGREE * state_count:
        return False
    start_state = int(np.diff(graph.indptr).argmax())
    masks = _generate_reached_masks(_get_pattern(graph).to_scipy().T, start_state)
    return any(mask.mean() > 0.5 for mask in islice(masks, state_count.bit_length()))


def _generate_reached_masks(pattern: csr_array | csc_array, state: int) -> Iterator[Array]:
    """Yield the states that have a path to `state` of exactly 1 step, 2 steps, and so on."""
    reached_mask = np.arange(pattern.shape[0]) == state
    while True:
        reached_mask = pattern @ reached_mask.astype(np.float64) > 0
        yield reached_mask


def _get_pattern(graph: Sparse) -> Sparse:
    """Return `graph` with positive float values, which SciPy uses without a conversion."""
    return graph if graph.dtype == np.float64 else graph.with_data(np.ones(len(graph.indices)))


def _run_tarjan(indptr: list[int], targets: list[int]) -> list[int]:
    """Return the component of each state, by Tarjan's algorithm without recursion."""
    state_count = len(indptr) - 1
    components = [-1] * state_count
    # A state's low link is -1 before its visit, and `state_count` once it is in a component.
    low_links = [-1] * state_count
    next_entries = indptr[:-1]
    component_count = 0
    for root in range(state_count):
        if low_links[root] >= 0:
            continue
        low_links[root] = 0
        stack = [root]
        search_path = [(root, 0)]  # each state with its index in `stack`
        while search_path:
            state, stack_index = search_path[-1]
            for entry in range(next_entries[state], indptr[state + 1]):
                target = targets[entry]
                if low_links[target] < 0:
                    next_entries[state] = entry  # The search resumes here, to read the low link.
                    low_links[target] = len(stack)
                    search_path.append((target, len(stack)))
                    stack.append(target)
                    break
                low_links[state] = min(low_links[state], low_links[target])
            else:
                search_path.pop()
                if low_links[state] == stack_index:
                    for member in stack[stack_index:]:
                        components[member] = component_count
                        low_links[member] = state_count
                    del stack[stack_index:]
                    component_count += 1
    return components
