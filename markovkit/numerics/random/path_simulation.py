"""Simulation of many sample paths at once.

Each path has its own generator, so batching, chunking and threading never change a path.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.jit import Kernel
from markovkit.numerics.random.alias_table import AliasTable, locate_slot, resolve_slot
from markovkit.numerics.random.splitmix64 import GAMMA, advance_seeds, mix_bits
from markovkit.numerics.thread_pool import in_slices

# The number of paths interleaved in one loop, which hides the memory latency of each.
_LANE_COUNT = 32
_SEGMENT_COUNT = 4 * _LANE_COUNT
_MIN_SEGMENT_LENGTH = 256
_STEP_MICROSECONDS = 6
_MAX_CHUNK_ELEMENTS = 1 << 21


class PathChunk(NamedTuple):
    """A section of several paths.

    Row i of `states` continues the path with index `path_indices[i]` from `position`. Only its
    first `lengths[i]` entries belong to the path.
    """

    path_indices: Array
    position: int
    states: Array
    lengths: Array


def simulate_paths(table: AliasTable, seeds: Array, start_states: Array, output: Array) -> None:
    """Fill row i of `output` with the states that follow `start_states[i]`, using `seeds[i]`."""
    path_count, length = output.shape
    if path_count < _LANE_COUNT // 4 and length >= _MIN_SEGMENT_LENGTH * _SEGMENT_COUNT:
        for path in range(path_count):
            _simulate_long_path(table, seeds[path : path + 1], start_states[path], output[path])
    else:
        _simulate_batch(table, seeds, start_states, output)


def iterate_path_chunks(
    table: AliasTable,
    seeds: Array,
    start_states: Array,
    max_length: int,
    stop_mask: Array | None,
    alignment: int,
) -> Iterator[PathChunk]:
    """Yield the paths from `start_states` in chunks of bounded size.

    A path ends after `max_length` states, or at its first state in `stop_mask`. No chunk
    crosses a position that is a multiple of `alignment`.
    """
    path_indices = np.arange(len(seeds))
    position = 0
    states = start_states.astype(np.int32)[:, None]
    while True:
        lengths = np.full(len(path_indices), states.shape[1])
        active_mask = np.ones(len(path_indices), bool)
        if stop_mask is not None:
            hit_mask = stop_mask.take(states)
            first_hits = hit_mask.argmax(axis=1)
            active_mask = ~hit_mask[np.arange(len(path_indices)), first_hits]
            lengths = np.where(active_mask, lengths, first_hits + 1)
        yield PathChunk(path_indices, position, states, lengths)

        path_indices = path_indices[active_mask]
        last_states = states[active_mask, -1]
        position += states.shape[1]
        if position >= max_length or not len(path_indices):
            return
        chunk_length = min(
            max_length - position,
            alignment - position % alignment,
            max(_MAX_CHUNK_ELEMENTS // len(path_indices), 1),
        )
        if stop_mask is not None:
            # Chunks grow geometrically, so at most half of the simulated steps are discarded.
            chunk_length = min(chunk_length, position + 3)
        states = np.empty((len(path_indices), chunk_length), np.int32)
        simulate_paths(table, advance_seeds(seeds[path_indices], position - 1), last_states, states)


def _simulate_batch(table: AliasTable, seeds: Array, start_states: Array, output: Array) -> None:
    simulate_lanes = _SIMULATE_LANES.select_implementation(_STEP_MICROSECONDS * output.size)
    states = start_states.astype(np.uint64)

    def simulate_slice(start: int, stop: int) -> None:
        simulate_lanes(table, seeds[start:stop], states[start:stop], output[start:stop])

    in_slices(simulate_slice, len(output), output.size)


def _simulate_long_path(table: AliasTable, seed: Array, start_state: int, output: Array) -> None:
    """Simulate one path as parallel segments from speculative start states, then repair them.

    Two paths that use the same draws coincide after they first meet (coalescence), which takes
    a few steps on most chains. So only a prefix of each segment must be simulated again from
    its true start state.
    """
    # An odd length maps the lanes to different cache sets.
    segment_length = (len(output) // _SEGMENT_COUNT - 1) | 1
    segmented_length = _SEGMENT_COUNT * segment_length
    segment_seeds = advance_seeds(seed, np.arange(_SEGMENT_COUNT) * segment_length)
    segments = output[:segmented_length].reshape(_SEGMENT_COUNT, segment_length)
    _simulate_batch(table, segment_seeds, np.full(_SEGMENT_COUNT, start_state), segments)
    output[segmented_length:] = -1  # No state matches, so the repair simulates the whole tail.
    repair_segments = _REPAIR_SEGMENTS.select_implementation(_STEP_MICROSECONDS * len(output))
    repair_segments(table, seed[0], output, segment_length)


def _simulate_lanes(table: AliasTable, seeds: Array, states: Array, output: Array) -> None:
    path_count, length = output.shape
    bits = np.empty(_LANE_COUNT, np.uint64)
    slot_indices = np.empty(_LANE_COUNT, np.uint64)
    columns = np.empty(_LANE_COUNT, np.uint64)
    for start in range(0, path_count, _LANE_COUNT):
        lane_count = min(_LANE_COUNT, path_count - start)
        lane_seeds = seeds[start : start + lane_count]
        lane_states = states[start : start + lane_count]
        lane_output = output[start : start + lane_count]
        counter = np.uint64(0)
        for step in range(length):
            counter += GAMMA
            # Three short loops keep more memory loads in flight than one long loop.
            for lane in range(lane_count):
                bits[lane] = mix_bits(lane_seeds[lane] + counter)
            for lane in range(lane_count):
                slot_indices[lane], columns[lane], bits[lane] = locate_slot(
                    table, lane_states[lane], bits[lane]
                )
            for lane in range(lane_count):
                lane_states[lane] = resolve_slot(
                    table, slot_indices[lane], columns[lane], bits[lane]
                )
                lane_output[lane, step] = lane_states[lane]


def _repair_segments(table: AliasTable, seed: np.uint64, path: Array, segment_length: int) -> None:
    """Simulate each segment from its true start state until it meets the speculative path."""
    for start in range(segment_length, len(path), segment_length):
        state = np.uint64(path[start - 1])
        for step in range(start, min(start + segment_length, len(path))):
            bits = mix_bits(seed + np.uint64(step + 1) * GAMMA)
            slot_index, column, fraction = locate_slot(table, state, bits)
            state = resolve_slot(table, slot_index, column, fraction)
            if path[step] == np.int32(state):
                break
            path[step] = state


_SIMULATE_LANES = Kernel(_simulate_lanes, mix_bits, locate_slot, resolve_slot)
_REPAIR_SEGMENTS = Kernel(_repair_segments, mix_bits, locate_slot, resolve_slot)
