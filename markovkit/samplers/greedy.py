"""`sample: greedy`: the path that takes the most probable transition at each step."""

import attrs
import numpy as np

from markovkit.component.base import Sampler
from markovkit.component.context import Context
from markovkit.models.discrete_chain import Chain
from markovkit.numerics.csr_matrix import Sparse
from markovkit.samplers._path_simulator import PathOptions, PathSimulator
from markovkit.samplers.paths import PathsResult


@attrs.frozen(kw_only=True)
class Greedy(PathOptions, Sampler[Chain, PathsResult]):
    """The deterministic path that takes the most probable transition at each step.

    It begins in the most probable initial state. A tie goes to the state that is listed first.
    """

    def sample(self, chain: Chain, context: Context) -> PathsResult:
        matrix = _build_argmax_matrix(chain.sparse_matrix)
        initial_distribution = np.zeros(chain.size)
        initial_distribution[np.argmax(chain.initial(self.start, context.note))] = 1
        simulator = PathSimulator(chain, self, matrix, initial_distribution, context)
        return PathsResult(simulator.sample_paths(1))


def _build_argmax_matrix(matrix: Sparse) -> Sparse:
    """Return the matrix with a 1 at the first maximum of each row of `matrix`."""
    state_count = matrix.column_count
    row_offsets = matrix.indptr[:-1]
    row_maxima = np.maximum.reduceat(matrix.data, row_offsets)
    maximal_entries = np.flatnonzero(matrix.data == row_maxima[matrix.row_indices])
    target_indices = matrix.indices[maximal_entries[np.searchsorted(maximal_entries, row_offsets)]]
    return Sparse(np.arange(state_count + 1), target_indices, np.ones(state_count), state_count)
