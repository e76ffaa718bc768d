"""Renders results as HTML for Jupyter."""

from markovkit.report.templating import render_template, render_views
from markovkit.runner.run import Results


def render_notebook_html(value: object) -> str:
    """Return an HTML fragment whose CSS is scoped, so that it does not affect the notebook."""
    views = render_views(value) if isinstance(value, Results) else None
    return render_template("notebook.html", value=value, views=views)
