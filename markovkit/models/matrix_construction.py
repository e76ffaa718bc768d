"""Conversion of nested mappings (`{source: {target: value}}`) and lists of rows to matrices."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from markovkit.component.batch_partition import limit_batch_size, resolve_mask
from markovkit.component.context import Context
from markovkit.component.option_types import Number
from markovkit.component.vectorization import stack_numbers
from markovkit.data.states import Histories, State, States, format_label
from markovkit.errors import ErrorCollector, InputError, blame, quoted
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.csr_matrix import Sparse
lazy from markovkit.numerics.sparse_batch import SparseBatch

# A matrix with at most this many states is stored dense, whatever its density.
_MAX_SMALL_MATRIX_STATES = 64


def label_rows[T](
    rows: Sequence[Sequence[T]], states: States | None, axis_name: str
) -> dict[State, dict[State, T]]:
    """Return `rows` as `{source: {target: value}}`.

    `states` defaults to 0, 1, 2... `axis_name` is "row" or "column", for error messages.
    """
    states = States(range(len(rows))) if states is None else states
    if len(rows) != len(states) or not rows:
        raise InputError(
            f"expected {len(states) or 'one or more'} {axis_name}s, one for each state, "
            f"got {len(rows)}"
        )
    for row_index, row in enumerate(rows):
        if len(row) != len(states):
            raise InputError(
                f"{axis_name} {quoted(states[row_index])} has {len(row)} entries, "
                f"expected {len(states)}, one for each state",
                row_index,
            )
    return {
        state: dict(zip(states, row, strict=True)) for state, row in zip(states, rows, strict=True)
    }


def resolve_declared_states(states: Iterable[object] | None, space: States | None) -> States | None:
    """Return the state space that the option `states` or `space` declares, or None."""
    if states is not None and space is not None:
        raise InputError('set "states" or "space", not both', "space")
    with blame("states"):
        return space if states is None else States(states)


def resolve_target_index(states: States, source_index: int, target: Hashable) -> int:
    """Return the index of a transition's `target`. For histories, it may be the next base state."""
    if not isinstance(states, Histories):
        return states.index(target)
    history_suffix = [states.base[code] for code in states.codes[source_index, 1:]]
    if target in states.base:
        return states.index([*history_suffix, target])
    target_index = states.index(target)
    next_base_state = states.base[states.codes[target_index, -1]]
    if target_index != states.find_index([*history_suffix, next_base_state]):
        raise InputError(
            f"the history {quoted(states[target_index])} cannot follow "
            f"{quoted(states[source_index])}"
        )
    return target_index


def index_row[K: Hashable, T](
    states: States, source_index: int, row: Mapping[K, T]
) -> dict[int, T]:
    """Return `row` keyed by target index instead of target label."""
    indexed_row: dict[int, T] = {}
    for target, value in row.items():
        with blame(target):
            target_index = resolve_target_index(states, source_index, target)
            if target_index in indexed_row:
                raise InputError(f"duplicate entry for the state {quoted(format_label(target))}")
            indexed_row[target_index] = value
    return indexed_row


def build_sparse_matrix[R: Hashable, K: Hashable](
    states: States, rows: Mapping[R, Mapping[K, Number]], exact: bool
) -> Sparse:
    """Return the square matrix of `rows`, with fractions if `exact`. Omitted entries are 0.

    If an entry is an array with a value for each point, the result is a `SparseBatch`.
    """
    row_indices: list[int] = []
    column_indices: list[int] = []
    values: list[Number] = []
    visited_sources = set()
    collector = ErrorCollector()
    for source, row in rows.items():
        with collector.collect_errors(), blame(source):
            source_index = states.index(source)
            if source_index in visited_sources:
                raise InputError(f"duplicate row for the state {quoted(states[source_index])}")
            visited_sources.add(source_index)
            # A zero entry needs validation only if its label is unknown.
            entries = {
                key: value
                for key, value in row.items()
                if isinstance(value, np.ndarray) or value or key not in states
            }
            indexed_row = index_row(states, source_index, entries)
            row_indices += [source_index] * len(indexed_row)
            column_indices += indexed_row
            values += indexed_row.values()
    collector.raise_errors()
    point_count = _find_point_count(values)
    if point_count is not None:
        limit_batch_size(point_count, len(values))
    return assemble_matrix(
        np.array(row_indices, np.int64),
        np.array(column_indices, np.int64),
        as_number_array(values, exact) if point_count is None else stack_numbers(values),
        len(states),
    )


def _find_point_count(values: Iterable[object]) -> int | None:
    return next((len(value) for value in values if isinstance(value, np.ndarray)), None)


def assemble_matrix(rows: Array, columns: Array, values: Array, state_count: int) -> Sparse:
    """Return a square matrix from coordinate entries, summing duplicates and omitting zeros.

    If `values` has an axis of points, the batch is split into groups with equal sparsity patterns.
    """
    shape = (state_count, state_count)
    if values.ndim == 1:
        return Sparse.from_entries(rows, columns, values, shape)
    matrix = SparseBatch.from_entries(rows, columns, values, shape)
    return matrix.select_entries(resolve_mask(matrix.data != 0))


def should_use_fractions(values: Iterable[object], context: Context) -> bool:
    """Return whether `context.exact` is set and none of `values` is a float."""
    if context.exact and any(isinstance(value, float) for value in values):
        context.note("some probabilities are not rational, so this chain uses floats")
        return False
    return context.exact


def select_storage(matrix: Sparse) -> Array | Sparse:
    """Return `matrix` as a dense array if it is small or over a quarter of it is nonzero."""
    state_count = matrix.column_count
    if state_count <= _MAX_SMALL_MATRIX_STATES or 4 * len(matrix.data) > state_count**2:
        return matrix.to_dense()
    return matrix
