"""The built-in sweeps."""

from markovkit.component.hookspecs import hookimpl
lazy from markovkit.sweeps.cases import Cases
lazy from markovkit.sweeps.grid import Grid
lazy from markovkit.sweeps.monte_carlo import Draws


@hookimpl
def markovkit_sweeps() -> dict[str, type]:
    return {
        "grid": Grid,
        "cases": Cases,
        "draws": Draws,
    }
