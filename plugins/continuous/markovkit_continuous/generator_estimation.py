"""`estimate: generator`."""

from typing import Annotated

import attrs

import markovkit as mk
from markovkit.toolkit import Sparse
from markovkit_continuous.continuous_chain import ContinuousChain
from markovkit_continuous.embedding import Embedding, find_embedding


class EmbeddedContinuousChain(ContinuousChain):
    """A continuous-time chain that approximates a discrete-time one, with the error of that."""

    distance: float
    negatives: int

    def __init__(self, chain: mk.Chain, embedding: Embedding, period: float) -> None:
        rates = Sparse.from_matrix(embedding.generator.clip(0) / period)
        start = None if chain.start is None else chain.start.array.astype(float)
        super().__init__(chain.states, rates, start)
        vars(self).update(distance=embedding.distance, negatives=embedding.negative_count)

    def summary(self) -> dict[str, object]:
        return super().summary() | {"distance": self.distance, "negatives": self.negatives}


@attrs.frozen(kw_only=True)
class Generator(mk.Estimator[mk.Chain, ContinuousChain]):
    """The generator matrix nearest to a discrete-time chain (the embedding problem).

    "distance" is the largest difference between a transition probability and that of the rates
    over one period. "negatives" counts the invalid rates in the principal matrix logarithm.

    Options:
        period: The duration of one step of the chain.
    """

    period: Annotated[float, mk.Bounds(1e-50, 1e50)] = 1.0

    def estimate(self, chain: mk.Chain, context: mk.Context) -> ContinuousChain:
        return EmbeddedContinuousChain(chain, find_embedding(chain, None, context), self.period)
