"""`solve: acceptability`: cost-effectiveness acceptability curves, frontier and EVPI."""

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import NumberRange
from markovkit_cohort.strategy_outcomes import TIE_TOLERANCE, StrategyColumns

MAX_THRESHOLD_COUNT = 10_000
_MAX_THRESHOLD = 1e150


@attrs.frozen
class AcceptabilityResult:
    table: mk.Table
    frontier: mk.Table


@attrs.frozen(kw_only=True)
class Acceptability(StrategyColumns, mk.Solver[mk.Table, AcceptabilityResult]):
    """Cost-effectiveness acceptability curves (CEAC), from draws of a sweep of strategies.

    This summarizes a probabilistic sensitivity analysis. Net monetary benefit is
    threshold x effect - cost. "table" has the proportion of draws in which each strategy has the
    highest net benefit, with ties split equally. "frontier" has the strategy with the highest
    expected net benefit, which is optimal even if another wins more draws, and "evpi": the
    expected value of perfect information, or the gain from knowing the true parameters.

    Options:
        thresholds: The willingness to pay per unit of effect: a list, or {first, last, step}.
    """

    thresholds: list[mk.Number] | NumberRange

    def solve(self, table: mk.Table, context: mk.Context) -> AcceptabilityResult:
        if "draw" not in table.columns:
            raise mk.InputError(
                'the table has no column "draw"',
                hint='use a "sweep: draws" that collects a sweep of strategies',
            )
        with mk.blame("thresholds"):
            thresholds = self._resolve_thresholds()
        outcomes = self.extract_outcomes(table)
        strategies = outcomes.strategies
        costs = np.ascontiguousarray(outcomes.costs.T)  # strategies x draws
        effects = np.ascontiguousarray(outcomes.effects.T)
        max_costs = abs(costs).max(axis=0)
        max_effects = abs(effects).max(axis=0)
        threshold_column = "(threshold)" if "threshold" in strategies else "threshold"

        curve_rows = []
        frontier_rows = []
        for threshold in thresholds:
            net_benefits = threshold * effects - costs
            tolerances = TIE_TOLERANCE * (threshold * max_effects + max_costs)
            losses = net_benefits.max(axis=0) - net_benefits
            is_optimal = losses <= tolerances
            losses[is_optimal] = 0
            probabilities = (is_optimal / is_optimal.sum(axis=0)).mean(axis=1).tolist()
            expected_losses = losses.mean(axis=1)
            best_index = int(
                np.argmax(expected_losses <= expected_losses.min() + tolerances.mean())
            )

            label = int(threshold) if threshold.is_integer() else threshold
            probability_by_strategy = dict(zip(strategies, probabilities, strict=True))
            curve_rows.append({threshold_column: label} | probability_by_strategy)
            frontier_rows.append(
                {
                    "threshold": label,
                    "best": strategies[best_index],
                    "probability": probabilities[best_index],
                    "evpi": expected_losses.item(best_index),
                }
            )
            context.progress(len(curve_rows), len(thresholds))
        return AcceptabilityResult(
            mk.Table.from_python(curve_rows), mk.Table.from_python(frontier_rows)
        )

    def _resolve_thresholds(self) -> list[float]:
        values = (
            self.thresholds.list_values()
            if isinstance(self.thresholds, NumberRange)
            else self.thresholds
        )
        if not 0 < len(values) <= MAX_THRESHOLD_COUNT:
            raise mk.InputError(
                f"expected 1 to {MAX_THRESHOLD_COUNT:,} thresholds, got {len(values):,}"
            )
        if not 0 <= min(values) <= max(values) < _MAX_THRESHOLD:
            raise mk.InputError(f"each threshold must be at least 0 and below {_MAX_THRESHOLD:g}")
        return list(map(float, values))
