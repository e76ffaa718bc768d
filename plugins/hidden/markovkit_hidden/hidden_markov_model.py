"""The hidden Markov model (HMM), and its parameters as arrays."""

from typing import NamedTuple

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, listed
from markovkit_hidden.emissions import Categorical, Emissions, Gaussian

MAX_STATES = 2_000


class HmmParameters(NamedTuple):
    """A model's parameters as dense float arrays."""

    initial_distribution: Array
    transition_matrix: Array
    emissions: Emissions


@attrs.frozen
class FitSummary:
    log_likelihood: float
    converged: bool


@attrs.frozen(eq=False, repr=False)
class HiddenModel:
    """A hidden Markov model: a `chain` with an initial distribution, and its `emissions`.

    It has no `as_chain()`, because a chain's solvers would treat observations as states.
    """

    chain: mk.Chain
    emissions: Categorical | Gaussian
    fit: FitSummary | None = None

    @property
    def states(self) -> mk.States:
        return self.chain.states

    @property
    def log_likelihood(self) -> float | None:
        """The log-likelihood of the training data, or None if the model was not fitted."""
        return None if self.fit is None else self.fit.log_likelihood

    @property
    def converged(self) -> bool | None:
        """Whether the fit converged, or None if the model was not fitted."""
        return None if self.fit is None else self.fit.converged

    def build_parameters(self, start: mk.Start | None, context: mk.Context) -> HmmParameters:
        """Return the parameters. `start`, if given, overrides the initial distribution."""
        return HmmParameters(
            self.chain.initial(start, context.note).astype(np.float64),
            self.chain.dense().astype(np.float64),
            self.emissions,
        )

    def summary(self) -> dict[str, object]:
        fields: dict[str, object] = {
            "states": self.states,
            "start": self.chain.start,
            "transitions": mk.Matrix(self.states, self.states, self.chain.dense()),
        }
        fields |= self.emissions.summarize_parameters(self.states)
        if self.fit is not None:
            fields |= attrs.asdict(self.fit)
        return fields

    def __repr__(self) -> str:
        family = type(self.emissions).__name__
        return f"HiddenModel({family}, {len(self.states):,} states: {listed(self.states, 6)})"
