"""Contract checks for views."""

from contextlib import suppress
from typing import Any

import attrs

from markovkit.component.protocols import has_summary
from markovkit.data.labeled_arrays import Matrix, Table, Vector
from markovkit.data.states import States
from markovkit.registry import ComponentEntry
from markovkit.testing.examples import ContractError, Example
from markovkit.testing.snapshot import assert_snapshots_equal, take_snapshot

_PROBE_TAG = "<probe>"


def text_fits_the_width(entry: ComponentEntry, example: Example) -> None:
    result = example.compute_result()
    for width in (60, 80):
        for line in _validate_output(entry.cls().text(result, width)).splitlines():
            if len(line) > width:
                raise ContractError(
                    f"a line has {len(line)} characters, expected at most {width}: {line}"
                )


def html_escapes_text(entry: ComponentEntry, example: Example) -> None:
    result = example.compute_result()
    view = entry.cls()
    html = _validate_output(view.html(result))
    with suppress(KeyError):  # A view that looks up fixed labels cannot render the probed copy.
        html = _validate_output(view.html(_append_probe_tag(result)))
    if _PROBE_TAG in html:
        raise ContractError("a label or other text is not escaped in the HTML; use html.escape")


def leaves_result_alone(entry: ComponentEntry, example: Example) -> None:
    result = example.compute_result()
    view = entry.cls()
    before = take_snapshot(result, "result")
    view.text(result, 80)
    view.html(result)
    after = take_snapshot(result, "result")
    assert_snapshots_equal(before, after, "the view mutated the result", relative_tolerance=0)


def _validate_output(output: object) -> str:
    if not isinstance(output, str | None):
        raise ContractError(f"the view returned {type(output).__name__}, expected str or None")
    return output or ""


def _append_probe_tag(value: Any) -> Any:
    """Return a copy of `value` with `_PROBE_TAG` appended to every string."""
    value_type = type(value)
    if value_type is str:
        return value + _PROBE_TAG
    if value_type in (list, tuple, States):
        return value_type(map(_append_probe_tag, value))
    if isinstance(value, dict):
        return {_append_probe_tag(key): _append_probe_tag(item) for key, item in value.items()}
    if isinstance(value, Vector):
        return Vector(_append_probe_tag(value.states), value.array)
    if isinstance(value, Matrix):
        rows = _append_probe_tag(value.rows)
        return Matrix(rows, _append_probe_tag(value.columns), value.storage)
    if isinstance(value, Table):
        return Table({name: _append_probe_tag(value.get_column(name)) for name in value.columns})
    if not has_summary(value_type) and attrs.has(value_type):
        changes = {
            field.alias: _append_probe_tag(getattr(value, field.name))
            for field in attrs.fields(value_type)
            if field.init
        }
        return attrs.evolve(value, **changes)
    return value
