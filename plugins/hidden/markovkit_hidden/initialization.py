"""Random initial parameters for the restarts of the Baum-Welch algorithm."""

import numpy as np

import markovkit as mk
from markovkit.toolkit import GAP, Array, sample_dirichlet
from markovkit_hidden.emissions import Categorical, Gaussian, normalize_rows
from markovkit_hidden.hidden_markov_model import HmmParameters
from markovkit_hidden.observations import Observations

_DIRICHLET_CONCENTRATION = 2.0
_MAX_SELF_LOOP_WEIGHT = 0.9


def initialize_parameters(
    data: Observations, state_count: int, is_gaussian: bool, stream: mk.Stream
) -> HmmParameters:
    """Return random parameters near `data`. No probability is 0, because EM preserves zeros."""
    concentrations = np.full((state_count, state_count), _DIRICHLET_CONCENTRATION)
    random_rows = sample_dirichlet(stream.child("moves"), concentrations)
    loop_weight = _MAX_SELF_LOOP_WEIGHT * stream.child("staying").uniform(1)
    transition_matrix = (1 - loop_weight) * random_rows + loop_weight * np.eye(state_count)

    codes = data.codes[data.codes != GAP]
    emission_stream = stream.child("emissions")
    emissions = (
        _initialize_gaussian(data.values[codes], state_count, emission_stream)
        if is_gaussian
        else _initialize_categorical(data, codes, state_count, emission_stream)
    )
    return HmmParameters(np.full(state_count, 1 / state_count), transition_matrix, emissions)


def _initialize_gaussian(values: Array, state_count: int, stream: mk.Stream) -> Gaussian:
    """Draw each mean from `values`, weighted by the distance to the nearest earlier mean.

    As in k-means++, this makes it unlikely that a small, distant cluster is missed.
    """
    means = []
    weights = np.ones(len(values))
    for uniform in stream.uniform(state_count):
        cumulative_weights = np.cumsum(weights)
        index = cumulative_weights.searchsorted(uniform * cumulative_weights[-1], "right")
        means.append(values[min(index, len(values) - 1)])
        distances = np.abs(values - means[-1])
        weights = np.minimum(weights, distances) if len(means) > 1 else distances
    return Gaussian(np.array(means), np.full(state_count, values.std() / state_count or 1.0))


def _initialize_categorical(
    data: Observations, codes: Array, state_count: int, stream: mk.Stream
) -> Categorical:
    """Perturb the symbol frequencies in `codes` by a Dirichlet draw for each state."""
    symbols = data.levels
    assert isinstance(symbols, mk.States)
    observed_indices = np.flatnonzero(data.observed_mask)
    if len(observed_indices) < len(symbols):
        symbols = symbols.select_states(observed_indices)
    concentrations = np.full((state_count, len(symbols)), _DIRICHLET_CONCENTRATION)
    weights = sample_dirichlet(stream, concentrations) * np.bincount(codes)[observed_indices]
    return Categorical(symbols, normalize_rows(weights, fallback=weights))
