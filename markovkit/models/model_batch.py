"""A chain at each point of a batch, which the analyses take in place of a single chain."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from markovkit.component.batch_partition import Unbatchable, limit_batch_size, resolve_mask
from markovkit.component.option_types import Start
from markovkit.component.vectorization import Vectors, is_batched_value, stack_numbers
from markovkit.errors import emit_note
from markovkit.models.finite_model import FiniteModel
from markovkit.models.row_validation import validate_distribution
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.sparse_batch import SparseBatch

# Above this size, matrix products solve one chain about as fast as a batch does.
MAX_SOLVED_STATES = 128


class ModelBatch(FiniteModel):
    """Float chains that have the same states and the same nonzero transitions.

    Args:
        template: The chain at the first point.
        matrix: The entries of `template.sparse_matrix` at every point.
        start: The default initial distribution, if it is not that of `template`.
    """

    template: FiniteModel
    storage: SparseBatch

    def __init__(
        self, template: FiniteModel, matrix: SparseBatch, start: Start | None = None
    ) -> None:
        if template.exact:
            raise Unbatchable
        vars(self).update(template=template, is_continuous_time=template.is_continuous_time)
        super().__init__(template.states, matrix, template.start if start is None else start)

    @classmethod
    def from_matrix(
        cls,
        matrix: Sparse,
        point_count: int,
        build_model: Callable[[Sparse], FiniteModel],
        start: Start | None = None,
    ) -> ModelBatch:
        """Return the batch of `build_model` at each point of `matrix`, which may be constant."""
        if isinstance(matrix, SparseBatch):
            return cls(build_model(matrix.select_point(0)), matrix, start)
        return cls(build_model(matrix), _repeat_matrix(matrix, point_count), start)

    @classmethod
    def from_model(cls, model: FiniteModel, point_count: int) -> ModelBatch:
        """Return `model` if it is a batch, or else a batch that has it at every point."""
        if isinstance(model, ModelBatch):
            return model
        return cls(model, _repeat_matrix(model.sparse_matrix, point_count))

    @classmethod
    def for_solver(cls, model: FiniteModel, point_count: int) -> ModelBatch:
        """Return `from_model`'s result, if its dense matrices are small enough to be solved."""
        if model.size > MAX_SOLVED_STATES:
            raise Unbatchable
        limit_batch_size(point_count, model.size**2)
        return cls.from_model(model, point_count)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return (self.storage.point_count,)

    def get_observation_counts(self) -> Array | None:
        return self.template.get_observation_counts()

    def initial(self, start: Start | None, note: Callable[[str], None] = emit_note) -> Array:
        if start is None and self.start is not None:
            return self.start.array
        if not isinstance(start, Mapping) or not any(map(is_batched_value, start.values())):
            if start is not None and start is self.template.start:
                return self.broadcast_points(self.template.initial(None))
            return self.broadcast_points(self.template.initial(start, note))
        entries = validate_distribution(dict(start), '"start"', note)
        distribution = self.make_zeros(self.size)
        for state, row in zip(entries, stack_numbers(entries.values()), strict=True):
            distribution[self.resolve_state(state)] += row
        resolve_mask(distribution != 0)
        return distribution

    def select_point(self, index: int) -> FiniteModel:
        """Return the chain at the point `index`, without validating it again."""
        storage = self._point_storages[index]
        if isinstance(self.template.storage, Sparse):
            storage = self.template.storage.with_data(storage)
        start = self.start.select_point(index) if isinstance(self.start, Vectors) else None
        return self.template.replace_values(storage, start)

    @cached_property
    def _point_storages(self) -> Array:
        """The stored values of each point's chain, along the first axis."""
        is_sparse = isinstance(self.template.storage, Sparse)
        values = self.storage.data if is_sparse else self.storage.to_dense()
        storages = np.ascontiguousarray(np.moveaxis(values, -1, 0))
        storages.flags.writeable = False
        return storages


def _repeat_matrix(matrix: Sparse, point_count: int) -> SparseBatch:
    limit_batch_size(point_count, len(matrix.data))
    data = np.broadcast_to(matrix.data[:, None], (len(matrix.data), point_count))
    return SparseBatch.from_pattern(matrix, data)
