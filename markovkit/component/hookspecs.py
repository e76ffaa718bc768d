"""The pluggy hooks that register all components, including the built-in ones.

Each hook maps a name to a class, or to a list of classes that take different input types.
"""

from collections.abc import Mapping, Sequence

import pluggy

hookspec = pluggy.HookspecMarker("markovkit")
hookimpl = pluggy.HookimplMarker("markovkit")

type ComponentClasses = Mapping[str, type | Sequence[type]]

# Incremented in each release that adds to the plugin API.
API_VERSION = 1


def require_api(version: int) -> None:
    """Raise an `ImportError` if the installed plugin API is older than `version`.

    Call it immediately after `import markovkit`, before importing any newer name.
    """
    if version > API_VERSION:
        raise ImportError(
            f"it needs version {version} of the plugin API, and this markovkit has version "
            f"{API_VERSION}; upgrade markovkit"
        )


@hookspec
def markovkit_spaces() -> ComponentClasses | None:
    """Return subclasses of `StateSpace`, for `space: NAME`."""


@hookspec
def markovkit_readers() -> ComponentClasses | None:
    """Return subclasses of `Reader`, for `read: NAME`."""


@hookspec
def markovkit_estimators() -> ComponentClasses | None:
    """Return subclasses of `Estimator`, for `estimate: NAME`."""


@hookspec
def markovkit_solvers() -> ComponentClasses | None:
    """Return subclasses of `Solver`, for `solve: NAME`."""


@hookspec
def markovkit_samplers() -> ComponentClasses | None:
    """Return subclasses of `Sampler`, for `sample: NAME`."""


@hookspec
def markovkit_sweeps() -> ComponentClasses | None:
    """Return subclasses of `Sweep`, for `sweep: NAME`."""


@hookspec
def markovkit_executors() -> ComponentClasses | None:
    """Return subclasses of `Executor`, for `--executor NAME`."""


@hookspec
def markovkit_views() -> ComponentClasses | None:
    """Return subclasses of `View`, each of which renders one type of result."""
