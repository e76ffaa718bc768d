"""HTML reports, charts, diagram exports and notebook display, without a browser."""

import hashlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import markovkit as mk
from markovkit.report.charts import build_charts

CHAIN = mk.Chain([[0.75, 0.25], [1, 0]], ['say "a"', "b\\"])


def test_report_records_provenance_and_has_no_external_links(invoke_cli, write_file):
    write_file("a b a\n", "walk.txt")
    scenario_path = write_file("""
        seed: 41
        steps:
          data: {read: sequences, path: walk.txt}
          chain: {estimate: mle}
    """)
    invoke_cli("run", scenario_path, "--report", "site")
    html = Path("site/index.html").read_text()
    assert hashlib.sha256(b"a b a\n").hexdigest() in html
    assert f"numpy {np.__version__}" in html
    assert "<th>seed</th><td>41</td>" in html
    assert "has no golden file" in html
    assert not re.search(r"""(src|href)=["']?(https?:)?//""", html)


def test_report_without_graphviz_explains_missing_diagram(tmp_path):
    # A new process is needed, because a lazy import is resolved only once.
    code = """
        import sys
        sys.modules["pygraphviz"] = None
        from markovkit.cli import main
        main(["run", "mood", "--report", "site"])
    """
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
    assert "diagram requires Graphviz" in (tmp_path / "site/index.html").read_text()


def test_dot_and_mermaid_label_edges_and_escape_states():
    pygraphviz = pytest.importorskip("pygraphviz")
    graph = pygraphviz.AGraph(string=CHAIN.to_dot())
    assert {edge: edge.attr["label"] for edge in graph.edges()} == {
        ("s0", "s0"): "0.75",
        ("s0", "s1"): "0.25",
        ("s1", "s0"): "1",
    }
    assert 's0("say #34;a#34;")\n' in CHAIN.to_mermaid()
    assert "0.25" not in CHAIN.to_dot(most=2)


def test_out_writes_diagrams_and_saved_models(invoke_cli):
    invoke_cli("run", "speech", "--step", "model", "--out", "out")
    invoke_cli("run", "mood", "--out", "out")
    assert 's0 -->|"1/6"| s1' in Path("out/mood.mmd").read_text()
    assert Path("out/mood.dot").read_text().startswith("digraph")
    assert mk.read("ngram", path="out/model.npz").order == 2


def interpolate_tick_labels(axis, position):
    first_value = float(axis.ticks[0][0])
    last_value = float(axis.ticks[-1][0])
    return first_value + position * (last_value - first_value)


def test_line_chart_points_agree_with_tick_labels():
    table = mk.Table({"p": [10, 20, 30], "cost": [12.0, 0.0, -5.0]})
    (chart,) = build_charts({"table": table})
    points = [
        (interpolate_tick_labels(chart.x_axis, x), interpolate_tick_labels(chart.y_axis, y))
        for x, y in chart.series["cost"]
    ]
    assert np.allclose(points, [[10, 12], [20, 0], [30, -5]])


def test_ipython_renders_chains_and_results_as_escaped_html():
    shell = pytest.importorskip("IPython").InteractiveShell.instance()
    for value in (CHAIN, CHAIN.transitions, mk.solve("stationary", CHAIN), mk.run("mood")):
        html = shell.display_formatter.format(value)[0]["text/html"]
        assert "<table" in html
        assert 'say "a"' not in html
    shell.clear_instance()


def test_check_report_index_lists_every_scenario(invoke_cli, write_file):
    scenario = "steps: {chain: {estimate: given, rows: [[1]]}}"
    invoke_cli("update", write_file(scenario, "index.yaml"))
    write_file(scenario + "\nunknown_key: 1", "invalid.yaml")
    write_file(scenario.replace("[[1]]", "[[1]], expect: {transitions.0.0: 0.5}"), "wrong.yaml")
    assert invoke_cli("check", "--report", "site").exit_code == 2
    index_html = Path("site/index.html").read_text()
    assert "1 of 3 match" in index_html
    assert re.findall(r'href="(.*\.html)"', index_html) == ["index-2.html", "wrong.html"]
    assert "cannot be checked" in index_html
    assert "Failed assertions" in Path("site/wrong.html").read_text()
