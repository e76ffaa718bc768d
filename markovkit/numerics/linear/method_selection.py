"""Selection of a method for a large sparse system, with fallback when a method stalls.

Elimination is tried first if the graph has small separators, as paths, trees and grids do.
Otherwise the chain probably mixes rapidly, and iteration is far cheaper. The other methods
follow in a fixed order. A moderately sized system first tries a method that needs no compiled
kernel, because loading Numba would take longer than the solve. The choice depends on the chain,
never on elapsed time.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph_search import is_expanding
from markovkit.numerics.linear.aggregation import AggregationBicgstab, SubsystemSolverFactory
from markovkit.numerics.linear.bicgstab import Bicgstab, GaussSeidelBicgstab, StagnationError
from markovkit.numerics.linear.compensated_residual import CompensatedResidual
from markovkit.numerics.linear.incomplete_gth import IncompleteGthBicgstab
from markovkit.numerics.linear.iterative_refinement import (
    RELATIVE_TOLERANCE,
    IterativeRefinement,
)
from markovkit.numerics.linear.multifrontal_gth import MultifrontalGth, count_factor_entries
from markovkit.numerics.linear.nested_dissection import EliminationPlan, plan_elimination
from markovkit.numerics.linear.solve_monitor import SolveMonitor
from markovkit.numerics.linear.sparse_lu import SparseLu, estimate_lu_operations
from markovkit.numerics.linear.split_residual import SplitMatrix, SplitResidual
from markovkit.numerics.linear.state_reduction import StateReduction

# Budgets for elimination, in multiplications.
_SMALL_OPERATION_BUDGET = 1e8
_MEDIUM_OPERATION_BUDGET = 1e11
_LARGE_OPERATION_BUDGET = 5e12
_DECIMAL_OPERATION_BUDGET = 2e8
_LU_OPERATION_BUDGET = 2e9
# The largest systems, in nonzero entries, that first try a method without compiled kernels.
_MAX_UNCOMPILED_BICGSTAB_ENTRIES = 2_000_000
_MAX_LU_ENTRIES = 200_000
# Each iteration of aggregation solves a system of the clusters, which is cheap up to this size.
_MAX_FEW_CLUSTERS = 2_000
# Refinement makes LU as accurate as GTH elimination.
_LU_TOLERANCE = 1e-14


class MethodFactory:
    """Builds the sparse methods on demand.

    This is separate from `SparseSolver`, which holds the generator of methods. A generator of
    the solver itself would form a reference cycle, and delay the release of large factors.
    """

    def __init__(
        self,
        matrix: Sparse,
        exit_weights: Array,
        monitor: SolveMonitor,
        build_subsystem_solver: SubsystemSolverFactory,
    ) -> None:
        self._matrix = matrix
        self._exit_weights = exit_weights
        self._monitor = monitor
        self._build_subsystem_solver = build_subsystem_solver
        self._build_residual = partial(CompensatedResidual, matrix, exit_weights)

    def generate_methods(self) -> Iterator[MultifrontalGth | IterativeRefinement | None]:
        """Yield the methods in fallback order, or None for one that is too costly or unsuitable."""
        yield self.provisional_method
        yield self._ensure_range(self.planar_gth)
        yield self._build_bicgstab()
        yield self._build_aggregation(coupling_threshold=1e-4, max_cluster_count=_MAX_FEW_CLUSTERS)
        yield self._build_incomplete_gth()
        yield self._build_aggregation(coupling_threshold=1e-4)
        yield self._build_aggregation(coupling_threshold=3e-2)
        yield self._ensure_range(self._build_gth(_MEDIUM_OPERATION_BUDGET))
        yield self._build_gauss_seidel()
        yield self._ensure_range(self._build_gth(_LARGE_OPERATION_BUDGET))

    @cached_property
    def planar_gth(self) -> MultifrontalGth | None:
        """The float factorization, if it costs little more than that of a planar graph."""
        # A grid needs about 2 * nonzeros^1.5 multiplications, and an expander states^3 / 10.
        max_operations = _SMALL_OPERATION_BUDGET + 10 * len(self._matrix.data) ** 1.5
        return self._build_gth(min(max_operations, _MEDIUM_OPERATION_BUDGET))

    @cached_property
    def _reduction(self) -> StateReduction:
        reduction = StateReduction(self._matrix, self._exit_weights)
        reduction.eliminate_low_degree_states()
        return reduction

    @cached_property
    def provisional_method(self) -> IterativeRefinement | None:
        """The method without compiled kernels, if there is one and it bounds the exit times."""
        with suppress(StagnationError):
            if method := self._build_uncompiled_method():
                method.bound_exit_times(len(self._exit_weights))
                return method
        return None

    def _build_uncompiled_method(self) -> IterativeRefinement | None:
        """Return BiCGSTAB for an expander, LU for a graph with little fill-in, or else None."""
        matrix, exit_weights = self._matrix, self._exit_weights
        entry_count = len(matrix.data)
        solver: Bicgstab | SparseLu
        is_large = matrix.column_count**3 / 3 > _LU_OPERATION_BUDGET
        if is_large and entry_count <= _MAX_UNCOMPILED_BICGSTAB_ENTRIES and is_expanding(matrix):
            solver = Bicgstab(matrix, exit_weights, self._monitor)
            tolerance = RELATIVE_TOLERANCE
        elif (
            entry_count <= _MAX_LU_ENTRIES
            and estimate_lu_operations(matrix) <= _LU_OPERATION_BUDGET
        ):
            solver = SparseLu(matrix, exit_weights)
            tolerance = _LU_TOLERANCE
        else:
            return None
        build_residual = partial(SplitResidual, SplitMatrix(matrix, exit_weights))
        return IterativeRefinement(
            build_residual, solver.solve, solver.name, tolerance=tolerance, is_provisional=True
        )

    def _build_gth(self, max_operations: float) -> MultifrontalGth | None:
        plan = plan_elimination(self._matrix, max_operations)
        if plan is None or _estimate_bytes(plan) > self._monitor.memory_limit:
            return None
        return MultifrontalGth(self._matrix, self._exit_weights, plan)

    def _ensure_range(self, gth: MultifrontalGth | None) -> MultifrontalGth | None:
        """Return `gth`, or if it overflowed, a factorization in decimals if that is affordable."""
        if gth is None or gth.overflow_state is None:
            return gth
        if gth.plan.operation_count > _DECIMAL_OPERATION_BUDGET:
            return None
        return MultifrontalGth(self._matrix, self._exit_weights, gth.plan, extended_range=True)

    def _build_bicgstab(self) -> IterativeRefinement:
        solver = Bicgstab(self._matrix, self._exit_weights, self._monitor)
        return IterativeRefinement(self._build_residual, solver.solve, solver.name)

    def _build_aggregation(
        self, coupling_threshold: float, max_cluster_count: int = sys.maxsize
    ) -> IterativeRefinement | None:
        try:
            solver = AggregationBicgstab(
                self._reduction.matrix,
                self._reduction.exit_weights,
                self._monitor,
                coupling_threshold,
                min(max_cluster_count, len(self._reduction.exit_weights) // 2),
                self._build_subsystem_solver,
            )
        except StagnationError:
            return None
        return self._build_refinement(solver)

    def _build_incomplete_gth(self) -> IterativeRefinement | None:
        try:
            solver = IncompleteGthBicgstab(
                self._matrix, self._exit_weights, self._monitor, self._build_subsystem_solver
            )
        except StagnationError:
            return None
        return IterativeRefinement(self._build_residual, solver.solve, solver.name)

    def _build_gauss_seidel(self) -> IterativeRefinement:
        reduction = self._reduction
        solver = GaussSeidelBicgstab(reduction.matrix, reduction.exit_weights, self._monitor)
        return self._build_refinement(solver)

    def _build_refinement(self, reduced_solver: Bicgstab) -> IterativeRefinement:
        """Return a method for the original system, from a solver for the reduced system."""
        solve_approximately = self._reduction.extend_solver(reduced_solver.solve)
        return IterativeRefinement(self._build_residual, solve_approximately, reduced_solver.name)


def _estimate_bytes(plan: EliminationPlan) -> float:
    """Return the memory for the factors and four frontal matrices of the largest size."""
    max_front_size = np.diff(plan.front_offsets).max()
    return float(8 * count_factor_entries(plan).sum() + 32 * max_front_size**2.0)
