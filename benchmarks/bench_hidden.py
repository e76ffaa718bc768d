"""Hidden Markov models compared with hmmlearn, on synthetic data."""

import logging
import warnings

import numpy as np
from hmmlearn.hmm import CategoricalHMM, GaussianHMM
from timing import Row, compare_with_peer, time_interleaved

import markovkit as mk

RNG = np.random.default_rng(0)
STATE_COUNT = 8
SYMBOL_COUNT = 16
SEQUENCE_LENGTH = 10**6
ITERATION_COUNT = 10


def compare_models(
    observation_type,
    emission_options,
    peer_factory,
    fit_target_ratio,
    decode_target_ratio,
):
    """Yield the rows for Baum-Welch and Viterbi on one emission model."""
    initial = np.full(STATE_COUNT, 1 / STATE_COUNT)
    transition_matrix = (RNG.dirichlet(np.ones(STATE_COUNT), STATE_COUNT) + np.eye(STATE_COUNT)) / 2

    def build_model():
        return mk.estimate(
            "hidden", transitions=transition_matrix, start=initial, **emission_options
        )

    def build_peer_model():
        model = peer_factory(
            n_iter=ITERATION_COUNT, tol=-np.inf, init_params="", implementation="scaling"
        )
        model.startprob_ = initial
        model.transmat_ = transition_matrix
        return model

    observations = np.asarray(mk.sample("paths", build_model(), length=SEQUENCE_LENGTH).paths)[0]
    observation_column = observations[:, None]

    def fit_model():
        with warnings.catch_warnings(action="ignore", category=mk.Note):
            return mk.estimate(
                "baum_welch", observations, initial=build_model(), iterations=ITERATION_COUNT
            )

    def fit_with_hmmlearn():
        return build_peer_model().fit(observation_column)

    def decode_states():
        return np.asarray(mk.solve("viterbi", build_model(), sequence=observations).paths)[0]

    def decode_with_hmmlearn():
        return build_peer_model().predict(observation_column)

    assert np.allclose(fit_model().chain.matrix, fit_with_hmmlearn().transmat_, atol=1e-6)
    assert (decode_states() == decode_with_hmmlearn()).mean() > 0.99  # Tie-breaking may differ.
    seconds, peer_seconds = time_interleaved(fit_model, fit_with_hmmlearn)
    yield Row(
        f"a Baum-Welch iteration, 1e6 {observation_type}, 8 states",
        seconds / ITERATION_COUNT,
        "hmmlearn",
        peer_seconds / ITERATION_COUNT,
        fit_target_ratio,
    )
    yield compare_with_peer(
        "Viterbi, the same", decode_states, "hmmlearn", decode_with_hmmlearn, decode_target_ratio
    )


def run_benchmarks():
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    emission_matrix = RNG.dirichlet(np.ones(SYMBOL_COUNT), STATE_COUNT)
    means = 2.0 * np.arange(STATE_COUNT)

    def build_categorical_peer(**options):
        model = CategoricalHMM(STATE_COUNT, **options)
        model.emissionprob_ = emission_matrix
        return model

    def build_gaussian_peer(**options):
        model = GaussianHMM(STATE_COUNT, covars_prior=0, **options)
        model.means_ = means[:, None]
        model.covars_ = np.ones((STATE_COUNT, 1))
        return model

    yield from compare_models(
        "symbols", {"emissions": emission_matrix}, build_categorical_peer, 3, 2
    )
    yield from compare_models(
        "measurements", {"means": means, "sds": 1}, build_gaussian_peer, 2.5, 2.5
    )
