"""Measure the coverage of 95% intervals and the size (false rejection rate) of 5% tests.

Usage: `python benchmarks/calibration.py [coverage|size|waits] [repeats]`. Each repeat samples
new synthetic data.
"""

import sys
import warnings
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

import markovkit as mk

DEFAULT_REPEATS = 400
DRAW_COUNT = 39  # The minimum for a 95% interval. More draws only reduce the endpoints' variance.


class Setting(NamedTuple):
    state_count: int
    sequence_count: int
    sequence_length: int
    concentration: float  # The Dirichlet parameter of the rows. Small values give skewed rows.


SETTINGS = [
    Setting(2, 1, 30, 1),
    Setting(3, 1, 30, 1),
    Setting(3, 1, 1000, 1),
    Setting(5, 1, 100, 0.5),
    Setting(5, 40, 6, 1),
    Setting(10, 1, 300, 0.3),
]
CASE_COUNTS = [20, 100]


def sample_sequences(chain, setting, seed):
    options = {"count": setting.sequence_count, "length": setting.sequence_length}
    return mk.sample("paths", chain, start=0, seed=seed, **options).paths


def generate_datasets(setting, repeats, reversible=False):
    """Yield a seed, a random chain, and sequences sampled from that chain."""
    rng = np.random.default_rng(0)
    for seed in range(repeats):
        weights = rng.gamma(setting.concentration, size=(setting.state_count, setting.state_count))
        if reversible:
            weights = weights + weights.T
        true_chain = mk.Chain(weights / weights.sum(axis=1, keepdims=True))
        yield seed, true_chain, sample_sequences(true_chain, setting, seed)


def is_covered(interval, value):
    return interval["low"] <= value <= interval["high"]


def measure_coverage(setting, repeats):
    """Return, for each estimator and quantity, whether each interval covered the true value."""
    outcomes = defaultdict(list)
    for estimator in ("mle", "reversible"):
        datasets = generate_datasets(setting, repeats, reversible=estimator == "reversible")
        for seed, true_chain, sequences in datasets:
            try:
                chain = mk.estimate(estimator, sequences, states=list(range(true_chain.size)))
            except mk.InputError:  # A state has no observed transition, so there is no fit.
                continue
            options = {"seed": seed, "draws": DRAW_COUNT}
            transition_intervals = mk.solve("intervals", chain, **options).transitions
            result = mk.solve("intervals", chain, result=mk.Stationary(), **options).result
            for source, true_value in mk.solve("stationary", true_chain).distribution.items():
                interval = result["distribution"][source]
                outcomes[f"{estimator} stationary"].append(is_covered(interval, true_value))
                for target, probability in true_chain.transitions[source].items():
                    interval = transition_intervals[str(source)][target]
                    outcomes[f"{estimator} transitions"].append(is_covered(interval, probability))
    return outcomes


def measure_test_size(setting, repeats):
    """Return, for each hypothesis test, whether each repeat rejected the true hypothesis."""
    outcomes = defaultdict(list)
    for seed, true_chain, sequences in generate_datasets(setting, repeats):
        chain = mk.estimate("mle", sequences, dead_ends="absorb")
        for test in mk.solve("diagnose", chain, against=true_chain, seed=seed).tests:
            if test["case"] != "independent":
                outcomes[test["case"]].append(test["holds"] is False)
        other_sequences = sample_sequences(true_chain, setting, seed + repeats)
        reference = mk.estimate("mle", other_sequences, dead_ends="absorb")
        test = mk.solve("diagnose", chain, against=reference, seed=seed).tests["fits"]
        outcomes["two-sample"].append(test["holds"] is False)
    return outcomes


def measure_wait_coverage(case_count, repeats):
    """Return, for each distribution of waiting times, whether each interval covered its mean."""
    rng = np.random.default_rng(0)
    distributions = {
        "exponential": (rng.exponential, 1),
        "lognormal": (rng.lognormal, np.exp(0.5)),
        "gamma(4)": (partial(rng.gamma, 4), 4),
    }
    codes, offsets = np.tile([0, 1], case_count), 2 * np.arange(case_count + 1)
    outcomes = defaultdict(list)
    for name, (sample_days, true_mean) in distributions.items():
        for seed in range(repeats):
            times = codes * sample_days(size=len(codes))
            log = mk.Sequences(mk.States(["open", "close"]), codes, offsets, times=times)
            step = {"solve": "remaining_time", "log": log, "history": ["open"], "quantiles": []}
            options = {"seed": seed, "draws": DRAW_COUNT, "unseen": "impossible", "result": step}
            result = mk.solve("intervals", mk.estimate("mle", log, ends=True), **options).result
            outcomes[name].append(is_covered(result["days"], true_mean))
    return outcomes


def format_rates(outcomes):
    return ", ".join(f"{name} {np.mean(values):.1%}" for name, values in outcomes.items())


def main():
    warnings.simplefilter("ignore", mk.Note)
    studies = {"coverage": measure_coverage, "size": measure_test_size}
    repeats = int(sys.argv[2]) if len(sys.argv) > 2 else DEFAULT_REPEATS
    for study_name in sys.argv[1:2] or [*studies, "waits"]:
        if study_name == "waits":
            for case_count in CASE_COUNTS:
                rates = format_rates(measure_wait_coverage(case_count, repeats))
                print(f"mean wait of {case_count} cases: {rates}", flush=True)
            continue
        for setting in SETTINGS:
            rates = format_rates(studies[study_name](setting, repeats))
            data_shape = f"{setting.sequence_count} x {setting.sequence_length}"
            print(f"{setting.state_count} states, {data_shape} items: {rates}", flush=True)


if __name__ == "__main__":
    main()
