"""Terminal and HTML views of the Monopoly board."""

import html
import textwrap

import markovkit as mk
from markovkit_games.monopoly import MonopolyGame
from markovkit_games.monopoly_board import PROPERTY_GROUPS, SQUARE_COUNT

_GRID_SIZE = 11
_MIN_CELL_WIDTH = 6
_MAX_CELL_WIDTH = 12
_NO_BREAK_SPACE = "\xa0"
_TITLE = "Percent of rolls that end on each square"
_GROUP_COLORS = {
    "brown": "#955436",
    "light blue": "#aae0fa",
    "pink": "#d93a96",
    "orange": "#f7941d",
    "red": "#ed1b24",
    "yellow": "#f2d600",
    "green": "#1fb25a",
    "dark blue": "#0072bb",
}
_STYLE = """
.mk-board{display:grid;grid-template:repeat(11,1fr)/repeat(11,minmax(0,1fr));gap:2px;
min-width:40rem;max-width:54rem;color:var(--text);font-size:.61rem;line-height:1.15}
.mk-board>div{display:flex;flex-direction:column;justify-content:space-between;text-align:center;
padding:.2rem .1rem;min-height:3.6rem;border:1px solid var(--line);border-top-width:5px;
overflow-wrap:anywhere;background:color-mix(in srgb,var(--accent) var(--heat),var(--card))}
.mk-board b{font-size:.85rem}
.mk-board>section{grid-area:2/2/11/11;padding:1rem;font-size:.9rem;background:var(--wash);
display:flex;flex-direction:column;align-items:center;justify-content:center;gap:.8rem}
.mk-board>section p{margin:0;color:var(--muted)}
.mk-board>section ol{margin:0;line-height:1.6}
"""


class BoardView(mk.View[MonopolyGame]):
    """The stationary probability of each square, laid out as the board."""

    def text(self, result: MonopolyGame, width: int) -> str | None:
        cell_width = min((width + 1) // _GRID_SIZE, _MAX_CELL_WIDTH)
        if cell_width < _MIN_CELL_WIDTH:
            return None
        # Each row of the board takes two lines: names, then percentages.
        lines = [[" " * cell_width] * _GRID_SIZE for _ in range(2 * _GRID_SIZE)]
        for square, (name, probability) in enumerate(result.shares.items()):
            row, column = _get_grid_position(square)
            lines[2 * row][column] = _abbreviate_name(name, cell_width - 1).ljust(cell_width)
            lines[2 * row + 1][column] = _format_percent(probability).ljust(cell_width)
        center_width = cell_width * (_GRID_SIZE - 2)
        center_lines = [
            _TITLE,
            "",
            *(f"{name:<24}{percent:>6}" for name, percent in _list_top_squares(result)),
            "",
            _format_jail_summary(result),
            "",
            *_format_groups(result, center_width - 10),
        ]
        for line_index, text in enumerate(center_lines, 3):
            lines[line_index][1:-1] = [text.center(center_width)]
        return "\n".join("".join(line).rstrip() for line in lines)

    def html(self, result: MonopolyGame) -> str:
        square_colors = {
            square: color
            for group, color in _GROUP_COLORS.items()
            for square in PROPERTY_GROUPS[group]
        }
        probabilities = result.shares.array.astype(float)
        cells = []
        for square, name in enumerate(result.shares):
            row, column = _get_grid_position(square)
            # The color scale is clipped, or Jail would hide the differences among other squares.
            intensity = 50 * min(probabilities[square] * SQUARE_COUNT / 1.5, 1) ** 3
            style = (
                f"grid-area:{row + 1}/{column + 1};--heat:{intensity:.0f}%;"
                f"border-top-color:{square_colors.get(square, 'var(--line)')}"
            )
            cells.append(
                f'<div style="{style}"><span>{html.escape(name)}</span>'
                f"<b>{_format_percent(probabilities[square])}</b></div>"
            )
        list_items = "".join(
            f"<li>{html.escape(name)}: {percent}</li>"
            for name, percent in _list_top_squares(result)
        )
        return (
            f'<style>{_STYLE}</style><div style="overflow-x:auto"><div class="mk-board">'
            f"<section><strong>{_TITLE}</strong><ol>{list_items}</ol>"
            f"<p>{_format_jail_summary(result)}</p></section>{''.join(cells)}</div></div>"
        )


def _get_grid_position(square: int) -> tuple[int, int]:
    """Return the row and column of `square`. Play runs clockwise from the bottom right corner."""
    side, offset = divmod(square, 10)
    return ((10, 10 - offset), (10 - offset, 0), (0, offset), (offset, 10))[side]


def _abbreviate_name(name: str, width: int) -> str:
    if name == "Go To Jail":
        return "ToJail"[:width]
    words = [word for word in name.split() if word not in ("St.", "The", "Community")]
    if words[-1] == "Railroad":
        return words[0][: width - 2] + "RR"
    return ("".join(words) if len(words[0]) < 4 else words[0])[:width]


def _format_percent(probability: mk.Number) -> str:
    return f"{100 * float(probability):.2f}"


def _list_top_squares(game: MonopolyGame) -> list[tuple[str, str]]:
    """Return the name and formatted percentage of the five most probable squares."""
    squares = sorted(game.shares.items(), key=lambda item: -round(float(item[1]), 12))
    return [(name, _format_percent(probability)) for name, probability in squares[:5]]


def _format_groups(game: MonopolyGame, width: int) -> list[str]:
    """Return the percentages of the property groups, wrapped only between groups."""
    entries = [
        f"{name} {100 * float(probability):.1f}".replace(" ", _NO_BREAK_SPACE)
        for name, probability in game.groups.items()
    ]
    return [line.replace(_NO_BREAK_SPACE, " ") for line in textwrap.wrap(", ".join(entries), width)]


def _format_jail_summary(game: MonopolyGame) -> str:
    prisoner_percent = 100 * float(game.in_jail)
    visitor_percent = 100 * game.shares["Jail"] - prisoner_percent
    return f"Jail is {prisoner_percent:.2f} inside and {visitor_percent:.2f} visiting"
