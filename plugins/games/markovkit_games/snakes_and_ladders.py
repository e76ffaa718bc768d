"""`estimate: snakes_and_ladders`: one player's game as an absorbing Markov chain."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Literal

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import as_number_array, classes

_MAX_SQUARES = 1_000_000
_BYTES_PER_TRANSITION = 150


@attrs.frozen(kw_only=True)
class SnakesAndLadders(mk.Estimator[None, mk.Chain]):
    """One player's game of snakes and ladders on any board. A transition is one turn.

    The player starts off the board, on square 0, and the last square is an absorbing state. The
    states are the squares on which a turn can end.

    Options:
        squares: The number of the last square.
        jumps: The snakes and the ladders, as {from: to}.
        chained: Whether a jump that ends at the start of another continues along that one.
        dice: The number of dice that are summed.
        sides: The number of sides of each die.
        overshoot: The effect of a roll past the last square: "stay" in place, "bounce" back, or
            "win".
        start: The initial square.
    """

    squares: Annotated[int, mk.Bounds(1, _MAX_SQUARES)] = 100
    jumps: Mapping[int, int] = attrs.Factory(dict)
    chained: bool = True
    dice: Annotated[int, mk.Bounds(1, 10)] = 1
    sides: Annotated[int, mk.Bounds(1, 100)] = 6
    overshoot: Literal["stay", "bounce", "win"] = "stay"
    start: mk.Count = 0

    def check(self) -> None:
        last_square = self.squares
        if self.start > last_square:
            raise mk.InputError(
                f"square {self.start} is beyond the last square, {last_square}", "start"
            )
        for source, target in self.jumps.items():
            if not (0 < source < last_square and 0 <= target <= last_square) or source == target:
                raise mk.InputError(
                    f"invalid jump from {source} to {target}, expected a source from 1 to "
                    f"{last_square - 1} and a different target from 0 to {last_square}",
                    "jumps",
                    source,
                )
        self._resolve_jumps()

    def estimate(self, _: None, context: mk.Context) -> mk.Chain:
        rolls = self._compute_roll_distribution(context.exact)
        mk.require_memory(_BYTES_PER_TRANSITION * self.squares * len(rolls), "this board")
        jump_targets = self._resolve_jumps()
        last_square = self.squares

        def apply_roll(square: int, roll_total: int) -> int:
            target = square + roll_total
            if target > last_square:
                if self.overshoot == "stay":
                    return square
                if self.overshoot == "win":
                    return last_square
                target = max(2 * last_square - target, 0)
            return jump_targets.get(target, target)

        def list_successors(square: int) -> list[tuple[int, mk.Number]]:
            if square == last_square:
                return []
            return [(apply_roll(square, total), probability) for total, probability in rolls]

        chain = mk.explore(
            self.start, list_successors, key=int, max_states=last_square + 1, exact=context.exact
        )
        if last_square not in chain.states:
            raise mk.InputError(
                f"square {last_square} is unreachable from square {self.start}", "jumps"
            )
        if classes(chain.storage).closed_mask.sum() > 1:
            context.note("a game may never end: the last square is unreachable from some squares")
        return chain

    def _compute_roll_distribution(self, exact: bool) -> list[tuple[int, mk.Number]]:
        """Return each possible total of the dice, with its probability."""
        outcome_counts = np.ones(1, object)
        for _ in range(self.dice):
            outcome_counts = np.convolve(outcome_counts, np.ones(self.sides, object))
        probabilities = [Fraction(count, self.sides**self.dice) for count in outcome_counts]
        return list(enumerate(as_number_array(probabilities, exact).tolist(), start=self.dice))

    def _resolve_jumps(self) -> Mapping[int, int]:
        """Return the final square of each jump, after any chained jumps."""
        if not self.chained:
            return self.jumps
        final_squares: dict[int, int] = {}
        for square in self.jumps:
            visited: set[int] = set()
            while square in self.jumps and square not in final_squares:
                if square in visited:
                    raise mk.InputError(
                        f"the jumps from square {square} form a cycle",
                        "jumps",
                        square,
                        hint='change them, or set "chained: false" for one jump per turn',
                    )
                visited.add(square)
                square = self.jumps[square]
            final_squares |= dict.fromkeys(visited, final_squares.get(square, square))
        return final_squares
