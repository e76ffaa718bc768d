"""`solve: predict`: the distribution of the next state, given a history."""

import attrs
import numpy as np

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Positive
from markovkit.data.labeled_arrays import Vector
from markovkit.data.states import Histories, State
from markovkit.errors import blame
from markovkit.models.discrete_chain import Chain


@attrs.frozen
class PredictResult:
    next: Vector


@attrs.frozen(kw_only=True)
class Predict(Solver[Chain, PredictResult]):
    """The conditional distribution of the next state, in descending order of probability.

    Options:
        history: The most recent states, oldest first. A chain of order k uses the last k.
        top: The number of states to list. By default all with a positive probability.
    """

    history: tuple[State, ...]
    top: Positive | None = None

    def solve(self, chain: Chain, context: Context) -> PredictResult:
        base_states, base_indices = chain.base_mapping
        with blame("history"):
            if self.history in chain.states or isinstance(chain.states, Histories):
                source_index = chain.states.index(self.history)
            else:
                # Every label is validated, and an empty history is reported as an unknown state.
                source_index = int(base_states.get_indices(self.history or [""])[-1])
        target_indices, probabilities = chain.sparse_matrix.get_row(source_index)
        next_indices = base_indices[target_indices]
        ranking = np.lexsort((next_indices, -probabilities.astype(np.float64)))[: self.top]
        next_states = base_states.select_states(next_indices[ranking])
        return PredictResult(Vector(next_states, probabilities[ranking]))
