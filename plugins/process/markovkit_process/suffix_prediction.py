"""`solve: continuations`: suffix prediction by best-first search."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import as_number_array
from markovkit_process.case_transitions import CaseTransitions
from markovkit_process.chain_states import (
    find_absorbing_states,
    has_boundary_states,
    resolve_history,
)
from markovkit_process.result_rows import format_path
from markovkit_process.sojourn_options import SojournOptions


@attrs.frozen
class ContinuationsResult:
    paths: mk.Table
    covered: mk.Number


@attrs.frozen(kw_only=True)
class Continuations(SojournOptions, mk.Solver[mk.Chain, ContinuationsResult]):
    """Suffix prediction: the most probable paths to the end of a case, by search, not sampling.

    "paths" has the probability of each and, if the log has timestamps, its mean duration in days.
    "covered" is their total probability.

    Options:
        history: The activities so far (the prefix), oldest first. If omitted, the case is new.
        top: The number of paths to return.
    """

    history: tuple[mk.State, ...] = ()
    top: Annotated[int, mk.Bounds(1, 1000)] = 5

    def solve(self, chain: mk.Chain, context: mk.Context) -> ContinuationsResult:
        matrix = chain.sparse_matrix
        paths = list(
            _find_most_probable_paths(chain, resolve_history(chain, self.history), self.top)
        )
        if not paths:
            raise mk.InputError(
                'no absorbing state is reachable from "history", so no case ends',
                hint='fit with "ends: true" or "absorbing"',
            )
        probabilities = as_number_array(
            [math.prod(matrix.data[path].tolist()) for path in paths], chain.exact
        )
        columns = {"probability": probabilities}
        log = self.find_log(chain)
        if log is not None and log.times is not None and has_boundary_states(chain):
            cases = CaseTransitions(chain, log, stop_at_absorbing=False)
            mean_days = self.estimate_sojourns(cases, context).compute_means()
            columns["days"] = np.array([mean_days[path].sum() for path in paths])
        base_states, base_indices = chain.base_mapping
        path_texts = [
            format_path(base_states, base_indices[matrix.indices[path]].tolist()) for path in paths
        ]
        table = mk.Table(columns | {"path": path_texts})
        return ContinuationsResult(table, sum(probabilities.tolist()))


def _find_most_probable_paths(
    chain: mk.Chain, initial_state: int, max_count: int
) -> Iterator[list[int]]:
    """Yield up to `max_count` paths to an absorbing state, as indices of sparse-matrix entries.

    This is a k-shortest-paths search with costs of -log p. Paths leave the heap in descending order
    of probability, and only the best `max_count` paths to a state can be a prefix of a result.
    """
    matrix = chain.sparse_matrix
    absorbing_mask = find_absorbing_states(chain)
    entry_costs = (-np.log(as_number_array(matrix.data, False))).tolist()
    targets = matrix.indices.tolist()
    visit_counts = Counter[int]()
    remaining_count = max_count
    search_tree: list[tuple[int, int]] = []  # For each path: its parent's index, its last entry.
    heap = [(0.0, -1, -1, 0.0, initial_state)]
    while heap and remaining_count:
        _, parent, entry, cost, state = heapq.heappop(heap)
        visit_counts[state] += 1
        if visit_counts[state] > max_count:
            continue
        node = len(search_tree)
        search_tree.append((parent, entry))
        if absorbing_mask[state]:
            yield _trace_path(search_tree, node)
            remaining_count -= 1
            continue
        for entry in range(matrix.indptr[state], matrix.indptr[state + 1]):
            if visit_counts[targets[entry]] < max_count:
                path_cost = cost + entry_costs[entry]
                # The priority is rounded so that ties have the same order on every machine.
                heapq.heappush(heap, (round(path_cost, 9), node, entry, path_cost, targets[entry]))


def _trace_path(search_tree: list[tuple[int, int]], node: int) -> list[int]:
    """Return the entries on the path from the root of `search_tree` to `node`."""
    entries = []
    parent, entry = search_tree[node]
    while parent >= 0:
        entries.append(entry)
        parent, entry = search_tree[parent]
    return entries[::-1]
