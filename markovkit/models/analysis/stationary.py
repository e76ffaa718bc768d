"""Stationary (steady-state) distributions."""

from typing import Literal

import attrs
import numpy as np

from markovkit.component.context import Context
from markovkit.component.option_types import Start
from markovkit.data.labeled_arrays import Vector
from markovkit.limits import MAX_FIELD_ENTRIES, require_memory
from markovkit.models.analysis.diagnostics import resolve_optional_start, solving
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.analysis.stationary_distribution import (
    compute_limiting_distribution,
    shares_within_classes,
)
from markovkit.numerics.graph import classes


@attrs.frozen(kw_only=True)
class StationaryOptions:
    """
    Options:
        start: A state or a distribution. It matters only if there are several closed classes.
        joint: Above order 1, give probabilities of histories, not of base states.
        include: Compute "classes" even if it has over a million entries.
    """

    start: Start | None = None
    joint: bool = False
    include: tuple[Literal["classes"], ...] = ()


@attrs.frozen
class StationaryResult:
    distribution: Vector | None
    classes: list[Vector] | None


def analyze_stationary(
    model: FiniteModel, options: StationaryOptions, context: Context
) -> StationaryResult:
    """Return each closed class's stationary distribution, and their mixture from the start."""
    start = resolve_optional_start(model, options.start, context)
    decomposition = classes(model.storage)
    class_count = int(np.count_nonzero(decomposition.closed_mask))
    with solving(context) as monitor:
        stationary = shares_within_classes(model.storage, decomposition, monitor)
        if class_count == 1:
            distribution = model.label_distribution(stationary, options.joint)
            return StationaryResult(distribution, [distribution])

        by_class = None
        if class_count * model.size <= MAX_FIELD_ENTRIES or options.include:
            require_memory(8 * class_count * model.size, f"{class_count:,} distributions")
            class_indices = model.broadcast_points(decomposition.closed_class_indices)
            by_class = [
                model.label_distribution(stationary * (class_indices == index), options.joint)
                for index in range(class_count)
            ]
        else:
            context.note(
                f'the {class_count:,} "classes" are omitted; '
                'set "include: [classes]" to compute them'
            )
        if start is None:
            context.note(
                f"there are {class_count:,} closed classes, so the limiting distribution "
                'depends on "start"'
            )
            return StationaryResult(None, by_class)
        limit = compute_limiting_distribution(
            model.storage, decomposition, stationary, start, monitor
        )
    return StationaryResult(model.label_distribution(limit, options.joint), by_class)
