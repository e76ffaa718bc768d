"""Extraction of each strategy's cost and effect from a sweep's table."""

from typing import NamedTuple

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import (
    Array,
    convert_to_floats,
    factorize_cells,
    get_column,
    quoted,
    suggest_choice,
)

# Amounts whose relative difference is below this differ only by rounding error.
TIE_TOLERANCE = 1e-12


class StrategyOutcomes(NamedTuple):
    strategies: list[str]
    costs: Array  # draws x strategies
    effects: Array  # draws x strategies


@attrs.frozen(kw_only=True)
class StrategyColumns:
    """
    Options:
        cost: The column of costs.
        effect: The column of effects, such as QALYs. Higher is better.
        strategy: The column of strategy names.
    """

    cost: str = "cost"
    effect: str = "effect"
    strategy: str = "case"

    def extract_outcomes(self, table: mk.Table) -> StrategyOutcomes:
        """Return the outcomes in `table`, which needs one row per strategy in each draw."""
        if not len(table):
            raise mk.InputError("the table has no rows")
        with mk.blame("strategy"):
            strategies, strategy_codes = factorize_cells(get_column(table, self.strategy))
        draws, draw_codes = factorize_cells(table.columns.get("draw", [1] * len(table)))
        row_keys = draw_codes * len(strategies) + strategy_codes

        distinct_keys, row_counts = np.unique(row_keys, return_counts=True)
        if row_counts.max() > 1:
            strategy = strategies[distinct_keys[row_counts.argmax()] % len(strategies)]
            scope = " in one draw" if len(draws) > 1 else ""
            raise mk.InputError(
                f"the strategy {quoted(strategy)} has {row_counts.max():,} rows{scope}, expected 1",
                hint="compare strategies in the inner sweep, and vary other params in an outer one",
            )
        if len(table) < len(draws) * len(strategies):
            raise mk.InputError("every draw needs a row for every strategy")

        order = np.argsort(row_keys)
        costs = _read_amounts(table, self.cost, "cost")[order].reshape(len(draws), -1)
        effects = _read_amounts(table, self.effect, "effect")[order].reshape(len(draws), -1)
        return StrategyOutcomes(list(map(str, strategies)), costs, effects)


def _read_amounts(table: mk.Table, column: str, option: str) -> Array:
    """Return `column` as finite floats. `option` is the option that named it, and its default."""
    with mk.blame(option):
        if column == option and column not in table.columns:
            raise mk.InputError(
                f'the table has no column "{column}", so "{option}" must name another',
                hint=suggest_choice(column, table.columns),
            )
        amounts = convert_to_floats(get_column(table, column))
        if amounts is None or not np.isfinite(amounts).all():
            raise mk.InputError(f"the column {quoted(column)} needs a finite number in every row")
    return amounts
