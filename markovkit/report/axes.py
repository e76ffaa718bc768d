"""Chart axes with ticks at round numbers."""

import math

import attrs

from markovkit.numerics.arrays import Array

_TARGET_INTERVAL_COUNT = 5
# The smallest magnitude that takes an SI prefix, the divisor and the prefix.
_SI_PREFIXES = ((1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k"))
_MAX_PREFIXED_VALUE = 1e12


@attrs.frozen
class Axis:
    label: str
    ticks: list[tuple[str, float]]  # The text, and the position from 0 to 1.
    start: float
    span: float

    def normalize_values(self, values: Array) -> list[float]:
        """Return the position of each value on the axis, from 0 to 1."""
        positions: list[float] = ((values - self.start) / self.span).tolist()
        return positions


def build_axis(label: str, minimum: float, maximum: float, is_integer: bool) -> Axis:
    """Return an axis that covers [minimum, maximum]. With `is_integer`, ticks are integers."""
    step = _select_tick_step(max(maximum - minimum, 1e-9 * abs(maximum)))
    if is_integer:
        step = max(step, 1)
    first_multiple = math.floor(minimum / step + 1e-9)
    interval_count = max(math.ceil(maximum / step - 1e-9) - first_multiple, 1)
    ticks = [
        (_format_tick((first_multiple + index) * step), index / interval_count)
        for index in range(interval_count + 1)
    ]
    return Axis(label, ticks, start=first_multiple * step, span=interval_count * step)


def _select_tick_step(data_range: float) -> float:
    """Return 1, 2 or 5 times a power of ten."""
    min_step = data_range / _TARGET_INTERVAL_COUNT or 1
    power_of_ten = 10.0 ** math.floor(math.log10(max(min_step, 1e-300)))
    candidates = (power_of_ten * factor for factor in (1, 2, 5, 10, 20))
    return next(step for step in candidates if step >= min_step * 0.999)


def _format_tick(value: float) -> str:
    for threshold, divisor, prefix in _SI_PREFIXES:
        if threshold <= abs(value) < _MAX_PREFIXED_VALUE:
            return f"{value / divisor:.10g}{prefix}"
    return f"{value:.10g}"
