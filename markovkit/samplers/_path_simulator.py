"""The options and the path simulator that the samplers share."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import attrs
import numpy as np

from markovkit.component.context import Context
from markovkit.component.option_types import Positive, Start
from markovkit.data.sequences import Paths
from markovkit.data.states import END, State
from markovkit.errors import InputError, listed
from markovkit.limits import require_memory
from markovkit.models.discrete_chain import Chain
from markovkit.numerics.arrays import Array, compute_offsets
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import classes
from markovkit.numerics.random.alias_table import AliasTable, alias_table
from markovkit.numerics.random.path_simulation import PathChunk, iterate_path_chunks, simulate_paths
from markovkit.numerics.random.splitmix64 import advance_seeds
lazy from markovkit.models.state_selection import state_mask

# The longest path that is simulated when "length" is not set.
_MAX_UNBOUNDED_LENGTH = 10_000_000
_PATHS_PER_BATCH = 1 << 16
# Without "length" the first batch is small, so that a path that does not stop is detected early.
_PATHS_IN_TRIAL_BATCH = 32
_MAX_FIXED_LENGTH_PATHS_PER_BATCH = 1 << 20
_STATES_PER_PROGRESS_REPORT = 1 << 26
_MEMORY_HINT = 'for state frequencies alone, use "sample: occupancy", which stores no paths'
# A small matrix keeps its alias table, which costs more to build than a short path to sample.
_MAX_CACHED_ENTRIES = 10_000
_alias_tables: WeakKeyDictionary[Sparse, AliasTable] = WeakKeyDictionary()


@attrs.frozen(kw_only=True)
class PathOptions:
    """The options of a sampler that simulates paths forward in time.

    Options:
        start: The initial state or distribution.
        length: The number of states in a path, including the first. With "until", the maximum.
        until: The states at which a path stops. On a chain fitted with "ends", and without
            "length", paths stop at "(end)".
        joint: Above order 1, report full histories instead of base states.
    """

    start: Start | None = None
    length: Positive | None = None
    until: tuple[State, ...] = ()
    joint: bool = False


class PathSimulator:
    """Simulates paths on the states of `chain`, with the probabilities in `transition_matrix`.

    Each path has its own generator: draw 0 selects the initial state, and draw t transition t.

    Attributes:
        states: The state space of the output, which is the base states unless `options.joint`.
        max_length: The maximum number of states in a path.
    """

    def __init__(
        self,
        chain: Chain,
        options: PathOptions,
        transition_matrix: Sparse,
        initial_distribution: Array,
        context: Context,
    ) -> None:
        self._context = context
        self.states = chain.states
        self._base_indices: Array | None = None
        if not options.joint and chain.base_mapping[0] is not chain.states:
            self.states, self._base_indices = chain.base_mapping
        self._stop_mask = _build_stop_mask(chain, options)
        self._is_unbounded = options.length is None
        self.max_length = options.length or _MAX_UNBOUNDED_LENGTH + 1
        if self._is_unbounded:
            assert self._stop_mask is not None
            _require_termination(chain, transition_matrix, initial_distribution, self._stop_mask)
        self._transition_table = _get_alias_table(transition_matrix)
        self._initial_states = initial_distribution.nonzero()[0].astype(np.int32)
        self._initial_table: AliasTable | None = None
        if len(self._initial_states) > 1:
            initial_probabilities = initial_distribution[self._initial_states]
            self._initial_table = alias_table(Sparse.from_matrix(initial_probabilities[None]))

    def iterate_chunks(self, path_count: int, time_boundary: int = 1 << 62) -> Iterator[PathChunk]:
        """Yield the paths in chunks of bounded size, as indices into `states`.

        No chunk crosses a position that is a multiple of `time_boundary`.
        """
        batch_start = 0
        batch_size = _PATHS_IN_TRIAL_BATCH if self._is_unbounded else _PATHS_PER_BATCH
        while batch_start < path_count:
            batch_stop = min(batch_start + batch_size, path_count)
            seeds, initial_states = self._sample_initial_states(batch_start, batch_stop)
            for chunk in iterate_path_chunks(
                self._transition_table,
                seeds,
                initial_states,
                self.max_length,
                self._stop_mask,
                time_boundary,
            ):
                path_indices, position, codes, lengths = chunk
                current_length = position + int(lengths.max())
                if self._is_unbounded and current_length > _MAX_UNBOUNDED_LENGTH:
                    raise InputError(
                        f"a path has not stopped after {_MAX_UNBOUNDED_LENGTH:,} states",
                        "until",
                        hint='set "length"',
                    )
                active_count = len(path_indices)
                finished_count = batch_stop - active_count
                self._context.progress(
                    finished_count * self.max_length + active_count * current_length,
                    path_count * self.max_length,
                )
                output_codes = self._map_to_output_codes(codes)
                yield PathChunk(path_indices + batch_start, position, output_codes, lengths)
            batch_start = batch_stop
            batch_size = _PATHS_PER_BATCH

    def sample_paths(self, path_count: int) -> Paths:
        if self._stop_mask is None:
            return self._sample_fixed_length_paths(path_count)
        return self._sample_stopped_paths(path_count)

    def _sample_fixed_length_paths(self, path_count: int) -> Paths:
        length = self.max_length
        bytes_per_state = 4 if self._base_indices is None else 16
        require_memory(
            path_count * (length * bytes_per_state + 8),
            f"{path_count:,} paths of {length:,} states",
            _MEMORY_HINT,
        )
        codes = np.empty((path_count, length), np.int32)
        paths_per_report = max(_STATES_PER_PROGRESS_REPORT // length, 1)
        batch_size = min(paths_per_report, _MAX_FIXED_LENGTH_PATHS_PER_BATCH)
        for batch_start in range(0, path_count, batch_size):
            batch = codes[batch_start : batch_start + batch_size]
            batch_stop = batch_start + len(batch)
            seeds, initial_states = self._sample_initial_states(batch_start, batch_stop)
            simulate_paths(self._transition_table, seeds, initial_states, batch[:, 1:])
            # Written last, so that the worker threads share the page faults of the new array.
            batch[:, 0] = initial_states
            self._context.progress(batch_stop, path_count)
        offsets = np.arange(path_count + 1) * length
        return Paths(self.states, self._map_to_output_codes(codes).ravel(), offsets)

    def _sample_stopped_paths(self, path_count: int) -> Paths:
        description = f"{path_count:,} paths"
        require_memory(40 * path_count, description, _MEMORY_HINT)
        path_lengths = np.zeros(path_count, np.int64)
        packed_chunks = []
        stored_value_count = 0
        started_count = 0
        for path_indices, position, padded_codes, lengths in self.iterate_chunks(path_count):
            path_lengths[path_indices] += lengths
            packed_codes = padded_codes[np.arange(padded_codes.shape[1]) < lengths[:, None]]
            packed_chunks.append((path_indices, position, packed_codes, lengths))
            stored_value_count += len(packed_codes) + 2 * len(path_indices)
            started_count = max(started_count, int(path_indices[-1]) + 1)
            # Extrapolate from the paths so far, to fail before the memory is exhausted.
            projected_bytes = 8 * stored_value_count * path_count // started_count
            require_memory(projected_bytes, description, _MEMORY_HINT)

        offsets = compute_offsets(path_lengths)
        codes = np.empty(offsets[-1], np.int32)
        for path_indices, position, packed_codes, lengths in packed_chunks:
            shifts = offsets[path_indices] + position - compute_offsets(lengths)[:-1]
            codes[np.repeat(shifts, lengths) + np.arange(len(packed_codes))] = packed_codes
        return Paths(self.states, codes, offsets)

    def _sample_initial_states(self, batch_start: int, batch_stop: int) -> tuple[Array, Array]:
        """Return the seeds of a range of paths, advanced past draw 0, and their initial states."""
        seeds = self._context.stream.derive_seeds(np.arange(batch_start, batch_stop))
        if self._initial_table is None:
            return advance_seeds(seeds, 1), self._initial_states.repeat(len(seeds))
        choices = np.zeros((len(seeds), 1), np.int32)
        simulate_paths(self._initial_table, seeds, choices[:, 0], choices)
        return advance_seeds(seeds, 1), self._initial_states[choices[:, 0]]

    def _map_to_output_codes(self, codes: Array) -> Array:
        if self._base_indices is None:
            return codes
        return self._base_indices.astype(np.int32, copy=False).take(codes)


def _get_alias_table(transition_matrix: Sparse) -> AliasTable:
    table = _alias_tables.get(transition_matrix)
    if table is None:
        table = alias_table(transition_matrix)
        if len(transition_matrix.data) <= _MAX_CACHED_ENTRIES:
            _alias_tables[transition_matrix] = table
    return table


def _build_stop_mask(chain: Chain, options: PathOptions) -> Array | None:
    """Return the mask of the states at which a path stops, or None if only "length" ends it."""
    if options.until:
        return state_mask(chain, options.until, "until")
    if options.length is not None:
        return None
    base_states, _ = chain.base_mapping
    if END not in base_states:
        raise InputError(
            "the paths have no stopping condition",
            hint='set "length" to a number of states, or "until" to the states at which to stop',
        )
    return state_mask(chain, (END,), "until")


def _require_termination(
    chain: Chain, transition_matrix: Sparse, initial_distribution: Array, stop_mask: Array
) -> None:
    """Raise an `InputError` unless a path reaches `stop_mask` with probability 1."""
    stopped_matrix = transition_matrix.select_entries(~stop_mask[transition_matrix.row_indices])
    decomposition = classes(stopped_matrix, np.flatnonzero(initial_distribution))
    # An unreachable state has class index -1, which selects the appended False.
    recurrent_mask = np.append(decomposition.closed_mask, False)[decomposition.class_indices]
    nonterminating_indices = np.flatnonzero(recurrent_mask & ~stop_mask)
    if len(nonterminating_indices):
        examples = listed(chain.states.select_states(nonterminating_indices[:6]), 5)
        raise InputError(
            f"a path may never stop, because it can enter the recurrent states {examples}",
            "until",
            hint='add them to "until", or set "length"',
        )
