"""The solvers for event logs: maps, remaining time, patterns, continuations, variants."""

import itertools
import json
import math
import re
from fractions import Fraction

import numpy as np
import pytest
from markovkit_process.view import ProcessMapView

import markovkit as mk

READER_OPTIONS = {
    "helpdesk.xes.gz": "read: xes",
    "roadtraffic100traces.xes": "read: xes",
    "roadtraffic100traces.csv": (
        'read: table, state: "concept:name", id: "case:concept:name", time: "time:timestamp"'
    ),
}
# Each character is an activity.
TRACES = ["aab", "abab", "ba", "aaab", "b", "abc", "c", "cab", "ac", "c"]
PATTERNS = ["aab", "abab", "a.c", "^a.b$", "ab.ab", "^c$", "cc", "b.b.b"]


def build_timed_log(*cases):
    """Return a log from `cases`, each of which is a list of (activity, day)."""
    log = mk.Sequences.from_python([[activity for activity, _ in case] for case in cases])
    days = np.array([day for case in cases for _, day in case])
    log.times = np.rint(days * 86_400e6).astype(np.int64).view("M8[us]")
    return log


def fit_chain(log, **options):
    return mk.estimate("mle", log, ends=True, **options)


def convert_reference_label(label):
    return label.replace("<", "(").replace(">", ")")


@pytest.mark.filterwarnings("ignore:.*may fit better")
@pytest.mark.parametrize("file_name", READER_OPTIONS)
def test_public_logs_match_reference_values(
    run_scenario, data_directory, expected_values, file_name
):
    expected = expected_values[file_name.replace("traces.xes", "traces.csv")]
    path = json.dumps(str(data_directory / file_name))
    results = run_scenario(f"""
        steps:
          log: {{{READER_OPTIONS[file_name]}, path: {path}}}
          map: {{solve: process_map}}
          chain: {{estimate: mle, ends: true}}
          remaining: {{solve: remaining_time}}
          variants: {{solve: variants}}
    """)
    process_map = results["map"]
    assert process_map.cases == expected["cases"]
    assert process_map.events == expected["events"]
    assert len(process_map.activities) == expected["activities"]
    assert process_map.mean_days == pytest.approx(expected["mean_days"], rel=1e-12)
    assert process_map.median_days == pytest.approx(expected["median_days"], rel=1e-12)

    states = list(map(convert_reference_label, expected["states"]))
    counts = {(row["from"], row["to"]): row["count"] for row in process_map.moves}
    map_counts = [[counts.get((source, target), 0) for target in states] for source in states]
    chain_counts = [
        [results["chain"].counts[source][target] for target in states] for source in states
    ]
    assert map_counts == expected["counts"]
    assert chain_counts == expected["counts"]
    activity_pairs = [pair for pair in counts if not {"(start)", "(end)"} & set(pair)]
    assert len(activity_pairs) == expected["directly_follows_pairs"]

    log = results["log"]
    sojourn_times = np.delete(np.diff(log.times), log.offsets[1:-1] - 1).astype(np.int64)
    assert np.count_nonzero(sojourn_times == 0) == expected["tied_neighbours"]
    expected_days = {
        convert_reference_label(state): days for state, days in expected["remaining_days"].items()
    }
    remaining_days = results["remaining"].days
    assert dict(remaining_days) == pytest.approx(expected_days, rel=1e-11)
    assert remaining_days["(start)"] == pytest.approx(expected["model_mean_days"], rel=1e-11)

    assert results["variants"].distinct == expected["variants"]
    expected_variant = expected["top_variant"]
    first_row = results["variants"].table[0]
    assert first_row.pop("variant") == " > ".join(expected_variant["trace"])
    assert [*first_row.values()] == pytest.approx(
        [expected_variant[key] for key in ("count", "share", "order1_probability")], rel=1e-11
    )


def simulate_remaining_days(log, activity, sample_count):
    """Return remaining times from `activity`, by resampling the events of `log`."""
    sojourn_days = np.append(np.diff(log.times) / np.timedelta64(1, "D"), 0)
    next_codes = np.roll(log.codes, -1)
    last_events = log.offsets[1:] - 1
    sojourn_days[last_events] = 0
    next_codes[last_events] = -1
    rng = np.random.default_rng(0)
    total_days = np.zeros(sample_count)
    states = np.full(sample_count, log.states.index(activity))
    while (states >= 0).any():
        for state in np.unique(states[states >= 0]):
            in_state_mask = states == state
            events = rng.choice(np.flatnonzero(log.codes == state), in_state_mask.sum())
            total_days[in_state_mask] += sojourn_days[events]
            states[in_state_mask] = next_codes[events]
    return total_days


def test_remaining_time_distribution_matches_simulation_of_public_log(data_directory):
    log = mk.read("xes", path=data_directory / "helpdesk.xes.gz")
    simulated_days = simulate_remaining_days(log, "Wait", 300_000)
    levels = [0.01, 0.1, 0.5, 0.99]
    result = mk.solve(
        "remaining_time", fit_chain(log), history=["Wait"], quantiles=levels, deadline=30
    )
    assert result.on_time == pytest.approx(np.mean(simulated_days <= 30), abs=0.003)
    empirical_levels = [np.mean(simulated_days <= days) for days in result.quantiles.values()]
    assert empirical_levels == pytest.approx(levels, abs=0.003)


def test_remaining_time_is_exact_for_integer_days():
    log = build_timed_log([("try", 0), ("try", 2), ("try", 4), ("try", 6), ("done", 6)])
    chain = fit_chain(log)
    result = mk.solve("remaining_time", chain, quantiles=[0.25, 0.5, 0.999], deadline=4)
    assert result.days["try"] == pytest.approx(6)
    assert result.on_time["try"] == pytest.approx(1 - 0.75**3, rel=1e-12)
    assert list(result.quantiles["try"].values()) == [0, 4, 48]  # 0.75^25 < 0.001 < 0.75^24
    assert mk.solve("remaining_time", chain, deadline=3.99).on_time["try"] == pytest.approx(7 / 16)
    assert mk.solve("remaining_time", chain, deadline=0).on_time["try"] == pytest.approx(1 / 4)
    assert mk.solve("remaining_time", chain, deadline=1e12).on_time["try"] == 1


def test_remaining_time_quantiles_resolve_seconds_and_years_together():
    short_days, long_days = np.random.default_rng(0).random((2, 2001)) * [[1e-4], [1e3]]
    cases = [
        [("a", 0), ("b", long), ("c", short + long)]
        for short, long in zip(short_days, long_days, strict=True)
    ]
    chain = fit_chain(build_timed_log(*cases))
    quantiles = mk.solve("remaining_time", chain, quantiles=[0.5]).quantiles
    assert quantiles["a"]["50%"] == pytest.approx(np.median(long_days), rel=0.01)
    assert quantiles["b"]["50%"] == pytest.approx(np.median(short_days), rel=0.01)
    assert quantiles["c"]["50%"] == 0


def test_remaining_time_depends_on_history_at_order_2():
    fast_case = [("a", 0), ("x", 1), ("z", 2)]
    slow_case = [("b", 0), ("x", 1), ("z", 10)]
    log = build_timed_log(fast_case, fast_case, fast_case, slow_case)
    assert mk.solve("remaining_time", fit_chain(log), history=["b", "x"]).days == pytest.approx(3)
    chain = fit_chain(log, order=2)
    assert mk.solve("remaining_time", chain, history=["b", "x"]).days == pytest.approx(9)
    assert mk.solve("remaining_time", chain, history=["b"], until="x").days == pytest.approx(1)
    result = mk.solve("remaining_time", chain, deadline=5)
    assert (result.days["x"], result.on_time["x"]) == pytest.approx((3, 0.75))


def test_absorbing_activity_ends_reopened_case():
    log = build_timed_log([("a", 0), ("done", 2), ("b", 3), ("done", 10)])
    with pytest.warns(mk.Note, match="ignored"):
        chain = fit_chain(log, absorbing=["done"])
    days = mk.solve("remaining_time", chain).days
    assert (days["a"], days["b"], days["done"]) == (2, 7, 0)
    assert mk.solve("variants", chain).table["variant"] == ["a > done"]


def test_remaining_time_of_adjusted_chain_uses_log_option():
    log = build_timed_log([("a", 0), ("b", 2), ("c", 12)])
    adjusted_chain = mk.estimate("adjust", fit_chain(log), set={"a": {"c": 0.5}})
    with pytest.raises(mk.InputError, match='specify one with "log"'):
        mk.solve("remaining_time", adjusted_chain)
    with pytest.warns(mk.Note, match="1 transition"):
        assert mk.solve("remaining_time", adjusted_chain, log=log).days["a"] == pytest.approx(7)


def test_process_map_handles_numeric_times_weights_and_missing_values(run_scenario, write_file):
    rows = "1,0,a,3\n1,24,b,3\n2,0,a,1\n2,120,b,1\n3,0,c,1\n3,1,NA,1\n3,2,a,0\n3,9,b,0\n"
    write_file("case,hour,step,n\n" + rows, "log.csv")
    with pytest.warns(mk.Note, match="missing"):
        process_map = run_scenario("""
            steps:
              log: {read: table, path: log.csv, state: step, id: case, time: hour, weight: n}
              map: {solve: process_map, time_unit: hours}
        """)["map"]
    (row,) = (row for row in process_map.moves if row["from"] == "a")
    assert (row["count"], row["mean_days"], row["median_days"]) == (4, 2, 1)


@pytest.mark.parametrize(
    ("solver", "ends", "expected_message"),
    [
        ("remaining_time", "true", 'a "time" column'),
        ("variants", "false", "ends: true"),
        ("continuations, history: [a]", "false", "no case ends"),
        ("continuations, history: [z, a]", "true", 'no state "z"'),
        ("pattern, pattern: [...]", "true", "at least one activity"),
    ],
)
def test_solvers_reject_invalid_input(get_error_message, solver, ends, expected_message):
    assert expected_message in get_error_message(f"""
        steps:
          log: {{read: sequences, items: [[a, b, a]]}}
          chain: {{estimate: mle, ends: {ends}}}
          result: {{solve: {solver}}}
    """)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("order", [1, 2])
def test_pattern_matches_regular_expression(pattern, order):
    chain = fit_chain(list(map(list, TRACES)), order=order)
    regex = re.compile(pattern.replace(".", ".*"))
    special_labels = {"^": "(start)", "$": "(end)", ".": "..."}
    labels = [special_labels.get(character, character) for character in pattern]
    result = mk.solve("pattern", chain, pattern=labels)
    assert result.observed == np.mean([bool(regex.search(trace)) for trace in TRACES])
    paths = mk.sample("paths", chain, length=200, count=20_000, until="(end)").paths
    simulated_traces = ["".join(label for label in path if len(label) == 1) for path in paths]
    proportion = np.mean([bool(regex.search(trace)) for trace in simulated_traces])
    assert result.probability == pytest.approx(proportion, abs=4 * math.sqrt(proportion / 20_000))


def test_self_overlapping_pattern_has_exact_probability():
    row = {"h": Fraction(1, 3), "t": Fraction(1, 3), "x": Fraction(1, 3)}
    chain = mk.estimate("given", transitions={"h": row, "t": row, "x": {"x": 1}}, exact=True)
    # By match length: p0 = (p0 + p1)/3, p1 = (p0 + p2)/3 and p2 = (p2 + 1)/3.
    result = mk.solve("pattern", chain, pattern=["h", "h", "t"], start="t")
    assert result.probability == Fraction(1, 10)


def test_continuations_match_exhaustive_enumeration():
    chain = fit_chain(list(map(list, TRACES)))
    probabilities = [
        math.prod(chain.probability(*pair) for pair in itertools.pairwise(["a", *suffix, "(end)"]))
        for length in range(7)
        for suffix in itertools.product("abc", repeat=length)
    ]
    paths = mk.solve("continuations", chain, history=["b", "a"], top=8).paths
    assert paths["probability"] == pytest.approx(sorted(probabilities, reverse=True)[:8])
    assert paths[0]["path"] == "b > (end)"
    assert len(set(paths["path"])) == 8


def test_variants_warns_when_order_is_too_low():
    log = [list("axb"), list("cxd")] * 100
    with pytest.warns(mk.Note, match='higher "order"'):
        result = mk.solve("variants", fit_chain(log))
    assert (result.distance, *result.table["modelled"]) == pytest.approx((0.5, 0.25, 0.25))
    assert mk.solve("variants", fit_chain(log, order=2)).distance == 0


def test_variants_does_not_warn_at_true_order():
    chain = fit_chain(list(map(list, TRACES)))
    for seed in range(5):
        paths = mk.sample("paths", chain, length=200, count=3000, until="(end)", seed=seed).paths
        assert mk.solve("variants", fit_chain([path[1:-1] for path in paths])).distance < 0.1


def test_rare_cases_scores_fitted_log_or_log_option():
    chain = fit_chain([list("ab")] * 9 + [list("acb")])
    (row,) = mk.solve("rare_cases", chain, top=1).table
    assert [*row.values()] == ["10", 3, pytest.approx(math.log(0.1)), "a > c"]
    row = mk.solve("rare_cases", chain, log=[list("ab"), list("azb")]).table[0]
    assert [*row.values()] == ["2", 3, -math.inf, "a > z"]


def test_process_map_view_escapes_html_and_fits_terminal_width():
    result = mk.solve("process_map", build_timed_log([("<script>", 0), ("x" * 200, 1)]))
    view = ProcessMapView()
    assert "<script>" not in view.html(result)
    assert "&lt;script&gt;" in view.html(result)
    assert max(map(len, view.text(result, 78).split("\n"))) <= 78
