"""The display blocks that both the terminal and the HTML templates render.

`omission_note` describes what was truncated from a block, and is empty if nothing was.
"""

from typing import NamedTuple


class ScalarBlock(NamedTuple):
    label: str
    text: str


class ListBlock(NamedTuple):
    label: str
    lines: list[str]
    omission_note: str = ""


class Bar(NamedTuple):
    label: str
    value_text: str
    relative_length: float  # From 0 to 1, where the longest bar is 1.


class BarChartBlock(NamedTuple):
    label: str
    bars: list[Bar]
    omission_note: str = ""


class TableBlock(NamedTuple):
    label: str
    header: list[str]
    rows: list[list[str]]
    is_numeric_column: list[bool]
    total_column_count: int  # Before truncation.
    omission_note: str = ""
    # For a matrix, each cell's magnitude divided by the largest.
    heatmap: list[list[float]] | None = None


type Block = ScalarBlock | ListBlock | BarChartBlock | TableBlock
