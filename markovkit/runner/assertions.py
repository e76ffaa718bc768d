"""Evaluation of a step's `expect` assertions against its result."""

import sys
from collections.abc import Iterator, Mapping, Sequence, Sized
from fractions import Fraction
from typing import NamedTuple, TypeGuard

from markovkit.component.result_access import (
    format_result_path,
    get_entry,
    get_result_fields,
    unwrap_value,
)
from markovkit.data.states import format_label
from markovkit.errors import InputError, attach_location, quoted
from markovkit.models.probability_entries import format_number
from markovkit.runner.evaluator import PlanEvaluator
from markovkit.scenario.plan import Assertion, ExpectedLiteral, ResultReference, Step, Tolerance

type PathParts = tuple[str | int, ...]

_BOOLEAN_LITERALS = {"true": True, "yes": True, "false": False, "no": False}
# The default tolerance for an integer result is absolute, so that large counts must match exactly.
_INTEGER_TOLERANCE = 1e-9
# Widens a tolerance so that 0.35 is within 0.05 of 0.3, however the floats were rounded.
_ROUNDING_MARGIN = 1 + 1e-12


class ExpectationError(AssertionError):
    """A result differs from the value that its `expect` specifies."""


class _Mismatch(NamedTuple):
    path: PathParts
    message: str


def check_expectations(step: Step, evaluator: PlanEvaluator) -> list[str]:
    """Return a message for each assertion in `step.expect` that fails."""
    failures: list[str] = []
    # The items of a list are not compared once its length is known to be wrong.
    wrong_length_paths: list[PathParts] = []
    for expectation in step.assertions:
        if any(expectation.parts[: len(path)] == path for path in wrong_length_paths):
            continue
        with attach_location(expectation.location):
            actual: object = get_result_fields(evaluator.evaluate_step(step.name))
            for depth, key in enumerate(expectation.parts):
                actual = _get_item(actual, key, expectation.parts[:depth])
            target = expectation.expected
            expected = (
                evaluator.resolve_link(target) if isinstance(target, ResultReference) else target
            )
            for path, message in _find_mismatches(actual, expected, expectation, expectation.parts):
                path_text = format_result_path((step.name, *path))
                failures.append(f"{expectation.location}: {path_text} {message}")
                if expectation.comparison == "length":
                    wrong_length_paths.append(path)
    return failures


def _get_item(container: object, key: str | int, container_path: PathParts) -> object:
    """Return an item of `container`. An integer `key` is an index, even into a mapping."""
    if isinstance(key, int) and isinstance(mapping := unwrap_value(container), Mapping):
        return mapping[list(mapping)[key]]
    return get_entry(container, str(key), format_result_path(container_path) or "the result")


def _is_collection(value: object) -> TypeGuard[Mapping[object, object] | Sequence[object]]:
    return isinstance(value, Mapping | Sequence) and not isinstance(value, str)


def _find_mismatches(
    actual: object, expected: object, expectation: Assertion, path: PathParts
) -> Iterator[_Mismatch]:
    """Compare two collections item by item, a collection with one bound, or two scalars."""
    actual = unwrap_value(actual)
    if not isinstance(expected, ExpectedLiteral):
        expected = unwrap_value(expected)
    if expectation.comparison == "length":
        assert isinstance(expected, ExpectedLiteral)
        if not _is_collection(actual) or len(actual) != expected.number:
            verb = "has" if _is_collection(actual) else "is"
            description = f"{verb} {_format_value(actual)}"
            yield _Mismatch(path, f"{description}, but a list of {expected.number} was expected")
    elif _is_collection(actual) and (_is_collection(expected) or expectation.comparison != "value"):
        if _is_collection(expected) and len(actual) != len(expected):
            yield _Mismatch(path, f"has {len(actual):,} items, but {len(expected):,} were expected")
            return
        keys = map(format_label, actual) if isinstance(actual, Mapping) else range(len(actual))
        for key in keys:
            expected_item = _get_item(expected, key, path) if _is_collection(expected) else expected
            actual_item = _get_item(actual, key, path)
            yield from _find_mismatches(actual_item, expected_item, expectation, (*path, key))
    elif message := _compare_scalars(actual, expected, expectation):
        yield _Mismatch(path, message)


def _compare_scalars(actual: object, expected: object, expectation: Assertion) -> str | None:
    """Return the failure message, or None if `actual` satisfies `expectation`."""
    if isinstance(expected, ExpectedLiteral):
        expected = _interpret_literal(expected, actual)
    if _is_number(actual) and isinstance(expected, int | float | Fraction):
        return _compare_numbers(actual, expected, expectation)
    if actual == expected and expectation.comparison == "value":
        return None
    return f"is {_format_value(actual)}, but {_format_value(expected)} was expected"


def _is_number(value: object) -> TypeGuard[int | float | Fraction]:
    return isinstance(value, int | float | Fraction) and not isinstance(value, bool)


def _interpret_literal(literal: ExpectedLiteral, actual: object) -> object:
    """Return `literal` as a number, a boolean or a string, according to the type of `actual`."""
    if isinstance(actual, bool) and literal.text is not None:
        return _BOOLEAN_LITERALS.get(literal.text.lower(), literal.text)
    if not _is_number(actual):
        return literal.text
    if literal.text is not None and literal.number is None:
        raise InputError(literal.number_error)
    return literal.number


def _compare_numbers(
    actual: float | Fraction, expected: float | Fraction, expectation: Assertion
) -> str | None:
    if _is_close(actual, expected, expectation.tolerance):
        return None
    prefix = f"is {_format_value(actual)}, but"
    suffix = f"{_format_value(expected)} was expected"
    if expectation.comparison == "min":
        return None if actual >= expected else f"{prefix} at least {suffix}"
    if expectation.comparison == "max":
        return None if actual <= expected else f"{prefix} at most {suffix}"
    return f"{prefix} {suffix}{_format_tolerance(expectation.tolerance)}"


def _is_close(actual: float | Fraction, expected: float | Fraction, tolerance: Tolerance) -> bool:
    if actual == expected:
        return True
    # An exact result may be a fraction beyond the range of floats.
    max_float = sys.float_info.max
    if not (-max_float <= actual <= max_float and -max_float <= expected <= max_float):
        return False
    difference = max(actual - expected, expected - actual)
    if isinstance(actual, int) and tolerance == Tolerance():
        return difference < _INTEGER_TOLERANCE
    max_difference = max(tolerance.absolute, tolerance.relative * abs(float(expected)))
    return difference <= max_difference * _ROUNDING_MARGIN


def _format_tolerance(tolerance: Tolerance) -> str:
    if tolerance == Tolerance():
        return ""
    if tolerance.absolute:
        return f", within {tolerance.absolute:g}"
    return f", within {100 * tolerance.relative:g}%"


def _format_value(value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float | Fraction):
        return format_number(value)
    if isinstance(value, Sized) and not isinstance(value, str):
        return f"{len(value):,} items"
    return quoted(value)
