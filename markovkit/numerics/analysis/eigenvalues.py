"""The leading eigenvalues of a chain. Those of modulus 1 are derived from its graph."""

from contextlib import suppress
from fractions import Fraction

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.linalg import ArpackError, eigs

from markovkit.numerics import graph
from markovkit.numerics.analysis.matrix_power import compute_matrix_power
from markovkit.numerics.analysis.stationary_distribution import (
    exclude_reference_states,
    shares_within_classes,
)
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.linear.nested_dissection import plan_elimination
from markovkit.numerics.linear.solve_monitor import SolveError, SolveMonitor
from markovkit.numerics.linear.transient_system import MAX_DENSE_STATES
from markovkit.numerics.random.splitmix64 import Stream

_DECIMAL_PLACES = 11
_MAX_EIGENVALUE_ERROR = 1e-4
# Budgets, in multiplications.
_ARNOLDI_OPERATION_BUDGET = 1e10
_SHIFT_INVERT_OPERATION_BUDGET = 1e11
_DEFLATION_OPERATION_BUDGET = 2e9


class ClusteredSpectrumError(SolveError):
    """Arnoldi iteration did not converge within its budget."""


def compute_leading_eigenvalues(
    matrix: Sparse,
    classes: graph.CommunicatingClasses,
    count: int,
    monitor: SolveMonitor,
    budget_fraction: float = 1.0,
) -> Array:
    """Return the first `count` eigenvalues by descending modulus, real part and imaginary part.

    `budget_fraction` scales the budget of Arnoldi iteration on a large, irreversible class.
    """
    if (
        classes.closed_mask.sum() >= count
    ):  # Each closed class has the eigenvalue 1, which sorts first.
        return np.ones(count, complex)
    # The matrix is block triangular, and each block's eigenvalues are far better conditioned.
    class_sizes = np.bincount(classes.class_indices)
    singletons = np.flatnonzero(class_sizes[classes.class_indices] == 1)
    spectra = [matrix.get_values(singletons, singletons).astype(complex)]
    larger_classes = np.flatnonzero(class_sizes > 1)
    blocks = classes.iterate_blocks(matrix, larger_classes)
    for class_index, (members, block) in zip(larger_classes, blocks, strict=True):
        # A closed class of period d has the d-th roots of unity. They replace the computed values.
        root_count = int(classes.periods[class_index]) if classes.closed_mask[class_index] else 0
        roots = np.exp(2j * np.pi * np.arange(root_count) / max(root_count, 1))
        spectra.append(roots)
        if root_count < min(count, len(members)):
            spectrum = compute_block_eigenvalues(
                Sparse.from_matrix(block), count, monitor, budget_fraction
            )
            nearest_indices = np.abs(spectrum - roots[:, None]).argmin(axis=1)
            spectra.append(np.delete(spectrum, nearest_indices))
    eigenvalues = np.concatenate(spectra)
    sort_keys = [
        -round_eigenvalues(key) for key in (eigenvalues.imag, eigenvalues.real, np.abs(eigenvalues))
    ]
    leading_eigenvalues: Array = eigenvalues[np.lexsort(sort_keys)[:count]]
    return leading_eigenvalues


def round_eigenvalues(values: Array) -> Array:
    """Round off the digits that differ between machines, and replace -0.0 with 0.0."""
    rounded_values: Array = np.round(values, _DECIMAL_PLACES) + 0.0
    return rounded_values


def compute_small_gap(matrix: Array, second_eigenvalue: complex, monitor: SolveMonitor) -> float:
    """Return the spectral gap 1 - |`second_eigenvalue`| without cancellation.

    The chain must have a limit. A power of `matrix` rotates the eigenvalue to nearly 1. Then
    1 / (1 - eigenvalue) is the dominant eigenvalue of an inverse that GTH elimination computes
    to full precision.
    """
    phase = Fraction(np.angle(second_eigenvalue) / (2 * np.pi))
    exponent = phase.limit_denominator(len(matrix)).denominator
    power = compute_matrix_power(matrix, exponent)
    classes = graph.classes(power)
    stationary = shares_within_classes(power, classes, monitor)
    transient_mask, system = exclude_reference_states(power, classes, stationary, monitor)
    inverse = system.totals(np.eye(len(power) - 1) - stationary[transient_mask])
    inverse_eigenvalues = np.linalg.eigvals(inverse)
    complement = 1 / inverse_eigenvalues[np.argmax(np.abs(inverse_eigenvalues))]
    log_squared_modulus = np.log1p(abs(complement) ** 2 - 2 * complement.real)
    return float(-np.expm1(log_squared_modulus / (2 * exponent)))


def compute_block_eigenvalues(
    block: Sparse, count: int, monitor: SolveMonitor, budget_fraction: float = 1.0
) -> Array:
    """Return at least the `count` leading eigenvalues of an irreducible `block`, or all of them."""
    state_count = block.column_count
    use_dense = state_count <= MAX_DENSE_STATES or count > state_count // 4
    bytes_per_state = 40 * state_count if use_dense else 400 * count
    monitor.require_memory(bytes_per_state * state_count, f"{count:,} eigenvalues")
    monitor.record_method("QR iteration" if use_dense else "Arnoldi iteration")
    if graph.is_reversible(block):
        symmetric_block = _symmetrize_block(block)
        if use_dense:
            return np.linalg.eigvalsh(symmetric_block.to_dense()).astype(complex)
        return _compute_symmetric_eigenvalues(symmetric_block, count)

    def compute_spectrum(matrix: Sparse) -> Array:
        if use_dense:
            return _compute_dense_eigenvalues(matrix.to_dense())
        return _run_arnoldi(matrix.to_scipy(), count + 5, budget_fraction)

    # These eigenvalues may be ill-conditioned. The transpose has the same ones with different
    # rounding errors, so the disagreement estimates the error.
    eigenvalues = compute_spectrum(block)
    moduli = np.sort(np.abs(eigenvalues))[-count:]
    transpose_moduli = np.sort(np.abs(compute_spectrum(block.to_transpose())))[-count:]
    error = 10 * float(np.abs(moduli - transpose_moduli).max())
    if error > _MAX_EIGENVALUE_ERROR:
        raise SolveError("the leading eigenvalues are ill-conditioned (too sensitive to rounding)")
    monitor.record_error(error, transpose=False, proved=False)
    monitor.tolerance = max(monitor.tolerance, error)
    return eigenvalues


def _symmetrize_block(block: Sparse) -> Sparse:
    """Return a symmetric, and so well-conditioned, matrix similar to the reversible `block`."""
    return block.with_data(np.sqrt(block.data) * np.sqrt(block.to_transpose().data))


def _compute_symmetric_eigenvalues(block: Sparse, count: int) -> Array:
    matrix = block.to_scipy()
    with suppress(SolveError):
        return _run_arnoldi(matrix, count, budget_fraction=0.1)
    # The eigenvalues cluster near 1 and -1, as on a grid. Shift-and-invert separates them.
    if plan_elimination(block, _SHIFT_INVERT_OPERATION_BUDGET) is None:
        return _run_arnoldi(matrix, count)
    largest_eigenvalues = _run_arnoldi(matrix, count, shift=1 + 1e-9)
    gershgorin_lower_bound = 2 * matrix.diagonal().min() - 1
    if gershgorin_lower_bound > -np.abs(largest_eigenvalues).min():
        return largest_eigenvalues
    return np.append(largest_eigenvalues, _run_arnoldi(matrix, count, shift=-1 - 1e-9))


def _run_arnoldi(
    matrix: csr_array, count: int, budget_fraction: float = 1.0, shift: float | None = None
) -> Array:
    """Return the `count` eigenvalues of largest modulus, or those nearest to `shift`."""
    state_count = matrix.shape[0]
    basis_size = max(4 * count, 40)
    operations_per_restart = basis_size * (matrix.nnz + state_count * basis_size / 4)
    max_restarts = int(budget_fraction * _ARNOLDI_OPERATION_BUDGET / operations_per_restart)
    try:
        eigenvalues: Array = eigs(
            matrix,
            count,
            sigma=shift,
            v0=Stream(0).uniform(state_count),
            ncv=min(basis_size, state_count),
            maxiter=max(max_restarts, 3),
            tol=1e-12,
            return_eigenvectors=False,
        )
    except ArpackError:
        raise ClusteredSpectrumError(
            f"the leading eigenvalues of a class of {state_count:,} states are too clustered "
            "for Arnoldi iteration to separate"
        ) from None
    return eigenvalues


def _compute_dense_eigenvalues(matrix: Array) -> Array:
    # Rounding perturbs a zero eigenvalue of multiplicity k by 1e-16^(1/k), so the null space is
    # deflated first.
    size = len(matrix)
    for _ in range(int(_DEFLATION_OPERATION_BUDGET / size**3)):
        _, singular_values, right_vectors = np.linalg.svd(matrix)
        row_space = right_vectors[singular_values > 1e-14 * singular_values[0]]
        if len(row_space) in (0, len(matrix)):
            break
        matrix = row_space @ matrix @ row_space.T
    return np.append(np.linalg.eigvals(matrix), np.zeros(size - len(matrix))).astype(complex)
