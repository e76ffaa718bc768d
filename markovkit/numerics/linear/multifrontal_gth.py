"""Sparse GTH elimination by the multifrontal method.

Each block of the elimination plan assembles its transitions, and the update matrices of its
children, into a small dense frontal matrix whose last column holds the exit weights. A pivot row
is stored as exit probabilities, with the sum of its outgoing weights on the diagonal. The
kernels are compiled for floats, and interpreted for decimals.
"""

from collections.abc import Callable

import numpy as np

from markovkit.numerics.arrays import Array, as_decimal_array, compute_offsets, is_exact
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.jit import Kernel
from markovkit.numerics.linear.nested_dissection import EliminationPlan
from markovkit.numerics.linear.solve_monitor import UNIT_ROUNDOFF

# The `indptr`, `indices` and `data` of a `Sparse`.
type _CsrArrays = tuple[Array, Array, Array]
# The `front_states`, `front_offsets`, `pivot_counts` and `parents` of an `EliminationPlan`.
type _PlanArrays = tuple[Array, Array, Array, Array]

_PANEL_WIDTH = 32
# Underflow loses at most 1e-308 per visit, which is negligible for exit times below this.
_MAX_EXIT_TIME = 1e280
_DECIMAL_ROUNDOFF = 1e-27


def count_factor_entries(plan: EliminationPlan) -> Array:
    """Return the number of factor entries that each block stores."""
    front_sizes = np.diff(plan.front_offsets)
    entry_counts: Array = plan.pivot_counts * (2 * front_sizes - plan.pivot_counts)
    return entry_counts


class MultifrontalGth:
    """The GTH factorization of a sparse transient system, in decimals if `extended_range`.

    Attributes:
        plan: The elimination order.
        overflow_state: A state whose exit time exceeds the range of floats, or None.
    """

    def __init__(
        self,
        matrix: Sparse,
        exit_weights: Array,
        plan: EliminationPlan,
        extended_range: bool = False,
    ) -> None:
        if extended_range:
            matrix = matrix.with_data(as_decimal_array(matrix.data))
            exit_weights = as_decimal_array(exit_weights)
        self.plan = plan
        self._factor_offsets = compute_offsets(count_factor_entries(plan))
        self._factors = np.empty(self._factor_offsets[-1], exit_weights.dtype)
        transposed = matrix.to_transpose()
        factorize_fronts = self._select_implementation(_FACTORIZE_FRONTS, _factorize_fronts)
        min_pivot = 0 if extended_range else 1 / _MAX_EXIT_TIME
        failed_state = factorize_fronts(
            (matrix.indptr, matrix.indices, matrix.data),
            (transposed.indptr, transposed.indices, transposed.data),
            exit_weights,
            plan[:4],
            self._factor_offsets,
            self._factors,
            min_pivot,
        )
        self.overflow_state: int | None = failed_state if failed_state >= 0 else None
        if self.overflow_state is None and not extended_range:
            ones = np.ones(len(exit_weights))
            exit_times = self.solve(ones, transpose=False)
            if not exit_times.max() < _MAX_EXIT_TIME:  # Also true for NaN.
                visits = self.solve(ones, transpose=True)
                self.overflow_state = int(np.argmax(np.fmax(visits, 0)))

    @property
    def rounding_error_bound(self) -> float:
        """An a priori bound on the relative error of each entry of a solution.

        An entry is a ratio of sums of products with one factor from each row (the Markov chain
        tree theorem). So a relative perturbation d of m rows changes it by at most 2 m d. One
        step of the elimination or of a solve perturbs m rows by under m + 8 roundings each.
        """
        widths = np.diff(self.plan.front_offsets) + 1.0
        rounding_count = float((self.plan.pivot_counts * widths * (widths + 8)).sum())
        roundoff = _DECIMAL_ROUNDOFF if is_exact(self._factors) else UNIT_ROUNDOFF
        return float(np.expm1(8 * rounding_count * roundoff)) + 4e-16

    def solve(self, right_hand_side: Array, transpose: bool) -> Array:
        """Solve with A, or A^T if `transpose`, for one vector, in the dtype of the factors."""
        if is_exact(self._factors):
            solution = as_decimal_array(right_hand_side)
        else:
            solution = right_hand_side.astype(np.float64)
        if transpose:
            substitute = self._select_implementation(_SUBSTITUTE_TRANSPOSED, _substitute_transposed)
        else:
            substitute = self._select_implementation(_SUBSTITUTE_FACTORS, _substitute_factors)
        substitute(self.plan[:4], self._factor_offsets, self._factors, solution)
        return solution

    def _select_implementation[**P, R](
        self, kernel: Kernel[P, R], python_function: Callable[P, R]
    ) -> Callable[P, R]:
        if is_exact(self._factors):  # Numba does not support decimals.
            return python_function
        return kernel.select_implementation(self.plan.operation_count)


def _eliminate_pivots(front: Array, pivot_count: int, min_pivot: float) -> int:
    """Eliminate the first `pivot_count` states of `front`, in panels that fit in the cache.

    Return the index of the first pivot that does not exceed `min_pivot`, or else -1. Below, i is
    a row, j a column and k a pivot.
    """
    row_count = len(front)
    for panel_start in range(0, pivot_count, _PANEL_WIDTH):
        panel_stop = min(panel_start + _PANEL_WIDTH, pivot_count)
        for i in range(panel_start, row_count):
            k = panel_start
            pivot_stop = min(i, panel_stop)
            # Apply four pivot rows at a time, with the multipliers m0 to m3.
            while k + 4 <= pivot_stop:
                m0 = front[i, k]
                m1 = front[i, k + 1] + m0 * front[k, k + 1]
                m2 = front[i, k + 2] + m0 * front[k, k + 2] + m1 * front[k + 1, k + 2]
                m3 = front[i, k + 3] + m0 * front[k, k + 3] + m1 * front[k + 1, k + 3]
                m3 += m2 * front[k + 2, k + 3]
                front[i, k + 1], front[i, k + 2], front[i, k + 3] = m1, m2, m3
                if m0 + m1 + m2 + m3 != 0:
                    row = front[i, k + 4 :]
                    row0, row1 = front[k, k + 4 :], front[k + 1, k + 4 :]
                    row2, row3 = front[k + 2, k + 4 :], front[k + 3, k + 4 :]
                    for j in range(len(row)):
                        row[j] += (m0 * row0[j] + m1 * row1[j]) + (m2 * row2[j] + m3 * row3[j])
                k += 4
            for pivot in range(k, pivot_stop):
                multiplier = front[i, pivot]
                if multiplier != 0:
                    row = front[i, pivot + 1 :]
                    pivot_row = front[pivot, pivot + 1 :]
                    for j in range(len(row)):
                        row[j] += multiplier * pivot_row[j]
            if i < panel_stop:
                row = front[i, i + 1 :]
                front[i, i] = row_sum = row.sum()
                if not row_sum > min_pivot:
                    return i
                for j in range(len(row)):
                    row[j] /= row_sum
    return -1


def _factorize_fronts(
    matrix: _CsrArrays,
    transposed: _CsrArrays,
    exit_weights: Array,
    plan: _PlanArrays,
    factor_offsets: Array,
    factors: Array,
    min_pivot: float,
) -> int:
    """Fill `factors`. Return a state whose pivot does not exceed `min_pivot`, or else -1."""
    row_offsets, targets, outgoing_weights = matrix
    column_offsets, sources, incoming_weights = transposed
    front_states, front_offsets, pivot_counts, parents = plan
    block_count = len(pivot_counts)
    local_indices = np.full(len(exit_weights), -1)  # -1 for a state outside the current front
    first_children = np.full(block_count + 1, -1)
    next_siblings = np.full(block_count, -1)
    empty_front = np.zeros((0, 0), factors.dtype)
    pending_fronts = [empty_front] * block_count
    for block in range(block_count):
        states = front_states[front_offsets[block] : front_offsets[block + 1]]
        pivot_count = pivot_counts[block]
        size = len(states)

        # Assemble the rows and columns of the pivots.
        front = np.zeros((size, size + 1), factors.dtype)
        for i in range(size):
            local_indices[states[i]] = i
        for i in range(pivot_count):
            state = states[i]
            front[i, size] = exit_weights[state]
            for entry in range(row_offsets[state], row_offsets[state + 1]):
                if local_indices[targets[entry]] >= 0:
                    front[i, local_indices[targets[entry]]] = outgoing_weights[entry]
            for entry in range(column_offsets[state], column_offsets[state + 1]):
                if local_indices[sources[entry]] >= pivot_count:
                    front[local_indices[sources[entry]], i] = incoming_weights[entry]

        # Add the update matrix of each child (the extend-add operation), and release it.
        child = first_children[block]
        while child >= 0:
            child_front = pending_fronts[child]
            child_pivot_count = pivot_counts[child]
            update_start = front_offsets[child] + child_pivot_count
            update_states = front_states[update_start : front_offsets[child + 1]]
            update_indices = local_indices[update_states].astype(np.uint32)
            for i in range(len(update_indices)):
                row = front[update_indices[i]]
                update_row = child_front[child_pivot_count + i, child_pivot_count:]
                for j in range(len(update_indices)):
                    row[update_indices[j]] += update_row[j]
                row[size] += update_row[len(update_indices)]
            pending_fronts[child] = empty_front
            child = next_siblings[child]

        failed_pivot = _eliminate_pivots(front, pivot_count, min_pivot)
        if failed_pivot >= 0:
            return int(states[failed_pivot])

        # Store the factors, in the layout that `_get_factor_row` reads.
        offset = factor_offsets[block]
        for i in range(size):
            factor_row = factors[offset : offset + (size if i < pivot_count else pivot_count)]
            for j in range(len(factor_row)):
                factor_row[j] = front[i, j]
            offset += len(factor_row)
            local_indices[states[i]] = -1
        if parents[block] < block_count:
            pending_fronts[block] = front
            next_siblings[block] = first_children[parents[block]]
            first_children[parents[block]] = block
    return -1


def _get_factor_row(factors: Array, offset: int, size: int, pivot_count: int, i: int) -> Array:
    """Return a view that starts at row `i` of the front stored at `offset`.

    A pivot row has all `size` columns. The other rows have only the `pivot_count` pivot columns.
    """
    return factors[offset + min(i, pivot_count) * size + max(i - pivot_count, 0) * pivot_count :]


def _substitute_factors(
    plan: _PlanArrays, factor_offsets: Array, factors: Array, solution: Array
) -> None:
    """Replace `solution` with A^-1 @ `solution`, by forward and back substitution."""
    front_states, front_offsets, pivot_counts, _ = plan
    for block in range(len(pivot_counts)):
        states = front_states[front_offsets[block] : front_offsets[block + 1]]
        pivot_count = pivot_counts[block]
        for i in range(len(states)):
            row = _get_factor_row(factors, factor_offsets[block], len(states), pivot_count, i)
            total = solution[states[i]]
            for k in range(min(i, pivot_count)):
                total += row[k] * solution[states[k]]
            solution[states[i]] = total / row[i] if i < pivot_count else total
    for block in range(len(pivot_counts) - 1, -1, -1):
        states = front_states[front_offsets[block] : front_offsets[block + 1]]
        pivot_count = pivot_counts[block]
        for i in range(pivot_count - 1, -1, -1):
            row = _get_factor_row(factors, factor_offsets[block], len(states), pivot_count, i)
            total = solution[states[i]]
            for j in range(i + 1, len(states)):
                total += row[j] * solution[states[j]]
            solution[states[i]] = total


def _substitute_transposed(
    plan: _PlanArrays, factor_offsets: Array, factors: Array, solution: Array
) -> None:
    """Replace `solution` with A^-T @ `solution`, by forward and back substitution."""
    front_states, front_offsets, pivot_counts, _ = plan
    for block in range(len(pivot_counts)):
        states = front_states[front_offsets[block] : front_offsets[block + 1]]
        pivot_count = pivot_counts[block]
        for i in range(pivot_count):
            row = _get_factor_row(factors, factor_offsets[block], len(states), pivot_count, i)
            mass = solution[states[i]]
            if mass != 0:
                for j in range(i + 1, len(states)):
                    solution[states[j]] += mass * row[j]
    for block in range(len(pivot_counts) - 1, -1, -1):
        states = front_states[front_offsets[block] : front_offsets[block + 1]]
        pivot_count = pivot_counts[block]
        for i in range(len(states) - 1, -1, -1):
            row = _get_factor_row(factors, factor_offsets[block], len(states), pivot_count, i)
            if i < pivot_count:
                solution[states[i]] /= row[i]
            mass = solution[states[i]]
            for k in range(min(i, pivot_count)):
                solution[states[k]] += mass * row[k]


_FACTORIZE_FRONTS = Kernel(_factorize_fronts, _eliminate_pivots)
_SUBSTITUTE_FACTORS = Kernel(_substitute_factors, _get_factor_row)
_SUBSTITUTE_TRANSPOSED = Kernel(_substitute_transposed, _get_factor_row)
