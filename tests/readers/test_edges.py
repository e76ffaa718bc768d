"""`read: edges` on tables, SNAP and KONECT lists, frames and graphs."""

import gzip
from collections import Counter
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import markovkit as mk

TRANSITIONS = [[0.25, 0.75], [1, 0]]
WEIGHTED_ROWS = "a,b,10\nb,a,5\nb,c,7\n"


def sum_weights(edges):
    return edges.to_pandas().groupby(["source", "target"])["weight"].sum().to_dict()


@pytest.fixture
def read_weights(write_file):
    def read_weights(content, name="e.csv", **options):
        return sum_weights(mk.read("edges", path=write_file(content, name), **options))

    return read_weights


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("source,target\na,b\na,b\nb,007\na,b\n", {}),
        ("Routes from a to b\nTo;Weight;From\nb;1,5;a\n007;1;b\nb;1,5;a\n", {}),
        ("x y n\na  b 3\nb 007 1\n", {"source": "x", "target": "y", "weight": "n"}),
        ("# from a to\na b 3\n# more\nb 007 1", {"header": False, "weight": 3}),
        ("3,b,a\n1,007,b\n", {"source": 3, "target": 2, "weight": 1}),
    ],
)
def test_layouts_give_the_same_edges(read_weights, text, options):
    assert read_weights(text, **options) == {("a", "b"): 3, ("b", "007"): 1}


def test_default_pandas_header_is_not_an_edge(read_weights):
    assert read_weights("0,1\na,b\n") == {("a", "b"): 1}
    assert sum_weights(mk.read("edges", frame=pd.DataFrame([[5, 7]]))) == {("5", "7"): 1}


def test_snap_list_has_comments_and_no_header(read_weights):
    text = "# Links from one to another\n# FromNodeId\tToNodeId\n0\t1\n1\t1"
    assert read_weights(gzip.compress(text.encode()), "e.txt.gz") == {("0", "1"): 1, ("1", "1"): 1}
    reversed_weights = read_weights(text, source="ToNodeId", target="FromNodeId")
    assert reversed_weights == {("1", "0"): 1, ("1", "1"): 1}


@pytest.mark.parametrize("comment", ["# Undirected graph: x.txt", "% sym unweighted\n% 1 2 2"])
def test_comment_declares_an_undirected_graph(read_weights, comment):
    with pytest.warns(mk.Note, match="both directions"):
        assert read_weights(f"{comment}\n1 2 \n") == {("1", "2"): 1, ("2", "1"): 1}
    assert read_weights(f"{comment}\n1 2\n", undirected=False) == {("1", "2"): 1}


def test_konect_asym_is_directed_and_bip_has_two_node_sets(read_weights):
    assert read_weights("% asym posweighted\n1 2 5 1234\n", weight=3) == {("1", "2"): 5}
    with pytest.warns(mk.Note):
        assert read_weights("% bip unweighted\n1 1\n") == {("L1", "R1"): 1, ("R1", "L1"): 1}


def test_gephi_type_column_declares_undirected_edges(read_weights):
    text = "Source,Target,Type,Weight\na,b,Undirected,2\nb,c,Undirected,1\n"
    directed = {("a", "b"): 2, ("b", "c"): 1}
    with pytest.warns(mk.Note, match="undirected"):
        assert read_weights(text) == directed | {("b", "a"): 2, ("c", "b"): 1}
    assert read_weights(text.replace("Undirected", "Directed")) == directed
    mixed_text = text.replace("Undirected", "Directed", 1)
    with pytest.raises(mk.InputError, match="both directed and undirected"):
        read_weights(mixed_text)
    assert read_weights(mixed_text, undirected=False) == directed


def test_hashtag_is_a_node_and_not_a_comment(write_file):
    path = write_file("# links\n#source,target\n#go,al\nal,#py\n# more\n#py,al\n", "e.csv")
    edges = mk.read("edges", path=path, header=False)
    assert (edges.states, len(edges)) == (["#go", "al", "#py"], 3)


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("a,b\n", "header: false", {"header": False}, {("a", "b"): 1}),
        ("x,y\na,b\n", '"source" and "target"', {"source": "x", "target": "y"}, {("a", "b"): 1}),
        ("0 1 5\n", "weight: 3", {"weight": 3}, {("0", "1"): 5}),
        ("from,to,count\na,b,5\n", "weight: count", {"weight": "count"}, {("a", "b"): 5}),
        ("from,to,count\na,b,5\n", "weight: none", {"weight": "none"}, {("a", "b"): 1}),
        ("from,to\nA,a\n", "letter_case", {"letter_case": "lower"}, {("a", "a"): 1}),
        ("from,to\na,NA\n", r"missing: \[\]", {"missing": []}, {("a", "NA"): 1}),
    ],
)
def test_option_in_the_hint_resolves_the_error(read_weights, text, message, options, expected):
    with pytest.raises(mk.InputError, match=message):
        read_weights(text)
    assert read_weights(text, **options) == expected


@pytest.mark.parametrize("label", ["NA", "#REF!", ""])
def test_edges_with_a_missing_endpoint_are_skipped_on_request(read_weights, label):
    text = f"from,to\na,b\nc,{label}\n"
    with pytest.raises(mk.InputError, match='"missing"'):
        read_weights(text)
    with pytest.warns(mk.Note, match="1 edge"):
        assert read_weights(text, missing=[label]) == {("a", "b"): 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "only comments"),
        ("from,to,weight\na,b,-1\n", '"a" to "b" has the weight -1'),
        ("0 1\n1 2 3\n", "line 2 .* more cells"),
        (f"from,to,weight\n{WEIGHTED_ROWS}Total,,99\n", "row 4 .* two endpoints"),
    ],
)
def test_invalid_edge_list_error_names_the_cause(read_weights, text, message):
    with pytest.raises(mk.InputError, match=message):
        read_weights(text)


@pytest.mark.parametrize(
    "rows",
    [
        WEIGHTED_ROWS + "Total,Total,22\n",
        "Grand Total,,22\n" + WEIGHTED_ROWS,
        "a,b,10\na,Total,10\nb,a,5\nb,c,7\nb,Total,12\n",
        WEIGHTED_ROWS + "a,All,10\nb,All,12\nAll,a,5\nAll,b,10\nAll,c,7\nAll,All,22\n",
    ],
)
def test_total_rows_are_skipped(read_weights, rows):
    with pytest.warns(mk.Note, match="totals"):
        weights = read_weights(f"source,target,weight\n{rows}")
    assert weights == {("a", "b"): 10, ("b", "a"): 5, ("b", "c"): 7}


def test_total_row_is_skipped_without_weights(read_weights):
    with pytest.warns(mk.Note, match="totals"):
        weights = read_weights("from,to,n\na,b,4\nTotal,Total,4\n", weight="none")
    assert weights == {("a", "b"): 1}


@pytest.mark.parametrize("rows", ["a,b,1\na,all,1\n", "a,b,3\nall,all,9\n", "a,b,3\nb,all,2\n"])
def test_node_with_the_name_of_a_total_is_kept(read_weights, rows):
    assert len(read_weights(f"source,target,weight\n{rows}")) == 2


@pytest.mark.parametrize("label", ["007", "00", "+7", "-7", "9" * 19, "\u0667", "x"])
def test_one_irregular_label_among_integers_stays_text(write_file, label):
    path = write_file("from,to\n" + "7,0\n" * 300_000 + f"0,{label}\n", "e.csv")
    assert mk.read("edges", path=path).states == ["7", "0", label]


def test_float_spellings_of_integer_nodes_are_merged(write_file):
    with pytest.warns(mk.Note, match='"1.0"'):
        edges = mk.read("edges", path=write_file("from,to\n1,2.0\n2,1.0\n", "e.csv"))
    assert edges.states == ["1", "2"]


@pytest.mark.parametrize("seed", range(8))
def test_edge_list_gives_the_same_edges_in_every_format(tmp_path, seed):
    generator = np.random.default_rng(seed)
    labels = [[0, 1, 7, 10**12], ["a", "b c", "007", "7", "é", "x,y", 'q"', "#tag"]][seed % 2]
    sources, targets = generator.choice(labels, (2, 30)).tolist()
    weights = (generator.integers(0, 4000, 30) / 8).tolist()
    expected = Counter()
    for source, target, weight in zip(sources, targets, weights, strict=True):
        expected[str(source), str(target)] += weight
    columns = {"weight": weights, "to": targets, "from": sources}
    frame = pd.DataFrame(columns)
    frame.to_csv(tmp_path / "e.csv")
    frame.to_csv(tmp_path / "semicolons.csv", sep=";", decimal=",", index=False)
    frame.to_excel(tmp_path / "e.xlsx", index=False)
    frame.to_parquet(tmp_path / "e.parquet")
    inputs = [{"path": path} for path in tmp_path.iterdir()]
    results = [
        mk.read("edges", **options)
        for options in [*inputs, {"frame": frame}, {"frame": pl.DataFrame(columns)}]
    ]
    for edges in results:
        assert sum_weights(edges) == dict(expected)
        assert edges.states == results[0].states


def test_workbook_without_a_header(tmp_path):
    frame = pd.DataFrame([[1, 2], [2, 3]])
    frame.to_excel(tmp_path / "e.xlsx", header=False, index=False, startrow=2, startcol=1)
    assert sum_weights(mk.read("edges", path=tmp_path / "e.xlsx")) == {("1", "2"): 1, ("2", "3"): 1}


def test_matrix_market_numbers_nodes_from_one_and_keeps_isolated_nodes(write_file):
    path = write_file("%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 2\n", "g.mtx")
    edges = mk.read("edges", path=path)
    assert (list(edges.states), sum_weights(edges)) == ([1, 2, 3], {(1, 2): 1})


def test_frames_and_graphs_are_accepted():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("a", "a", 0.25), ("a", "b", 0.75), ("b", "a", 1)])
    frame = pl.DataFrame({"from": ["a", "b"], "b": [0.75, 0], "a": [0.25, 1]})
    for matrix in (graph, frame, pd.DataFrame(TRANSITIONS, ["a", "b"], ["a", "b"])):
        chain = mk.Chain(matrix)
        assert (chain.states, np.asarray(chain).tolist()) == (["a", "b"], TRANSITIONS)
    with pytest.raises(mk.InputError, match="frame="):
        mk.Edges.from_python(pd.DataFrame({"from": [0, 1], "to": [1, 0]}))
    for options in ({"graph": graph}, {"frame": nx.to_pandas_edgelist(graph)}):
        assert mk.read("edges", **options).build_count_matrix().to_dense().tolist() == TRANSITIONS


def test_estimators_take_edge_weights_as_counts():
    edges = mk.read("edges", items=[["b", "a", 2], ["a", "a"], ["a", "b", 2], ["a", "b"]])
    chain = mk.estimate("mle", edges, states=["a", "b"])
    assert (np.asarray(chain).tolist(), chain.counts["a"]["b"]) == (TRANSITIONS, 3)
    assert mk.estimate("dirichlet", edges, exact=True).probability("a", "b") == Fraction(4, 6)
    with pytest.raises(mk.InputError, match="needs sequences, not edges"):
        mk.estimate("mle", edges, order=2)
