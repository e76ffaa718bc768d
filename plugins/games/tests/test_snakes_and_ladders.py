"""`estimate: snakes_and_ladders`."""

from fractions import Fraction

import pytest

import markovkit as mk

LADDERS = {1: 38, 4: 14, 9: 31, 21: 42, 28: 84, 36: 44, 51: 67, 71: 91, 80: 100}
CHUTES = {16: 6, 49: 11, 56: 53, 62: 19, 64: 60, 87: 24, 93: 73, 95: 75, 98: 78}
PUBLISHED_MEAN_TURNS = Fraction(
    225837582538403273407117496273279920181931269186581786048583,
    5757472998140039232950575874628786131130999406013041613400,
)


def compute_mean_turns(exact=False, **options):
    chain = mk.estimate("snakes_and_ladders", exact=exact, **options)
    return mk.solve("hitting", chain, target=chain.states[-1]).from_start.steps


def test_mean_turns_match_published_values_for_both_editions():
    assert compute_mean_turns(jumps=LADDERS | CHUTES | {47: 26}, exact=True) == PUBLISHED_MEAN_TURNS
    mean_turns = compute_mean_turns(jumps=LADDERS | CHUTES | {48: 26})
    assert mean_turns == pytest.approx(39.598365640208, rel=1e-12)


def test_small_boards_match_closed_forms():
    assert compute_mean_turns(squares=6) == pytest.approx(6)
    assert compute_mean_turns(squares=6, overshoot="win") == pytest.approx((7 / 6) ** 5)
    assert compute_mean_turns(squares=2, sides=2, dice=2, overshoot="win") == 1
    chain = mk.estimate("snakes_and_ladders", squares=9, jumps={8: 2}, overshoot="bounce")
    assert chain.probability(7, 2) == pytest.approx(2 / 6)  # A roll of 1, or of 3 with a bounce.


def test_jumps_are_chained_by_default():
    options = {"squares": 9, "sides": 1, "jumps": {1: 4, 4: 8}}
    assert compute_mean_turns(**options) == 2
    assert compute_mean_turns(**options, chained=False) == 6


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("jumps: {3: 9, 9: 3}", "form a cycle"),
        ("jumps: {3: 101}", "invalid jump from 3 to 101"),
        ("jumps: {100: 1}", "invalid jump from 100 to 1"),
        ("sides: 1, jumps: {5: 1}", "square 100 is unreachable"),
    ],
)
def test_estimator_rejects_invalid_board(get_error_message, options, expected_message):
    scenario = f"steps: {{game: {{estimate: snakes_and_ladders, {options}}}}}"
    assert expected_message in get_error_message(scenario)
