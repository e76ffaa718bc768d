"""Confidence intervals from a fit's posterior, for its parameters or for a solver's result."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal, cast

import attrs
import numpy as np

from markovkit.component.base import Solver
from markovkit.component.batch_partition import Unbatchable, partition_batch
from markovkit.component.context import Context
from markovkit.component.option_types import Bounds
from markovkit.component.protocols import SupportsBatch, has_batch_form, takes_batched_input
from markovkit.component.result_access import format_result_path, get_result_fields
from markovkit.component.vectorization import stack_numbers
from markovkit.errors import InputError, blame, capture_notes, listed, quoted, suggest_choice
from markovkit.inference.resampling import DrawContext
from markovkit.inference.result_flattening import FieldPath, flatten_result, nest_intervals
from markovkit.limits import require_memory
from markovkit.models.finite_model import FiniteModel
from markovkit.models.fit_result import FitResult, Posterior
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.random.splitmix64 import Stream
lazy from markovkit.models.model_batch import MAX_SOLVED_STATES, ModelBatch

_MAX_BATCH_DRAWS = 50
_MAX_VECTORIZED_DRAWS = 1_000
_MAX_BATCH_ENTRIES = 1 << 18


@attrs.frozen(kw_only=True)
class IntervalOptions:
    """
    Options:
        fields: The fields of "result" to keep. By default, all numeric fields.
        confidence: The confidence level.
        draws: The number of posterior draws.
        unseen: Whether an unobserved transition is "possible" or "impossible" (a structural
            zero). For a chain fitted with a prior, the prior decides.
    """

    fields: tuple[str, ...] = ()
    confidence: Annotated[float, Bounds(0.01, 0.9999)] = 0.95
    draws: Annotated[int, Bounds(1, 1_000_000)] = 1000
    unseen: Literal["possible", "impossible"] = "possible"

    def check_options(self, has_result: bool) -> None:
        if has_result:
            self.compute_quantile_rank()
        elif self.fields:
            raise InputError('"fields" needs a "result"', "fields")

    def compute_quantile_rank(self) -> int:
        """Return the order statistic of each bound. It is not interpolated, so it may be inf."""
        rank = math.floor((self.draws + 1) * (1 - self.confidence) / 2 + 1e-9)
        if rank < 1:
            min_draws = math.ceil(2 / (1 - self.confidence) - 1 - 1e-6)
            raise InputError(
                f"a confidence of {self.confidence:g} needs at least {min_draws:,} draws", "draws"
            )
        return rank


def compute_parameter_intervals[Model: FiniteModel](
    model: Model, fit: FitResult[Model], options: IntervalOptions, context: Context
) -> dict[str, object]:
    """Return the interval of each transition probability or rate, as {from: {to: interval}}."""
    posterior = fit.build_posterior(
        model, context, allow_unobserved=options.unseen == "possible", keep_closed_classes=False
    )
    rows, columns = posterior.free_entries.row_indices, posterior.free_entries.indices
    bounds = posterior.compute_marginal_bounds((1 - options.confidence) / 2)
    if bounds is None:
        task = _ParameterTask(posterior, context.stream)
        bounds = _sample_bounds(task, len(rows), len(rows), options, context)
    else:
        context.method(posterior.marginal_method)
    estimates = as_number_array(model.sparse_matrix.get_values(rows, columns), False)
    base_states, base_indices = model.base_mapping
    fixed = posterior.fixed_entries.merge_columns(base_indices, len(base_states))
    intervals = np.vstack([_stack_intervals(estimates, *bounds), np.tile(fixed.data[:, None], 3)])
    sources = np.append(rows, fixed.row_indices)
    targets = np.append(base_indices[columns], fixed.indices)
    order = np.lexsort((targets, sources))
    paths = [
        (model.states.names[source], base_states.names[target])
        for source, target in zip(sources[order].tolist(), targets[order].tolist(), strict=True)
    ]
    return nest_intervals(paths, intervals[order])


def compute_result_intervals[Model: FiniteModel](
    model: Model,
    fit: FitResult[Model],
    solver: Solver[Model, object],
    options: IntervalOptions,
    context: Context,
) -> dict[str, object]:
    """Return the result of `solver` with an interval in place of each number."""
    posterior = fit.build_posterior(
        model, context, allow_unobserved=options.unseen == "possible", keep_closed_classes=True
    )
    with blame("result"):
        result = solver.solve(model, context)
    field_names = get_result_fields(result)
    for name in options.fields:
        if name not in field_names:
            hint = suggest_choice(name, field_names)
            raise InputError(f"the result has no field {quoted(name)}", "fields", hint=hint)
    estimates = flatten_result(result, options.fields)
    if not estimates:
        raise InputError("the result has no numeric field", "result")
    paths = list(estimates)
    is_vectorized = _can_vectorize(solver, model)
    max_batch_draws = _MAX_VECTORIZED_DRAWS if is_vectorized else _MAX_BATCH_DRAWS
    task = _ResultTask(posterior, context.stream, solver, options.fields, paths, is_vectorized)
    parameter_count = len(posterior.free_entries.data)
    lower, upper = _sample_bounds(
        task, len(paths), parameter_count, options, context, max_batch_draws
    )
    missing_mask = np.isnan(lower)
    if missing_mask.any():
        names = listed((format_result_path(paths[i]) for i in np.flatnonzero(missing_mask)), 3)
        is_truncated = "top" in attrs.fields_dict(cast(type[attrs.AttrsInstance], type(solver)))
        hint = '; increase "top"' if is_truncated else ""
        context.note(f"there is no interval for {names}, which some draws lack{hint}")
    intervals = _stack_intervals(np.array(list(estimates.values()), float), lower, upper)
    complete_paths = [paths[index] for index in np.flatnonzero(~missing_mask)]
    return nest_intervals(complete_paths, intervals[~missing_mask])


def _can_vectorize(solver: object, model: FiniteModel) -> bool:
    solver_class = type(solver)
    if not takes_batched_input(solver_class) or not has_batch_form(solver_class):
        return False
    # `batch` would read an array from Python, such as a reward by state, as a value by point.
    options = attrs.astuple(cast(attrs.AttrsInstance, solver), recurse=False)
    has_array_option = any(isinstance(option, np.ndarray) for option in options)
    return model.size <= MAX_SOLVED_STATES and not has_array_option


def _sample_bounds(
    task: Callable[[range], Array],
    value_count: int,
    parameter_count: int,
    options: IntervalOptions,
    context: Context,
    max_batch_draws: int = _MAX_BATCH_DRAWS,
) -> tuple[Array, Array]:
    """Return the empirical quantiles of the rows from `task`. A lower bound is NaN if a draw is."""
    draw_count, rank = options.draws, options.compute_quantile_rank()
    require_memory(
        16 * draw_count * value_count,
        f"{draw_count:,} draws of {value_count:,} numbers",
        'decrease "draws", or set "fields"',
    )
    batch_size = min(max(_MAX_BATCH_ENTRIES // max(parameter_count, 1), 1), max_batch_draws)
    batches = [
        range(first, min(first + batch_size, draw_count))
        for first in range(0, draw_count, batch_size)
    ]
    samples = np.vstack(context.map(task, batches))
    samples.sort(axis=0)  # NaN sorts last.
    context.method(f"{draw_count:,} posterior draws")
    return np.where(np.isnan(samples[-1]), np.nan, samples[rank - 1]), samples[-rank]


def _stack_intervals(estimates: Array, lower: Array, upper: Array) -> Array:
    """Widen each interval to its estimate, which is outside every draw if it is on a boundary."""
    return np.column_stack([estimates, np.minimum(lower, estimates), np.maximum(upper, estimates)])


@attrs.frozen
class _ParameterTask[Model]:
    """A picklable function from draw indices to the free entries of each draw."""

    posterior: Posterior[Model]
    stream: Stream

    def __call__(self, draw_indices: range) -> Array:
        entries = self.posterior.free_entries
        matrices = self.posterior.sample_matrices(self.stream, draw_indices)
        return np.array(
            [draw.get_values(entries.row_indices, entries.indices) for draw in matrices]
        )


@attrs.frozen
class _ResultTask[Model: FiniteModel]:
    """A picklable function from draw indices to the values at `paths` in each draw's result."""

    posterior: Posterior[Model]
    stream: Stream
    solver: Solver[Model, object]
    fields: tuple[str, ...]
    paths: list[FieldPath]
    is_vectorized: bool

    def __call__(self, draw_indices: range) -> Array:
        if self.is_vectorized:
            with suppress(InputError, Unbatchable), capture_notes(lambda _: None):
                return self._solve_batch(draw_indices)
        return self._solve_each_draw(draw_indices)

    def _solve_batch(self, draw_indices: range) -> Array:
        matrices = self.posterior.sample_batch(self.stream.child("chains"), draw_indices)
        context = DrawContext(self.stream, self.stream.child(f"data {draw_indices.start}"))

        def solve_group(indices: Array) -> Array:
            size = len(indices)
            group = matrices.with_data(matrices.data.take(indices, axis=1))
            models = ModelBatch.from_matrix(group, size, self.posterior.build_model)
            result = cast(SupportsBatch, self.solver).batch(models, context, size)
            values = flatten_result(result, self.fields, is_batch=True)
            return stack_numbers((values.get(path, math.nan) for path in self.paths), (size,)).T

        groups, single_indices = partition_batch(len(draw_indices), solve_group)
        if single_indices:
            raise Unbatchable
        rows = np.empty((len(draw_indices), len(self.paths)))
        for indices, group_rows in groups:
            rows[indices] = group_rows
        return rows

    def _solve_each_draw(self, draw_indices: range) -> Array:
        rows = []
        with blame("result"), capture_notes(lambda _: None):
            matrices = self.posterior.sample_matrices(self.stream.child("chains"), draw_indices)
            for index, matrix in zip(draw_indices, matrices, strict=True):
                context = DrawContext(self.stream, self.stream.child(f"data {index}"))
                result = self.solver.solve(self.posterior.build_model(matrix), context)
                values = flatten_result(result, self.fields)
                rows.append([values.get(path, math.nan) for path in self.paths])
        return np.array(rows, float)
