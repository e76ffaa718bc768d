"""Renders state diagrams as SVG with Graphviz, an optional dependency."""

import threading
from functools import lru_cache

lazy import pygraphviz

from markovkit.models.discrete_chain import Chain

_GRAPHVIZ_LOCK = threading.Lock()  # Graphviz has global state.


def render_state_diagram(chain: Chain) -> str | None:
    """Return an inline `<svg>` element, or None if Graphviz is not installed."""
    max_edges = 36 if chain.size <= 20 else 16
    return _render_dot(chain.to_dot(max_edges))


@lru_cache(maxsize=64)
def _render_dot(dot_source: str) -> str | None:
    try:
        graph_class = pygraphviz.AGraph  # This triggers the lazy import.
    except ImportError:
        return None
    with _GRAPHVIZ_LOCK:
        svg: str = graph_class(string=dot_source).draw(format="svg", prog="dot").decode()
    return svg[svg.index("<svg") :]
