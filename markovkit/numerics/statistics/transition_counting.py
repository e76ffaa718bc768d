"""Counting of transitions and n-grams in concatenated sequences of state indices.

Sequence i is `codes[offsets[i]:offsets[i + 1]]`. The code `GAP` marks a missing observation.
"""

from collections.abc import Iterator

import numpy as np

from markovkit.numerics.arrays import Array, is_exact
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.jit import Kernel
from markovkit.numerics.thread_pool import in_slices

GAP = -1
_CHUNK_SIZE = 1 << 17  # The keys of one chunk fit in the cache.


def count_moves(
    codes: Array, offsets: Array, state_count: int, weights: Array | None = None
) -> Sparse:
    """Return the transition count matrix. A transition has the weight of its target observation."""
    # Row 0 and column 0 collect the pairs that include a gap or span two sequences.
    stride = state_count + 1
    cell_count = stride * stride
    pair_count = max(len(codes) - 1, 0)

    def encode_pairs(start: int, stop: int, dtype: type = np.int64) -> Array:
        keys: Array = np.multiply(codes[start:stop], stride, dtype=dtype)
        keys += codes[start + 1 : stop + 1]
        keys += stride + 1
        first_sequence, stop_sequence = np.searchsorted(offsets, (start + 1, stop + 1))
        keys[offsets[first_sequence:stop_sequence] - 1 - start] = 0
        return keys

    if cell_count <= max(pair_count, _CHUNK_SIZE) and (weights is None or not is_exact(weights)):
        key_dtype = np.int32 if cell_count < 2**31 else np.int64
        if weights is None:
            increment_counts = _INCREMENT_COUNTS.select_implementation(pair_count / 500)

        def count_slice(start: int, stop: int) -> Array:
            table = np.zeros(cell_count, np.int64 if weights is None else np.float64)
            for chunk_start in range(start, stop, _CHUNK_SIZE):
                chunk_stop = min(chunk_start + _CHUNK_SIZE, stop)
                keys = encode_pairs(chunk_start, chunk_stop, key_dtype)
                if weights is None:
                    increment_counts(table, keys, 1)
                else:
                    chunk_weights = weights[chunk_start + 1 : chunk_stop + 1]
                    np.add.at(table, keys, chunk_weights.astype(np.float64))
            return table

        # A float sum depends on its order, so weighted counts use one thread.
        parallel_element_count = pair_count if weights is None else 0
        table = np.sum(in_slices(count_slice, pair_count, parallel_element_count), axis=0)
        return Sparse.from_matrix(table.reshape(stride, stride)[1:, 1:])

    if weights is not None:
        rows, columns = np.divmod(encode_pairs(0, pair_count), stride)
        valid_mask = (rows > 0) & (columns > 0)
        shape = (state_count, state_count)
        return Sparse.from_entries(
            rows[valid_mask] - 1, columns[valid_mask] - 1, weights[1:][valid_mask], shape
        )

    keys, counts = _count_distinct_keys(encode_pairs(0, pair_count))
    valid_mask = (keys > stride) & (keys % stride > 0)
    if not valid_mask.all():
        keys, counts = keys[valid_mask], counts[valid_mask]
    indptr = np.searchsorted(keys, np.arange(1, stride + 1) * stride)
    keys %= stride
    return Sparse(indptr, keys.astype(np.int32) - 1, counts, state_count)


def _increment_counts(counts: Array, keys: Array, increment: int) -> None:
    for index in range(len(keys)):
        counts[np.uint64(keys[index])] += increment


_INCREMENT_COUNTS = Kernel(_increment_counts, fallback=np.add.at)


def _count_distinct_keys(keys: Array) -> tuple[Array, Array]:
    """Return the distinct keys and their counts, in half the memory of `np.unique`.

    `keys` is sorted in place.
    """
    keys.sort()
    is_boundary = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_boundary[1:-1])
    keys = keys[is_boundary[:-1]]  # Rebinding releases the input before the next allocation.
    return keys, np.diff(np.flatnonzero(is_boundary))


def factorize_keys(keys: Array, overwrite_input: bool = False) -> tuple[Array, Array]:
    """Return the first index of each distinct key, and a code for each element of `keys`.

    Codes are assigned in order of first appearance. A negative key is a gap, and has the code
    `GAP`. If `overwrite_input`, `keys` may be used as workspace.
    """
    key_range = int(keys.max(initial=0)) + 1
    if key_range > 4 * len(keys) + _CHUNK_SIZE:
        if (key_range + 1).bit_length() + len(keys).bit_length() < 63:
            return _factorize_by_sorting(keys.astype(np.int64, copy=not overwrite_input))
        distinct_keys, ranks = np.unique(keys, return_inverse=True)
        keys = np.where(keys < 0, GAP, ranks)
        key_range = len(distinct_keys)
    first_index_by_key = np.full(key_range + 1, len(keys))  # The last entry is for gaps.
    np.minimum.at(first_index_by_key, keys, np.arange(len(keys)))
    first_index_by_key = first_index_by_key[:-1]
    first_indices = np.sort(first_index_by_key[first_index_by_key < len(keys)])
    code_by_key = np.full(key_range + 1, GAP, np.int32)
    code_by_key[keys[first_indices]] = np.arange(len(first_indices))
    return first_indices, code_by_key[keys]


def _factorize_by_sorting(keys: Array) -> tuple[Array, Array]:
    """Sort each key with its index in its low bits, several times faster than `argsort`."""
    index_bits = len(keys).bit_length()
    keys <<= index_bits
    for chunk in iterate_chunks(len(keys)):
        keys[chunk] |= np.arange(chunk.start, chunk.stop)
    keys.sort()
    packed_keys = keys[np.searchsorted(keys, 0) :]  # without the gaps
    is_first = np.ones(len(packed_keys), bool)
    for chunk in iterate_chunks(len(packed_keys) - 1):
        is_first[1:][chunk] = (packed_keys[1:][chunk] ^ packed_keys[chunk]) >> index_bits
    permutation = np.bitwise_and(packed_keys, (1 << index_bits) - 1, out=packed_keys)

    codes = np.full(len(keys), GAP, np.int32)
    first_indices = permutation[is_first]
    first_indices.sort()
    codes[first_indices] = np.arange(len(first_indices), dtype=np.int32)
    # Copy the code of each key's first occurrence to the rest of its run.
    previous_code = GAP
    for chunk in iterate_chunks(len(permutation)):
        run_codes = np.append(previous_code, codes[permutation[chunk][is_first[chunk]]])
        codes[permutation[chunk]] = run_codes[np.cumsum(is_first[chunk])]
        previous_code = run_codes[-1]
    return first_indices, codes


def iterate_chunks(length: int) -> Iterator[slice]:
    """Yield slices that partition `range(length)`, to keep temporary arrays small."""
    return (
        slice(start, min(start + _CHUNK_SIZE, length)) for start in range(0, length, _CHUNK_SIZE)
    )


def histories(
    codes: Array, offsets: Array, state_count: int, order: int, padded: bool = False
) -> tuple[Array, Array]:
    """Return the distinct n-grams of `order` states, and the index of the one ending at each code.

    The index is `GAP` for an incomplete n-gram. If `padded`, each sequence is padded on the left
    with its first state.
    """
    starts = offsets[:-1][offsets[:-1] < len(codes)]
    first_indices, ngram_indices = factorize_keys(
        _encode_ngrams(codes, starts, state_count, order, padded), overwrite_input=True
    )
    ngrams = np.empty((len(first_indices), order), codes.dtype)
    relative_positions = np.arange(1 - order, 1)[:, None]
    for chunk in iterate_chunks(len(first_indices)):
        ends = first_indices[chunk]
        sequence_starts = starts[np.searchsorted(starts, ends, "right") - 1]
        ngrams[chunk] = codes[np.maximum(ends + relative_positions, sequence_starts)].T
    return ngrams, ngram_indices


def _encode_ngrams(
    codes: Array, starts: Array, state_count: int, order: int, padded: bool
) -> Array:
    """Return an integer key for the n-gram that ends at each code, or `GAP` if it is incomplete."""
    keys = codes.astype(np.int64)
    key_range = state_count
    lagged_codes = codes
    incomplete_mask = codes < 0
    for _ in range(order - 1):
        if key_range * state_count >= 2**62:  # Renumber the keys before they overflow.
            first_indices, keys[:] = factorize_keys(keys, overwrite_input=True)
            key_range = len(first_indices)
        lagged_codes = np.roll(lagged_codes, 1)
        lagged_codes[starts] = codes[starts] if padded else GAP
        incomplete_mask |= lagged_codes < 0
        keys *= state_count
        keys += lagged_codes
        keys[incomplete_mask] = GAP
        key_range *= state_count
    return keys


def find_first_observations(codes: Array, offsets: Array) -> Array:
    """Return the index of the first code that is not a gap, for each sequence that has one."""
    nonempty_mask = offsets[1:] > offsets[:-1]
    first_indices = offsets[:-1][nonempty_mask]
    stops = offsets[1:][nonempty_mask]
    if (codes[first_indices] == GAP).any():
        observed_indices = np.append(np.flatnonzero(codes != GAP), len(codes))
        first_indices = observed_indices[np.searchsorted(observed_indices, first_indices)]
    valid_indices: Array = first_indices[first_indices < stops]
    return valid_indices
