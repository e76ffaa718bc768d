"""The cohort (Markov) trace. The last axis of every array indexes the points of a batch."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from markovkit.toolkit import Array


@attrs.frozen(eq=False)
class TransitionList:
    """A model's transitions as pairs of state indices. Being sparse, it suits tunnel states."""

    sources: Array
    targets: Array

    def compute_trace(
        self, cohort: Array, probabilities: Array, inflow: Mapping[int, Array], cycle_count: int
    ) -> Array:
        """Return `cohort` and its value after each cycle, as (1 + cycles) x states x points.

        Args:
            cohort: The occupancy of each state before the first cycle, as states x points.
            probabilities: The result of `stack_probabilities`.
            inflow: The number of new entrants in each cycle, by state index.
            cycle_count: The number of cycles.
        """
        trace = np.zeros((1 + cycle_count, *cohort.shape), cohort.dtype)
        trace[0] = cohort
        for state, amounts in inflow.items():
            trace[1:, state] = amounts
        pairs = list(zip(self.sources.tolist(), self.targets.tolist(), strict=True))
        is_single_point = cohort.shape[1] == 1
        for cycle in range(cycle_count):
            before, after = trace[cycle], trace[cycle + 1]
            cycle_probabilities = probabilities[cycle % len(probabilities)]
            # Both branches add the same products in the same order.
            if is_single_point:
                flows = before[:, 0][self.sources] * cycle_probabilities[:, 0]
                np.add.at(after[:, 0], self.targets, flows)
            else:
                for (source, target), probability in zip(pairs, cycle_probabilities, strict=True):
                    after[target] += before[source] * probability
        return trace


def stack_probabilities(rows: Sequence[Array], point_count: int) -> Array:
    """Concatenate `rows`, each entries x cycles x points, as cycles x transitions x points.

    If no row depends on the cycle, the first axis has length 1.
    """
    cycle_count = max(row.shape[1] for row in rows)
    broadcast_rows = [np.broadcast_to(row, (len(row), cycle_count, point_count)) for row in rows]
    return np.concatenate([row.swapaxes(0, 1) for row in broadcast_rows], axis=1)
