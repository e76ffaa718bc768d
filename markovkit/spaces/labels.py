"""`space: labels`: a state space from a list of labels."""

import attrs

from markovkit.component.base import StateSpace
from markovkit.component.context import Context
from markovkit.data.states import Label, States
from markovkit.errors import InputError, blame


@attrs.frozen
class Labels(StateSpace):
    """A state space from an explicit list of labels.

    Options:
        states: The state labels, in the order that results use.
    """

    states: tuple[Label, ...]

    def build(self, context: Context) -> States:
        with blame("states"):
            if not self.states:
                raise InputError("expected at least one state")
            return States(self.states)
