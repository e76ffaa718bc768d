"""`sample: paths` in continuous time, by the Gillespie algorithm."""

import math
from itertools import pairwise

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    GAMMA,
    AliasTable,
    Array,
    Kernel,
    Reaching,
    alias_table,
    as_number_array,
    compute_offsets,
    locate_slot,
    mix_bits,
    resolve_slot,
    solving,
    state_mask,
)
from markovkit_continuous.continuous_chain import ContinuousChain, Time
from markovkit_continuous.exposure import CensoredPaths

MAX_LENGTH = 10_000_000
_BYTES_PER_JUMP = 64
_MICROSECONDS_PER_JUMP = 20
_PILOT_LENGTH = 1_000


@attrs.frozen
class PathsResult:
    paths: mk.Paths
    times: list[Array]

    def as_sequences(self) -> mk.Paths:
        return self.paths


@attrs.frozen(kw_only=True)
class RandomPaths(mk.Sampler[ContinuousChain, PathsResult]):
    """Simulated sample paths in continuous time: the states visited, and their entry "times".

    A path stops at the first of its limits, or in an absorbing state. Increasing the number or
    the length of the paths leaves the earlier draws unchanged.

    Options:
        start: A state or a distribution.
        duration: The time at which a path stops.
        length: The maximum number of states in a path, the first included.
        until: States at which a path stops.
        count: The number of paths.
    """

    start: mk.Start | None = None
    duration: Time | None = None
    length: mk.Positive | None = None
    until: tuple[mk.State, ...] = ()
    count: mk.Positive = 1

    def sample(self, chain: ContinuousChain, context: mk.Context) -> PathsResult:
        mk.require_memory(4 * _BYTES_PER_JUMP * self.count, f"{self.count:,} paths")
        start = chain.initial(self.start, context.note)
        stop_mask = state_mask(chain, self.until, "until")
        exit_rates = np.where(stop_mask, 0.0, as_number_array(chain.exit_rates, False))
        if self.duration is None and self.length is None:
            _require_termination(chain, start, exit_rates == 0, context)
        initial_sampler = mk.RandomPaths(start=start, length=1, count=self.count)
        simulator = _PathSimulator(
            table=alias_table(chain.jump_chain.sparse_matrix),
            exit_rates=exit_rates,
            duration=math.inf if self.duration is None else float(self.duration),
            initial_states=initial_sampler.sample(chain.jump_chain, context).paths.codes,
            seeds=context.stream.child("moves").derive_seeds(np.arange(self.count)),
            lengths=np.zeros(self.count, np.int64),
            censored_mask=np.zeros(self.count, bool),
        )
        # Paths are simulated twice: to measure their lengths, and then to record them.
        max_length = min(self.length or MAX_LENGTH + 1, MAX_LENGTH + 1)
        simulator.measure_lengths(max_length, context)
        offsets = compute_offsets(simulator.lengths)
        codes, times = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
        simulator.simulate_paths(slice(None), max_length, len(codes), codes, times)
        paths = CensoredPaths(chain.states, codes, offsets, times=times)
        paths.censored_mask, paths.duration = simulator.censored_mask, simulator.duration
        return PathsResult(paths, [times[begin:end] for begin, end in pairwise(offsets.tolist())])


def _require_termination(
    chain: ContinuousChain, start: Array, stop_mask: Array, context: mk.Context
) -> None:
    with solving(context, report=False) as monitor:
        almost_sure_mask = Reaching(chain.sparse_matrix, stop_mask, monitor).almost_sure_mask
    if not almost_sure_mask[start > 0].all():
        raise mk.InputError("a path may never stop", hint='set "duration" or "length"')


@attrs.frozen(eq=False, kw_only=True)
class _PathSimulator:
    """The kernel's inputs, and its outputs `lengths` and `censored_mask`, for each path."""

    table: AliasTable
    exit_rates: Array
    duration: float
    initial_states: Array
    seeds: Array
    lengths: Array
    censored_mask: Array

    def measure_lengths(self, max_length: int, context: mk.Context) -> None:
        """Fill `lengths` in growing batches. Each predicts the time and memory of the rest."""
        path_count, no_output = len(self.seeds), (np.zeros(0, np.int32), np.zeros(0))
        self.simulate_paths(slice(1), min(max_length, _PILOT_LENGTH), 5, *no_output)
        mean_length = int(self.lengths[0]) if self.lengths[0] < _PILOT_LENGTH else max_length
        measured_count = 0
        while measured_count < path_count:
            batch = slice(measured_count, min(4 * measured_count + 1, path_count))
            expected_jumps = mean_length * (batch.stop - batch.start)
            self.simulate_paths(batch, max_length, expected_jumps, *no_output)
            if self.lengths[batch].max() > MAX_LENGTH:
                raise mk.InputError(
                    f"a path has at most {MAX_LENGTH:,} states",
                    hint='decrease "duration" or "length"',
                )
            measured_count = batch.stop
            mean_length = math.ceil(self.lengths[:measured_count].mean())
            if measured_count > 4:
                mk.require_memory(
                    _BYTES_PER_JUMP * mean_length * path_count, f"{path_count:,} paths"
                )
            context.progress(measured_count, path_count)

    def simulate_paths(
        self, batch: slice, max_length: int, expected_jumps: int, codes: Array, times: Array
    ) -> None:
        kernel = _SIMULATION_KERNEL.select_implementation(_MICROSECONDS_PER_JUMP * expected_jumps)
        inputs = self.seeds[batch], self.initial_states[batch]
        outputs = self.lengths[batch], self.censored_mask[batch], codes, times
        kernel(self.table, self.exit_rates, self.duration, max_length, *inputs, *outputs)


def _simulate_paths(
    table: AliasTable,
    exit_rates: Array,
    duration: float,
    max_length: int,
    seeds: Array,
    initial_states: Array,
    lengths: Array,
    censored_mask: Array,
    codes: Array,
    times: Array,
) -> None:
    """Each jump takes two draws: its sojourn time, then its target. Empty `codes` stay empty."""
    position = 0
    for path in range(len(seeds)):
        seed, state = seeds[path], np.uint64(initial_states[path])
        time, length = 0.0, 0
        while time <= duration:
            if len(codes):
                codes[position], times[position] = state, time
            position += 1
            length += 1
            if length == max_length or exit_rates[state] == 0:
                break
            uniform = (float(mix_bits(seed + GAMMA) >> np.uint64(12)) + 0.5) * 2.0**-52
            time -= math.log(uniform) / exit_rates[state]
            seed = seed + GAMMA + GAMMA
            slot, column, fraction = locate_slot(table, state, mix_bits(seed))
            state = resolve_slot(table, slot, column, fraction)
        lengths[path] = length
        censored_mask[path] = time > duration


_SIMULATION_KERNEL = Kernel(_simulate_paths, mix_bits, locate_slot, resolve_slot)
