"""`estimate: monopoly`: one player's position in Monopoly as a Markov chain."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import product
from typing import Annotated, Literal, NamedTuple

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array, quoted, suggest_choice, sum_by
from markovkit_games import monopoly_board as board
from markovkit_games.monopoly_board import IN_JAIL, JAIL, SQUARE_COUNT, Card, Deck

CardCounts = Mapping[str, Annotated[int, mk.Bounds(0, 1000)]]

_MAX_JAIL_ROLLS = 3


class PlayerState(NamedTuple):
    square: int
    consecutive_doubles: int = 0
    failed_jail_rolls: int = 0


@attrs.frozen(eq=False)
class MonopolyGame:
    """The stationary probability that a roll ends on each square, and the underlying chain.

    "Jail" includes both visitors and `in_jail`.
    """

    shares: mk.Vector
    groups: mk.Vector
    in_jail: mk.Number
    _chain: mk.Chain

    def as_chain(self) -> mk.Chain:
        return self._chain


@attrs.frozen(kw_only=True)
class Monopoly(mk.Estimator[None, MonopolyGame]):
    """One player's position on the Monopoly board. A transition is one roll of two dice.

    "shares" is the stationary (long-run) probability that a roll ends on each square, after any
    card is applied. Cards are drawn at random with replacement. As a chain, a state is a square and
    the number of consecutive doubles, such as "Go | 0", or "In Jail | 0 | 2" after two failed rolls
    in jail.

    Options:
        sides: The number of sides of each die.
        doubles: The number of consecutive doubles that lead to jail. 0 disables the rule.
        jail: The jail strategy: pay and "leave" at once, or "stay" until a double or the third
            roll.
        jail_resets_doubles: Whether being sent to jail by a card or a square resets the count of
            consecutive doubles.
        cards: Whether cards move the player.
        chance: The Chance deck, as {card: count}. A card is a square's name or number, "jail",
            "back 3", "next railroad", "next utility", or "stay" if it does not move the player.
        chest: The Community Chest deck, in the same format.
        edition: The edition whose street names are used.
    """

    sides: Annotated[int, mk.Bounds(1, 100)] = 6
    doubles: Annotated[int, mk.Bounds(0, 10)] = 3
    jail: Literal["leave", "stay"] = "leave"
    jail_resets_doubles: bool = True
    cards: bool = True
    chance: CardCounts | None = None
    chest: CardCounts | None = None
    edition: Literal["us", "uk"] = "us"

    def check(self) -> None:
        self._build_decks()

    def estimate(self, _: None, context: mk.Context) -> MonopolyGame:
        square_names = board.SQUARE_NAMES[self.edition]
        decks = self._build_decks()
        landings = [_compute_landing_distribution(square, decks) for square in range(SQUARE_COUNT)]
        roll_counts = Counter(
            (first + second, first == second)
            for first, second in product(range(1, self.sides + 1), repeat=2)
        )
        square_by_label: dict[str, int] = {}

        def generate_successors(state: PlayerState) -> Iterator[tuple[PlayerState, Fraction]]:
            for (roll_total, is_double), count in roll_counts.items():
                for successor, probability in self._apply_roll(
                    state, roll_total, is_double, landings
                ):
                    yield successor, probability * count / self.sides**2

        def register_label(state: PlayerState) -> str:
            if state.square == IN_JAIL:
                label = f"In Jail | {state.consecutive_doubles} | {state.failed_jail_rolls}"
            else:
                label = f"{square_names[state.square]} | {state.consecutive_doubles}"
            square_by_label[label] = state.square
            return label

        chain = mk.explore(
            PlayerState(0),
            generate_successors,
            label=register_label,
            key=tuple,
            exact=context.exact,
        )
        stationary = np.asarray(mk.Stationary().solve(chain, context).distribution)
        state_squares = np.array([square_by_label[label] for label in chain.states])
        probabilities = sum_by(state_squares, stationary, IN_JAIL + 1)
        probabilities[JAIL] += probabilities[IN_JAIL]
        group_probabilities: list[Array] = [
            probabilities[list(squares)].sum() for squares in board.PROPERTY_GROUPS.values()
        ]
        return MonopolyGame(
            shares=mk.Vector(square_names, probabilities[:SQUARE_COUNT]),
            groups=mk.Vector(board.PROPERTY_GROUPS, group_probabilities),
            in_jail=probabilities.item(IN_JAIL),
            chain=chain,
        )

    def _apply_roll(
        self,
        state: PlayerState,
        roll_total: int,
        is_double: bool,
        landings: list[dict[int, Fraction]],
    ) -> Iterator[tuple[PlayerState, Fraction]]:
        """Yield the successors of `state` for one roll, with their conditional probabilities.

        `landings` has the distribution of the final square for each square that the dice reach.
        """
        doubles_count = state.consecutive_doubles + 1 if is_double and self.doubles else 0
        if state.square == IN_JAIL and self.jail == "stay":
            if not is_double and state.failed_jail_rolls + 1 < _MAX_JAIL_ROLLS:
                yield PlayerState(IN_JAIL, 0, state.failed_jail_rolls + 1), Fraction(1)
                return
            doubles_count = 0  # A double that releases the player earns no extra roll.
        if doubles_count and doubles_count == self.doubles:
            yield PlayerState(IN_JAIL), Fraction(1)
            return
        origin = JAIL if state.square == IN_JAIL else state.square
        for square, probability in landings[(origin + roll_total) % SQUARE_COUNT].items():
            is_reset = square == IN_JAIL and self.jail_resets_doubles
            yield PlayerState(square, 0 if is_reset else doubles_count), probability

    def _build_decks(self) -> dict[int, Deck]:
        """Return the deck for each square on which a card is drawn."""
        decks: dict[int, Deck] = {}
        for option, card_counts, squares, default_deck in (
            ("chance", self.chance, board.CHANCE_SQUARES, board.DEFAULT_CHANCE_DECK),
            ("chest", self.chest, board.CHEST_SQUARES, board.DEFAULT_CHEST_DECK),
        ):
            with mk.blame(option):
                if card_counts is not None and not self.cards:
                    raise mk.InputError('a deck cannot be combined with "cards: false"')
                deck = default_deck if card_counts is None else self._parse_deck(card_counts)
            decks |= dict.fromkeys(squares, deck)
        return decks if self.cards else {}

    def _parse_deck(self, card_counts: CardCounts) -> Deck:
        square_names = board.SQUARE_NAMES[self.edition]
        card_by_name: dict[str, Card] = {str(square): square for square in range(SQUARE_COUNT)}
        card_by_name |= {name.lower(): square for square, name in enumerate(square_names)}
        card_by_name |= {keyword: keyword for keyword in board.CARD_KEYWORDS}
        deck: Counter[Card] = Counter()
        for name, count in card_counts.items():
            card = card_by_name.get(name.lower())
            if card is None:
                hint = suggest_choice(name, [*board.CARD_KEYWORDS, *square_names])
                raise mk.InputError(f"there is no card {quoted(name)}", name, hint=hint)
            if card in board.CHANCE_SQUARES + board.CHEST_SQUARES:
                raise mk.InputError(
                    f"the card {quoted(name)} targets a Chance or Community Chest square, which is "
                    "not supported",
                    name,
                )
            deck[card] += count
        if not deck.total():
            raise mk.InputError("expected at least one card in the deck")
        return deck


def _compute_landing_distribution(square: int, decks: Mapping[int, Deck]) -> dict[int, Fraction]:
    """Return the distribution of the final square after a roll onto `square`.

    A card can send the player to a square where another card is drawn.
    """
    if square not in decks:
        return {IN_JAIL if square == board.GO_TO_JAIL else square: Fraction(1)}
    deck_size = sum(decks[square].values())
    distribution: dict[int, Fraction] = defaultdict(Fraction)
    for card, count in decks[square].items():
        target = board.get_card_target(card, square)
        outcomes = _compute_landing_distribution(target, {} if target == square else decks)
        for final_square, probability in outcomes.items():
            distribution[final_square] += probability * count / deck_size
    return distribution
