"""Contract checks for executors, which are constructed as for `--jobs 2`."""

import time

from markovkit.errors import InputError
from markovkit.registry import ComponentEntry, Registry
from markovkit.runner.executor_factory import open_executor
from markovkit.testing.examples import ContractError

_JOB_COUNT = 2


def keeps_the_order(entry: ComponentEntry, registry: Registry) -> None:
    with open_executor(registry, _JOB_COUNT, f"{entry.plugin}:{entry.name}") as executor:
        for item_count in (6, 0, 1):
            expected = list(range(item_count))
            actual = list(executor.map(_delay_first_item, iter(expected)))
            if actual != expected:
                raise ContractError(f"map returned {actual}, expected {expected}")


def passes_errors_on(entry: ComponentEntry, registry: Registry) -> None:
    with open_executor(registry, _JOB_COUNT, f"{entry.plugin}:{entry.name}") as executor:
        try:
            list(executor.map(_raise_input_error, range(3)))
        except InputError as error:
            if error.option_path == (0,):
                return
    raise ContractError("map must raise the exception of the first failing item, in input order")


def _delay_first_item(index: int) -> int:
    """Return `index`. Item 0 finishes last, so completion order differs from input order."""
    if index == 0:
        time.sleep(0.1)
    return index


def _raise_input_error(index: int) -> None:
    _delay_first_item(index)
    raise InputError("this item fails by design", index)
