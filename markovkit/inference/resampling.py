"""The context in which a solver runs on a posterior draw, and the Bayesian bootstrap."""

from collections.abc import Callable, Iterable

import attrs
import numpy as np

from markovkit.component.context import Context
from markovkit.numerics.arrays import Array
from markovkit.numerics.random.splitmix64 import Stream
from markovkit.numerics.random.variates import sample_log_gamma

# A sampled weight stays above exp(this), so that all draws have the same communicating classes.
MIN_LOG_WEIGHT = -60.0


@attrs.frozen
class DrawContext:
    """A context that discards diagnostics, since the run on the fitted model reported them."""

    stream: Stream
    bootstrap_stream: Stream  # Unlike `stream`, it differs between draws.
    exact: bool = False

    def _discard_report(self, *_: object, **__: object) -> None:
        pass

    note = method = error = progress = _discard_report

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        return list(map(function, items))


def resampled(weights: Array, context: Context, prior: Array | float = 0) -> Array:
    """Return the `weights` of observations, bootstrapped if `context` is a draw of "intervals".

    `prior` is added to `weights` in a draw only, so it can give weight to pseudo-observations.
    """
    if not isinstance(context, DrawContext):
        return weights
    weights = weights + prior
    positive_mask = weights > 0
    log_weights = sample_log_gamma(context.bootstrap_stream, weights[positive_mask])
    bootstrap_weights = np.zeros(len(weights))
    bootstrap_weights[positive_mask] = np.exp(np.maximum(log_weights, MIN_LOG_WEIGHT))
    return bootstrap_weights
