"""HTML display of values in Jupyter. The renderer is injected, since it is in a higher layer."""

import sys
from collections.abc import Callable

_renderer: Callable[[object], str] | None = None


def set_html_renderer(renderer: Callable[[object], str]) -> None:
    global _renderer
    _renderer = renderer


def _render_html(value: object) -> str | None:
    return None if _renderer is None else _renderer(value)


class NotebookDisplay:
    """A mixin that provides IPython's `_repr_html_`."""

    __slots__ = ()
    _repr_html_ = _render_html


def register_notebook_type(value_type: type) -> None:
    """Have a running notebook render `value_type`, unless it defines its own `_repr_html_`."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and "_repr_html_" not in dir(value_type):
        shell.display_formatter.formatters["text/html"].for_type(value_type, _render_html)
