"""`sample: bridge`: sample paths conditioned on their final state."""

import attrs
import numpy as np

from markovkit.component.base import Sampler
from markovkit.component.context import Context
from markovkit.component.option_types import Positive, Start
from markovkit.data.sequences import Paths
from markovkit.data.states import State
from markovkit.errors import InputError, listed
from markovkit.limits import require_memory
from markovkit.models.discrete_chain import Chain
from markovkit.models.state_selection import state_mask
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.random.bridge_sampling import (
    compute_backward_log_probabilities,
    sample_bridges,
)
from markovkit.numerics.random.splitmix64 import generate_bits
from markovkit.samplers.paths import PathsResult

_DRAWS_PER_BATCH = 1 << 20
_MAX_OPERATIONS = 10**11


@attrs.frozen(kw_only=True)
class Bridge(Sampler[Chain, PathsResult]):
    """Markov bridges: random paths conditioned on their final state.

    Paths are drawn from the exact conditional distribution, however improbable the final state
    is. A path may also visit "end" earlier. Memory grows as length x states.

    Options:
        start: The initial state or distribution.
        end: The final state, or a list of allowed final states.
        length: The number of states in a path, including the first and the last.
        count: The number of paths.
        joint: Above order 1, report full histories instead of base states.
    """

    start: Start | None = None
    end: tuple[State, ...]
    length: Positive
    count: Positive = 1
    joint: bool = False

    def sample(self, chain: Chain, context: Context) -> PathsResult:
        if not self.end:
            raise InputError("expected at least one final state", "end")
        initial_distribution = as_number_array(chain.initial(self.start, context.note), False)
        end_mask = state_mask(chain, self.end, "end")
        matrix = chain.sparse_matrix.with_data(as_number_array(chain.sparse_matrix.data, False))
        require_memory(
            8 * self.length * (chain.size + self.count + 5),
            f"{self.count:,} bridge(s) of {self.length:,} states",
        )
        operation_count = self.length * len(matrix.data)
        if operation_count > _MAX_OPERATIONS:
            raise InputError(
                f'"length" x the number of transitions is {operation_count:,}, '
                f"expected at most {_MAX_OPERATIONS:,}",
                "length",
            )

        backward_log_probabilities = compute_backward_log_probabilities(
            matrix, end_mask, self.length, context.progress
        )
        codes = self._sample_codes(
            matrix, initial_distribution, backward_log_probabilities, context
        )
        if self.joint:
            states, output_codes = chain.states, np.arange(chain.size)
        else:
            states, output_codes = chain.base_mapping
        offsets = np.arange(self.count + 1) * self.length
        return PathsResult(Paths(states, output_codes.astype(np.int32)[codes.ravel()], offsets))

    def _sample_codes(
        self,
        matrix: Sparse,
        initial_distribution: Array,
        backward_log_probabilities: Array,
        context: Context,
    ) -> Array:
        """Return the state indices of the bridges, with a row for each."""
        end_log_probabilities = backward_log_probabilities[0]
        feasible_mask = (initial_distribution > 0) & (end_log_probabilities > -np.inf)
        initial_states = np.flatnonzero(feasible_mask)
        if not len(initial_states):
            raise InputError(
                f"no path of {self.length:,} states, including the first, leads from the start to "
                f"{listed(self.end, 5)}",
                "end",
                hint='change "length" or "end"',
            )
        log_weights = (
            np.log(initial_distribution[initial_states]) + end_log_probabilities[initial_states]
        )
        cumulative_weights = np.cumsum(np.exp(log_weights - log_weights.max()))

        codes = np.empty((self.count, self.length), np.int32)
        batch_size = _DRAWS_PER_BATCH // self.length + 1
        for batch_start in range(0, self.count, batch_size):
            batch = codes[batch_start : batch_start + batch_size]
            batch_stop = batch_start + len(batch)
            seeds = context.stream.derive_seeds(np.arange(batch_start, batch_stop))
            uniforms = _generate_uniforms(seeds, self.length)
            thresholds = uniforms[:, 0] * cumulative_weights[-1]
            choices = np.searchsorted(cumulative_weights[:-1], thresholds, "right")
            batch[:, 0] = initial_states[choices]
            sample_bridges(matrix, backward_log_probabilities, uniforms, batch)
            context.progress(batch_stop, self.count)
        return codes


def _generate_uniforms(seeds: Array, draw_count: int) -> Array:
    """Return a row of `draw_count` floats in [0, 1) for each seed, from each draw's top 53 bits."""
    bits = generate_bits(seeds[:, None], np.arange(draw_count))
    return (bits >> np.uint64(11)) * 2.0**-53
