"""`space: history`: the state space of a higher-order chain."""

from typing import Annotated

import attrs

from markovkit.component.base import StateSpace
from markovkit.component.context import Context
from markovkit.component.option_types import Bounds
from markovkit.data.states import Histories, States
from markovkit.errors import blame
from markovkit.limits import MAX_ORDER
from markovkit.spaces.product import build_product_codes


@attrs.frozen
class History(StateSpace):
    """The states of a higher-order chain: histories, oldest state first, labeled "sun > rain".

    Options:
        base: The base states: a step name, an inline step or a list of labels.
        order: The number of base states in a history.
    """

    base: States
    order: Annotated[int, Bounds(1, MAX_ORDER)] = 2

    def build(self, context: Context) -> States:
        with blame("order"):
            return Histories(self.base, build_product_codes([len(self.base)] * self.order))
