"""The built-in state spaces."""

from markovkit.component.hookspecs import hookimpl
lazy from markovkit.spaces.history import History
lazy from markovkit.spaces.labels import Labels
lazy from markovkit.spaces.product import Product
lazy from markovkit.spaces.range import Range


@hookimpl
def markovkit_spaces() -> dict[str, type]:
    return {
        "labels": Labels,
        "range": Range,
        "product": Product,
        "history": History,
    }
