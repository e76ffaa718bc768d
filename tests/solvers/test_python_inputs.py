"""Python values as the inputs and results of `likelihood`, `structure` and `Edges`."""

import math

import numpy as np
import pytest

import markovkit as mk
from markovkit.golden.serialization import to_json_value


@pytest.mark.parametrize(("a", "b"), [("a", "b"), (0, 1), (("x", 1), ("y", 2))])
def test_likelihood_takes_the_nested_lists_that_mle_takes(a, b):
    sequences = [[a, a, b], [a, b], [b, a, None, b]]
    chain = mk.estimate("mle", sequences)
    result = mk.solve("likelihood", chain, sequence=sequences)
    assert result.log_probability == pytest.approx(math.log(1 / 3 * (2 / 3) ** 2))
    assert mk.solve("likelihood", chain, sequence=[a, b]).probability == pytest.approx(2 / 3)


def test_likelihood_of_nested_lists_names_an_unknown_state():
    chain = mk.estimate("mle", [["a", "b", "a"]])
    with pytest.raises(mk.InputError, match='no state "c"'):
        mk.solve("likelihood", chain, sequence=[["a", "b"], ["a", "c"]])


def test_structure_keeps_integer_labels_and_serializes_them_as_text():
    classes = mk.solve("structure", mk.Chain([[0, 1, 0], [1, 0, 0], [0, 0, 1]])).classes
    assert [list(states) for states in classes["states"]] == [[0, 1], [2]]
    assert [row["states"] for row in to_json_value(classes)] == [["0", "1"], ["2"]]


def test_edges_from_labeled_matrix():
    edges = mk.Edges.from_python(mk.Matrix(["a", "b"], ["b", "a"], np.array([[2, 0], [0, 3]])))
    assert edges.states == ["a", "b"]
    assert list(zip(edges.sources, edges.targets, edges.weights, strict=True)) == [
        (0, 1, 2),
        (1, 0, 3),
    ]
