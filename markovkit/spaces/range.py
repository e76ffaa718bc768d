"""`space: range`: a state space of consecutive integers."""

import attrs

from markovkit.component.base import StateSpace
from markovkit.component.context import Context
from markovkit.data.states import States
from markovkit.errors import InputError, blame
from markovkit.limits import require_state_count


@attrs.frozen(kw_only=True)
class Range(StateSpace):
    """The integers from "first" to "last", inclusive.

    Options:
        first: The lowest state.
        last: The highest state.
    """

    first: int = 0
    last: int

    def build(self, context: Context) -> States:
        with blame("last"):
            if self.last < self.first:
                raise InputError(f'"last" is {self.last}, expected at least "first" ({self.first})')
            require_state_count(self.last - self.first + 1)
            if max(-self.first, self.last) > 10**15:
                raise InputError('"first" and "last" must be between -1e15 and 1e15')
        return States(range(self.first, self.last + 1))
