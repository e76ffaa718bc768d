"""Splitting a batch into groups of points that take the same branches."""

from collections.abc import Callable

import numpy as np

from markovkit.numerics.arrays import Array

# These are constants, so that no result depends on the machine or the number of workers.
MIN_BATCH_SIZE = 8
MAX_BATCH_ENTRIES = 1 << 20


class Unbatchable(Exception):
    """Raised to make the runner evaluate the points of a batch one at a time."""


class DivergentBatch(Unbatchable):
    """Raised to make the runner evaluate points with equal `group_keys` as separate batches."""

    def __init__(self, group_keys: Array) -> None:
        super().__init__(group_keys)
        self.group_keys = group_keys


def resolve_condition(condition: object) -> bool:
    """Return `condition`, a boolean or one for each point, splitting a batch that has both."""
    if not isinstance(condition, np.ndarray):
        return bool(condition)
    return bool(resolve_mask(condition[None])[0])


def resolve_mask(mask: Array) -> Array:
    """Return `mask` without its axis of points, splitting a batch whose points differ in it."""
    if mask.ndim == 1:
        return mask
    common_mask: Array = mask.all(axis=1)
    varying_mask = mask.any(axis=1) & ~common_mask
    if varying_mask.any():
        patterns = np.ascontiguousarray(np.packbits(mask[varying_mask], axis=0).T)
        raise DivergentBatch(patterns.view(f"S{patterns.shape[1]}")[:, 0])
    return common_mask


def find_first_error(invalid_mask: Array) -> int | None:
    """Return the first true index of `invalid_mask`, or None. Single points report a batch's."""
    if not invalid_mask.any():
        return None
    if invalid_mask.ndim > 1:
        raise Unbatchable
    return int(invalid_mask.argmax())


def limit_batch_size(point_count: int, entries_per_point: int) -> None:
    """Split a batch whose arrays would have over `MAX_BATCH_ENTRIES` entries."""
    max_points = MAX_BATCH_ENTRIES // max(entries_per_point, 1)
    if max_points < 2 * MIN_BATCH_SIZE:
        raise Unbatchable
    if point_count > max_points:
        group_count = -(-point_count // max_points)
        raise DivergentBatch(np.arange(point_count) * group_count // point_count)


def partition_batch[T](
    point_count: int, evaluate_group: Callable[[Array], T]
) -> tuple[list[tuple[Array, T]], list[int]]:
    """Call `evaluate_group` with the indices of all points, and again for each group it demands.

    Returns:
        The indices and the result of each group, and in ascending order the indices of the
        points that must be evaluated one at a time.
    """
    groups = []
    single_indices: list[int] = []
    pending_groups = [np.arange(point_count)]
    while pending_groups:
        indices = pending_groups.pop()
        if len(indices) < MIN_BATCH_SIZE:
            single_indices += indices.tolist()
            continue
        try:
            groups.append((indices, evaluate_group(indices)))
        except DivergentBatch as divergence:
            order = np.argsort(divergence.group_keys, kind="stable")
            keys = divergence.group_keys[order]
            pending_groups += np.split(indices[order], np.flatnonzero(keys[1:] != keys[:-1]) + 1)
        except Unbatchable:
            single_indices += indices.tolist()
    return groups, sorted(single_indices)
