"""The base class of discrete-time and continuous-time Markov chains."""

import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from markovkit.component.option_types import ProbabilityEntry, Rest, Start
from markovkit.component.vectorization import label_vector
from markovkit.data.labeled_arrays import Vector
from markovkit.data.notebook_display import NotebookDisplay
from markovkit.data.raw_matrix import LabeledStates
from markovkit.data.states import Histories, ProductStates, State, States, format_label
from markovkit.errors import InputError, blame, emit_note, listed
from markovkit.limits import require_memory
from markovkit.models.fit_result import FitResult
from markovkit.models.probability_entries import RoundedLiteral
from markovkit.models.row_validation import (
    validate_distribution,
    validate_transition_matrix,
)
from markovkit.numerics.arrays import Array, as_number_array, make_zeros, sum_by
from markovkit.numerics.csr_matrix import Sparse, as_dense

_PROBABILITY_LITERAL = r"[01]|0?\.\d{1,30}|[01]\.0|\d{1,9}/[1-9]\d{0,8}"


@attrs.frozen(init=False, eq=False, repr=False, slots=False)
class FiniteModel(NotebookDisplay):
    """A finite state space with weighted transitions. The analyses take any subclass.

    Attributes:
        states: The state space.
        storage: The transition probabilities or, in continuous time, the rates between distinct
            states. Rows are source states.
        start: The default initial distribution.
        fit: How the model was estimated, if it was.
    """

    is_continuous_time: ClassVar[bool]

    states: States
    storage: Array | Sparse
    start: Vector | None
    fit: FitResult[Any] | None

    def __init__(
        self,
        states: States,
        storage: Array | Sparse,
        start: Start | None = None,
        fit: FitResult[Any] | None = None,
    ) -> None:
        vars(self).update(states=states, storage=storage, start=None, fit=fit)
        if start is not None:
            vars(self).update(start=label_vector(states, self.initial(start)))

    def replace_values(self, storage: Array | Sparse, start: Vector | None) -> Self:
        """Return a model of the same class and states, from a valid `storage` and `start`."""
        model = object.__new__(type(self))
        vars(model).update(states=self.states, storage=storage, start=start, fit=None)
        return model

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The trailing axes of every array of values: none, or in a batch the points."""
        return ()

    def make_zeros(self, *shape: int) -> Array:
        """Return zeros of the model's number type, with `batch_shape` appended to `shape`."""
        return make_zeros((*shape, *self.batch_shape), self.exact)

    def broadcast_points(self, values: Array) -> Array:
        """Return `values`, which are the same at every point, with `batch_shape` appended."""
        if not self.batch_shape:
            return values
        return np.broadcast_to(values[..., None], (*values.shape, *self.batch_shape))

    @property
    def size(self) -> int:
        return len(self.states)

    @property
    def exact(self) -> bool:
        """Whether the entries are fractions."""
        return bool(self.storage.dtype == object)

    @property
    def order(self) -> int:
        return self.states.order if isinstance(self.states, Histories) else 1

    @property
    def labels(self) -> Mapping[str, Array]:
        """The named state sets, such as those of a PRISM file, as state indices."""
        return self.states.state_sets if isinstance(self.states, LabeledStates) else {}

    @cached_property
    def sparse_matrix(self) -> Sparse:
        """The nonzero entries of `storage`."""
        return Sparse.from_matrix(self.storage)

    @cached_property
    def base_mapping(self) -> tuple[States, Array]:
        """The base states, and each state's index among them.

        Above order 1 a state is a history, and maps to its most recent base state.
        """
        if isinstance(self.states, Histories):
            return self.states.base, self.states.codes[:, -1]
        return self.states, np.arange(self.size)

    def get_observation_counts(self) -> Array | None:
        """Return the number of observed transitions out of each state, if it is known."""
        return None

    def resolve_state(self, state: object) -> int:
        """Return the index of `state`, or of the last state in a list of recent states."""
        is_tuple_space = isinstance(self.states, ProductStates)
        if is_tuple_space or not isinstance(state, tuple | list) or state in self.states:
            return self.states.index(state)
        if not state or any(_is_decimal(part) and part not in self.states for part in state):
            raise InputError("expected a state, or a distribution such as {state: 0.9, ...}")
        return int(self.states.get_indices(state)[-1])

    def initial(self, start: Start | None, note: Callable[[str], None] = emit_note) -> Array:
        """Return the initial distribution for a `start` option. None selects the model's own."""
        if start is None:
            if self.start is None:
                raise InputError(
                    "the model has no initial distribution",
                    hint=f'set "start" to a state ({listed(self.states, 4)}) or a distribution',
                )
            return self.start.array
        with blame("start"):
            if isinstance(start, Vector) and start.states == self.states:
                start = start.array
            if isinstance(start, np.ndarray):
                return self._validate_start_array(start)
            start = self._parse_positional_start(start) or start
            if isinstance(start, Mapping):
                return self._convert_start_mapping(start, note)
            distribution = make_zeros(self.size, self.exact)
            distribution[self.resolve_state(start)] += 1
            return distribution

    def _validate_start_array(self, start: Array) -> Array:
        if start.shape != (self.size,):
            raise InputError(f"expected {self.size} probabilities, one for each state")
        row = validate_transition_matrix(start[None], States(["start"]), allow_rounding=False)
        return as_number_array(as_dense(row)[0], self.exact)

    def _convert_start_mapping(
        self, start: Mapping[State, ProbabilityEntry], note: Callable[[str], None]
    ) -> Array:
        entries = {state: _parse_entry(value) for state, value in start.items()}
        distribution = make_zeros(self.size, self.exact)
        for state, probability in validate_distribution(entries, '"start"', note).items():
            with blame(state):
                index = self.resolve_state(state)
            distribution[index] += as_number_array(probability, self.exact).item()
        return distribution

    def _parse_positional_start(self, start: object) -> dict[State, ProbabilityEntry] | None:
        """Read a list as one probability per state, unless it can be a list of recent states."""
        if not isinstance(start, tuple | list) or len(start) != self.size or start in self.states:
            return None
        if not all(re.fullmatch(_PROBABILITY_LITERAL, str(part)) for part in start):
            return None
        probabilities: Sequence[Fraction] = [Fraction(str(part)) for part in start]
        base_states, _ = self.base_mapping
        is_state_list = all(part in base_states for part in start)
        if is_state_list and (self.order > 1 or sum(probabilities) != 1):
            return None
        return dict(zip(self.states, probabilities, strict=True))

    def label_distribution(self, probabilities: Array, joint: bool = False) -> Vector:
        """Return `probabilities` by state. Unless `joint`, histories are summed by base state."""
        if joint or not isinstance(self.states, Histories):
            return label_vector(self.states, probabilities)
        base_states, base_indices = self.base_mapping
        return label_vector(base_states, sum_by(base_indices, probabilities, len(base_states)))

    def dense(self, copies: int = 1) -> Array:
        """Return `storage` as a dense array, if `copies` of it fit in memory."""
        require_memory(8 * copies * self.size**2, f"a dense matrix of {self.size:,} states")
        return as_dense(self.storage)

    def as_states(self) -> States:
        return self.states


def _parse_entry(value: ProbabilityEntry) -> ProbabilityEntry:
    if isinstance(value, float):
        return RoundedLiteral.from_shortest_repr(float(value))
    return Rest.REST if str(value) == "rest" else value


def _is_decimal(label: object) -> bool:
    text = format_label(label)
    return "." in text and text.replace(".", "").isdecimal()
