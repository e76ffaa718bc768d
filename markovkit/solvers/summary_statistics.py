"""`solve: summary`: grouped means, standard deviations and quantiles of a table."""

import math
from collections.abc import Sequence
from typing import Annotated

import attrs
import numpy as np

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Bounds
from markovkit.data.labeled_arrays import Table
from markovkit.data.table_columns import (
    convert_to_floats,
    expand_column_names,
    factorize_cells,
    get_column,
)
from markovkit.errors import InputError, blame, quoted
from markovkit.numerics.arrays import Array, compute_offsets


@attrs.frozen
class SummaryResult:
    table: Table

    def as_table(self) -> Table:
        return self.table


@attrs.frozen(kw_only=True)
class Summary(Solver[Table, SummaryResult]):
    """Summary statistics of a table, such as a sweep's: mean, standard deviation and quantiles.

    The result has a row for each group and column. "sd" is the sample standard deviation, with
    divisor n - 1. Quantiles are interpolated linearly, as in a spreadsheet's PERCENTILE. A boolean
    counts as 1 (yes) or 0 (no).

    Options:
        columns: The columns to summarize. By default all numeric columns.
        by: The columns to group by. By default those that distinguish the rows of one draw, or
            else "case" if it has duplicates. [] pools all the rows.
        quantiles: The quantile levels, from 0 to 1.
    """

    columns: tuple[str, ...] | None = None
    by: tuple[str, ...] | None = None
    quantiles: tuple[Annotated[float, Bounds(0, 1)], ...] = (0.025, 0.5, 0.975)

    def solve(self, table: Table, context: Context) -> SummaryResult:
        if not len(table):
            raise InputError("the table has no rows")
        with blame("by"):
            key_names = _infer_group_keys(table) if self.by is None else self.by
            key_columns = {name: get_column(table, name) for name in key_names}
        group_codes = np.zeros(len(table), np.int64)
        for cells in key_columns.values():
            group_codes = _combine_codes(group_codes, factorize_cells(cells)[1])
        numeric_columns = self._select_numeric_columns(table, list(key_columns), context)

        statistic_names = ["mean", "sd", *(f"{100 * level:.12g}%" for level in self.quantiles)]
        _, first_row_indices = np.unique(group_codes, return_index=True)
        key_row_indices = np.repeat(first_row_indices, len(numeric_columns))
        output_columns: dict[str, Sequence[object]] = {}
        for name, cells in key_columns.items():
            is_reserved = name == "column" or name in statistic_names
            header = f"({name})" if is_reserved else name
            output_columns[header] = _select_cells(cells, key_row_indices)
        output_columns["column"] = list(numeric_columns) * len(first_row_indices)
        statistics = [
            _compute_statistics(values, group_codes, self.quantiles)
            for values in numeric_columns.values()
        ]
        for name, values in zip(statistic_names, np.stack(statistics, axis=2), strict=True):
            output_columns[name] = [
                None if math.isnan(value) else value for value in values.ravel().tolist()
            ]
        return SummaryResult(Table(output_columns))

    def _select_numeric_columns(
        self, table: Table, key_names: list[str], context: Context
    ) -> dict[str, Array]:
        """Return the columns to summarize as floats, with NaN for an empty cell."""
        names: Sequence[str] | None = self.columns
        if names is None:
            excluded_names = {*key_names, "draw"}
            names = [name for name in expand_column_names(table) if name not in excluded_names]
        numeric_columns = {}
        for index, name in enumerate(names):
            with blame("columns", index):
                values = convert_to_floats(get_column(table, name))
                if values is None and self.columns is not None:
                    raise InputError(f"the column {quoted(name)} is not numeric")
            if values is not None:
                numeric_columns[name] = values
                if empty_count := np.isnan(values).sum():
                    context.note(f"ignored {empty_count:,} empty cell(s) of {quoted(name)}")
        if not numeric_columns:
            raise InputError("there is no numeric column to summarize", "columns")
        return numeric_columns


def _combine_codes(first_codes: Array, second_codes: Array) -> Array:
    """Return a code for each distinct pair of codes, numbered by first occurrence."""
    return factorize_cells(first_codes * (second_codes.max() + 1) + second_codes)[1]


def _infer_group_keys(table: Table) -> list[str]:
    """Return the columns that identify a row within a draw, so that strategies are not pooled."""
    if "draw" not in table.columns:
        if "case" in table.columns and len(factorize_cells(table["case"])[0]) < len(table):
            return ["case"]
        return []
    draws, row_codes = factorize_cells(table.columns["draw"])
    rows_per_draw = len(table) // len(draws)
    key_names: list[str] = []
    for name, cells in table.columns.items():
        if row_codes.max() + 1 == len(table):  # The keys so far identify every row.
            break
        distinct_values, column_codes = factorize_cells(cells)
        if 1 < len(distinct_values) <= rows_per_draw or name == "case":
            refined_codes = _combine_codes(row_codes, column_codes)
            if refined_codes.max() > row_codes.max():
                key_names.append(name)
                row_codes = refined_codes
    return key_names


def _select_cells(cells: Array | Sequence[object], row_indices: Array) -> list[object]:
    if isinstance(cells, np.ndarray):
        return list(cells[row_indices].tolist())
    return [cells[row_index] for row_index in row_indices]


def _compute_statistics(values: Array, group_codes: Array, levels: Sequence[float]) -> Array:
    """Return rows for the mean, the standard deviation and each quantile, with a column per group.

    NaN marks a missing value, in `values` and in the result.
    """
    statistics = np.full((2 + len(levels), group_codes.max() + 1), np.nan)
    value_order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]  # NaN sorts last.
    sorted_values = values[value_order[np.argsort(group_codes[value_order], kind="stable")]]
    nonempty_groups, sizes = np.unique(group_codes[value_order], return_counts=True)
    offsets = compute_offsets(sizes)[:-1]
    minima = sorted_values[offsets]
    maxima = sorted_values[offsets + sizes - 1]
    with np.errstate(all="ignore"):
        means = np.add.reduceat(sorted_values, offsets) / sizes
        means = np.where(minima == maxima, minima, means)  # A constant has no rounding error.
        finite_mask = np.isfinite(minima + maxima)
        means = np.where(finite_mask, means, minima + maxima)
        squared_residuals = (sorted_values - np.repeat(means, sizes)) ** 2
        standard_deviations = np.sqrt(np.add.reduceat(squared_residuals, offsets) / (sizes - 1))
        standard_deviations[~finite_mask] = np.nan
        means[np.abs(means) < 1e-15 * standard_deviations] = 0
        quantiles = [_compute_quantiles(sorted_values, offsets, sizes, level) for level in levels]
    statistics[:, nonempty_groups] = [means, standard_deviations, *quantiles]
    return statistics


def _compute_quantiles(sorted_values: Array, offsets: Array, sizes: Array, level: float) -> Array:
    """Return each group's quantile. `np.quantile` would return NaN next to an infinite value."""
    ranks = np.round(level * (sizes - 1), 9)
    lower_values = sorted_values[offsets + np.floor(ranks).astype(np.int64)]
    upper_values = sorted_values[offsets + np.ceil(ranks).astype(np.int64)]
    upper_weights = ranks % 1
    interpolated_values: Array = lower_values * (1 - upper_weights) + upper_values * upper_weights
    return np.where(lower_values == upper_values, lower_values, interpolated_values)
