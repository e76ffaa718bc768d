"""Hitting probabilities and times. The graph determines which are exactly 0, 1 or infinite."""

import math

import numpy as np

from markovkit.numerics.arrays import Array, make_zeros
from markovkit.numerics.csr_matrix import Sparse, get_batch_shape
from markovkit.numerics.graph import propagate_labels
from markovkit.numerics.linear.solve_monitor import SolveMonitor
from markovkit.numerics.linear.transient_system import Transient


class Reaching:
    """The problem of hitting a state in `target_mask` before any state in `avoid_mask`.

    `matrix` holds transition probabilities or rates. If it is a batch, the probabilities and times
    have a trailing axis of points.

    Attributes:
        reachable_mask: The states whose hitting probability is positive.
        almost_sure_mask: The states whose hitting probability is 1.
    """

    def __init__(
        self,
        matrix: Array | Sparse,
        target_mask: Array,
        monitor: SolveMonitor,
        avoid_mask: Array | None = None,
    ) -> None:
        self._matrix = matrix
        self._target_mask = target_mask
        self._monitor = monitor
        self._exact = matrix.dtype == object
        self._shape = (len(target_mask), *get_batch_shape(matrix))
        reverse_graph = Sparse.from_matrix(matrix).to_pattern().to_transpose()
        allowed_mask = None if avoid_mask is None else ~avoid_mask
        self.reachable_mask: Array = propagate_labels(reverse_graph, target_mask, allowed_mask) > 0
        failure_labels = propagate_labels(reverse_graph, ~self.reachable_mask, ~target_mask)
        self.almost_sure_mask: Array = failure_labels == 0

    def compute_probabilities(self) -> Array:
        """Return the hitting probabilities h, solving (I - Q) h = b where 0 < h < 1."""
        probabilities = make_zeros(self._shape, self._exact)
        probabilities[self.almost_sure_mask] += 1
        unknown_mask = self.reachable_mask & ~self.almost_sure_mask
        if unknown_mask.any():
            right_hand_side = (self._matrix @ probabilities)[unknown_mask]
            system = Transient.among(self._matrix, unknown_mask, self._monitor)
            solution = system.totals(right_hand_side)
            probabilities[unknown_mask] = solution if self._exact else np.minimum(solution, 1)
        return probabilities

    def steps(self) -> Array:
        """Return the expected hitting times, which are infinite where the probability is below 1.

        The unit is steps for a matrix of probabilities, and time for a matrix of rates.
        """
        times = make_zeros(self._shape, self._exact)
        times[~self.almost_sure_mask] = math.inf
        unknown_mask = self.almost_sure_mask & ~self._target_mask
        system = Transient.among(self._matrix, unknown_mask, self._monitor)
        times[unknown_mask] = system.totals(np.ones(system.exit_weights.shape))
        return times
