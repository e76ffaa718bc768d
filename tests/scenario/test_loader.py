"""Tests of step references, and of the errors for invalid scenarios."""

import pytest
from pytest import approx

COIN_SCENARIO = "steps:\n  coin: {estimate: given, states: [h, t], rows: [[.5, .5], [.25, .75]]}\n"


def test_options_accept_inline_steps_and_result_paths(run_scenario):
    results = run_scenario("""
        steps:
          next:
            solve: predict
            history: a
            of: {estimate: mle, of: {read: sequences, items: [a, b, a, a, a]}}
          chain: {estimate: given, states: [a, b], rows: [[0, 1], [1, 0]]}
          walk: {sample: paths, start: a, length: 9}
          refit: {estimate: mle, of: walk.paths, space: chain}
          score: {solve: likelihood, of: chain, sequence: walk}
          moved: {solve: distribution, of: refit, start: next.next}
    """)
    assert list(results) == ["next", "chain", "walk", "refit", "score", "moved"]
    assert results["score"].probability == 1
    assert results["moved"].distribution["b"] == approx(2 / 3)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            "{solve: stationery}",
            '3:14: there is no "solve: stationery"; did you mean "stationary"?',
        ),
        ("{solve: paths}", 'did you mean "sample: paths"?'),
        ("{solv: power}", '3:7: "solv" is not a verb; did you mean "solve"?'),
        (
            "{solve: power, aftr: 2}",
            '3:21: "solve: power" has no option "aftr"; did you mean "after"',
        ),
        ("{solve: power}", 'needs "after"'),
        ("{solve: power, after: 1.5}", "3:28: expected an integer, not 1.5"),
        ("{solve: power, after: -1}", "at least 0"),
        ("{solve: power, after: [1]}", "expected an integer, not a list"),
        ("{solve: power, after: n}", 'no parameter "n"'),
        ("{solve: power, after: 1, after: 2}", '3:31: duplicate key "after"'),
        ("{solve: power, after: max(1, 2)}", "quotes"),
        ("{solve: power, after: 1, of: con}", 'did you mean "coin"'),
        ("{solve: power, after: 1, of: x}", "must come before"),
        ("{solve: power, sample: paths}", "one verb"),
        ("{solve: distribution, start: heads}", '3:35: there is no state "heads"'),
        ("{estimate: mle}", "no earlier step returns one"),
        ("{estimate: mle, of: coin}", 'takes sequences or edges, but "coin" returns a chain'),
        ("{solve: stationary, expect: {distributon: 1}}", 'did you mean "distribution"'),
        ("{solve: stationary, expect: {distribution.x: 1}}", 'no state "x"'),
        ("!!python/object/apply:os.getcwd []", "tags"),
        ("&a [*a]", "anchor"),
        ("{solve: [}", "not valid YAML"),
        ("{read: table, path: none.csv, state: s}", "3:26: there is no file none.csv"),
        ("{sample: paths, start: h, length: 1e9, count: 1e6}", "memory"),
        ("{space: range, last: 1e12}", "limit"),
        ("{space: history, base: coin, order: 90}", "limit"),
        pytest.param("[" * 100_000, "nest", id="very deep"),
        ("[" * 60 + "]" * 60, "nested at most 50 levels deep"),
    ],
)
def test_invalid_step_reports_cause_and_location(get_error_message, step, message):
    error_message = get_error_message(f"{COIN_SCENARIO}  x: {step}\n")
    assert error_message.startswith("s.yaml:3:")
    assert message in error_message


def test_errors_are_reported_together_without_duplicates(get_error_message):
    lines = get_error_message("""\
        titel: x
        params: {p: 1/0}
        steps:
          a: {estimate: given, rows: [[p]]}
          b:
            estimate: given
            transitions:
              happy: {happy: 1}
              sad: {happy: 0.5, sad: 0.4}
          c: {solve: nothing}
          d: {solve: power, after: 1}
          e: {solve: power, after: 1, of: c}
    """).splitlines()
    assert [line.split(":")[1] for line in lines] == ["1", "2", "9", "10", "11"]
    assert lines[2] == 's.yaml:9:7: row "sad" sums to 0.9, expected 1; use "rest" for one entry'
    assert lines[4].endswith('select one with "of": "a", "b"')
