"""The ranking functions, against their formulas."""

import math
from types import SimpleNamespace

from markovkit_forum.ranking import (
    compute_controversy_score,
    compute_hot_score,
    compute_wilson_score,
)
from pytest import approx


def make_item(ups, downs, seconds=0):
    return SimpleNamespace(ups=ups, downs=downs, seconds=seconds)


def test_hot_score_is_signed_log_score_plus_time():
    assert compute_hot_score(make_item(101, 1, 45_000)) == 3
    assert compute_hot_score(make_item(0, 10, 90_000)) == 1


def test_controversy_score_is_vote_count_to_power_of_vote_ratio():
    assert compute_controversy_score(make_item(6, 3)) == 3
    assert compute_controversy_score(make_item(6, 0)) == 0


def test_wilson_score_is_rejection_threshold_of_score_test():
    assert compute_wilson_score(make_item(0, 0)) == 0
    lower_bound = compute_wilson_score(make_item(8, 2))
    z_score = (0.8 - lower_bound) / math.sqrt(lower_bound * (1 - lower_bound) / 10)
    assert z_score == approx(1.281551565545)
