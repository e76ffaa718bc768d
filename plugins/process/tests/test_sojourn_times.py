"""The source of waiting times, open cases, and the coverage of their intervals."""

import numpy as np
import pytest

import markovkit as mk

CLOSED_CASES = [
    [("Open", 0), ("Work", 1), ("Close", 11)],
    [("Open", 0), ("Work", 2), ("Close", 12)],
]
OPEN_CASES = [[("Open", 0)], [("Open", 0), ("Work", 1)], [("Open", 0), ("Work", 1), ("Work", 2)]]


def build_log(cases):
    """Return a log from `cases`, each of which is a list of (activity, day)."""
    log = mk.Sequences.from_python([[activity for activity, _ in case] for case in cases])
    days = np.array([day for case in cases for _, day in case])
    log.times = np.rint(days * 86_400e6).astype(np.int64).view("M8[us]")
    return log


def fit_chain(log):
    return mk.estimate("mle", log, ends=True)


def compute_interval(chain, seed=0, **options):
    step = {"solve": "remaining_time", "history": ["Open"], "quantiles": []} | options
    intervals = mk.solve("intervals", chain, unseen="impossible", draws=39, seed=seed, result=step)
    return intervals.result["days"]


def test_log_option_does_not_replace_fitted_waiting_times():
    chain, open_log = fit_chain(build_log(CLOSED_CASES)), build_log(OPEN_CASES)
    with pytest.warns(mk.Note, match='"waiting_times"'):
        assert mk.solve("remaining_time", chain, log=open_log).days["Open"] == 11.5
    with pytest.warns(mk.Note, match='"waiting_times"'):
        assert mk.solve("continuations", chain, log=open_log).paths["days"][0] == 11.5
    faster_log = build_log([[("Open", 0), ("Work", 1), ("Close", 3)]])
    assert mk.solve("remaining_time", chain, waiting_times=faster_log).days["Open"] == 3


def test_adjusted_chain_rejects_open_cases_as_its_log():
    closed_log = build_log(CLOSED_CASES)
    chain = mk.estimate("adjust", fit_chain(closed_log), set={"Open": {"Work": 1}})
    with pytest.raises(mk.InputError, match=r"3 case.*still open"):
        mk.solve("remaining_time", chain, log=build_log(OPEN_CASES))
    assert mk.solve("remaining_time", chain, log=closed_log).days["Open"] == 11.5


@pytest.mark.filterwarnings("ignore::markovkit.Note")
def test_intervals_reject_log_other_than_fitted_one():
    chain = fit_chain(build_log(CLOSED_CASES * 20))
    faster_log = build_log([[("Open", 0), ("Work", 1), ("Close", 3)]] * 30)
    with pytest.raises(mk.InputError, match=r"another log.*waiting_times"):
        compute_interval(chain, log=faster_log)
    assert compute_interval(chain, waiting_times=faster_log)["estimate"] == pytest.approx(3)


@pytest.mark.parametrize("case_count", [1, 3, 19])
def test_intervals_reject_few_cases(case_count):
    log = build_log([[("Open", 0), ("Close", 3)]] * case_count)
    with pytest.raises(mk.InputError, match=f"at least 20 cases, and the log has {case_count}"):
        compute_interval(fit_chain(log), log=log)


def test_intervals_have_nominal_coverage_for_skewed_waiting_times():
    rng = np.random.default_rng(0)
    is_covered = []
    for seed in range(120):
        log = build_log([[("Open", 0), ("Close", days)] for days in rng.lognormal(size=20)])
        interval = compute_interval(fit_chain(log), seed, log=log)
        is_covered.append(interval["low"] <= np.exp(0.5) <= interval["high"])
    assert np.mean(is_covered) == pytest.approx(0.95, abs=0.03)


def test_fitted_log_with_open_cases_requires_assume_complete():
    rng = np.random.default_rng(0)
    days = np.cumsum([rng.uniform(0, 100, 500), *rng.exponential(6, (2, 500))], axis=0).T
    cases = [list(zip(["Open", "Work", "Close"], row, strict=True)) for row in days]
    exported_cases = [[event for event in case if event[1] < 100] for case in cases]
    chain = fit_chain(build_log(exported_cases))
    with pytest.raises(mk.InputError, match=r"look open.*assume_complete"):
        mk.solve("remaining_time", chain)
    expected = np.mean([case[-1][1] - case[0][1] for case in exported_cases])
    result = mk.solve("remaining_time", chain, assume_complete=True)
    assert result.days["Open"] == pytest.approx(expected)
    older_cases = [case for case in exported_cases if case[0][1] < 50]
    result = mk.solve("remaining_time", fit_chain(build_log(older_cases)))
    assert result.days["Open"] == pytest.approx(12, rel=0.1)


def test_unix_timestamps_require_time_unit():
    log = mk.Sequences.from_python(["Open", "Close"])
    log.times = np.array([1.7e9, 1.7e9 + 43_200])
    with pytest.raises(mk.InputError, match='"time_unit"'):
        mk.solve("process_map", log)
    assert mk.solve("process_map", log, time_unit="seconds").mean_days == 0.5
