"""Distributed execution of sweeps on a Dask cluster."""

import markovkit as mk
lazy from markovkit_dask.executor import Dask

__all__ = ["Dask"]


@mk.hookimpl
def markovkit_executors() -> dict[str, type]:
    return {"dask": Dask}
