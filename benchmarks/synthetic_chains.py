"""Large sparse transition matrices, each a hard case for a different linear solver."""

import numpy as np
from scipy.sparse import csr_array


def build_transition_matrix(sources, targets, weights, state_count):
    """Return the CSR matrix of the weighted edges, with each row normalized to sum to 1."""
    probabilities = weights / np.bincount(sources, weights)[sources]
    coordinates = sources.astype(np.int32), targets.astype(np.int32)
    return csr_array((probabilities, coordinates), (state_count, state_count))


def build_well_mixed_chain(state_count, out_degree=10):
    """Return a chain in which each state leads to its neighbor on a ring and to random states."""
    rng = np.random.default_rng(0)
    targets = rng.integers(state_count, size=(state_count, out_degree))
    targets[:, 0] = np.roll(np.arange(state_count), -1)
    sources = np.repeat(np.arange(state_count), out_degree)
    weights = rng.exponential(size=state_count * out_degree)
    return build_transition_matrix(sources, targets.ravel(), weights, state_count)


def build_grid_walk(*shape, drift=1.0):
    """Return a random walk with perturbed weights on a grid of `shape`.

    A step across the boundary is a self-loop. `drift` multiplies the weights of backward steps.
    """
    state_count = int(np.prod(shape))
    dimension = len(shape)
    coordinates = np.indices(shape).reshape(dimension, 1, state_count)
    steps = np.hstack([np.eye(dimension, dtype=int), -np.eye(dimension, dtype=int)])
    targets = np.ravel_multi_index(tuple(coordinates + steps[:, :, None]), shape, mode="clip")
    weights = np.random.default_rng(0).uniform(0.9, 1.1, targets.shape)
    weights[dimension:] *= drift
    sources = np.tile(np.arange(state_count), len(targets))
    return build_transition_matrix(sources, targets.ravel(), weights.ravel(), state_count)


def build_clustered_chain(cluster_count, cluster_size, coupling=1e-9, bridge_count=None):
    """Return a nearly decomposable chain of well-mixed clusters, joined with weight `coupling`.

    By default every state has a transition to a random other cluster. With `bridge_count`, the
    clusters form a ring, with that many transitions to each neighbor.
    """
    rng = np.random.default_rng(0)
    state_count = cluster_count * cluster_size
    cluster = build_well_mixed_chain(cluster_size).tocoo()
    cluster_starts = np.arange(cluster_count) * cluster_size
    entry_offsets = np.repeat(cluster_starts, cluster.nnz)
    if bridge_count is None:
        sources = np.arange(state_count)
        cluster_shifts = rng.integers(1, cluster_count, size=state_count)
    else:
        sources = (cluster_starts[:, None] + np.arange(2 * bridge_count)).ravel()
        cluster_shifts = np.tile([1, -1], cluster_count * bridge_count)
    target_clusters = (sources // cluster_size + cluster_shifts) % cluster_count
    targets = target_clusters * cluster_size + rng.integers(cluster_size, size=len(sources))
    weights = np.tile(cluster.data, cluster_count) * rng.uniform(0.5, 1.5, len(entry_offsets))
    return build_transition_matrix(
        np.append(np.tile(cluster.row, cluster_count) + entry_offsets, sources),
        np.append(np.tile(cluster.col, cluster_count) + entry_offsets, targets),
        np.append(weights, np.full(len(sources), coupling)),
        state_count,
    )


def build_power_law_chain(state_count, edges_per_state=5, is_symmetric=False, seed=0):
    """Return a walk on a graph with power-law degrees and log-uniform weights from 1e-6 to 1e3.

    Every edge has a reverse edge, of the same weight if `is_symmetric`.
    """
    rng = np.random.default_rng(seed)
    sources = np.repeat(np.arange(1, state_count), edges_per_state)
    # As in preferential attachment, an edge leads to an earlier state, most often to the first.
    targets = (sources * rng.random(len(sources)) ** 2).astype(int)
    weights, reverse_weights = 10 ** rng.uniform(-6, 3, (2, len(sources)))
    return build_transition_matrix(
        np.append(sources, targets),
        np.append(targets, sources),
        np.append(weights, weights if is_symmetric else reverse_weights),
        state_count,
    )


def build_component_rates(failure_rates, repair_rates):
    """Return the rate matrix of independent components. Bit k of a state is 1 if k is down."""
    states = np.arange(2 ** len(failure_rates))[:, None]
    bits = 1 << np.arange(len(failure_rates))
    rates = np.where(states & bits, repair_rates, failure_rates)
    sources = np.broadcast_to(states, rates.shape)
    return csr_array((rates.ravel(), (sources.ravel(), (states ^ bits).ravel())))
