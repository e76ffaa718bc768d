"""Sampling of paths conditioned on their final state, in log space to avoid underflow."""

import numpy as np

from markovkit.numerics.arrays import Array, ProgressCallback
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.jit import Kernel

_ENTRIES_PER_PROGRESS_UPDATE = 10**7


def compute_backward_log_probabilities(
    matrix: Sparse, end_mask: Array, length: int, progress: ProgressCallback
) -> Array:
    """Return log P(the last of `length` states is in `end_mask`), by position and current state."""
    log_backward = np.empty((length, matrix.column_count))
    log_backward[-1] = np.where(end_mask, 0, -np.inf)
    log_transitions = np.log(matrix.data)
    batch_size = max(_ENTRIES_PER_PROGRESS_UPDATE // len(matrix.data), 1)
    run_backward_pass = _RUN_BACKWARD_PASS.select_implementation(2 * length * len(matrix.data))
    for stop in range(length, 1, -batch_size):
        start = max(stop - batch_size - 1, 0)
        run_backward_pass(matrix.indptr, matrix.indices, log_transitions, log_backward[start:stop])
        progress(length - stop, length)
    return log_backward


def sample_bridges(matrix: Sparse, log_backward: Array, uniforms: Array, paths: Array) -> None:
    """Complete `paths` in place from the initial states in its first column.

    Args:
        matrix: The transition matrix.
        log_backward: The result of `compute_backward_log_probabilities`.
        uniforms: A uniform variate for each path and position.
        paths: The output, with one row per path.
    """
    path_count, length = uniforms.shape
    visited_proportion = min(path_count / matrix.column_count, 1)
    microseconds = 4 * uniforms.size + length * len(matrix.data) * visited_proportion
    sample_forward = _SAMPLE_FORWARD.select_implementation(microseconds)
    log_transitions = np.log(matrix.data)
    sample_forward(matrix.indptr, matrix.indices, log_transitions, log_backward, uniforms, paths)


def _run_backward_pass(
    indptr: Array, targets: Array, log_transitions: Array, log_backward: Array
) -> None:
    """Fill each row of `log_backward` from the next one, by log-sum-exp."""
    for position in range(len(log_backward) - 2, -1, -1):
        next_row = log_backward[position + 1]
        for state in range(len(next_row)):
            max_term = -np.inf
            for entry in range(indptr[state], indptr[state + 1]):
                max_term = max(max_term, log_transitions[entry] + next_row[targets[entry]])
            log_sum = max_term
            if max_term > -np.inf:
                total = 0.0
                for entry in range(indptr[state], indptr[state + 1]):
                    total += np.exp(log_transitions[entry] + next_row[targets[entry]] - max_term)
                log_sum += np.log(total)
            log_backward[position, state] = log_sum


def _sample_forward(
    indptr: Array,
    targets: Array,
    log_transitions: Array,
    log_backward: Array,
    uniforms: Array,
    paths: Array,
) -> None:
    """Sample each transition by inverting its conditional distribution function (CDF)."""
    # Paths that are in the same state at the same position share one cached CDF.
    cdf = np.empty(len(log_transitions))
    cached_positions = np.zeros(len(indptr), np.int64)
    for position in range(1, paths.shape[1]):
        for path in range(len(paths)):
            state = paths[path, position - 1]
            start, stop = indptr[state], indptr[state + 1]
            if cached_positions[state] != position:
                cached_positions[state] = position
                log_normalizer = log_backward[position - 1, state]
                total = 0.0
                for entry in range(start, stop):
                    log_joint = log_transitions[entry] + log_backward[position, targets[entry]]
                    total += np.exp(log_joint - log_normalizer)
                    cdf[entry] = total
            # If the CDF rounds to less than 1, the last possible transition takes the remainder.
            uniform = min(uniforms[path, position], cdf[stop - 1] * (1 - 2.0**-52))
            column = np.searchsorted(cdf[start:stop], uniform, "right")
            paths[path, position] = targets[start + column]


_RUN_BACKWARD_PASS = Kernel(_run_backward_pass)
_SAMPLE_FORWARD = Kernel(_sample_forward)
