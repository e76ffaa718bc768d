"""Tests of `estimate: mle`: transition counts, dead ends, higher orders and order selection."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx

import markovkit as mk


def get_nonzero_counts(chain):
    return {
        (source, target): count
        for source, row in chain.counts.items()
        for target, count in row.items()
        if count
    }


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_mle_counts_match_naive_window_counts(order, seed):
    rng = np.random.default_rng(seed)
    sequences = [rng.choice(["x", "y", "z", None], rng.integers(30)).tolist() for _ in range(40)]
    windows = [
        sequence[index : index + order + 1]
        for sequence in sequences
        for index in range(len(sequence) - order)
    ]
    expected = Counter(
        (" > ".join(window[:-1]), " > ".join(window[1:]))
        for window in windows
        if None not in window
    )
    chain = mk.estimate("mle", sequences, order=order, dead_ends="absorb")
    assert get_nonzero_counts(chain) == expected


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, float])
def test_mle_counts_long_integer_array_of_any_dtype(dtype):
    sequence = np.random.default_rng(0).integers(100, size=400_000)
    expected = np.zeros((100, 100), int)
    np.add.at(expected, (sequence[:-1], sequence[1:]), 1)
    assert (np.asarray(mk.estimate("mle", sequence.astype(dtype)).counts) == expected).all()


def test_mle_ends_pads_each_sequence_with_start_and_end():
    chain = mk.estimate("mle", [["a", "b"], ["a"], ["b"]], ends=True, exact=True)
    assert chain.probability("(start)", "a") == Fraction(2, 3)
    assert chain.probability("a", "(end)") == Fraction(1, 2)
    assert mk.solve("likelihood", chain, sequence=["a", "b"]).probability == Fraction(1, 3)
    paths = mk.sample("paths", chain, count=20).paths
    assert {(path[0], path[-1]) for path in paths} == {("(start)", "(end)")}


@pytest.mark.filterwarnings("ignore::markovkit.Note")
@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("absorb", [[1 / 3, 1 / 3, 1 / 3], [1, 0, 0], [0, 0, 1]]),
        ("restart", [[1 / 3, 1 / 3, 1 / 3], [1, 0, 0], [1, 0, 0]]),
        ("drop", [[0.5, 0.5], [1, 0]]),
    ],
)
def test_mle_applies_dead_end_policy(policy, expected):
    chain = mk.estimate("mle", list("abaac"), dead_ends=policy)
    assert np.asarray(chain) == approx(np.array(expected))


def test_mle_accepts_inline_count_matrix():
    chain = mk.estimate("mle", counts=[[3, 1], [2, 2]], states=["x", "y"])
    assert chain.probability("x", "y") == 0.25


def test_higher_order_chain_reports_base_states():
    chain = mk.estimate("mle", list("aabaabaabaab"), order=2)
    assert dict(mk.solve("predict", chain, history=list("baa")).next) == {"b": 1}
    assert mk.solve("stationary", chain).distribution["a"] == approx(2 / 3)
    assert mk.solve("stationary", chain, joint=True).distribution["a > b"] == approx(1 / 3)
    assert mk.sample("paths", chain, start=["a", "a"], length=4).paths[0] == list("abaa")
    with pytest.raises(mk.InputError, match="latest 2 states"):
        mk.solve("predict", chain, history=["a"])


@pytest.mark.parametrize("order", [1, 2, 3])
def test_auto_order_recovers_true_order(order):
    rng = np.random.default_rng(order)
    sequence = [0, 1, 2]
    for _ in range(3000):
        sequence.append(sequence[-order] if rng.random() < 0.5 else int(rng.integers(3)))
    chain = mk.estimate("mle", sequence, order="auto")
    assert chain.order == chain.summary()["order"] == order
    fixed_order_chain = mk.estimate("mle", sequence, order=order)
    assert get_nonzero_counts(chain) == get_nonzero_counts(fixed_order_chain)


def test_auto_order_does_not_favor_orders_with_fewer_transitions():
    true_chain = mk.Chain([[0.7, 0.3], [0.4, 0.6]])
    short_paths = mk.sample("paths", true_chain, start=0, length=5, count=300).paths
    assert mk.estimate("mle", short_paths, order="auto", max_order=4).order == 1
    assert mk.estimate("mle", short_paths, order="auto").order == 1


def test_auto_order_notes_selection_at_either_bound():
    independent_sequence = np.random.default_rng(0).integers(3, size=500)
    with pytest.warns(mk.Note, match="independent"):
        assert mk.estimate("mle", independent_sequence, order="auto").order == 1
    with pytest.warns(mk.Note, match="highest that was tried"):
        assert mk.estimate("mle", list("aaab" * 50), order="auto", max_order=2).order == 2


def test_auto_order_requires_sequences_with_transitions():
    with pytest.raises(mk.InputError, match="needs sequences"):
        mk.estimate("mle", counts=[[1]], order="auto")
    with pytest.raises(mk.InputError, match="no transitions"):
        mk.estimate("mle", [["a"], []], order="auto")


def test_auto_order_detects_independence_among_rare_states():
    sequence = np.random.default_rng(0).integers(5000, size=20_000)
    with pytest.warns(mk.Note, match="independent"):
        assert mk.estimate("mle", sequence, order="auto", dead_ends="absorb").order == 1
