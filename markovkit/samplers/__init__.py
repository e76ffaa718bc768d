"""The built-in samplers."""

from markovkit.component.hookspecs import hookimpl
lazy from markovkit.samplers.bridge import Bridge
lazy from markovkit.samplers.greedy import Greedy
lazy from markovkit.samplers.occupancy import Occupancy
lazy from markovkit.samplers.paths import RandomPaths


@hookimpl
def markovkit_samplers() -> dict[str, type]:
    return {
        "paths": RandomPaths,
        "occupancy": Occupancy,
        "greedy": Greedy,
        "bridge": Bridge,
    }
