"""Integer alias tables, which sample a transition with one random number and one comparison.

A row with k transitions has k slots. A draw selects a slot, and the slot's threshold then
selects either its primary target or its alias. Only nonzero entries have slots, so a transition
of probability 0 is never sampled, and dense and sparse storage give the same table.

A slot has 64 bits: the threshold in the high bits, and the alias in the low `alias_bits` bits,
as many as the state count needs. Probabilities have a resolution of 2^(alias_bits - 64): 4e-19
for 3 states, and 1e-13 for a million.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.jit import Kernel
from markovkit.numerics.thread_pool import in_slices


class AliasTable(NamedTuple):
    """The alias tables of all rows of a transition matrix, in CSR layout."""

    indptr: Array
    targets: Array
    slots: Array
    alias_bits: np.uint64
    # The state count if no entry is zero, else 0. If set, `indptr` and `targets` are not read.
    dense_row_length: np.uint64


def alias_table(matrix: Sparse) -> AliasTable:
    """Build the table for `matrix`, whose rows must sum to 1, in one pass over its entries."""
    row_count, column_count = matrix.shape
    entry_count = len(matrix.data)
    # The extra bit keeps the total integer weight of a row below 2^63.
    alias_bits = column_count.bit_length() + 1
    is_dense = entry_count == row_count * column_count
    table = AliasTable(
        indptr=matrix.indptr.astype(np.uint32 if entry_count < 2**32 else np.uint64),
        targets=matrix.indices.view(np.uint32),
        slots=np.empty(entry_count, np.uint64),
        alias_bits=np.uint64(alias_bits),
        dense_row_length=np.uint64(column_count if is_dense else 0),
    )
    # `memoryview` needs aligned values whose dtype has no explicit byte order.
    probabilities = np.require(matrix.data, np.float64, "A").view(np.float64)
    max_row_length = int(np.diff(matrix.indptr).max())
    fill_slots = _FILL_SLOTS.select_implementation(entry_count)

    def fill_rows(start: int, stop: int) -> None:
        indptr = matrix.indptr[start : stop + 1]
        weights = np.empty(max_row_length, np.int64)
        small_queue = np.empty(max_row_length + 1, np.uint32)
        large_queue = np.empty(max_row_length + 1, np.uint32)
        arrays = (indptr, table.targets, probabilities, table.slots)
        fill_slots((*arrays, weights, small_queue, large_queue), alias_bits, np.uint64)

    in_slices(fill_rows, row_count, entry_count)
    return table


def locate_slot(table: AliasTable, state: Any, random_bits: Any) -> tuple[Any, Any, Any]:
    """Return the slot that `random_bits` selects in the row of `state`.

    The result is the slot's index in the table, its index within the row, and the fractional
    part of the draw in 64-bit fixed point. Pass all three to `resolve_slot`. Both functions take
    and return uint64 scalars or arrays.
    """
    if table.dense_row_length:
        row_start = state * table.dense_row_length
        row_length = table.dense_row_length
    else:
        row_start = np.uint64(table.indptr[state])
        row_length = np.uint64(table.indptr[state + np.uint64(1)]) - row_start
    scaled_draw = (random_bits >> table.alias_bits) * row_length
    column = scaled_draw >> (np.uint64(64) - table.alias_bits)
    return row_start + column, column, scaled_draw << table.alias_bits


def resolve_slot(table: AliasTable, slot_index: Any, column: Any, fraction: Any) -> Any:
    """Return the primary target if `fraction` is below the slot's threshold, else the alias."""
    slot = table.slots[slot_index]
    primary = column if table.dense_row_length else np.uint64(table.targets[slot_index])
    alias_mask = (np.uint64(1) << table.alias_bits) - np.uint64(1)
    alias = slot & alias_mask
    # Selecting by multiplication avoids an unpredictable branch.
    return alias + (primary - alias) * np.uint64((fraction | alias_mask) < slot)


def _fill_slots(arrays: tuple[Any, ...], alias_bits: int, unsigned: Callable[[Any], Any]) -> None:
    """Fill the slots by Vose's method.

    Each index is written to both queues and only one tail advances, because a branch here would
    be unpredictable. `unsigned` converts to the type of indices and slots: with an unsigned type,
    Numba omits its checks for negative indices.
    """
    indptr, targets, probabilities, slots, weights, small_queue, large_queue = arrays
    slot_capacity = 1 << (64 - alias_bits)
    threshold_shift, zero, one = unsigned(alias_bits), unsigned(0), unsigned(1)
    for row in range(len(indptr) - 1):
        row_start = unsigned(indptr[row])
        row_length = indptr[row + 1] - indptr[row]
        scale = float(row_length) * float(slot_capacity)
        small_tail = large_tail = zero
        for signed_column in range(row_length):
            column = unsigned(signed_column)
            weights[column] = weight = int(probabilities[row_start + column] * scale)
            # A slot's alias is its primary target until another is assigned.
            slots[row_start + column] = targets[row_start + column]
            small_queue[small_tail] = large_queue[large_tail] = column
            is_small = unsigned(weight < slot_capacity)
            small_tail += is_small
            large_tail += one - is_small
        small_head = large_head = zero
        while small_head < small_tail and large_head < large_tail:
            small, large = small_queue[small_head], large_queue[large_head]
            threshold = unsigned(weights[small]) << threshold_shift
            slots[row_start + small] = threshold | targets[row_start + large]
            weights[large] = weight = weights[large] - (slot_capacity - weights[small])
            small_queue[small_tail] = large
            is_small = unsigned(weight < slot_capacity)
            small_tail += is_small
            large_head += is_small
            small_head += one


def _fill_slots_interpreted(
    arrays: tuple[Any, ...], alias_bits: int, unsigned: Callable[[Any], Any]
) -> None:
    """Run `_fill_slots` on Python's integers, which the interpreter adds faster than NumPy's."""
    _fill_slots(tuple(map(memoryview, arrays)), alias_bits, int)


_FILL_SLOTS = Kernel(_fill_slots, fallback=_fill_slots_interpreted)
