"""Rates fitted to timed logs and to sampled paths, and their intervals."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import expm

import markovkit as mk

LOG = """\
    id,day,state
    a,2024-01-01,up
    a,2024-01-11,down
    a,2024-01-13,up
    b,2024-01-01,up
    b,2024-01-05,up
    b,2024-01-21,down
"""


def get_bounds(interval):
    return interval["low"], interval["high"]


def test_rates_are_jump_counts_over_exposure(run_scenario, write_file):
    write_file(LOG, "log.csv")
    results = run_scenario("""
        steps:
          log: {read: table, path: log.csv, state: state, id: id, time: day}
          daily: {estimate: fit_rates, observed_until: 2024-01-21}
          score: {solve: likelihood, sequence: log, observed_until: 2024-01-21}
          weekly: {estimate: fit_rates, per: week, observed_until: 2024-01-23}
          cases: {estimate: fit_rates, ends: true}
          duration: {solve: absorption, of: cases}
    """)
    assert_allclose(results["daily"].rates, [[0, 2 / 38], [1 / 2, 0]])
    assert_allclose(results["weekly"].rates, [[0, 7 * 0.05], [7 * 0.25, 0]])
    expected = math.log((2 / 38) ** 2 / 2) - 3
    assert results["score"].log_probability == pytest.approx(expected)
    assert results["daily"].fit.log_likelihood == pytest.approx(expected)
    assert results["duration"].from_start.time == pytest.approx((12 + 20) / 2)


def test_row_without_state_requires_gaps_option(write_file):
    path = write_file("t,s\n0,up\n10,down\n11,up\n31,NA\n50,up\n57,down\n59,up\n", "log.csv")
    with pytest.warns(mk.Note, match="missing"):
        log = mk.read("table", path=path, time="t", state="s", max_gap="none")
    with pytest.raises(mk.InputError, match='"gaps"'):
        mk.estimate("fit_rates", log)
    assert mk.estimate("fit_rates", log, gaps="unwatched").exposure["up"] == 10 + 20 + 7
    assert mk.estimate("fit_rates", log, gaps="unknown").exposure["up"] == 10 + 7


def test_daily_snapshots_are_rejected_as_jump_times(get_error_message, write_file):
    rows = "".join(f"{time},{state}\n" for time, state in enumerate("aabbbaaabbaab"))
    write_file("t,s\n" + rows, "log.csv")
    step = "{estimate: fit_rates, of: {read: table, path: log.csv, state: s, time: t}}"
    assert "regularly spaced" in get_error_message(f"steps: {{fit: {step}}}")


def test_sampled_paths_follow_the_chain_and_recover_its_rates(generator_matrix):
    chain = mk.estimate("rates", generator_matrix, start=0)
    sample = mk.sample("paths", chain, duration=2, count=40_000)
    final_frequencies = np.bincount(sample.paths.codes[sample.paths.offsets[1:] - 1]) / 40_000
    assert_allclose(final_frequencies, expm(2 * generator_matrix)[0], atol=0.01)
    assert_allclose(mk.estimate("fit_rates", sample).generator.toarray(), generator_matrix, 0.08)
    assert mk.estimate("fit_rates", sample.paths).exposure.array.sum() == pytest.approx(80_000)
    assert not np.diag(mk.estimate("mle", sample).matrix).any()
    prefixes = mk.sample("paths", chain, length=2, count=3)
    for prefix_times, times in zip(prefixes.times, sample.times[:3], strict=True):
        assert prefix_times[: len(times)] == pytest.approx(times[:2])
    assert {path[-1] for path in mk.sample("paths", chain, until=3, count=50).paths} == {3}


def test_rate_intervals_are_jeffreys_gamma_intervals():
    times = np.array([0.0, 10, 12, 32, 33, 37])
    log = mk.Sequences(
        mk.States("abc"), np.array([0, 1, 0, 1, 2, 0]), np.array([0, 6]), times=times
    )
    chain = mk.estimate("fit_rates", log)
    rates = mk.solve("intervals", chain, confidence=0.9).rates
    assert rates["a"]["b"]["estimate"] == pytest.approx(2 / 30)
    assert_allclose(get_bounds(rates["a"]["b"]), stats.gamma.interval(0.9, 2.5, scale=1 / 30))
    assert_allclose(get_bounds(rates["a"]["c"]), [0, stats.gamma.ppf(0.95, 0.5, scale=1 / 30)])
    assert list(mk.solve("intervals", chain, unseen="impossible").rates["a"]) == ["b"]
    step = {"solve": "hitting", "target": "b"}
    result = mk.solve("intervals", chain, result=step, draws=4000, unseen="impossible").result
    lower_rate, upper_rate = stats.gamma.interval(0.95, 2.5, scale=1 / 30)
    assert_allclose(get_bounds(result["time"]["a"]), [1 / upper_rate, 1 / lower_rate], rtol=0.1)


def test_stationary_intervals_have_nominal_coverage(generator_matrix):
    chain = mk.estimate("rates", generator_matrix, start=0)
    expected, is_covered = expm(1000 * generator_matrix)[0], []
    for seed in range(80):
        fitted = mk.estimate("fit_rates", mk.sample("paths", chain, duration=400, seed=seed))
        result = mk.solve("intervals", fitted, result={"solve": "stationary"}, draws=39, seed=seed)
        for state, interval in result.result["distribution"].items():
            is_covered.append(interval["low"] <= expected[int(state)] <= interval["high"])
    assert np.mean(is_covered) == pytest.approx(0.95, abs=0.04)


def build_log(*sequences):
    """Return a log from `sequences`, each of which is a list of (state, time)."""
    log = mk.Sequences.from_python([[state for state, _ in rows] for rows in sequences])
    log.times = np.array([time for rows in sequences for _, time in rows], float)
    return log


def sample_snapshots(wave_count):
    """Return 200 sequences of a two-state chain, observed at irregular times."""
    rng = np.random.default_rng(0)
    sequences = []
    for _ in range(200):
        rows = [(rng.integers(2), 0)]
        for interval in rng.integers(1, 5, wave_count - 1):
            probabilities = expm(interval * np.array([[-0.25, 0.25], [0.3, -0.3]]))[rows[-1][0]]
            rows.append((rng.choice(2, p=probabilities), rows[-1][1] + interval))
        sequences.append(rows)
    return build_log(*sequences)


@pytest.mark.parametrize("wave_count", [2, 3, 6])
def test_irregular_snapshots_require_exact_times(wave_count):
    log = sample_snapshots(wave_count)
    with pytest.raises(mk.InputError, match=r"snapshots.*exact_times"):
        mk.estimate("fit_rates", log)
    chain = mk.estimate("fit_rates", log, exact_times=True)
    assert chain.exposure.array.sum() == log.times[log.offsets[1:] - 1].sum()
    with pytest.raises(mk.InputError, match=r"snapshots.*exact_times"):
        mk.solve("likelihood", chain, sequence=log)
    result = mk.solve("likelihood", chain, sequence=log, exact_times=True)
    assert result.log_probability == pytest.approx(chain.fit.log_likelihood)


def test_public_panel_data_requires_exact_times(data_directory):
    path = data_directory / "cav.csv"
    log = mk.read("table", path=path, id="subject", time="years", state="state", max_gap="none")
    with pytest.raises(mk.InputError, match="72% of the rows"):
        mk.estimate("fit_rates", log, absorbing=[4])
    assert mk.estimate("fit_rates", log, absorbing=[4], exact_times=True).counts[1][2] == 204


def test_closing_rows_at_one_censoring_time_are_not_snapshots():
    log = build_log(*[[("A", 0), ("A", 10)]] * 40, [("A", 0), ("D", 1)], [("A", 0), ("D", 7)])
    chain = mk.estimate("fit_rates", log, absorbing=["D"])
    assert chain.rates["A"]["D"] == pytest.approx(2 / 408)


def test_unstated_censoring_requires_end_of_observation():
    log = build_log([("A", 0), ("D", 1)], *[[("A", 0)]] * 3, [("A", 0), ("D", 10)])
    with pytest.raises(mk.InputError, match=r'"A" is 11 .* 41 .*observed_until.*last_row'):
        mk.estimate("fit_rates", log, absorbing=["D"])
    for observed_until, exposure in ((10, 41), ("last_row", 11)):
        chain = mk.estimate("fit_rates", log, absorbing=["D"], observed_until=observed_until)
        assert chain.rates["A"]["D"] == pytest.approx(2 / exposure)
        with pytest.raises(mk.InputError, match="observed_until"):
            mk.solve("likelihood", chain, sequence=log)
        result = mk.solve("likelihood", chain, sequence=log, observed_until=observed_until)
        assert result.log_probability == pytest.approx(2 * math.log(2 / exposure) - 2)
    chain = mk.estimate("fit_rates", log, ends=True)
    result = mk.solve("likelihood", chain, sequence=log, ends=True)
    assert result.log_probability == pytest.approx(2 * math.log(2 / 11) - 2)


def test_immaterial_censoring_needs_no_option():
    machines = [
        [("up", 0), ("down", 100), ("up", 101), ("down", 200), ("up", last)]
        for last in (202, 202.1)
    ]
    assert mk.estimate("fit_rates", build_log(*machines)).rates["up"]["down"] == 4 / 398
