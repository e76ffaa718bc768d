"""`estimate: monopoly` and its view."""

import numpy as np
import pytest
from markovkit_games.monopoly_board import GO_TO_JAIL, IN_JAIL, JAIL, SQUARE_COUNT
from markovkit_games.view import BoardView

import markovkit as mk


@pytest.mark.parametrize(
    ("options", "expected_percentages"),
    [
        ({"jail_resets_doubles": False}, {10: 6.242236, 24: 3.183822, 0: 3.095242}),
        ({}, {10: 6.219515, 24: 3.185766, 0: 3.096123}),
        ({"jail_resets_doubles": False, "sides": 4}, {10: 7.022552, 15: 3.616572, 24: 3.288208}),
    ],
)
def test_stationary_distribution_matches_reference_values(options, expected_percentages):
    game = mk.estimate("monopoly", **options)
    probabilities = np.asarray(mk.solve("stationary", game).distribution)
    top_squares = np.argsort(-probabilities)[:3].tolist()
    assert top_squares == list(expected_percentages)
    assert 100 * probabilities[top_squares] == pytest.approx(
        list(expected_percentages.values()), abs=1e-6
    )
    assert probabilities[GO_TO_JAIL] == 0


def simulate_stay_strategy(roll_count):
    """Return the proportion of rolls that end on each square or IN_JAIL, without cards."""
    square = 0
    consecutive_doubles = 0
    failed_rolls = None  # None outside jail.
    visit_counts = np.zeros(IN_JAIL + 1)
    for first, second in np.random.default_rng(1).integers(1, 7, (roll_count, 2)).tolist():
        is_double = first == second
        is_in_jail = failed_rolls is not None
        if is_in_jail and not is_double and failed_rolls < 2:
            failed_rolls += 1
        else:
            consecutive_doubles = consecutive_doubles + 1 if is_double and not is_in_jail else 0
            failed_rolls = None
            square = (square + first + second) % SQUARE_COUNT
            if consecutive_doubles == 3 or square == GO_TO_JAIL:
                square = JAIL
                consecutive_doubles = failed_rolls = 0
        visit_counts[square if failed_rolls is None else IN_JAIL] += 1
    return visit_counts / roll_count


def test_stay_strategy_matches_simulation():
    proportions = simulate_stay_strategy(400_000)
    game = mk.estimate("monopoly", jail="stay", cards=False)
    assert game.in_jail == pytest.approx(proportions[IN_JAIL], abs=0.002)
    proportions[JAIL] += proportions[IN_JAIL]
    assert np.asarray(game.shares) == pytest.approx(proportions[:SQUARE_COUNT], abs=0.002)


def test_custom_deck_replaces_default_deck():
    game = mk.estimate("monopoly", edition="uk", chance={"mayfair": 1}, chest={"stay": 1})
    assert game.shares["Chance 1"] == 0
    assert game.shares["Mayfair"] > 3 * game.shares["Park Lane"]


def test_unknown_card_error_suggests_close_match(get_error_message):
    scenario = "steps: {board: {estimate: monopoly, chance: {Bordwalk: 1}}}"
    assert "Boardwalk" in get_error_message(scenario)


def test_board_view_fits_terminal_and_shows_every_square_in_html():
    game = mk.estimate("monopoly")
    lines = BoardView().text(game, 78).split("\n")
    assert max(map(len, lines)) <= 78
    assert (lines[-2].split()[0], lines[-1].split()[0]) == ("Jail", "6.22")
    markup = BoardView().html(game)
    assert all(f"<b>{100 * probability:.2f}</b>" in markup for probability in game.shares.values())
