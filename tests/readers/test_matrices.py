"""`read: matrix` on tables, as people and programs save them."""

from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import markovkit as mk

TRANSITIONS = [[0.25, 0.75], [1, 0]]
ignore_notes = pytest.mark.filterwarnings("ignore::markovkit.Note")


@pytest.fixture
def read_chain(write_file):
    def read_chain(text, normalize=False, exact=False, **options):
        matrix = mk.read("matrix", path=write_file(text.encode(), "m.csv"), **options)
        return mk.estimate("given", matrix, normalize=normalize, exact=exact)

    return read_chain


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (",a,b\na,.25,.75\nb,1,0\n", "ab"),
        ("from,b,a\na,.75,.25\nb,0,1\n", "ab"),
        ("a,b\n.25,.75\n1,0\n", "ab"),
        ("a,.25,.75\nb,1,0\n", "ab"),
        ("\ufeffWeather\r\n\r\n;A;B;\r\na; 0,25 ;0,75;\r\nb;1;;\r\n;;;\r\n", "ab"),
        ("\ta\tb\na\t25%\t75 %\nb\t100%\t-\n", "ab"),
        ("a,b,from\n1/4,3/4,a\n1,0,b\n", "ab"),
        ("0.25  0.75\n1     0\n", "01"),
        ("0,25 0,75\n1 0\n", "01"),
        (".25,.75\n1,\n", "01"),
        ("5,7\n.25,.75\n1,0\n", "57"),
        (",5,7\n5,.25,.75\n7,1,0\n", "57"),
        ("| | a | b |\n|---|--:|--:|\n| a | .25 | .75 |\n| b | 1 | 0 |\n", "ab"),
        ("Transition matrix for 2020\n.25 .75\n1 0\n", "01"),
        ("\tS 1\tS 2\nS 1\t.25\t.75\nS 2\t1\t0\n", ["S 1", "S 2"]),
        (",from,S 1,S 2\n0,S 1,.25,.75\n1,S 2,1,0\n", ["S 1", "S 2"]),
        ("0,25 0,75\n1,0 0,0\n", "01"),
        ("# a comment\n.25 .75\n1 0\n", "01"),
        # R: write.table, write.csv, print, and a sparse matrix.
        ('"a" "b"\n"a" 0.25 0.75\n"b" 1 0\n', "ab"),
        ('"","V1","V2"\n"1",0.25,0.75\n"2",1,0\n', "12"),
        ('"","V1","V2"\n"a",0.25,0.75\n"b",1,0\n', "ab"),
        ('"","a","b"\n"1",0.25,0.75\n"2",1,0\n', "ab"),
        ('"","X7","X5"\n"5",0.75,0.25\n"7",0,1\n', "57"),
        (",b,on.hold\non hold,0.75,0.25\nb,0,1\n", ["on hold", "b"]),
        ("     [,1] [,2]\n[1,] 0.25 0.75\n[2,] 1.00 0.00\n", "12"),
        ("        a    b\n[1,] 0.25 0.75\n[2,] 1.00 0.00\n", "ab"),
        ("    to\nfrom    a    b\n   a 0.25 0.75\n   b 1.00 0.00\n", "ab"),
        ('2 x 2 sparse Matrix of class "dgCMatrix"\n\n[1,] 0.25 0.75\n[2,] 1.00 .\n', "12"),
        # pandas and NumPy.
        (",0,1\n0,0.25,0.75\n1,1.0,0.0\n", "01"),
        (",0,1\na,0.25,0.75\nb,1.0,0.0\n", "ab"),
        (",a,b\n0,0.25,0.75\n1,1.0,0.0\n", "ab"),
        (",1.0,2.0\n1,.25,.75\n2,1,0\n", "12"),
        (",prev,a,b\n0,a,0.25,0.75\n1,b,1.0,0.0\n", "ab"),
        (",prev,1,2\n0,1,0.25,0.75\n1,2,1.0,0.0\n", "12"),
        ("next     a     b\nprev\na     0.25  0.75\nb     1.00  0.00\n", "ab"),
        ("next     1     2\nprev\n1     0.25  0.75\n2     1.00  0.00\n", "12"),
        ("[[0.25 0.75]\n [1.   0.  ]]\n", "01"),
        ("[[0.25, 0.75],\n [1, 0]]\n", "01"),
    ],
)
def test_layouts_give_the_same_chain(read_chain, text, states):
    chain = read_chain(text)
    assert (chain.states, np.asarray(chain).tolist()) == (list(states), TRANSITIONS)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (",a,b\na,25,75\nb,100,0\n", "percentages"),
        (",a,b\na,.25,.75\nb,1,0\nSource: a survey\n", "footnote"),
        (",a,b,by\na,.25,.75,eye\nb,1,0,ear\n", "no numbers"),
    ],
)
def test_skipped_or_rescaled_cells_emit_a_note(read_chain, text, note):
    with pytest.warns(mk.Note, match=note):
        assert np.asarray(read_chain(text)).tolist() == TRANSITIONS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".9,.4\n.1,.6\n", "columns sum to 1.*orientation"),
        (".5,.4\n0,1\n", 'row "0" sums to 0.9'),
        (".999,0\n0,1\n", "sums to 0.999"),
        (",a,b\na,.5,x\nb,0,1\n", 'line 2 .* "x"'),
        (",a,b\na,.5,.5\nc,0,1\n", 'row "c" and a column "b"'),
        (",a,b\na,.5\nb,0,1\n", "line 2 .* 2 cells"),
        ("1,234;0\n0;1\n", "two ways.*decimal"),
        (".5,.5\n0,1\n1,0\n", "not square"),
        ("-.5,1.5\n0,1\n", "not a probability"),
        ("only,words\n", "no matrix"),
        ("from (order 2),a,b\na,1,0\nb,0,1\n", 'order 2, but the label "a"'),
    ],
)
def test_invalid_matrix_error_names_the_cause(read_chain, text, message):
    with pytest.raises(mk.InputError, match=message):
        read_chain(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prev,a,b\na,.5,.5\n", 'no row for "b"'),
        ("prev,1,2,3\n1,0.8,0.1,0.1\n2,0.2,0.6,0.2\n", 'no row for "3"'),
        (",1,2,3\n1,8,1,1\n2,2,6,2\n", 'no row for "3"'),
        ("prev,1,2\n1,8,2\n2,4,6\n3,5,5\n", 'no column for "3"'),
        (",1,2\n1,8,2\n3,4,6\n", 'row "3" and a column "2"'),
        (",prev,1,2,3\n0,1,8,1,1\n1,2,2,6,2\n", 'no row for "3"'),
        ("1,2,3\n.8,.1,.1\n.2,.6,.2\n", "2 rows of 3 numbers"),
    ],
)
def test_crosstab_without_a_row_or_column_is_rejected(read_chain, text, message):
    with pytest.raises(mk.InputError, match=message):
        read_chain(text, normalize=True)


@pytest.mark.parametrize("seed", range(4))
def test_random_layouts_of_a_sparse_matrix_give_the_same_chain(read_chain, seed):
    generator = np.random.default_rng(seed)
    for _ in range(100):
        size = generator.integers(3, 6)
        expected = generator.multinomial(4, np.full(size, 1 / size), size) / 4
        labels = list(generator.choice(["abcde", "12345", "01x2y"])[:size])
        separator, zero = generator.choice(list(",;\t|")), generator.choice(["0", "", "-"])
        rows = [[f"{value:g}" if value else zero for value in row] for row in expected]
        if generator.random() < 0.5:
            rows = [[label, *row] for label, row in zip(labels, rows, strict=True)]
            rows.insert(0, [generator.choice(["", "from"]), *labels])
        title = generator.choice(["", "Transitions in 2020\n"])
        text = title + "\n".join(map(separator.join, rows))
        assert np.array_equal(read_chain(text), expected), text


def test_column_blocks_printed_by_r_are_joined(read_chain):
    text = "  [,1] [,2]\n[1,] 0 1\n[2,] 0 0\n[3,] 1 0\n  [,3]\n[1,] 0\n[2,] 1\n[3,] 0\n"
    assert np.asarray(read_chain(text)).tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_empty_cells_are_zeros_even_in_the_first_row(read_chain):
    assert np.asarray(read_chain("1,,\n,,1\n,1,\n")).tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0]]
    assert read_chain(",.25,.75\n.25,,.75\n.75,.25,\n").probability(0, 1) == 0.25
    chain = read_chain(",5,3\n5,,2\n1,4,\n", normalize=True)
    assert np.asarray(chain)[0].tolist() == [0, 5 / 8, 3 / 8]


def test_column_orientation_keeps_exact_fractions(read_chain):
    chain = read_chain("1/3,0.1\n2/3,0.9\n", orientation="columns", exact=True)
    assert (chain.probability(0, 1), chain.probability(1, 0)) == (Fraction(2, 3), Fraction(1, 10))


def test_rounded_percentages_need_no_percent_sign(read_chain):
    with pytest.warns(mk.Note):
        chain = read_chain("33.3,33.3,33.3\n16.7,16.7,66.7\n50,50,0\n")
    assert chain.matrix[0] == approx([1 / 3] * 3)


@pytest.mark.parametrize(
    "text",
    [
        "x,a,b,Total\na,8,2,10\nb,3,7,10\nTotal,11,9,20",
        "x,Total,a,b\nTotal,20,11,9\na,10,8,2\nb,10,3,7",
        "x,a,Total,b\na,8,10,2\nSum,11,20,9\nb,3,10,7",
        "x,Total,a,b\na,10,8,2\nb,10,3,7",
        "x,a,b\nAll,.55,.45\na,.8,.2\nb,.3,.7",
        "a,8,2,10\nb,3,7,10\nTotal,11,9,20",
        "a,b,Total\n8,2,10\n3,7,10",
        "x,a,b,Total\na,80,20,512\nb,30,70,488\nTotal,55.6,44.4,1000",
        "x;a;b;Gesamtergebnis\na;8;2;10\nb;3;7;10\nGesamtergebnis;11;9;20",
        "x,a,b,Total général\na,80%,20%,100%\nb,30%,70%,100%\nTotal général,55%,45%,100%",
        "x,a,b,Total\na,8,2,11\nb,-,7,9\nTotal,10,9,20",
        "x,a,b,c,Yhteensä\na,8,2,0,10\nb,3,7,0,10\nc,1,0,1,2\nYhteensä,12,9,1,22",
        "x,Yhteensä,a,b,c\nYhteensä,22,12,9,1\na,10,8,2,0\nb,10,3,7,0\nc,2,1,0,1",
    ],
)
def test_totals_are_skipped_in_any_position_and_language(read_chain, text):
    with pytest.warns(mk.Note, match="totals"):
        chain = read_chain(text, normalize=True)
    assert set(chain.states) <= set("abc")
    assert chain.probability("a", "b") == approx(0.2)


@pytest.mark.parametrize("text", [",a,ALL\na,.5,.5\nALL,.5,.5", ",ALL,a\nALL,9,1\na,30,70"])
def test_state_with_the_name_of_a_total_is_kept(read_chain, text):
    assert set(read_chain(text, normalize=True).states) == {"a", "ALL"}


@ignore_notes
@pytest.mark.parametrize("seed", range(12))
def test_crosstab_gives_the_same_chain_in_every_format(tmp_path, seed):
    generator = np.random.default_rng(seed)
    label_pool = [list(range(9)), ["a", "b c", "007", "é", "x,y", "NA", "from"]][seed % 2]
    size = generator.integers(2, 7)
    labels = generator.permutation(label_pool)[:size].tolist()
    counts = generator.integers(0, 30, (size, size)) + np.eye(size, dtype=int)
    expected = counts / counts.sum(axis=1, keepdims=True)
    frame = pd.DataFrame(counts, pd.Index(labels, name="prev"), labels)
    frame = frame[generator.permutation(labels).tolist()].rename(columns=str)
    writers = {
        "index.csv": frame.to_csv,
        "semicolons.csv": lambda path: frame.astype(float).to_csv(path, sep=";", decimal=","),
        "reset.csv": frame.reset_index().to_csv,
        "index.xlsx": frame.to_excel,
        "reset.xlsx": frame.reset_index().to_excel,
        "index.parquet": frame.to_parquet,
        "polars.parquet": pl.from_pandas(frame.reset_index()).write_parquet,
    }
    inputs = [frame, pl.from_pandas(frame.reset_index().astype({"prev": str}))]
    for name, write_table in writers.items():
        write_table(tmp_path / name)
        inputs.append(mk.read("matrix", path=tmp_path / name))
    for matrix in inputs:
        chain = mk.estimate("given", matrix, normalize=True)
        assert chain.states == labels
        assert np.asarray(chain) == approx(expected, abs=1e-15)


def test_data_steps_show_only_sizes(invoke_cli, write_file):
    write_file(",secret,b\nsecret,.5,.5\nb,0,1\n", "m.csv")
    write_file("from,to\nsecret,b\n", "e.csv")
    scenario = write_file("steps: {m: {read: matrix, path: m.csv}, e: {read: edges, path: e.csv}}")
    output = invoke_cli("run", scenario, "--json").output
    assert '"entries": 3' in output
    assert '"nodes": 2' in output
    assert "secret" not in output


@pytest.mark.parametrize(
    ("labels", "length", "options"),
    [
        (["sun", "rain"], 40, "order: 2"),
        (["sun", "rain", "fog"], 40, "order: 3, ends: true"),
        (["sun", "rain", "fog"], 12, "order: 2, dead_ends: restart"),
        (["=1+1", "@a", "'-b", "+", "-3", "Total"], 300, "order: 1"),
        (["to", "weight"], 40, "order: 1"),
        (["home > shoes", "home > hats"], 40, "order: 1"),
        (list(range(36)), 5000, "order: 2, ends: true"),  # Exported as a list of entries.
    ],
)
def test_exported_chain_is_read_back_unchanged(invoke_cli, write_file, labels, length, options):
    states = np.random.default_rng(0).choice(labels, length)
    write_file(";".join(map(str, states)), "states.txt")
    scenario = write_file(f"""
        steps:
          data: {{read: sequences, path: states.txt, separator: ";"}}
          chain: {{estimate: mle, {options}}}
    """)
    assert invoke_cli("run", scenario, "--out", "out").exit_code == 0
    expected = mk.run(scenario)["chain"]
    chain = mk.estimate("given", mk.read("matrix", path="out/chain.transitions.csv"))
    assert (chain.order, chain.states) == (expected.order, expected.states)
    assert chain.base_mapping[0] == expected.base_mapping[0]
    assert np.allclose(np.asarray(chain), np.asarray(expected), rtol=1e-14, atol=0)
    if "ends: true" in options:
        assert chain.resolve_state("(end)") == expected.resolve_state("(end)")


def test_jlt_rating_matrix_matches_reference_values(run_scenario, data_directory, expected_values):
    expected = expected_values["JLT.csv"]["rows_rescaled"]
    with pytest.warns(mk.Note, match="5 rows had rounding errors"):
        results = run_scenario(f"""
            steps:
              file: {{read: matrix, path: {data_directory}/JLT.csv}}
              ratings: {{estimate: given, states: [AAA, AA, A, BBB, BB, B, CCC, D]}}
              default: {{solve: absorption}}
              "1": {{solve: power, after: 1}}
              "5": {{solve: power, after: 5}}
              "10": {{solve: power, after: 10}}
        """)
    mean_years = list(expected["mean_years_to_default"].values())
    assert np.asarray(results["default"].steps) == approx(mean_years, rel=1e-12)
    for horizon, probabilities in expected["pd"].items():
        default_column = np.asarray(results[horizon].matrix)[:7, 7]
        assert default_column == approx(list(probabilities.values()), rel=1e-12)
