"""Likelihoods and state posteriors, including sequences that need the log-space fallback."""

import math
from itertools import product

import attrs
import numpy as np
import pytest

import markovkit as mk


def get_posterior_matrix(result):
    return np.column_stack([result.table.columns[state] for state in ("0", "1", "2")])


def test_likelihood_and_posteriors_match_log_space_reference(reference):
    model = reference.build_model()
    sequences = reference.sample_sequences()
    likelihood = mk.solve("likelihood", model, sequence=sequences)
    assert likelihood.log_probability == pytest.approx(
        reference.compute_log_likelihood(sequences), rel=1e-12
    )
    result = mk.solve("posteriors", model, sequence=[sequence.tolist() for sequence in sequences])
    expected = np.vstack([reference.compute_posteriors(sequence)[0] for sequence in sequences])
    np.testing.assert_allclose(get_posterior_matrix(result), expected, atol=1e-11)


def test_likelihood_and_posteriors_match_enumeration_of_all_paths(categorical_reference):
    reference = categorical_reference
    sequence = np.array([0, 3, 2, 1, 3, 0])
    joint_probabilities = np.zeros((6, 3))
    for path in map(np.array, product(range(3), repeat=6)):
        prior = reference.start[path[0]] * reference.transitions[path[:-1], path[1:]].prod()
        joint_probabilities[np.arange(6), path] += (
            prior * reference.emissions[path, sequence].prod()
        )
    likelihood = joint_probabilities[0].sum()
    result = mk.solve("posteriors", reference.build_model(), sequence=sequence)
    assert result.log_probability == pytest.approx(math.log(likelihood), rel=1e-12)
    np.testing.assert_allclose(
        get_posterior_matrix(result), joint_probabilities / likelihood, atol=1e-13
    )


def test_likelihood_and_viterbi_match_reference_above_unrolling_limit(build_reference):
    rng = np.random.default_rng(0)
    reference = build_reference(
        start=rng.dirichlet(np.ones(20)),
        transitions=rng.dirichlet(np.ones(20), 20),
        emissions=rng.dirichlet(np.ones(5), 20),
    )
    model = reference.build_model()
    sequence = rng.integers(5, size=50)
    likelihood = mk.solve("likelihood", model, sequence=sequence)
    assert likelihood.log_probability == pytest.approx(reference.compute_log_likelihood([sequence]))
    viterbi = mk.solve("viterbi", model, sequence=sequence)
    assert viterbi.log_probability == pytest.approx(reference.decode_sequence(sequence)[0])


def test_likelihood_and_viterbi_do_not_underflow_on_a_million_symbols(categorical_reference):
    reference = categorical_reference
    model = reference.build_model()
    sequence = np.asarray(mk.sample("paths", model, length=10**6).paths)[0]
    # With identical transition rows the observations are independent, so both have closed forms.
    independent_model = attrs.evolve(reference, transitions=[reference.start] * 3).build_model()
    joint = reference.start[:, None] * reference.emissions
    for solver, by_symbol in (("likelihood", joint.sum(axis=0)), ("viterbi", joint.max(axis=0))):
        result = mk.solve(solver, independent_model, sequence=sequence)
        assert result.log_probability == pytest.approx(np.log(by_symbol)[sequence].sum(), rel=1e-10)
    symbol_distribution = mk.solve("stationary", model).observed
    np.testing.assert_allclose(np.bincount(sequence) / 10**6, symbol_distribution, atol=0.004)


@pytest.mark.parametrize("run_lengths", [(500, 900, 0), (500, 1400, 500)])
def test_state_recovers_after_its_forward_probability_underflows(run_lengths):
    emissions = [[0.9, 0.1], [0.1, 0.9]]
    start = {0: 0.5, 1: 0.5}
    model = mk.estimate("hidden", transitions=np.eye(2), start=start, emissions=emissions)
    sequence = np.repeat([0, 1, 0], run_lengths)
    zero_count, one_count = np.bincount(sequence)
    expected = math.log(0.5) + one_count * math.log(0.9) + zero_count * math.log(0.1)
    result = mk.solve("posteriors", model, sequence=sequence)
    assert result.log_probability == pytest.approx(expected, rel=1e-12)
    assert set(result.table["1"]) == {1.0}
    assert mk.solve("viterbi", model, sequence=sequence).paths.codes.all()


def test_extreme_outliers_match_log_space_reference(gaussian_reference):
    sequence = np.array([1.0, 5.0, 5.5, -300.0, 1.0, 1.1, 4.0, 400.0, -2.0, -1.0, 1.2, 0.7])
    reference = attrs.evolve(gaussian_reference, start=np.array([1.0, 0, 0]))
    result = mk.solve("posteriors", gaussian_reference.build_model(), sequence=sequence, start=0)
    expected_posteriors, _ = reference.compute_posteriors(sequence)
    np.testing.assert_allclose(get_posterior_matrix(result), expected_posteriors, atol=1e-9)

    sequence[0] = 400  # Only a state with initial probability 0 is likely to emit this.
    model = mk.estimate("hidden", **reference.options | {"start": 0})
    assert mk.solve("likelihood", model, sequence=sequence).log_probability == pytest.approx(
        reference.compute_log_likelihood([sequence]), rel=1e-12
    )
    with pytest.warns(mk.Note, match="converge"):
        fitted = mk.estimate("baum_welch", sequence, initial=model, iterations=1)
    _, counts = reference.compute_posteriors(sequence)
    np.testing.assert_allclose(fitted.chain.matrix, counts / counts.sum(axis=1)[:, None], atol=1e-9)


@pytest.mark.parametrize("sequence", [[0, None, 3], np.array([0, np.nan, 3])])
def test_likelihood_marginalizes_missing_observation(categorical_reference, sequence):
    reference = categorical_reference
    start, transitions, emissions = reference.start, reference.transitions, reference.emissions
    expected = sum(
        start[i] * emissions[i, 0] * transitions[i, j] * transitions[j, k] * emissions[k, 3]
        for i, j, k in product(range(3), repeat=3)
    )
    with pytest.warns(mk.Note, match="1 missing"):
        result = mk.solve("likelihood", reference.build_model(), sequence=sequence)
    assert result.probability == pytest.approx(expected)


def test_impossible_sequence_has_zero_likelihood_and_cannot_be_decoded():
    model = mk.estimate("hidden", transitions=np.eye(2), start=0, emissions=np.eye(2))
    assert mk.solve("likelihood", model, sequence=[0, 1]).log_probability == -math.inf
    for solver in ("viterbi", "posteriors"):
        with pytest.raises(mk.InputError, match="sequence 1 has probability 0"):
            mk.solve(solver, model, sequence=[[0], [0, 1]])
