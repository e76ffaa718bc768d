"""Tests of `solve: diagnose`."""

import json
import math
from collections import Counter

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import markovkit as mk
from markovkit.numerics.statistics import g_test

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")

# Paths of the skewed chain give small expected counts, and those of the balanced chain do not.
SKEWED_CHAIN = mk.Chain(np.random.default_rng(0).dirichlet(np.full(6, 0.5), 6))
BALANCED_CHAIN = mk.Chain([[0.5, 0.3, 0.2], [0.3, 0.4, 0.3], [0.2, 0.3, 0.5]])


def sample_paths(chain, length, count=1, seed=0):
    return mk.sample("paths", chain, start=0, length=length, count=count, seed=seed).paths


def fit_and_diagnose(sequences, fit_options=None, **options):
    return mk.solve("diagnose", mk.estimate("mle", sequences, **(fit_options or {})), **options)


def test_goodness_of_fit_matches_kullback_example(run_scenario):
    result = run_scenario("""
        steps:
          chain: {estimate: mle, states: [a, b, c], counts: [[51, 11, 8], [12, 31, 9], [6, 11, 10]]}
          checks:
            solve: diagnose
            against:
              estimate: given
              states: [c, b, a]
              rows: [[3/8, 3/8, 1/4], [1/4, 1/2, 1/4], [1/8, 1/4, 5/8]]
    """)["checks"]
    fit_test = result.tests["fits"]
    assert (fit_test["g"], fit_test["df"]) == (approx(6.518384096198, rel=1e-11), 6)
    assert (fit_test["p_value"], fit_test["holds"]) == (approx(0.367687683383, rel=1e-10), True)
    assert result.tests["markov"]["holds"] is result.order is None
    assert "takes sequences" in result.verdicts[1]


@pytest.mark.parametrize("input_option", ["", "of: weather"])
def test_time_homogeneity_is_rejected_for_seattle_weather(
    run_scenario, data_directory, input_option
):
    data_path = data_directory / "seattle-weather.csv"
    result = run_scenario(f"""
        steps:
          days: {{read: table, path: {data_path}, state: weather, time: date}}
          weather: {{estimate: mle}}
          checks: {{solve: diagnose, {input_option}}}
    """)["checks"]
    assert result.tests["same_over_time"]["p_value"] <= 0.001


def test_statistics_match_scipy_contingency_tests():
    sequence = np.asarray(sample_paths(BALANCED_CHAIN, 4001))[0]
    result = fit_and_diagnose(sequence, max_order=2)
    triple_counts = np.zeros((3, 3, 3))
    np.add.at(triple_counts, (sequence[1:-1], sequence[:-2], sequence[2:]), 1)
    period_counts = np.zeros((3, 4, 3))
    np.add.at(period_counts, (sequence[:-1], np.arange(4000) // 1000, sequence[1:]), 1)
    for name, tables in (("markov", triple_counts), ("same_over_time", period_counts)):
        scipy_tests = [stats.chi2_contingency(table, lambda_="log-likelihood") for table in tables]
        statistic = sum(test.statistic for test in scipy_tests)
        degrees_of_freedom = sum(test.dof for test in scipy_tests)
        assert [result.tests[name][key] for key in ("g", "df", "p_value")] == approx(
            [statistic, degrees_of_freedom, stats.chi2.sf(statistic, degrees_of_freedom)]
        )
    # Order 1 is scored on the same transitions as order 2.
    pair_counts = triple_counts.sum(axis=1)
    probabilities = pair_counts / pair_counts.sum(axis=1, keepdims=True)
    log_likelihood = (pair_counts * np.log(probabilities)).sum()
    assert result.orders[1]["bic"] == approx(6 * math.log(3999) - 2 * log_likelihood)


def test_small_counts_give_exact_p_value():
    # Of the 70 permutations with these margins, 34 are at least as extreme. Chi-squared gives 0.15.
    chain = mk.estimate("mle", counts=[[3, 1], [1, 3]])
    with pytest.warns(mk.Note, match="expected count below 5"):
        result = mk.solve("diagnose", chain)
    assert result.tests["independent"]["p_value"] == approx(34 / 70, abs=0.04)
    assert "counts are thin" in result.verdicts[0]


@pytest.mark.parametrize(
    ("true_chain", "length", "count", "simulation_budget"),
    [
        (BALANCED_CHAIN, 2000, 1, None),
        (SKEWED_CHAIN, 120, 1, None),
        (SKEWED_CHAIN, 6, 25, None),
        (SKEWED_CHAIN, 900, 1, 9000),
    ],
)
def test_type_i_error_rate_matches_significance(
    true_chain, length, count, simulation_budget, monkeypatch
):
    if simulation_budget:  # Allows only a few draws, as with millions of transitions.
        monkeypatch.setattr(g_test, "_SIMULATION_BUDGET", simulation_budget)
    trial_count = 150
    rejection_counts = Counter()
    for seed in range(trial_count):
        paths = sample_paths(true_chain, length, count, seed)
        result = fit_and_diagnose(paths, {"dead_ends": "absorb"}, against=true_chain, seed=seed)
        rejection_counts.update(test["case"] for test in result.tests[1:] if test["holds"] is False)
    assert max(rejection_counts.values()) <= stats.binom.ppf(0.999, trial_count, 0.05)
    test_count = trial_count * (len(result.tests) - 1)
    assert rejection_counts.total() / test_count == approx(0.05, abs=0.027)


def test_each_violation_is_rejected_by_its_own_test():
    other_chain = mk.Chain(np.asarray(BALANCED_CHAIN)[::-1])
    first_paths = list(sample_paths(BALANCED_CHAIN, 50, 20))
    second_paths = list(sample_paths(other_chain, 50, 20))

    result = fit_and_diagnose(
        first_paths + second_paths, against=BALANCED_CHAIN, significance=0.001
    )
    rejected_names = [test["case"] for test in result.tests[2:] if not test["holds"]]
    assert rejected_names == ["same_across_sequences", "fits"]

    joined_paths = [first + second for first, second in zip(first_paths, second_paths, strict=True)]
    result = fit_and_diagnose(joined_paths, significance=0.001)
    assert [test["case"] for test in result.tests[2:] if not test["holds"]] == ["same_over_time"]


def test_markov_property_is_tested_at_chain_order():
    rng = np.random.default_rng(0)
    sequence = [0, 1]
    for _ in range(2000):
        sequence.append(sequence[-2] if rng.random() < 0.5 else int(rng.integers(2)))
    first_order_result = fit_and_diagnose(sequence)
    second_order_result = fit_and_diagnose(sequence, {"order": 2})
    assert first_order_result.tests["markov"]["holds"] is False
    assert second_order_result.tests["markov"]["holds"] is True
    assert first_order_result.order == second_order_result.order == 2
    chain = mk.estimate("mle", sequence, order=2)
    assert mk.solve("diagnose", chain, against=chain).tests["fits"]["g"] == 0
    assert not mk.solve("diagnose", chain, against=[[0.5, 0.5]] * 2).tests["fits"]["holds"]


def test_absorbed_sequences_pass_homogeneity_tests():
    true_chain = mk.Chain([[0.5, 0.3, 0.2], [0.3, 0.4, 0.3], [0, 0, 1]])
    paths = mk.sample("paths", true_chain, start=0, until=2, length=500, count=2000).paths
    transient_paths = [path[:-1] for path in paths]
    for sequences, fit_options in ((paths, {"absorbing": 2}), (transient_paths, {"ends": True})):
        assert all(fit_and_diagnose(sequences, fit_options, significance=0.01).tests["holds"][1:])


def test_integer_weight_equals_repeated_sequences():
    paths = sample_paths(BALANCED_CHAIN, 6, 100)
    weighted_paths = mk.Sequences(paths.states, paths.codes, paths.offsets, np.full(600, 3.0))
    actual = fit_and_diagnose(weighted_paths)
    expected = fit_and_diagnose(list(paths) * 3)
    assert actual.tests["g"][:3] == approx(expected.tests["g"][:3])
    assert actual.orders["bic"] == approx(expected.orders["bic"])


def test_zero_probability_transition_rejects_fit():
    result = fit_and_diagnose([0, 1, 0, 0, 1, 1, 0], against=[[0.5, 0.5], [1, 0]])
    assert (result.tests["fits"]["p_value"], result.tests["fits"]["holds"]) == (0, False)


def test_markov_test_is_skipped_for_deterministic_cycle():
    result = fit_and_diagnose(list("abc" * 9))
    assert (result.tests["markov"]["holds"], result.order) == (None, 1)


def test_diagnose_rejects_unfitted_chain():
    with pytest.raises(mk.InputError, match="not fitted"):
        mk.solve("diagnose", BALANCED_CHAIN)


def test_diagnose_rejects_fractional_counts():
    with pytest.raises(mk.InputError, match="require integer counts"):
        fit_and_diagnose(None, {"counts": [[0.5, 1], [1, 1]]})


def test_diagnose_rejects_data_mutated_after_fit():
    sequence = np.array([0, 1, 1, 0, 1, 0])
    chain = mk.estimate("mle", sequence)
    sequence[2] = 0
    with pytest.raises(mk.InputError, match="has changed"):
        mk.solve("diagnose", chain)


def test_json_output_omits_fit_data(invoke_cli, write_file):
    write_file("steps: {log: {read: sequences, items: [[a, b, a]]}, chain: {estimate: mle}}")
    fields = json.loads(invoke_cli("run", "s.yaml", "--json").stdout)["results"]["chain"]
    assert list(fields) == ["states", "transitions", "counts"]


def test_fitted_reference_gives_two_sample_g_test():
    first = mk.estimate("mle", counts={"a": {"a": 60, "b": 40}, "b": {"a": 30, "b": 70}})
    second = mk.estimate("mle", counts={"b": {"b": 35, "a": 25}, "a": {"b": 20, "a": 50}})
    tables = ([[60, 40], [50, 20]], [[30, 70], [25, 35]])
    expected = sum(
        stats.chi2_contingency(table, correction=False, lambda_=0).statistic for table in tables
    )
    test = mk.solve("diagnose", first, against=second).tests["fits"]
    assert (test["g"], test["df"]) == (approx(expected), 2)
    assert test["p_value"] == approx(stats.chi2.sf(expected, 2))
    fixed = mk.solve("diagnose", first, against=second, fixed_reference=True).tests["fits"]
    assert fixed == mk.solve("diagnose", first, against=second.transitions).tests["fits"]
    assert fixed["g"] > 2 * expected


@pytest.mark.filterwarnings("ignore::markovkit.Note")
def test_two_sample_test_has_nominal_size_for_heterogeneous_sequences():
    rng = np.random.default_rng(0)

    def sample_chain(skew):
        """Each sequence has its own probabilities, so the pooled data is not Markov."""
        rows = [rng.choice(3, 25, p=rng.dirichlet([skew, 1, 1])) for _ in range(30)]
        return mk.estimate("mle", rows, ends=True)

    def is_rejected(seed, skew):
        options = {"against": sample_chain(skew), "seed": seed, "max_order": 1}
        return not mk.solve("diagnose", sample_chain(1), **options).tests["fits"]["holds"]

    assert np.mean([is_rejected(seed, 1) for seed in range(100)]) == approx(0.05, abs=0.045)
    assert all(is_rejected(seed, 8) for seed in range(3))


def test_fitted_reference_needs_same_order_and_other_data():
    paths = sample_paths(mk.Chain([[0.1, 0.7, 0.2], [0.2, 0.1, 0.7], [0.7, 0.2, 0.1]]), 5000)
    chain = mk.estimate("mle", paths)
    with pytest.raises(mk.InputError, match='same "order"'):
        mk.solve("diagnose", mk.estimate("mle", paths, order=2), against=chain)
    reversible = mk.estimate("reversible", paths)
    with pytest.raises(mk.InputError, match="fixed_reference"):
        mk.solve("diagnose", chain, against=reversible)
    result = mk.solve("diagnose", chain, against=reversible, fixed_reference=True)
    assert result.tests["fits"]["holds"] is False
