"""Reporting an analysis's methods, error bound and omitted fields to the step's context."""

from collections.abc import Iterator
from contextlib import contextmanager

from markovkit.component.batch_partition import Unbatchable, resolve_condition
from markovkit.component.context import Context
from markovkit.component.option_types import Start
from markovkit.errors import InputError
from markovkit.limits import MAX_FIELD_ENTRIES, get_machine_memory, require_memory
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.arrays import Array
from markovkit.numerics.linear.dense_gth import BatchRangeError
from markovkit.numerics.linear.solve_monitor import SolveError, SolveMonitor

# An estimated error below this is rounding alone, and is not reported.
_MIN_REPORTED_ESTIMATE = 1e-12
_MAX_EXACT_FIELD_ENTRIES = MAX_FIELD_ENTRIES // 25


@contextmanager
def solving(context: Context, report: bool = True) -> Iterator[SolveMonitor]:
    """Yield the monitor for a step's linear solves, and turn their failures into input errors.

    With `report`, their methods and largest error bound go to the step's diagnostics.
    """
    monitor = SolveMonitor(get_machine_memory() * 4 // 5, context.progress)
    try:
        yield monitor
    except SolveError as error:
        raise InputError(error.message, hint=error.hint) from None
    except BatchRangeError as error:
        resolve_condition(error.point_mask)  # The other points stay a batch.
        raise Unbatchable from None
    if not report:
        return
    if monitor.methods:
        context.method(", ".join(monitor.methods))
    if monitor.norms and (monitor.is_proved or monitor.error_bound > _MIN_REPORTED_ESTIMATE):
        norm = "relative " + " and ".join(monitor.norms)
        context.error(
            monitor.error_bound, norm, proved=monitor.is_proved, tolerance=monitor.tolerance
        )


def resolve_optional_start(
    model: FiniteModel, start: Start | None, context: Context
) -> Array | None:
    """Return the distribution for `start`, else the model's default, else None."""
    if start is None and model.start is None:
        return None
    return model.initial(start, context.note)


def should_include_field(
    field: str, entry_count: int, include: tuple[str, ...], model: FiniteModel, context: Context
) -> bool:
    """Return whether to compute a `field` that is quadratic in the number of states."""
    max_entries = _MAX_EXACT_FIELD_ENTRIES if model.exact else MAX_FIELD_ENTRIES
    if entry_count > max_entries and field not in include:
        context.note(
            f'"{field}" would have {entry_count:,} entries, and is omitted; '
            f'set "include: [{field}]" to compute it'
        )
        return False
    require_memory(40 * entry_count, f'"{field}"')
    return True
