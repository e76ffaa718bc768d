"""Fitting hidden Markov models by expectation-maximization."""

import pickle

import numpy as np
import pytest

import markovkit as mk


def test_baum_welch_matches_reference_em_steps_and_reports_nonconvergence(reference):
    sequences = reference.sample_sequences()
    expected = reference
    for _ in range(5):
        expected = expected.run_em_step(sequences)
    with pytest.warns(mk.Note, match="did not converge in 5"):
        model = mk.estimate("baum_welch", sequences, initial=reference.build_model(), iterations=5)
    summary = model.summary()
    assert summary["converged"] is False
    assert summary["log_likelihood"] == pytest.approx(
        expected.compute_log_likelihood(sequences), rel=1e-11
    )
    for name, values in expected.options.items():
        np.testing.assert_allclose(summary[name], values, atol=1e-10)


def test_baum_welch_recovers_true_parameters_in_same_state_order_for_each_seed(reference):
    sequences = np.asarray(mk.sample("paths", reference.build_model(), length=300, count=30).paths)
    options = {"states": 3, "emissions": reference.family, "restarts": 4}
    model = mk.estimate("baum_welch", sequences, **options, seed=1)
    reseeded_model = mk.estimate("baum_welch", sequences, **options, seed=2)
    assert model.fit.converged
    np.testing.assert_allclose(model.chain.matrix, reference.transitions, atol=0.05)
    np.testing.assert_allclose(model.chain.matrix, reseeded_model.chain.matrix, atol=3e-5)
    if reference.family == "gaussian":
        np.testing.assert_allclose(model.emissions.means, reference.means, atol=0.1)
        np.testing.assert_allclose(model.emissions.sds, reference.sds, atol=0.1)
    else:
        np.testing.assert_allclose(model.emissions.probabilities, reference.emissions, atol=0.05)
    assert pickle.loads(pickle.dumps(model)).summary()["states"] == [0, 1, 2]


def test_baum_welch_treats_table_weights_as_sequence_copies(run_scenario, write_file):
    rows = [f"a,{level},1" for level in (0.1, -0.2, 0.3, 9.5, 10.5, 10.2)]
    rows += [f"b,{level},3" for level in (9.9, 10.4, 0.2, 0.0)]
    write_file("\n".join(["user,level,copies", *rows, ""]), "log.csv")
    results = run_scenario("""
        steps:
          log: {read: table, path: log.csv, state: level, id: user, weight: copies}
          fit: {estimate: baum_welch, states: [low, high], emissions: gaussian}
          path: {solve: viterbi, sequence: log}
    """)
    assert results["path"].paths[1] == ["high", "high", "low", "low"]
    assert results["fit"].emissions.means == pytest.approx([0.8 / 9, 91.1 / 9])
    assert results["fit"].chain.probability("low", "high") == pytest.approx(1 / 6)
