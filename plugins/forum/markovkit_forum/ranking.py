"""The four ranking functions of a Reddit-style forum. Higher scores are listed first."""

import math
from collections.abc import Callable
from typing import Protocol

_Z_SCORE = 1.281551565545  # 80% confidence, two-sided
_SECONDS_PER_TENFOLD_SCORE = 45_000  # 12.5 hours


class Rankable(Protocol):
    @property
    def ups(self) -> int: ...
    @property
    def downs(self) -> int: ...
    @property
    def seconds(self) -> int: ...


def compute_hot_score(item: Rankable) -> float:
    """Return the signed logarithm of the net score, plus a bonus for recency."""
    net_score = compute_net_score(item)
    log_score = math.copysign(math.log10(max(abs(net_score), 1)), net_score)
    return log_score + item.seconds / _SECONDS_PER_TENFOLD_SCORE


def compute_wilson_score(item: Rankable) -> float:
    """Return the lower bound of the Wilson score interval for the proportion of upvotes."""
    if not item.ups:
        return 0.0
    vote_count = item.ups + item.downs
    margin = _Z_SCORE * math.sqrt(item.ups * item.downs / vote_count + _Z_SCORE**2 / 4)
    return (item.ups + _Z_SCORE**2 / 2 - margin) / (vote_count + _Z_SCORE**2)


def compute_net_score(item: Rankable) -> float:
    return item.ups - item.downs


def compute_controversy_score(item: Rankable) -> float:
    """Return the vote count, raised to the ratio of minority to majority votes."""
    minority, majority = sorted((item.ups, item.downs))
    return float((minority + majority) ** (minority / majority)) if minority else 0.0


RANKINGS: dict[str, Callable[[Rankable], float]] = {
    "hot": compute_hot_score,
    "best": compute_wilson_score,
    "top": compute_net_score,
    "controversial": compute_controversy_score,
}
