"""The Jinja environment, which escapes all text, and the data that templates display."""

from functools import cache

import attrs
lazy import jinja2

from markovkit.models.discrete_chain import Chain
from markovkit.report.blocks import BarChartBlock, Block, ListBlock, ScalarBlock, TableBlock
from markovkit.report.charts import Chart, LineChart, build_charts
from markovkit.report.graphviz import render_state_diagram
from markovkit.report.layout import build_blocks
from markovkit.report.text_wrapping import split_paragraphs
from markovkit.runner.run import Results
from markovkit.scenario.scope import format_param_value

_MAX_HALF_WIDTH_COLUMNS = 5


@attrs.frozen
class ResultDisplay:
    """The blocks, charts and state diagram of one result."""

    blocks: list[Block]
    charts: list[Chart]
    diagram_svg: str | None = None
    is_graphviz_missing: bool = False

    @property
    def fits_half_width(self) -> bool:
        panes = [block for block in self.blocks if not isinstance(block, ScalarBlock)]
        pane_count = len(panes) + (1 if self.diagram_svg else 0)
        has_wide_table = any(
            isinstance(pane, TableBlock) and len(pane.header) > _MAX_HALF_WIDTH_COLUMNS
            for pane in panes
        )
        return pane_count <= 1 and len(self.charts) <= 1 and not has_wide_table


def build_display(result: object) -> ResultDisplay:
    blocks = list(build_blocks(result))
    charts = list(build_charts(result))
    if not isinstance(result, Chain):
        return ResultDisplay(blocks, charts)
    diagram_svg = render_state_diagram(result)
    return ResultDisplay(blocks, charts, diagram_svg, is_graphviz_missing=diagram_svg is None)


def render_views(results: Results) -> dict[str, str]:
    """Return the HTML fragment of each step whose result a `View` renders, by step name."""
    fragments = {}
    for name, result in results.items():
        view = results.plan.registry.find_view(result)
        fragment = view.html(result) if view else None
        if fragment is not None:
            fragments[name] = fragment
    return fragments


def render_template(template_name: str, /, **variables: object) -> str:
    return _get_environment().get_template(template_name).render(**variables)


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("markovkit.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals["build_display"] = build_display
    environment.filters |= {
        "split_paragraphs": split_paragraphs,
        "format_param": format_param_value,
    }
    environment.tests |= {
        "scalar_block": lambda block: isinstance(block, ScalarBlock),
        "list_block": lambda block: isinstance(block, ListBlock),
        "bar_chart_block": lambda block: isinstance(block, BarChartBlock),
        "table_block": lambda block: isinstance(block, TableBlock),
        "line_chart": lambda chart: isinstance(chart, LineChart),
    }
    return environment
