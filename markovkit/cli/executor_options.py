"""The options `--jobs`, `--executor` and `--scheduler`."""

from collections.abc import Callable
from functools import partial

import click

from markovkit.component.base import Executor
from markovkit.registry import Registry
from markovkit.runner.executor_factory import open_executor


def _store_option(context: click.Context, option: click.Parameter, value: object) -> None:
    context.meta.setdefault("executor_options", {})[option.name] = value


_stored_option = partial(click.option, expose_value=False, callback=_store_option)
_jobs_option = _stored_option(
    "-j", "--jobs", metavar="N", type=click.IntRange(min=1), help="Use N processes or threads."
)
_executor_option = _stored_option(
    "--executor", metavar="NAME", help="The executor for sweeps: serial, processes or dask."
)
_scheduler_option = _stored_option(
    "--scheduler", metavar="ADDRESS", help="The cluster's scheduler, for --executor dask."
)


def add_executor_options[**P](command: Callable[P, None]) -> Callable[P, None]:
    """Decorate `command` with the options that `create_executor` reads."""
    return _jobs_option(_executor_option(_scheduler_option(command)))


def create_executor(registry: Registry) -> Executor:
    """Return the executor that the options select. It is closed when the command exits."""
    context = click.get_current_context()
    return context.with_resource(
        open_executor(registry, **context.meta.get("executor_options", {}))
    )
