"""`solve: icer`: incremental cost-effectiveness ratios and the efficiency frontier."""

import math
from itertools import pairwise
from typing import Literal, NamedTuple

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_cohort.strategy_outcomes import TIE_TOLERANCE, StrategyColumns

# An ICER is a ratio of differences, so it has more rounding error than a cost or an effect.
_ICER_TOLERANCE = 1e-9


@attrs.frozen
class IcerResult:
    table: mk.Table
    frontier: list[str]


class _Classification(NamedTuple):
    status: Literal["efficient", "dominated", "extended", "tied"]
    comparator: int | None = None  # The index of the strategy in the column "against".
    icer: float | None = None


@attrs.frozen(kw_only=True)
class Icer(StrategyColumns, mk.Solver[mk.Table, IcerResult]):
    """Incremental cost-effectiveness ratios (ICERs) of a sweep of strategies, sorted by cost.

    A strategy is "dominated" if another has no higher cost and no lower effect, and "extended"
    (extended dominance) if a mix of two others does. It is "tied" if it has the cost and effect of
    an earlier one. The rest are "efficient" and form the efficiency frontier; "icer" is the
    incremental cost per unit of effect "against" the previous efficient strategy. A strategy
    that dominates all others has an "icer" of 0 or less, against the cheapest of them. With draws,
    the means are compared.
    """

    def solve(self, table: mk.Table, context: mk.Context) -> IcerResult:
        outcomes = self.extract_outcomes(table)
        strategies = outcomes.strategies
        costs = _merge_near_ties(outcomes.costs.mean(axis=0))
        effects = _merge_near_ties(outcomes.effects.mean(axis=0))
        order = sorted(range(len(strategies)), key=lambda index: (costs[index], -effects[index]))
        classifications = _classify_strategies(order, costs, effects)

        rows = []
        frontier = []
        for index in order:
            status, comparator, icer = classifications[index]
            rows.append(
                {
                    "case": strategies[index],
                    "cost": costs[index],
                    "effect": effects[index],
                    "status": status,
                    "against": None if comparator is None else strategies[comparator],
                    "icer": icer,
                }
            )
            if status == "efficient":
                frontier.append(strategies[index])
        return IcerResult(mk.Table.from_python(rows), frontier)


def _classify_strategies(
    order: list[int], costs: list[float], effects: list[float]
) -> dict[int, _Classification]:
    """Classify each strategy index in `order`, which is by increasing cost."""

    def compute_icer(comparator: int, index: int) -> float:
        return (costs[index] - costs[comparator]) / (effects[index] - effects[comparator])

    classifications = {}
    frontier: list[int] = []
    for index in order:
        if frontier and effects[index] <= effects[frontier[-1]]:
            comparator = frontier[-1]
            is_tied = costs[index] == costs[comparator] and effects[index] == effects[comparator]
            classifications[index] = _Classification("tied" if is_tied else "dominated", comparator)
            continue
        # ICERs must increase along the frontier.
        while len(frontier) > 1:
            last_icer = compute_icer(frontier[-2], frontier[-1])
            if not last_icer > compute_icer(frontier[-1], index) * (1 + _ICER_TOLERANCE):
                break
            classifications[frontier.pop()] = _Classification("extended")
        frontier.append(index)

    classifications[frontier[0]] = _Classification("efficient")
    dominated = [index for index, entry in classifications.items() if entry.status == "dominated"]
    if len(frontier) == 1 and dominated:
        # A null ICER would make the dominant strategy look like a dominated one in a sweep.
        dominant, comparator = frontier[0], dominated[0]
        is_equally_effective = effects[dominant] == effects[comparator]
        icer = -math.inf if is_equally_effective else compute_icer(comparator, dominant)
        classifications[dominant] = _Classification("efficient", comparator, icer)
    for comparator, index in pairwise(frontier):
        icer = compute_icer(comparator, index)
        classifications[index] = _Classification("efficient", comparator, icer)
    return classifications


def _merge_near_ties(values: Array) -> list[float]:
    """Return `values`, with those that differ only by rounding error made equal."""
    merged: list[float] = values.tolist()
    for lower_index, index in pairwise(np.argsort(values).tolist()):
        if merged[index] - merged[lower_index] <= TIE_TOLERANCE * abs(merged[index]):
            merged[index] = merged[lower_index]
    return merged
