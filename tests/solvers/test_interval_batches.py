"""Posterior draws that are solved as a batch give the intervals of single draws."""

import numpy as np
import pytest
from pytest import approx

import markovkit as mk
from markovkit.inference import intervals
from markovkit.inference.result_flattening import flatten_result

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")

SEQUENCES = [list("abacbcabbacbcaad"), list("bcacbbaabe"), list("cabbcad"), list("aabce")]


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        ("mle", {"absorbing": ["d", "e"]}),
        ("mle", {"absorbing": ["d", "e"], "order": 2}),
        ("mle", {"absorbing": ["d", "e"], "exact": True}),
        ("reversible", {}),
    ],
    ids=["first order", "second order", "exact", "reversible"],
)
@pytest.mark.parametrize(
    "solver",
    [
        {"solve": "stationary"},
        {"solve": "hitting", "target": "c", "within": 4},
        {"solve": "absorption"},
        {"solve": "distribution", "after": 5},
        {"solve": "rewards", "by_state": {"a": 2, "b": -1}, "discount_factor": 0.9},
    ],
    ids=lambda solver: solver["solve"],
)
def test_batched_draws_match_single_draws(monkeypatch, estimator, options, solver):
    is_reversible = estimator == "reversible"
    sequences = [sequence[:-1] for sequence in SEQUENCES] if is_reversible else SEQUENCES
    chain = mk.estimate(estimator, sequences, **options)
    with monkeypatch.context() as patch:
        patch.delattr(intervals._ResultTask, "_solve_each_draw")
        batched = mk.solve("intervals", chain, result=solver, draws=60)
    monkeypatch.setattr(intervals, "_can_vectorize", lambda *_: False)
    single = mk.solve("intervals", chain, result=solver, draws=60)
    assert flatten_result(batched, ()) == approx(flatten_result(single, ()), rel=1e-10, abs=0)


def test_array_of_rewards_is_by_state_when_draws_equal_states():
    states = list(range(39))
    chain = mk.estimate("mle", [states * 3])
    solver = {"solve": "rewards", "by_state": np.arange(39.0), "horizon": 1}
    result = mk.solve("intervals", chain, result=solver, draws=39).result
    assert dict(result["value"]["7"]) == {"estimate": 7, "low": 7, "high": 7}
