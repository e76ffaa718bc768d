"""Board games as Markov chains."""

import markovkit as mk
lazy from markovkit_games.monopoly import Monopoly, MonopolyGame
lazy from markovkit_games.snakes_and_ladders import SnakesAndLadders
lazy from markovkit_games.stationary import StationaryBySquare
lazy from markovkit_games.view import BoardView

__all__ = ["Monopoly", "MonopolyGame", "SnakesAndLadders"]


@mk.hookimpl
def markovkit_estimators() -> dict[str, type]:
    return {"monopoly": Monopoly, "snakes_and_ladders": SnakesAndLadders}


@mk.hookimpl
def markovkit_solvers() -> dict[str, type]:
    return {"stationary": StationaryBySquare}


@mk.hookimpl
def markovkit_views() -> dict[str, type]:
    return {"monopoly": BoardView}
