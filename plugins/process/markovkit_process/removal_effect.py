"""The expected reward that is lost if every path stops on reaching a channel.

The loss is the reward of the paths through the channel. It is summed directly, not as the
difference of two totals, so a tiny removal effect does not suffer cancellation.
"""

import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, SolveMonitor, Transient, make_zeros

_MAX_BLOCK_ENTRIES = 1 << 22  # In one block of right-hand sides.


def compute_removal_losses(
    chain: mk.Chain,
    initial: Array,
    transient_mask: Array,
    rewards: Array,
    channels: Array,
    monitor: SolveMonitor,
) -> tuple[Array, Array]:
    """Return the expected total of each reward, and a row of losses for each channel.

    Args:
        initial: The initial distribution.
        transient_mask: The states that earn rewards. The chain leaves them with probability 1.
        rewards: Expected one-step rewards, with a row for each state and a column for each reward.
        channels: Indices of base states.
    """
    system = Transient.among(chain.sparse_matrix, transient_mask, monitor)
    state_values = make_zeros(rewards.shape, chain.exact)
    state_values[transient_mask] = system.totals(rewards[transient_mask])
    losses = make_zeros((len(channels), rewards.shape[1]), chain.exact)
    if chain.order == 1:
        rows = np.flatnonzero(transient_mask[channels])
        probabilities = _compute_hitting_probabilities(
            system, initial, transient_mask, channels[rows], monitor
        )
        losses[rows] = state_values[channels[rows]] * probabilities[:, None]
        return initial @ state_values, losses

    # A channel is a set of histories, so each channel requires its own linear system.
    _, base_indices = chain.base_mapping
    for row, channel in enumerate(channels):
        lost_values = state_values * (base_indices == channel)[:, None]
        if lost_values.any():
            other_mask = transient_mask & (base_indices != channel)
            right_hand_side = (chain.sparse_matrix @ lost_values)[other_mask]
            other_system = Transient.among(chain.sparse_matrix, other_mask, monitor)
            lost_values[other_mask] = other_system.totals(right_hand_side)
            losses[row] = initial @ lost_values
        monitor.progress(row, len(channels))
    return initial @ state_values, losses


def _compute_hitting_probabilities(
    system: Transient, initial: Array, transient_mask: Array, states: Array, monitor: SolveMonitor
) -> Array:
    """Return the probability of visiting each of the transient `states`, with one factorization.

    It is the expected number of visits from `initial`, divided by that from the state itself,
    which is a diagonal entry of the fundamental matrix.
    """
    system_size = int(transient_mask.sum())
    system_indices = (np.cumsum(transient_mask) - 1)[states]
    probabilities: Array = system.visits(initial[transient_mask])[system_indices]
    block_size = max(_MAX_BLOCK_ENTRIES // max(system_size, 1), 1)
    for start in range(0, len(states), block_size):
        block = slice(start, start + block_size)
        indices = system_indices[block]
        unit_vectors = (np.arange(system_size)[:, None] == indices).astype(int)
        probabilities[block] /= system.totals(unit_vectors)[indices, np.arange(len(indices))]
        monitor.progress(start, len(states))
    return probabilities
