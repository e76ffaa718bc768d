"""Ambiguous reward options of `solve: rewards` and `solve: cohort` are rejected."""

import pytest

import markovkit as mk

CYCLIC_CHAIN = mk.Chain([[0, 1, 0], [0, 0, 1], [1, 0, 0]])


def test_discount_option_suggests_rate_or_factor():
    with pytest.raises(mk.InputError, match="discount_factor"):
        mk.solve("rewards", CYCLIC_CHAIN, by_state=1, discount="3%")
    with pytest.raises(mk.InputError, match="discount_rate"):
        mk.solve("cohort", CYCLIC_CHAIN, start=0, cycles=1, counting="end", discount=0.97)


def test_cohort_rejects_near_duplicate_reward_names():
    rewards = {"rewards": {"cost": {0: 1}}, "move_rewards": {"Costs": {0: {1: 1}}}}
    with pytest.raises(mk.InputError, match="use the same name"):
        mk.solve("cohort", CYCLIC_CHAIN, start=0, cycles=1, counting="end", **rewards)
