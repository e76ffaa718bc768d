"""Maximum likelihood estimation of a transition matrix under detailed balance."""

import numpy as np
lazy from scipy.sparse.linalg import cg, spsolve

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse

_MAX_DENSE_STATES = 500
_MAX_NEWTON_ITERATIONS = 500
# Convergence is quadratic, so the error after a step of this size is about its square.
_STEP_TOLERANCE = 1e-7


def estimate_reversible_counts(counts: Sparse, class_indices: Array) -> Sparse:
    """Return the expected counts of the maximum likelihood chain that is reversible in each class.

    The estimate divides the transitions between i and j, in both directions, in the ratio
    exp(u[i]) : exp(u[j]), with potentials u that preserve every row sum. That u minimizes a
    convex function, so Newton's method finds it even where the standard fixed-point iteration
    converges slowly. Counts between states with different `class_indices` are unchanged.
    """
    sources, targets = counts.row_indices, counts.indices
    state_count = counts.column_count
    internal_mask = (class_indices[sources] == class_indices[targets]) & (sources != targets)
    # Each undirected edge joins a lower and an upper state index.
    entry_keys = np.minimum(sources, targets).astype(np.int64) * state_count
    entry_keys += np.maximum(sources, targets)
    edge_keys, entry_edges = np.unique(entry_keys[internal_mask], return_inverse=True)
    lower, upper = np.divmod(edge_keys, state_count)
    forward_mask = (sources < targets)[internal_mask]
    forward_counts = np.bincount(entry_edges, counts.data[internal_mask] * forward_mask)
    backward_counts = np.bincount(entry_edges, counts.data[internal_mask] * ~forward_mask)
    edge_counts = forward_counts + backward_counts

    # Only differences of u matter, so it is fixed at 0 for the most frequent state of each class.
    descending_states = np.argsort(-counts.sum_rows(), kind="stable")
    _, first_ranks = np.unique(class_indices[descending_states], return_index=True)
    free_mask = np.ones(state_count, bool)
    free_mask[descending_states[first_ranks]] = False

    log_odds = np.zeros(len(edge_keys))  # u[lower] - u[upper]
    step_size = np.inf
    for _ in range(_MAX_NEWTON_ITERATIONS):
        forward_proportions = np.exp(-np.logaddexp(0, -log_odds))
        backward_proportions = np.exp(-np.logaddexp(0, log_odds))
        if step_size < _STEP_TOLERANCE or not len(edge_keys):
            break
        residuals = forward_counts * backward_proportions - backward_counts * forward_proportions
        gradient = np.bincount(lower, residuals, state_count) - np.bincount(
            upper, residuals, state_count
        )
        curvatures = edge_counts * forward_proportions * backward_proportions
        potential_step = _solve_laplacian(lower, upper, curvatures, gradient, free_mask)
        newton_step = potential_step[lower] - potential_step[upper]
        step_size = np.abs(newton_step).max()
        # The curvature changes by at most exp(step_size), so this damping guarantees descent.
        damping = np.log1p(step_size) / step_size if step_size else 1
        log_odds += newton_step * damping
    else:
        raise FloatingPointError(
            f"the reversible fit did not converge in {_MAX_NEWTON_ITERATIONS} Newton iterations"
        )
    fitted_counts = [edge_counts * forward_proportions, edge_counts * backward_proportions]
    return Sparse.from_entries(
        np.concatenate([sources[~internal_mask], lower, upper]),
        np.concatenate([targets[~internal_mask], upper, lower]),
        np.concatenate([counts.data[~internal_mask], *fitted_counts]),
        counts.shape,
    )


def _solve_laplacian(
    lower: Array, upper: Array, weights: Array, right_hand_side: Array, free_mask: Array
) -> Array:
    """Solve with the Laplacian of the weighted edges, fixing states outside `free_mask` at 0."""
    state_count = len(free_mask)
    degrees = np.bincount(lower, weights, state_count) + np.bincount(upper, weights, state_count)
    scale = np.zeros(state_count)
    scale[free_mask] = degrees[free_mask] ** -0.5
    off_diagonal = -weights * scale[lower] * scale[upper]
    states = np.arange(state_count)
    laplacian = Sparse.from_entries(
        np.concatenate([lower, upper, states]),
        np.concatenate([upper, lower, states]),
        np.concatenate([off_diagonal, off_diagonal, np.ones(state_count)]),
        (state_count, state_count),
    )
    right_hand_side = right_hand_side * scale
    solution: Array
    if state_count <= _MAX_DENSE_STATES:
        solution = np.linalg.solve(laplacian.to_dense(), right_hand_side)
    else:
        solution, status = cg(laplacian.to_scipy(), right_hand_side, rtol=1e-10, maxiter=300)
        if status != 0:
            # A graph whose paths are too long for conjugate gradients is cheap to factorize.
            solution = spsolve(laplacian.to_scipy().tocsc(), right_hand_side, "MMD_AT_PLUS_A")
    solution *= scale
    return solution
