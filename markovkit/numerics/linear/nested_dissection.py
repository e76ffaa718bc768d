"""A fill-reducing elimination order for a sparse matrix, with its operation count.

Trees are pruned first, from their leaves, which causes no fill-in. High-degree states are
ordered last. The rest is ordered by nested dissection: a narrow level of a breadth-first search
is a separator, and is ordered after the parts that it separates.
"""

from typing import NamedTuple

import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.jit import Kernel

# A connected component of up to this many states becomes one block.
_MAX_LEAF_SIZE = 8
# The visit stamp of a state that has been ordered. It exceeds the stamp of every search.
_ORDERED = 2**31 - 1


class EliminationPlan(NamedTuple):
    """The blocks of states that are eliminated together, in order (the assembly tree).

    The front of block b is `front_states[front_offsets[b]:front_offsets[b + 1]]`: its
    `pivot_counts[b]` pivots, then the later states adjacent to them. Its update matrix is added
    to block `parents[b]`, which is the block count for a root.
    """

    front_states: Array
    front_offsets: Array
    pivot_counts: Array
    parents: Array
    operation_count: float


def plan_elimination(matrix: Sparse, max_operations: float) -> EliminationPlan | None:
    """Return the plan, or None if it needs more than `max_operations` multiplications."""
    state_count = matrix.column_count
    pattern = matrix.with_data(np.ones(len(matrix.data), bool)).to_scipy()
    undirected_graph = pattern + pattern.T
    indptr = undirected_graph.indptr.astype(np.uint64)
    neighbors = undirected_graph.indices.astype(np.uint32)
    microseconds = 20 * len(neighbors)

    order = np.empty(state_count, np.uint32)
    block_start_mask = np.zeros(state_count + 1, bool)
    dissect_graph = _DISSECT_GRAPH.select_implementation(microseconds)
    if not dissect_graph(indptr, neighbors, order, block_start_mask, max_operations):
        return None

    block_offsets = np.flatnonzero(block_start_mask)
    build_fronts = _BUILD_FRONTS.select_implementation(microseconds)
    front_states, front_offsets, parents, operation_count = build_fronts(
        indptr, neighbors, order, block_offsets, max_operations
    )
    if operation_count > max_operations:
        return None
    pivot_counts = np.diff(block_offsets)
    return EliminationPlan(front_states, front_offsets, pivot_counts, parents, operation_count)


def _prune_trees(indptr: Array, neighbors: Array, order: Array, stamps: Array) -> int:
    """Repeatedly move leaves to the start of `order`, and return how many were moved."""
    degrees = np.empty(len(order), np.int64)
    head = tail = 0
    for state in range(len(order)):
        degrees[state] = indptr[state + 1] - indptr[state]
        if degrees[state] <= 1:
            order[tail] = state
            tail += 1
    while head < tail:
        leaf = order[head]
        stamps[leaf] = _ORDERED
        head += 1
        for entry in range(indptr[leaf], indptr[leaf + 1]):
            degrees[neighbors[entry]] -= 1
            if degrees[neighbors[entry]] == 1:
                order[tail] = neighbors[entry]
                tail += 1
    return tail


def _build_levels(
    indptr: Array,
    neighbors: Array,
    root: int,
    stamps: Array,
    stamp: int,
    queue: Array,
    level_offsets: Array,
) -> int:
    """Search breadth-first from `root`, marking states with `stamp`, and return the level count.

    Level d is `queue[level_offsets[d]:level_offsets[d + 1]]`.
    """
    queue[0] = root
    stamps[root] = stamp
    level_offsets[0] = 0
    tail = 1
    level_count = 0
    while level_offsets[level_count] < tail:
        level_count += 1
        level_offsets[level_count] = tail
        for state in queue[level_offsets[level_count - 1] : tail]:
            for entry in range(indptr[state], indptr[state + 1]):
                if stamps[neighbors[entry]] < stamp:
                    stamps[neighbors[entry]] = stamp
                    queue[tail] = neighbors[entry]
                    tail += 1
    return level_count


def _select_separator_level(level_offsets: Array, level_count: int) -> int:
    """Return the level with the lowest ratio cut, of those with a fifth or more on each side."""
    state_count = level_offsets[level_count]
    best_level = level_count - 1
    min_cost = np.inf
    for level in range(1, level_count - 1):
        count_before = level_offsets[level]
        count_after = state_count - level_offsets[level + 1]
        if (
            5 * (state_count - count_after) >= state_count
            and 5 * (state_count - count_before) >= state_count
        ):
            cost = (state_count - count_before - count_after) / (count_before * count_after)
            if cost < min_cost:
                best_level = level
                min_cost = cost
    return best_level


def _dissect_graph(
    indptr: Array, neighbors: Array, order: Array, block_start_mask: Array, max_operations: float
) -> bool:
    """Fill `order` and `block_start_mask`. Return False if `max_operations` is exceeded."""
    state_count = len(order)
    stamps = np.zeros(state_count, np.int32)  # the latest search that visited each state
    pruned_count = _prune_trees(indptr, neighbors, order, stamps)
    block_start_mask[: pruned_count + 1] = True
    block_start_mask[state_count] = True

    # The rest of `order` is filled backward, starting with the high-degree states.
    cursor = state_count
    max_degree = max(30.0, 10 * len(neighbors) / state_count, np.sqrt(state_count))
    for state in range(state_count):
        if stamps[state] != _ORDERED and indptr[state + 1] - indptr[state] > max_degree:
            cursor -= 1
            order[cursor] = state
            stamps[state] = _ORDERED
    block_start_mask[cursor] = True
    operation_count = float(state_count - cursor) ** 3 / 3

    queue = np.empty(state_count, np.uint32)
    level_offsets = np.empty(state_count + 1, np.int64)
    stamp = 0
    for root in range(state_count):
        while stamps[root] != _ORDERED:
            stamp += 3  # One stamp for each of two searches, and one to mark the next level.
            level_count = _build_levels(
                indptr, neighbors, root, stamps, stamp - 2, queue, level_offsets
            )
            start, stop = 0, level_offsets[level_count]
            has_next_level = False
            if stop > _MAX_LEAF_SIZE:
                # A search from a pseudo-peripheral state has many narrow levels.
                peripheral_state = int(queue[stop - 1])
                level_count = _build_levels(
                    indptr, neighbors, peripheral_state, stamps, stamp - 1, queue, level_offsets
                )
                level = _select_separator_level(level_offsets, level_count)
                start, stop = level_offsets[level], level_offsets[level + 1]
                has_next_level = level + 1 < level_count
                if has_next_level:
                    for state in queue[stop : level_offsets[level + 2]]:
                        stamps[state] = stamp
            # The separator needs only the states that are adjacent to the next level.
            block_stop = cursor
            for state in queue[start:stop]:
                is_separator = not has_next_level
                for entry in range(indptr[state], indptr[state + 1]):
                    is_separator |= stamps[neighbors[entry]] == stamp
                if is_separator:
                    cursor -= 1
                    order[cursor] = state
                    stamps[state] = _ORDERED
            block_start_mask[cursor] = True
            operation_count += float(block_stop - cursor) ** 3 / 3
            if operation_count > max_operations:
                return False
    return True


def _build_fronts(
    indptr: Array, neighbors: Array, order: Array, block_offsets: Array, max_operations: float
) -> tuple[Array, Array, Array, float]:
    """Return `front_states`, `front_offsets`, `parents` and `operation_count` for the plan.

    This is the symbolic factorization. It stops early if `max_operations` is exceeded.
    """
    state_count = len(order)
    block_count = len(block_offsets) - 1
    block_indices = np.empty(state_count, np.int64)
    for block in range(block_count):
        for state in order[block_offsets[block] : block_offsets[block + 1]]:
            block_indices[state] = block
    latest_fronts = np.full(state_count, -1)  # the latest front to which each state was added
    parents = np.full(block_count, block_count)
    first_children = np.full(block_count + 1, -1)
    next_siblings = np.full(block_count, -1)
    front_states = np.empty(8 * state_count, np.uint32)
    front_offsets = np.zeros(block_count + 1, np.int64)
    cursor = 0
    operation_count = 0.0
    for block in range(block_count):
        if cursor + state_count > len(front_states):
            front_states = np.concatenate((front_states, np.empty_like(front_states)))
        pivots = order[block_offsets[block] : block_offsets[block + 1]]
        for state in pivots:
            front_states[cursor] = state
            cursor += 1
        for state in pivots:
            for entry in range(indptr[state], indptr[state + 1]):
                neighbor = neighbors[entry]
                if block_indices[neighbor] > block and latest_fronts[neighbor] != block:
                    front_states[cursor] = neighbor
                    latest_fronts[neighbor] = block
                    cursor += 1
        child = first_children[block]
        while child >= 0:
            for neighbor in front_states[front_offsets[child] : front_offsets[child + 1]]:
                if block_indices[neighbor] > block and latest_fronts[neighbor] != block:
                    front_states[cursor] = neighbor
                    latest_fronts[neighbor] = block
                    cursor += 1
            child = next_siblings[child]
        front_offsets[block + 1] = cursor

        for neighbor in front_states[front_offsets[block] + len(pivots) : cursor]:
            parents[block] = min(parents[block], block_indices[neighbor])
        next_siblings[block] = first_children[parents[block]]
        first_children[parents[block]] = block
        front_size = float(cursor - front_offsets[block])
        operation_count += (front_size**3 - (front_size - len(pivots)) ** 3) / 3
        if operation_count > max_operations:
            break
    return front_states[:cursor].copy(), front_offsets, parents, operation_count


_DISSECT_GRAPH = Kernel(_dissect_graph, _prune_trees, _build_levels, _select_separator_level)
_BUILD_FRONTS = Kernel(_build_fronts)
