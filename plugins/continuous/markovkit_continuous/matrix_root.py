"""`estimate: root`."""

from typing import Annotated

import attrs
import numpy as np

import markovkit as mk
from markovkit_continuous.embedding import find_embedding


@attrs.frozen
class MatrixRoot:
    """A discrete-time chain with a shorter step. It converts to a `Chain`."""

    chain: mk.Chain
    distance: float
    negatives: int

    def as_chain(self) -> mk.Chain:
        return self.chain

    def summary(self) -> dict[str, object]:
        states = self.chain.states
        return {
            "states": states,
            "transitions": mk.Matrix(states, states, self.chain.dense()),
            "distance": self.distance,
            "negatives": self.negatives,
        }


@attrs.frozen(kw_only=True)
class Root(mk.Estimator[mk.Chain, MatrixRoot]):
    """A stochastic root of a transition matrix, such as a monthly chain from a yearly one.

    "distance" is the largest difference between a probability of the original and that of the
    root after "parts" steps. "negatives" counts the invalid entries in the principal root.

    Options:
        parts: The number of steps in one step of the original: 12 for months from years.
    """

    parts: Annotated[int, mk.Bounds(1, 10_000)]

    def estimate(self, chain: mk.Chain, context: mk.Context) -> MatrixRoot:
        generator, distance, negative_count = find_embedding(chain, self.parts, context)
        matrix = np.eye(chain.size) + generator / self.parts
        np.fill_diagonal(matrix, np.where(np.diag(matrix) > 1e-13, np.diag(matrix), 0))
        start = None if chain.start is None else chain.start.array
        return MatrixRoot(mk.Chain(matrix, chain.states, start=start), distance, negative_count)
