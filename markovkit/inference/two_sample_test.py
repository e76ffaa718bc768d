"""A test of whether the data of two fitted chains have the same transition probabilities."""

from itertools import islice

import attrs
import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.special import xlogy

from markovkit.data.sequences import Sequences
from markovkit.data.states import States
from markovkit.inference.count_fit import get_count_fit
from markovkit.inference.transition_counts import CountSource
from markovkit.models.discrete_chain import Chain
from markovkit.numerics.arrays import Array, compute_offsets
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.random.splitmix64 import Stream
from markovkit.numerics.statistics.g_test import GTest, run_independence_test
from markovkit.numerics.statistics.order_selection import ObservedTransitions
from markovkit.numerics.statistics.transition_counting import factorize_keys

_PERMUTATION_COUNT = 999
# With fewer sequences in a sample, their permutations cannot give a small p-value.
_MIN_SEQUENCE_COUNT = 10
_MAX_BATCH_ENTRIES = 1 << 20


def run_two_sample_test(
    chains: tuple[Chain, Chain], counts: tuple[Sparse, Sparse], stream: Stream
) -> GTest:
    """Test whether the next state is independent of the sample, conditional on the history.

    `chains` have the same order, and `counts` are their observed transitions. States are matched
    by label. If both samples have many sequences, the p-value comes from permuting whole
    sequences, so it stays valid when the transitions within a sequence are dependent.
    """
    histories = _merge_states(*(chain.states for chain in chains))
    base_states = _merge_states(*(chain.base_mapping[0] for chain in chains))
    samples = []
    for index, (chain, sample) in enumerate(zip(chains, counts, strict=True)):
        own_base_states, base_indices = chain.base_mapping
        sources = histories.get_indices(chain.states)[sample.row_indices]
        targets = base_states.get_indices(own_base_states)[base_indices[sample.indices]]
        samples.append((sources, np.full(len(sources), index), targets, sample.data))
    sources, sample_indices, targets, weights = map(np.concatenate, zip(*samples, strict=True))
    test = run_independence_test(sources, sample_indices, targets, weights, stream)

    first, second = (get_count_fit(chain).source for chain in chains)
    if first is None or second is None or not _are_exchangeable(first, second):
        return test
    p_value = _run_permutation_test(first, second, chains[0].order, stream.child("sequences"))
    return test if p_value is None else attrs.evolve(test, p_value=p_value, is_approximate=False)


def _merge_states(*spaces: States) -> States:
    return States(dict.fromkeys(name for space in spaces for name in space.names))


def _are_exchangeable(first: CountSource, second: CountSource) -> bool:
    """Return whether both samples are unweighted and were counted with the same options."""
    return (
        first.data.weights is None
        and second.data.weights is None
        and first.counter.ends == second.counter.ends
        and set(first.counter.absorbing) == set(second.counter.absorbing)
    )


def _run_permutation_test(
    first: CountSource, second: CountSource, order: int, stream: Stream
) -> float | None:
    """Return the p-value of G over permutations of the sequences, or None if they are too few."""
    first_count, second_count = (
        len(np.unique(source.extract_transitions(order).select_with_history(order).sequence_starts))
        for source in (first, second)
    )
    if min(first_count, second_count) < _MIN_SEQUENCE_COUNT:
        return None
    transitions = _pool_transitions(first, second).select_with_history(order)
    history_codes = next(islice(transitions.iterate_histories(), order, None))
    first_transitions, cells = factorize_keys(
        history_codes * transitions.state_count + transitions.get_lagged_states(0)
    )
    _, sequence_indices = factorize_keys(transitions.sequence_starts)
    cell_counts = csr_array((transitions.weights, (cells, sequence_indices)))
    cell_count, sequence_count = cell_counts.shape
    cells_by_history = csr_array(
        (np.ones(cell_count), (history_codes[first_transitions], np.arange(cell_count)))
    )
    pooled_counts = cell_counts.sum(axis=1)[:, None]

    def compute_log_likelihoods(first_sample_masks: Array) -> Array:
        """Return the log-likelihood of two separate fits, for each row. G is linear in it."""
        first_counts = cell_counts @ first_sample_masks.T.astype(np.float64, order="C")
        log_likelihoods = np.zeros(len(first_sample_masks))
        for counts in (first_counts, pooled_counts - first_counts):
            totals = cells_by_history @ counts
            log_likelihoods += xlogy(counts, counts).sum(axis=0) - xlogy(totals, totals).sum(axis=0)
        return log_likelihoods

    (observed,) = compute_log_likelihoods(np.arange(sequence_count)[None] < first_count)
    threshold = observed - 1e-12 * abs(observed) - 1e-9
    batch_size = max(_MAX_BATCH_ENTRIES // max(cell_count, sequence_count), 1)
    tail_count = 0
    for start in range(0, _PERMUTATION_COUNT, batch_size):
        row_count = min(batch_size, _PERMUTATION_COUNT - start)
        keys = stream.bits(row_count * sequence_count, first=start * sequence_count)
        keys = keys.reshape(row_count, sequence_count)
        masks = keys < np.partition(keys, first_count)[:, first_count, None]
        tail_count += int(np.count_nonzero(compute_log_likelihoods(masks) >= threshold))
    return (tail_count + 1) / (_PERMUTATION_COUNT + 1)


def _pool_transitions(first: CountSource, second: CountSource) -> ObservedTransitions:
    """Return the transitions of the sequences of `first`, followed by those of `second`."""
    declared_states = first.counter.space or States(())
    states = _merge_states(first.data.states, second.data.states, declared_states)
    logs = [source.data.reindex_states(states) for source in (first, second)]
    codes = np.concatenate([log.codes for log in logs])
    offsets = compute_offsets(np.concatenate([np.diff(log.offsets) for log in logs]))
    pooled = Sequences(states, codes, offsets)
    return attrs.evolve(first.counter, data=pooled, space=states).list_transitions()
