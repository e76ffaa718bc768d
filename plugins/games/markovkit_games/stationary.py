"""`solve: stationary` for a Monopoly game."""

import attrs

import markovkit as mk
from markovkit_games.monopoly import MonopolyGame


@attrs.frozen
class StationaryBySquareResult:
    distribution: mk.Vector | None


@attrs.frozen(kw_only=True)
class StationaryBySquare(mk.Solver[MonopolyGame, StationaryBySquareResult]):
    """The stationary distribution (steady state) of the Monopoly square on which a roll ends.

    Options:
        joint: Return the joint distribution of square, consecutive doubles and rolls in jail.
    """

    joint: bool = False

    def solve(self, game: MonopolyGame, context: mk.Context) -> StationaryBySquareResult:
        if self.joint:
            distribution = mk.Stationary().solve(game.as_chain(), context).distribution
            return StationaryBySquareResult(distribution)
        return StationaryBySquareResult(game.shares)
