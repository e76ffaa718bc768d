"""A three-state example HMM, and an independent log-space implementation to compare with."""

import attrs
import numpy as np
import pytest
from scipy.stats import norm

import markovkit as mk

INITIAL_DISTRIBUTION = np.array([0.5, 0.3, 0.2])
TRANSITION_MATRIX = np.array([[0.8, 0.15, 0.05], [0.1, 0.7, 0.2], [0.25, 0.0, 0.75]])
EMISSION_MATRIX = np.array(
    [[0.71, 0.17, 0.07, 0.05], [0.11, 0.59, 0.3, 0], [0.03, 0.13, 0.23, 0.61]]
)
MEANS = np.array([-2.0, 1.0, 5.0])
STANDARD_DEVIATIONS = np.array([1.0, 0.5, 2.0])


def compute_log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


@attrs.frozen
class LogSpaceReference:
    """The textbook recursions in log space. The fields are options of `estimate: hidden`."""

    start: np.ndarray
    transitions: np.ndarray
    emissions: np.ndarray | None = None
    means: np.ndarray | None = None
    sds: np.ndarray | None = None

    @property
    def family(self):
        return "gaussian" if self.emissions is None else "categorical"

    @property
    def options(self):
        return attrs.asdict(self, filter=lambda _, value: value is not None)

    def build_model(self):
        """Return the markovkit model with the same parameters."""
        return mk.estimate("hidden", **self.options)

    def sample_sequences(self, lengths=(300, 1, 40, 700)):
        rng = np.random.default_rng(0)
        sequences = []
        for length in lengths:
            states = [rng.choice(len(self.start), p=self.start)]
            while len(states) < length:
                states.append(rng.choice(len(self.start), p=self.transitions[states[-1]]))
            if self.emissions is None:
                sequences.append(rng.normal(self.means[states], self.sds[states]))
            else:
                rows = self.emissions[states]
                sequences.append(np.array([rng.choice(len(row), p=row) for row in rows]))
        return sequences

    def compute_log_emissions(self, sequence):
        if self.emissions is None:
            return norm.logpdf(sequence[:, None], self.means, self.sds)
        return compute_log(self.emissions).T[sequence]

    def compute_forward(self, sequence, reduce=np.logaddexp.reduce):
        log_transitions = compute_log(self.transitions)
        log_alpha = self.compute_log_emissions(sequence)
        log_alpha[0] += compute_log(self.start)
        for index in range(1, len(sequence)):
            log_alpha[index] += reduce(log_alpha[index - 1][:, None] + log_transitions, axis=0)
        return log_alpha

    def compute_log_likelihood(self, sequences):
        return sum(
            np.logaddexp.reduce(self.compute_forward(sequence)[-1]) for sequence in sequences
        )

    def decode_sequence(self, sequence):
        """Return the Viterbi log-probability and path."""
        log_delta = self.compute_forward(sequence, np.maximum.reduce)
        path = [log_delta[-1].argmax()]
        for row in log_delta[-2::-1]:
            path.append((row + compute_log(self.transitions[:, path[-1]])).argmax())
        return log_delta[-1].max(), path[::-1]

    def compute_posteriors(self, sequence):
        """Return the state posteriors and the expected transition counts."""
        log_alpha = self.compute_forward(sequence)
        log_emissions = self.compute_log_emissions(sequence)
        log_likelihood = np.logaddexp.reduce(log_alpha[-1])
        log_beta = np.zeros_like(log_alpha)
        counts = np.zeros_like(self.transitions)
        for index in reversed(range(len(sequence) - 1)):
            terms = compute_log(self.transitions) + log_emissions[index + 1] + log_beta[index + 1]
            log_beta[index] = np.logaddexp.reduce(terms, axis=1)
            counts += np.exp(log_alpha[index][:, None] + terms - log_likelihood)
        return np.exp(log_alpha + log_beta - log_likelihood), counts

    def run_em_step(self, sequences):
        posteriors, counts = zip(*map(self.compute_posteriors, sequences), strict=True)
        start = np.mean([posterior[0] for posterior in posteriors], axis=0)
        transitions = sum(counts) / sum(counts).sum(axis=1, keepdims=True)
        values = np.concatenate(sequences)
        weights = np.vstack(posteriors)
        weights /= weights.sum(axis=0)
        if self.emissions is not None:
            one_hot = np.eye(self.emissions.shape[1])[values]
            return LogSpaceReference(start, transitions, weights.T @ one_hot)
        means = values @ weights
        sds = np.sqrt((weights * (values[:, None] - means) ** 2).sum(axis=0))
        return LogSpaceReference(start, transitions, means=means, sds=sds)


@pytest.fixture
def build_reference():
    """A function that builds a reference from the options of `estimate: hidden`."""
    return LogSpaceReference


@pytest.fixture
def categorical_reference():
    return LogSpaceReference(INITIAL_DISTRIBUTION, TRANSITION_MATRIX, EMISSION_MATRIX)


@pytest.fixture
def gaussian_reference():
    return LogSpaceReference(
        INITIAL_DISTRIBUTION, TRANSITION_MATRIX, means=MEANS, sds=STANDARD_DEVIATIONS
    )


@pytest.fixture(params=["categorical", "gaussian"])
def reference(request, categorical_reference, gaussian_reference):
    """The example HMM with each family of emissions."""
    return gaussian_reference if request.param == "gaussian" else categorical_reference
