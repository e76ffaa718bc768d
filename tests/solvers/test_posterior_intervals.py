"""`solve: intervals` on discrete-time chains."""

import math

import attrs
import numpy as np
import pytest
from pytest import approx
from scipy import stats

import markovkit as mk

COUNTS = [[30, 10], [5, 15]]


@attrs.frozen
class SojournResult:
    days: float
    forever: float = math.inf
    unit: str = "day"


@attrs.frozen
class Sojourn(mk.Solver[mk.Chain, SojournResult]):
    def solve(self, chain, context):
        return SojournResult(1 / (1 - chain.probability(0, 0)))


class Plugin:
    @mk.hookimpl
    def markovkit_solvers(self):
        return {"sojourn": Sojourn}


def get_bounds(bounds):
    return [bounds["low"], bounds["high"]]


def test_transition_intervals_are_jeffreys_or_posterior_quantiles():
    unsmoothed = mk.solve("intervals", mk.estimate("mle", counts=COUNTS), confidence=0.9)
    assert get_bounds(unsmoothed.transitions["0"][0]) == approx(
        stats.beta.interval(0.9, 30.5, 10.5)
    )
    smoothed = mk.solve("intervals", mk.estimate("dirichlet", counts=COUNTS, prior=4))
    assert get_bounds(smoothed.transitions["1"][0]) == approx(stats.beta.interval(0.95, 9, 19))


def test_unobserved_transition_has_an_interval_and_absorbing_row_is_fixed():
    chain = mk.estimate("mle", [list("aab"), list("ab")], absorbing="b", states=["a", "b"])
    assert dict(mk.solve("intervals", chain).transitions["b"]["b"]) == dict.fromkeys(
        ["estimate", "low", "high"], 1
    )
    chain = mk.estimate("mle", counts=[[0, 10], [5, 5]])
    transition_intervals = mk.solve("intervals", chain).transitions["0"]
    assert get_bounds(transition_intervals[0]) == [0, approx(stats.beta.ppf(0.975, 0.5, 10.5))]
    assert transition_intervals[1]["high"] == 1
    transition_intervals = mk.solve("intervals", chain, unseen="impossible").transitions["0"]
    assert (list(transition_intervals), get_bounds(transition_intervals[1])) == (["1"], [1, 1])


@pytest.mark.parametrize("exact", ["false", "true"])
def test_plugin_result_interval_matches_beta_quantiles(run_scenario, exact):
    text = f"""
        exact: {exact}
        steps:
          chain: {{estimate: mle, counts: {COUNTS}}}
          stay: {{solve: intervals, result: {{solve: sojourn}}, draws: 4000}}
    """
    result = run_scenario(text, plugins=[Plugin()])["stay"].result
    assert list(result) == ["days", "forever"]
    assert result["days"]["estimate"] == 4
    expected = 1 / (1 - np.array(stats.beta.interval(0.95, 30.5, 10.5)))
    assert get_bounds(result["days"]) == approx(expected, rel=0.04)
    assert get_bounds(result["forever"]) == [math.inf] * 2


def test_intervals_depend_only_on_the_seed():
    chain = mk.estimate("mle", counts=COUNTS)
    a, b, c = (mk.solve("intervals", chain, result=Sojourn(), draws=99, seed=s) for s in (1, 1, 2))
    assert a == b != c


@pytest.mark.filterwarnings("ignore::markovkit.Note")
@pytest.mark.parametrize(
    ("estimator", "size", "length"), [("mle", 3, 1000), ("mle", 4, 50), ("reversible", 3, 200)]
)
def test_intervals_have_nominal_coverage(estimator, size, length):
    rng, transition_intervals, stationary_intervals = np.random.default_rng(0), [], []
    for seed in range(100):
        flows = rng.exponential(size=(size, size))
        flows += flows.T * (estimator == "reversible")
        true_chain = mk.Chain(flows / flows.sum(axis=1, keepdims=True))
        data = mk.sample("paths", true_chain, start=0, length=length, seed=seed).paths
        chain = mk.estimate(estimator, data, dead_ends="drop")
        intervals = mk.solve("intervals", chain, seed=seed, draws=39).transitions
        result = mk.solve("intervals", chain, seed=seed, draws=39, result=mk.Stationary()).result
        stationary = mk.solve("stationary", true_chain).distribution
        for a, row in intervals.items():
            stationary_intervals.append((stationary[a], *get_bounds(result["distribution"][a])))
            transition_intervals += [
                (true_chain.probability(a, b), *get_bounds(row[b])) for b in row
            ]
    for cases, tolerance in ((transition_intervals, 0.025), (stationary_intervals, 0.04)):
        assert np.mean([low <= x <= high for x, low, high in cases]) == approx(0.95, abs=tolerance)


def test_tables_matrices_and_higher_orders_keep_their_paths(run_scenario):
    results = run_scenario("""
        steps:
          log: {read: sequences, items: [[a, a, b, a, b, b, a, a, a, b], [b, b, a]]}
          chain: {estimate: mle, order: 2, ends: true}
          moves: {solve: intervals}
          ahead: {solve: intervals, draws: 99, result: {solve: distribution, after: 2}}
          power: {solve: intervals, draws: 99, result: {solve: power, after: 1}, fields: matrix}
    """)
    assert list(results["moves"].transitions["a > b"]) == ["a", "b", "(end)"]
    forecast = results["ahead"].result
    assert forecast["distribution"]["a"]["estimate"] == 0.5
    assert forecast["trace"]["2"]["a"] == forecast["distribution"]["a"]


def test_draws_keep_a_closed_class_closed():
    chain = mk.estimate("mle", counts=[[5, 3, 3], [0, 9, 0], [0, 0, 9]])
    with pytest.warns(mk.Note, match="no exit from the closed class"):
        result = mk.solve("intervals", chain, result=mk.Stationary(start=0), draws=99).result
    assert get_bounds(result["distribution"][0]) == [0, 0]
    assert result["distribution"][1]["low"] < 0.3 < 0.7 < result["distribution"][1]["high"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("result: {solve: stationary}, draws: 38", "at least 39 draws"),
        ("result: {solve: stationary}, fields: distributon", 'did you mean "distribution"'),
        ("result: {solve: predict, history: [7]}", 'no state "7"'),
        ("of: {estimate: given, rows: [[1]]}", "not fitted"),
    ],
)
def test_invalid_option_reports_its_cause(get_error_message, options, message):
    chain = f"chain: {{estimate: mle, counts: {COUNTS}}}"
    assert message in get_error_message(
        f"steps: {{{chain}, sure: {{solve: intervals, {options}}}}}"
    )


def test_ranked_table_rows_are_matched_by_label():
    cases = [["a"]] * 36 + [["b"]] * 34 + [["c"]] * 30
    chain = mk.estimate("mle", cases, ends=True)
    intervals = mk.solve("intervals", chain, unseen="impossible", result={"solve": "continuations"})
    for name, count in (("a", 36), ("b", 34), ("c", 30)):
        bounds = intervals.result["paths"][f"{name} > (end)"]["probability"]
        exact = stats.beta(count + 1 / 3, 100 - count + 2 / 3).interval(0.95)
        assert (bounds["low"], bounds["high"]) == pytest.approx(exact, abs=0.015)


def test_duration_interval_includes_sojourn_time_variance():
    durations = np.random.default_rng(0).uniform(0, 10, 200)
    times = np.column_stack([0 * durations, durations]).ravel()
    log = mk.Sequences(mk.States("ab"), np.tile([0, 1], 200), np.arange(201) * 2, times=times)
    step = {"solve": "remaining_time", "log": log, "history": ["a"], "time_unit": "days"}
    chain = mk.estimate("mle", log, ends=True)
    intervals = mk.solve(
        "intervals", chain, unseen="impossible", draws=400, result=step | {"quantiles": []}
    )
    width = intervals.result["days"]["high"] - intervals.result["days"]["low"]
    assert width == pytest.approx(2 * 1.96 * durations.std() / 200**0.5, rel=0.15)


def test_default_prior_does_not_open_an_absorbing_state():
    counts = {"a": {"a": 9, "d": 1}, "d": {"d": 20}}
    with pytest.raises(mk.InputError, match=r'no exit from "d".*"absorbing"'):
        mk.estimate("dirichlet", counts=counts)
    assert mk.estimate("dirichlet", counts=counts, absorbing="d").transitions["d"]["d"] == 1
    with pytest.warns(mk.Note, match='no exit from "d"'):
        chain = mk.estimate("dirichlet", counts=counts, prior=1)
    assert chain.transitions["d"]["d"] == pytest.approx(21 / 22)


def test_fit_reports_the_log_likelihood_of_its_counts():
    expected = 30 * math.log(3 / 4) + 15 * math.log(1 / 4) + 15 * math.log(3 / 4)
    assert mk.estimate("mle", counts=COUNTS).fit.log_likelihood == approx(expected)
