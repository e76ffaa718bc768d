"""Powers of a transition matrix by repeated squaring."""

from collections.abc import Iterator

from markovkit.numerics.arrays import Array, is_exact, make_identity, multiply_matrices

MAX_DIGITS = 10_000
_BITS_PER_DIGIT = 3.32
# Subnormal numbers, below this, have lost precision and make matrix products slow.
_MIN_NORMAL_FLOAT = 2.3e-308


class DigitLimitError(ArithmeticError):
    """The denominator of an exact fraction has more than `MAX_DIGITS` digits."""


def renormalize_rows(rows: Array) -> Array:
    """Prepare a product of stochastic `rows` for further multiplication, in place.

    Float rows are rescaled to sum to 1, without which P^1e9 drifts by 6e-8. Fractions are
    checked against `MAX_DIGITS`.
    """
    if is_exact(rows):
        check_digit_limit(rows)
    else:
        rows /= rows.sum(axis=-1, keepdims=True)
        rows[rows < _MIN_NORMAL_FLOAT] = 0
    return rows


def multiply_stochastic(left: Array, right: Array) -> Array:
    """Return the renormalized product of stochastic matrices, or of batches of them."""
    product = multiply_matrices(left, right)
    renormalize_rows(product.swapaxes(1, -1))
    return product


def schedule_squarings(step_count: int, matrix: Array) -> Iterator[bool]:
    """Yield True to square `matrix`, or False to take a step with it, until `step_count` is 0."""
    # Without BLAS, the squaring of a batch costs as much as one step per state.
    max_unsquared_steps = 2 * len(matrix) if matrix.ndim > 2 else 0
    while step_count:
        is_squaring = step_count % 2 == 0 and step_count > max_unsquared_steps
        step_count = step_count // 2 if is_squaring else step_count - 1
        yield is_squaring


def advance_distributions(matrix: Array, distributions: Array, step_count: int) -> Array:
    """Return `distributions` @ `matrix`^`step_count` for a batch, without caching its powers."""
    rows = distributions[None]
    for is_squaring in schedule_squarings(step_count, matrix):
        if is_squaring:
            matrix = multiply_stochastic(matrix, matrix)
        else:
            rows = multiply_stochastic(rows, matrix)
    final_distributions: Array = rows[0]
    return final_distributions


def check_digit_limit(fractions: Array) -> None:
    """Raise `DigitLimitError` if a denominator in `fractions` exceeds `MAX_DIGITS` digits."""
    max_denominator = max(value.denominator for value in fractions.flat)
    if max_denominator.bit_length() > MAX_DIGITS * _BITS_PER_DIGIT:
        raise DigitLimitError


def _has_identical_rows(matrix: Array) -> bool:
    """Return whether all rows are equal. Higher powers only average them, so they are equal too."""
    if is_exact(matrix):
        return bool((matrix == matrix[0]).all())
    return bool((matrix.max(axis=0) * (1 - 1e-14) <= matrix.min(axis=0)).all())


class DyadicPowers:
    """A cache of P, P^2, P^4 and so on, each computed when it is first needed."""

    def __init__(self, matrix: Array) -> None:
        self._powers = [matrix]

    def get_power(self, level: int) -> Array:
        """Return P^(2^`level`)."""
        while len(self._powers) <= level:
            power = self._powers[-1]
            has_converged = len(self._powers) > 1 and power is self._powers[-2]
            if not has_converged and not _has_identical_rows(power):
                power = renormalize_rows(power @ power)
            self._powers.append(power)
        return self._powers[level]

    def advance_distribution(self, distribution: Array, step_count: int) -> Array:
        """Return `distribution` @ P^`step_count`."""
        for level in range(step_count.bit_length()):
            if (step_count >> level) & 1:
                distribution = renormalize_rows(distribution @ self.get_power(level))
        return distribution


def compute_matrix_power(matrix: Array, exponent: int) -> Array:
    """Return `matrix`^`exponent`, with at most three matrices in memory at a time."""
    if exponent == 0:
        return make_identity(len(matrix), is_exact(matrix))
    power = matrix
    for bit_index in reversed(range(exponent.bit_length() - 1)):
        if _has_identical_rows(power):
            break
        power = renormalize_rows(power @ power)
        if (exponent >> bit_index) & 1:
            power = renormalize_rows(power @ matrix)
    return power
