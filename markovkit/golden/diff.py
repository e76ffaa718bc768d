"""Comparison of a golden file with a new run, within tolerances."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

import attrs
import numpy as np

from markovkit.component.result_access import format_result_path
from markovkit.golden.digests import Digest, PathParts
from markovkit.golden.storage import Snapshot
from markovkit.numerics.arrays import Array
from markovkit.runner.run import Results
from markovkit.scenario.plan import Tolerance

# Floats below this have lost precision to underflow.
_UNDERFLOW_TOLERANCE = 1e-300
_MAX_DIFFERENCES_PER_DIGEST = 5
_MAX_STRING_LENGTH = 200
_MIN_SIGNIFICANT_DIGITS = 6
_MAX_SIGNIFICANT_DIGITS = 17


@attrs.frozen
class Difference:
    """A changed value, formatted for display. `old` or `new` is empty if there is no such value."""

    path: str
    old: str
    new: str
    description: str  # the size or the kind of the change

    def __str__(self) -> str:
        if self.old and self.new:
            suffix = f" ({self.description})" if self.description else ""
            return f"{self.path}: {self.old} -> {self.new}{suffix}"
        if self.old:
            return f"{self.path}: {self.description}; it was {self.old}"
        if self.new:
            return f"{self.path}: {self.description}; it is {self.new}"
        return f"{self.path}: {self.description}"


def find_differences(old: Snapshot, new: Snapshot, results: Results) -> list[Difference]:
    """Return the differences between two snapshots, with each step's tolerances from `results`."""
    differences = [Difference(name, "", "", "step removed") for name in old if name not in new]
    for name, fields in new.items():
        if name not in old:
            differences.append(Difference(name, "", "", "step added"))
            continue
        tolerance = results.plan.steps[name].golden_tolerance or Tolerance()
        comparator = _Comparator(tolerance, results.diagnostics[name].tolerance)
        differences += comparator.compare_values(old[name], fields, (name,))
    return differences


@attrs.frozen
class _Comparator:
    """Compares the values of one step, within its `golden` tolerance and that of its solver."""

    tolerance: Tolerance
    solver_tolerance: float

    def compare_values(self, old: object, new: object, path: PathParts) -> Iterator[Difference]:
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old | new:
                item_path = (*path, key)
                if key not in new:
                    yield _make_difference(item_path, "removed", old=_format_value(old[key]))
                elif key not in old:
                    yield _make_difference(item_path, "added", new=_format_value(new[key]))
                else:
                    yield from self.compare_values(old[key], new[key], item_path)
        elif isinstance(old, list) and isinstance(new, list):
            if len(old) != len(new):
                yield _describe_change(path, old, new)
            for index, (old_item, new_item) in enumerate(zip(old, new, strict=False)):
                yield from self.compare_values(old_item, new_item, (*path, index))
        elif isinstance(old, Digest) and isinstance(new, Digest):
            yield from self._compare_digests(old, new, path)
        elif not self._is_equivalent(old, new):
            yield _describe_change(path, old, new)

    def _is_equivalent(self, old: object, new: object) -> bool:
        if old == new:
            return isinstance(old, bool) == isinstance(new, bool)
        old_number = _convert_to_float(old)
        new_number = _convert_to_float(new)
        if old_number is None or new_number is None or not self._allows_tolerance(old, new):
            return False
        return bool(abs(new_number - old_number) <= self._compute_max_difference(old_number))

    def _allows_tolerance(self, old: object, new: object) -> bool:
        """Return whether two numbers compare within a tolerance, as opposed to exactly."""
        has_explicit_tolerance = self.tolerance != Tolerance()
        if isinstance(old, str) and isinstance(new, str):
            # A string of digits may be a label, so only fractions get the tolerance.
            return has_explicit_tolerance and ("/" in old or "/" in new)
        if isinstance(old, str) or isinstance(new, str):
            return False
        return has_explicit_tolerance or isinstance(old, float) or isinstance(new, float)

    def _compute_max_difference(self, old: float | Array) -> Array:
        absolute = max(self.tolerance.absolute, self.solver_tolerance, _UNDERFLOW_TOLERANCE)
        max_difference: Array = np.maximum(self.tolerance.relative * np.abs(old), absolute)
        return max_difference

    def _compare_digests(self, old: Digest, new: Digest, path: PathParts) -> Iterator[Difference]:
        if old.shape != new.shape or old.float_count != new.float_count:
            yield _make_difference(
                path, "different entries", _format_value(old), _format_value(new)
            )
        elif old.sha256 != new.sha256:
            yield _make_difference(
                path, f"{_format_value(new)} changed", f"SHA-256 {old.sha256[:8]}", new.sha256[:8]
            )
        elif old.floats is not None and new.floats is not None:
            changed_indices = self._rank_changed_floats(old.floats, new.floats)
            for index in changed_indices[:_MAX_DIFFERENCES_PER_DIGEST].tolist():
                float_path = (*path, *new.get_float_path(index))
                yield _describe_change(float_path, old.floats.item(index), new.floats.item(index))
            omitted_count = len(changed_indices) - _MAX_DIFFERENCES_PER_DIGEST
            if omitted_count > 0:
                yield _make_difference(path, f"{omitted_count:,} more values have smaller changes")

    def _rank_changed_floats(self, old: Array, new: Array) -> Array:
        """Return the indices that exceed the tolerance, by the largest factor first."""
        with np.errstate(all="ignore"):
            tolerance_ratios = np.abs(new - old) / self._compute_max_difference(old)
        equal_mask = (old == new) | (np.isnan(old) & np.isnan(new))
        changed_indices = np.flatnonzero(~equal_mask & ~(tolerance_ratios <= 1))
        return changed_indices[np.argsort(-tolerance_ratios[changed_indices], kind="stable")]


def _make_difference(path: PathParts, description: str, old: str = "", new: str = "") -> Difference:
    return Difference(format_result_path(path), old, new, description)


def _convert_to_float(value: object) -> float | None:
    """Return a number or a serialized fraction as a float, or None if it has no finite value."""
    if isinstance(value, str) and re.fullmatch(r"-?\d+(/[1-9]\d*)?", value):
        numerator, _, denominator = value.partition("/")
        value = Fraction(Decimal(numerator)) / Fraction(Decimal(denominator or 1))
    if isinstance(value, bool) or not isinstance(value, int | float | Fraction):
        return None
    return float(value) if -1e308 < value < 1e308 else None


def _describe_change(path: PathParts, old: object, new: object) -> Difference:
    """Return the difference between two values, with its absolute and relative size if numeric."""
    old_number = _convert_to_float(old)
    new_number = _convert_to_float(new)
    if old_number is None or new_number is None or old_number == new_number:
        return _make_difference(path, "", _format_value(old), _format_value(new))
    change = new_number - old_number
    description = f"{change:+.3g}"
    if old_number:
        description += f", {100 * change / abs(old_number):+.3g}%"
    digits = _choose_significant_digits(old_number, new_number)
    return _make_difference(
        path, description, _format_value(old, digits), _format_value(new, digits)
    )


def _choose_significant_digits(old: float, new: float) -> int:
    """Return a precision that extends two digits past the first that differs."""
    for digits in range(_MIN_SIGNIFICANT_DIGITS, _MAX_SIGNIFICANT_DIGITS):
        if f"{old:.{digits - 2}g}" != f"{new:.{digits - 2}g}":
            return digits
    return _MAX_SIGNIFICANT_DIGITS


def _format_value(value: object, significant_digits: int = _MIN_SIGNIFICANT_DIGITS) -> str:
    if isinstance(value, Digest):
        return " x ".join(f"{length:,}" for length in value.shape) + " values"
    if isinstance(value, dict | list):
        return "1 item" if len(value) == 1 else f"{len(value):,} items"
    if isinstance(value, float):
        return f"{value:.{significant_digits}g}"
    if isinstance(value, str):
        if len(value) > _MAX_STRING_LENGTH:
            value = value[: _MAX_STRING_LENGTH - 3] + "..."
        return f'"{value}"'
    return "null" if value is None else str(value).lower()
