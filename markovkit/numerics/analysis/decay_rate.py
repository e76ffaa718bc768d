"""The second largest eigenvalue modulus of a large chain, from the decay of a random vector.

The eigenvalues of a random sparse chain fill a disk, and hundreds lie so close to its edge that
Arnoldi iteration cannot separate them. Power iteration needs no separation to find the radius.
"""

from typing import NamedTuple

import numpy as np

from markovkit.numerics.analysis.eigenvalues import compute_block_eigenvalues
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import CommunicatingClasses
from markovkit.numerics.graph_search import is_shallow_primitive
from markovkit.numerics.linear.solve_monitor import SolveError, SolveMonitor
from markovkit.numerics.linear.transient_system import MAX_DENSE_STATES
from markovkit.numerics.random.splitmix64 import Stream

_OPERATION_BUDGET = 1e9  # in multiplications
_MIN_STEPS = 400
_MAX_STEPS = 4_000
# On longer paths, a vector can decay for many steps at a rate that is no eigenvalue.
_MAX_PATH_LENGTH = 100


class ModulusEstimate(NamedTuple):
    modulus: float
    error: float  # an estimate, not a bound


def estimate_second_modulus(
    matrix: Sparse, classes: CommunicatingClasses, monitor: SolveMonitor
) -> ModulusEstimate | None:
    """Return the estimate for a chain with one aperiodic closed class, or None if it has none."""
    class_sizes = np.bincount(classes.class_indices)
    singletons = np.flatnonzero(((class_sizes == 1) & ~classes.closed_mask)[classes.class_indices])
    estimates = [ModulusEstimate(matrix.get_values(singletons, singletons).max(initial=0), 0)]
    larger_classes = np.flatnonzero(class_sizes > 1)
    blocks = classes.iterate_blocks(matrix, larger_classes)
    for class_index, (members, any_block) in zip(larger_classes, blocks, strict=True):
        block = Sparse.from_matrix(any_block)
        is_closed = bool(classes.closed_mask[class_index])
        if len(members) > MAX_DENSE_STATES:
            if not is_shallow_primitive(block, _MAX_PATH_LENGTH):
                return None
            estimates.append(_measure_decay_rate(block, is_closed, monitor))
            continue
        try:
            moduli = np.sort(np.abs(compute_block_eigenvalues(block, 2, monitor)))
        except SolveError:
            return None
        estimates.append(ModulusEstimate(moduli[-2] if is_closed else moduli[-1], 0))
    modulus = max(estimate.modulus for estimate in estimates)
    error = max(estimate.modulus + estimate.error for estimate in estimates) - modulus
    return ModulusEstimate(float(modulus), float(error))


def _measure_decay_rate(block: Sparse, is_closed: bool, monitor: SolveMonitor) -> ModulusEstimate:
    """Return the factor by which `block` shrinks a vector per step, in the second half of a run."""
    step_count = int(np.clip(_OPERATION_BUDGET / len(block.data), _MIN_STEPS, _MAX_STEPS))
    matrix = block.to_scipy()
    vector = Stream(0).uniform(block.column_count)
    log_factors = np.empty(step_count)
    for step in range(step_count):
        vector = matrix @ vector
        if is_closed:
            vector -= (
                vector.mean()
            )  # This deflates the eigenvalue 1, whose eigenvector is constant.
        norm = np.sqrt(np.einsum("i,i", vector, vector))
        if norm == 0:
            return ModulusEstimate(0, 0)
        vector *= 1 / norm
        log_factors[step] = np.log(norm)
        monitor.progress(step, step_count)
    _, earlier_rate, *later_rates = (part.mean() for part in np.array_split(log_factors, 4))
    log_rate = np.mean(later_rates)
    # The first term is the observed drift. The second is the resolution of a run of this length:
    # moduli that are closer than it have not separated yet.
    log_error = abs(log_rate - earlier_rate) + 4 / step_count
    return ModulusEstimate(float(np.exp(log_rate)), float(np.exp(log_rate) * log_error))
