"""The SVG layout of a process map.

Activities form one column. Forward arcs run down its right side, and backward arcs up its left.
"""

import html
import math
from typing import NamedTuple

from markovkit.toolkit import END, START

_SVG_WIDTH = 760
_NODE_WIDTH = 220
_NODE_HEIGHT = 28
_ROW_SPACING = 66
_MAX_NAME_LENGTH = 30
_MIN_LABELED_FREQUENCY = 0.04  # Relative to the most frequent transition.


class MapTransition(NamedTuple):
    """A row of the process map's table. The times are None for a log without timestamps."""

    source: str
    target: str
    frequency: float
    probability: float
    mean_days: float | None
    median_days: float | None


class _ArcGeometry(NamedTuple):
    line_path: str
    arrowhead_path: str
    label_x: float
    label_y: float
    label_anchor: str


def format_duration(days: float) -> str:
    """Return `days` in the largest unit in which it is at least 1, or in seconds."""
    for unit, units_per_day in (("d", 1), ("h", 24), ("min", 1440)):
        if days * units_per_day >= 1:
            return f"{days * units_per_day:,.1f} {unit}"
    return f"{days * 86_400:.3g} s" if days else "0"


def sort_activities(transitions: list[MapTransition]) -> list[str]:
    """Return the activities in topological order, ignoring each transition that closes a cycle.

    `transitions` are in descending order of frequency, so the frequent ones point forward.
    """
    descendants: dict[str, set[str]] = {
        name: set() for transition in transitions for name in (transition.source, transition.target)
    }
    for source, target, *_ in transitions:
        if source != target and source not in descendants[target]:
            for name, reachable in descendants.items():
                if name == source or source in reachable:
                    reachable |= {target, *descendants[target]}
    return sorted(
        descendants, key=lambda name: (name != START, name == END, -len(descendants[name]))
    )


def render_svg(transitions: list[MapTransition]) -> str:
    """Return the map as SVG. An arc's width shows its frequency, and its tooltip the statistics."""
    rows = {name: row for row, name in enumerate(sort_activities(transitions))}
    max_frequency = max(transition.frequency for transition in transitions)
    elements = []
    labels = []
    for transition in reversed(transitions):
        relative_frequency = transition.frequency / max_frequency
        arc = _route_arc(rows[transition.source], rows[transition.target], len(rows))
        label = f"{transition.frequency:,.12g}"
        if transition.mean_days:
            label += f" · {format_duration(transition.mean_days)}"
        tooltip = f"{html.escape(transition.source)} → {html.escape(transition.target)}: {label}"
        stroke_width = 1 + 5 * relative_frequency
        elements.append(
            f'<g opacity="{0.3 + 0.7 * math.sqrt(relative_frequency):.2f}"><title>{tooltip}</title>'
            f'<path d="{arc.line_path}" fill="none" stroke-width="{stroke_width:.1f}"/>'
            f'<path d="{arc.arrowhead_path}" stroke="none"/></g>'
        )
        if relative_frequency >= _MIN_LABELED_FREQUENCY:
            labels.append(
                f'<text x="{arc.label_x:.0f}" y="{arc.label_y:.0f}" '
                f'text-anchor="{arc.label_anchor}">{label}</text>'
            )
    elements.extend(_render_node(name, row) for name, row in rows.items())
    view_box = f"{-_SVG_WIDTH // 2} {-_NODE_HEIGHT} {_SVG_WIDTH} {len(rows) * _ROW_SPACING}"
    return (
        f'<svg role="img" aria-label="Process map" viewBox="{view_box}" '
        f'style="width:100%;max-width:{_SVG_WIDTH}px;fill:var(--accent);'
        f'stroke:var(--accent)">{"".join(elements)}<g font-size="11" style="fill:var(--text);'
        f'stroke:var(--card);stroke-width:3;paint-order:stroke">{"".join(labels)}</g></svg>'
    )


def _render_node(name: str, row: int) -> str:
    label = name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 1] + "…"
    center_y = row * _ROW_SPACING
    return (
        f'<g><title>{html.escape(name)}</title><rect x="{-_NODE_WIDTH // 2}" width="{_NODE_WIDTH}" '
        f'y="{center_y - _NODE_HEIGHT // 2}" height="{_NODE_HEIGHT}" rx="6" '
        'style="fill:var(--wash);stroke:var(--line)"/>'
        f'<text y="{center_y + 4}" text-anchor="middle" font-size="13" stroke="none" '
        f'style="fill:var(--text)">{html.escape(label)}</text></g>'
    )


def _route_arc(source_row: int, target_row: int, row_count: int) -> _ArcGeometry:
    """Return a straight line to the next row, or a Bézier curve to any other row."""
    source_y = source_row * _ROW_SPACING
    target_y = target_row * _ROW_SPACING
    if target_row == source_row + 1:
        source_y += _NODE_HEIGHT // 2
        target_y -= _NODE_HEIGHT // 2
        return _ArcGeometry(
            line_path=f"M0 {source_y}V{target_y - 9}",
            arrowhead_path=f"M0 {target_y}l-7-10h14z",
            label_x=9,
            label_y=source_y + 20,
            label_anchor="start",
        )
    direction = 1 if target_row > source_row else -1
    source_y += 7 * direction
    target_y -= 7 * direction
    half_width = _NODE_WIDTH // 2
    control_offset = 30 + 190 * math.sqrt(abs(target_row - source_row) / row_count)
    control_x = direction * (half_width + control_offset)
    border_x = direction * half_width
    return _ArcGeometry(
        line_path=(
            f"M{border_x} {source_y}C{control_x:.0f} {source_y} {control_x:.0f} {target_y} "
            f"{border_x + 8 * direction} {target_y}"
        ),
        arrowhead_path=f"M{border_x} {target_y}l{direction * 9} -5v10z",
        label_x=direction * (half_width + 0.75 * control_offset + 6),
        label_y=(source_y + target_y) / 2 + 4,
        label_anchor="start" if direction > 0 else "end",
    )
