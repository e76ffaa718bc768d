"""The Monopoly board and its cards."""

from collections.abc import Mapping

type Card = int | str  # The number of the target square, or one of CARD_KEYWORDS.
type Deck = Mapping[Card, int]  # The number of copies of each card.

SQUARE_COUNT = 40
JAIL = 10
GO_TO_JAIL = 30
IN_JAIL = 40  # A virtual square for prisoners. Visitors are on JAIL.
CHANCE_SQUARES = (7, 22, 36)
CHEST_SQUARES = (2, 17, 33)
RAILROAD_SQUARES = (5, 15, 25, 35)
UTILITY_SQUARES = (12, 28)

SQUARE_NAMES = {
    "us": (
        "Go, Mediterranean Avenue, Community Chest 1, Baltic Avenue, Income Tax, "
        "Reading Railroad, Oriental Avenue, Chance 1, Vermont Avenue, Connecticut Avenue, "
        "Jail, St. Charles Place, Electric Company, States Avenue, Virginia Avenue, "
        "Pennsylvania Railroad, St. James Place, Community Chest 2, Tennessee Avenue, "
        "New York Avenue, Free Parking, Kentucky Avenue, Chance 2, Indiana Avenue, "
        "Illinois Avenue, B&O Railroad, Atlantic Avenue, Ventnor Avenue, Water Works, "
        "Marvin Gardens, Go To Jail, Pacific Avenue, North Carolina Avenue, Community Chest 3, "
        "Pennsylvania Avenue, Short Line, Chance 3, Park Place, Luxury Tax, Boardwalk"
    ).split(", "),
    "uk": (
        "Go, Old Kent Road, Community Chest 1, Whitechapel Road, Income Tax, "
        "King's Cross Station, The Angel Islington, Chance 1, Euston Road, Pentonville Road, "
        "Jail, Pall Mall, Electric Company, Whitehall, Northumberland Avenue, "
        "Marylebone Station, Bow Street, Community Chest 2, Marlborough Street, Vine Street, "
        "Free Parking, Strand, Chance 2, Fleet Street, Trafalgar Square, "
        "Fenchurch St Station, Leicester Square, Coventry Street, Water Works, Piccadilly, "
        "Go To Jail, Regent Street, Oxford Street, Community Chest 3, Bond Street, "
        "Liverpool St Station, Chance 3, Park Lane, Super Tax, Mayfair"
    ).split(", "),
}

PROPERTY_GROUPS = {
    "brown": (1, 3),
    "light blue": (6, 8, 9),
    "pink": (11, 13, 14),
    "orange": (16, 18, 19),
    "red": (21, 23, 24),
    "yellow": (26, 27, 29),
    "green": (31, 32, 34),
    "dark blue": (37, 39),
    "railroads": RAILROAD_SQUARES,
    "utilities": UTILITY_SQUARES,
}

_ADVANCE_TARGETS = {"next railroad": RAILROAD_SQUARES, "next utility": UTILITY_SQUARES}
CARD_KEYWORDS = ("stay", "jail", "back 3", *_ADVANCE_TARGETS)
DEFAULT_CHEST_DECK: Deck = {"stay": 14, "jail": 1, 0: 1}
DEFAULT_CHANCE_DECK: Deck = {
    **dict.fromkeys((0, 5, 11, 24, 39, "jail", "back 3", "next utility"), 1),
    "next railroad": 2,
    "stay": 6,
}


def get_card_target(card: Card, square: int) -> int:
    """Return the square to which `card` sends a player who draws it on `square`."""
    if isinstance(card, int):
        return card
    if card in _ADVANCE_TARGETS:
        return min(_ADVANCE_TARGETS[card], key=lambda target: (target - square) % SQUARE_COUNT)
    return {"stay": square, "jail": GO_TO_JAIL, "back 3": (square - 3) % SQUARE_COUNT}[card]
