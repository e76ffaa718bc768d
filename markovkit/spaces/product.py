"""`space: product`: the Cartesian product of state spaces."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from markovkit.component.base import StateSpace
from markovkit.component.context import Context
from markovkit.data.states import ProductStates, States
from markovkit.errors import InputError, blame
from markovkit.limits import require_memory, require_state_count
from markovkit.numerics.arrays import Array


@attrs.frozen
class Product(StateSpace):
    """The Cartesian product of state spaces: one state from each factor, labeled "a | b".

    Options:
        factors: The state spaces to combine: step names, inline steps or lists of labels.
    """

    factors: tuple[States, ...]

    def build(self, context: Context) -> States:
        with blame("factors"):
            if not self.factors:
                raise InputError("expected at least one factor")
            codes = build_product_codes([len(factor) for factor in self.factors])
            return ProductStates(self.factors, codes)


def build_product_codes(factor_sizes: Sequence[int]) -> Array:
    """Return a row for each tuple of indices below `factor_sizes`, in lexicographic order."""
    state_count = math.prod(factor_sizes)
    factor_count = len(factor_sizes)
    require_state_count(state_count)
    require_memory(state_count * (4 * factor_count + 24), f"a space of {state_count:,} states")
    codes = np.empty((state_count, factor_count), np.int32)
    quotients = np.arange(state_count)
    for factor_index in reversed(range(factor_count)):
        quotients, codes[:, factor_index] = np.divmod(quotients, factor_sizes[factor_index])
    return codes
