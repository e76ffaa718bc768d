"""`solve: posteriors`: smoothed state probabilities of a hidden Markov model."""

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_hidden.forward_backward import (
    require_nonzero_likelihood,
    require_trellis_memory,
    run_forward_backward,
)
from markovkit_hidden.forward_backward_kernels import NEGLIGIBLE_POSTERIOR
from markovkit_hidden.hidden_markov_model import HiddenModel
from markovkit_hidden.observation_options import ObservationOptions
from markovkit_hidden.observations import Observations

# Posteriors this close are tied, and the first state is chosen on every machine.
_TIE_TOLERANCE = 1e-10


@attrs.frozen
class PosteriorsResult:
    table: mk.Table
    likeliest: mk.Paths
    log_probability: float

    def as_table(self) -> mk.Table:
        return self.table


@attrs.frozen(kw_only=True)
class Posteriors(ObservationOptions, mk.Solver[HiddenModel, PosteriorsResult]):
    """The posterior probability of each hidden state at each step (forward-backward smoothing).

    Each probability is conditional on the whole sequence. "table" has the columns "sequence" and
    "step", and one for each state. "likeliest" is the most probable state at each step (posterior
    decoding), so unlike "solve: viterbi" it may contain a transition of probability 0.
    """

    def solve(self, model: HiddenModel, context: mk.Context) -> PosteriorsResult:
        with self.prepare_inputs(model, context) as (parameters, data):
            require_trellis_memory(data, len(model.states), copies=2)
            statistics = run_forward_backward(parameters, data)
            require_nonzero_likelihood(statistics.log_likelihoods, data)
        posteriors = statistics.posteriors
        posteriors[posteriors < NEGLIGIBLE_POSTERIOR] = 0
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        is_maximal = posteriors >= posteriors.max(axis=1, keepdims=True) - _TIE_TOLERANCE
        decoded_states = is_maximal.argmax(axis=1).astype(np.int32)
        return PosteriorsResult(
            _build_table(model.states, posteriors, data),
            mk.Paths(model.states, decoded_states, data.offsets, ids=data.ids),
            statistics.sum_log_likelihoods(data),
        )


def _build_table(states: mk.States, posteriors: Array, data: Observations) -> mk.Table:
    lengths = np.diff(data.offsets)
    sequence_ids = np.arange(len(lengths)) if data.ids is None else data.ids.astype(object)
    index_columns = {
        "sequence": np.repeat(sequence_ids, lengths),
        "step": np.arange(len(posteriors)) - np.repeat(data.offsets[:-1], lengths),
    }
    # Parentheses keep an index column distinct from a state of the same name.
    columns = {
        f"({name})" if name in states else name: cells for name, cells in index_columns.items()
    }
    return mk.Table(columns | dict(zip(states.names, posteriors.T, strict=True)))
