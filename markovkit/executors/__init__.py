"""The built-in executors."""

from markovkit.component.hookspecs import hookimpl
lazy from markovkit.executors.processes import Processes
lazy from markovkit.executors.serial import Serial


@hookimpl
def markovkit_executors() -> dict[str, type]:
    return {"serial": Serial, "processes": Processes}
