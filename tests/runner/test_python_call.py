"""A repeated Python call reuses its plan, and behaves like the first call."""

import gc
import weakref

import pytest

import markovkit as mk


def test_repeated_call_uses_its_own_input():
    for probability in (0.5, 0.25, 0.125):
        chain = mk.Chain([[1 - probability, probability], [0, 1]])
        assert mk.solve("hitting", chain, target=1).steps[0] == 1 / probability


def test_repeated_call_uses_its_own_seed():
    chain = mk.Chain([[0.5, 0.5], [0.5, 0.5]])
    paths = []
    for seed in (7, 0, 8, 7):
        paths.append(mk.sample("paths", chain, start=0, length=64, seed=seed).paths)
        # A component instance is decoded on every call.
        assert paths[-1] == mk.sample(mk.RandomPaths(start=0, length=64), chain, seed=seed).paths
    assert paths[0] == paths[3] != paths[2] != paths[1]


def test_repeated_call_validates_equal_values_of_another_type():
    chain = mk.Chain([[0.5, 0.5], [0, 1]])
    assert mk.solve("hitting", chain, target=1, joint=True).steps[0] == 2
    with pytest.raises(mk.InputError, match="joint"):
        mk.solve("hitting", chain, target=1, joint=1.0)
    with pytest.raises(mk.InputError, match="seed"):
        mk.solve("hitting", chain, target=1, joint=True, seed=0.5)


def test_repeated_call_reports_errors_and_notes_of_its_own_input():
    assert mk.solve("stationary", mk.Chain([[1]])).distribution[0] == 1
    with pytest.warns(mk.Note, match="2 closed classes"):
        mk.solve("stationary", mk.Chain([[1, 0], [0, 1]]))
    assert mk.solve("hitting", mk.Chain([[1]], ["a"]), target="a").steps["a"] == 0
    with pytest.raises(mk.InputError, match='no state "a"'):
        mk.solve("hitting", mk.Chain([[1]], ["b"]), target="a")


def test_cached_plan_does_not_keep_its_input_alive():
    chain = mk.Chain([[0.5, 0.5], [0, 1]])
    reference = weakref.ref(chain)
    mk.sample("paths", chain, start=0, length=17)
    del chain
    gc.collect()
    assert reference() is None
