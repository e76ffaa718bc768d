"""`estimate: mle`."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, NamedTuple

import attrs
import numpy as np

from markovkit.component.base import Estimator
from markovkit.component.context import Context
from markovkit.component.option_types import Bounds, Number, Order
from markovkit.data.edge_list import Edges
from markovkit.data.sequences import Sequences
from markovkit.data.states import Label, State, States, format_label
from markovkit.errors import InputError, blame
from markovkit.inference.count_fit import CountFit
from markovkit.inference.transition_counts import (
    CountSource,
    SequenceCounter,
    TransitionCounts,
    build_absorbing_mask,
)
from markovkit.limits import require_memory
from markovkit.models.discrete_chain import Chain
from markovkit.models.matrix_construction import (
    build_sparse_matrix,
    label_rows,
    resolve_declared_states,
    select_storage,
)
from markovkit.models.state_selection import list_states
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.graph import classes
from markovkit.numerics.statistics.order_selection import (
    find_max_order,
    score_orders,
    select_best_order,
)

CountValue = Annotated[Number, Bounds(0, 1e18)]
CountTable = Mapping[State, Mapping[State, CountValue]] | list[list[CountValue]]


class RowWeights(NamedTuple):
    """The weights to which the fitted rows are proportional."""

    observed: TransitionCounts  # including any states that the prior adds
    weights: Sparse
    prior: Sparse | None = None


@attrs.frozen(kw_only=True)
class MaximumLikelihood(Estimator[Sequences | Edges | None, Chain]):
    """The maximum likelihood estimate of a transition matrix, from sequences, edges or counts.

    Each row of transition counts is divided by its sum. The default initial distribution is that
    of the sequences' first states. Reversibility is not assumed.

    Options:
        order: The Markov order (how many recent states the next depends on), or "auto" for BIC.
        max_order: The highest order that "auto" tries. By default 5, or less for short sequences.
        ends: Begin each sequence with the state "(start)" and finish it with "(end)".
        absorbing: States that are absorbing, whatever the data shows.
        dead_ends: For a state with no observed outgoing transition: make it "absorb", "restart"
            from the initial distribution, or "drop" it and the transitions into it.
        counts: Transition counts in place of sequences, as {from: {to: count}} or a list of rows.
        states: The labels, in order. By default they are in order of first appearance.
        space: A state space to use in place of "states".
    """

    instead_of_input = ("counts",)
    _is_reversible: ClassVar[bool] = False

    order: Order | Literal["auto"] = 1
    max_order: Order | None = None
    ends: bool = False
    absorbing: tuple[State, ...] = ()
    dead_ends: Literal["error", "absorb", "restart", "drop"] = "error"
    counts: CountTable | None = None
    states: tuple[Label, ...] | None = None
    space: States | None = None

    def check(self) -> None:
        if self.max_order is not None and self.order != "auto":
            raise InputError('"max_order" needs "order: auto"', "max_order")

    def estimate(self, data: Sequences | Edges | None, context: Context) -> Chain:
        space = resolve_declared_states(self.states, self.space)
        order, source = 1, None
        if isinstance(data, Sequences):
            counter = SequenceCounter(data, self.ends, self.absorbing, space)
            order = self._select_order(counter, context) if self.order == "auto" else self.order
            observed = counter.count_transitions(order, context.exact)
            source = CountSource(counter, observed.counts)
        else:
            observed = self._resolve_counts(data, space, context.exact)
        if not len(observed.counts.data):
            raise InputError(
                f"the data has no transitions: no sequence has {order + 1} consecutive states"
            )
        if self.dead_ends == "drop":
            observed = _drop_dead_ends(observed, context)

        observed, weights, prior = self._compute_weights(observed, context)
        exact = context.exact and not self._is_reversible
        initial_counts = observed.initial_counts
        if not initial_counts.any():
            initial_counts = observed.counts.sum_rows()
        start = as_number_array(initial_counts, exact)
        start = start / start.sum()
        matrix = self._build_matrix(attrs.evolve(observed, counts=weights), start, exact, context)
        counts = _convert_to_integers(observed.counts)
        fit = CountFit(
            counts=counts,
            matrix=matrix,
            estimated_mask=(np.diff(weights.indptr) > 0) & ~observed.absorbing_mask,
            source=source,
            prior=prior,
            is_reversible=self._is_reversible,
            selected_order=order if self.order == "auto" else None,
        )
        return Chain(select_storage(matrix), observed.states, start=start, counts=counts, fit=fit)

    def _compute_weights(self, observed: TransitionCounts, context: Context) -> RowWeights:
        return RowWeights(observed, observed.counts)

    def _select_order(self, counter: SequenceCounter, context: Context) -> int:
        transitions = counter.list_transitions()
        scores = score_orders(transitions, self.max_order)
        order = select_best_order(scores)
        context.method("order chosen by BIC")
        if order == 0 and len(scores) > 1:
            context.note("BIC selects order 0 (independent states); order 1 was fitted")
        elif order and order == find_max_order(transitions, self.max_order):
            context.note(f'order {order} is the highest that was tried; see "max_order"')
        return max(order, 1)

    def _resolve_counts(
        self, edges: Edges | None, states: States | None, exact: bool
    ) -> TransitionCounts:
        """Return the counts from `edges`, or else from the option "counts"."""
        if self.order != 1 or self.ends:
            option = "ends" if self.ends else "order"
            input_name = '"counts"' if edges is None else "edges"
            raise InputError(f'"{option}" needs sequences, not {input_name}', option)
        if edges is None:
            with blame("counts"):
                states, counts = _parse_count_table(self.counts or [], states, exact)
        else:
            if states is not None:
                with blame("states" if self.space is None else "space"):
                    edges = edges.reindex_states(states)
            states, counts = edges.states, edges.build_count_matrix(exact)
        absorbing_mask = build_absorbing_mask(states, self.absorbing)
        return TransitionCounts(states, counts, counts.sum_rows(), absorbing_mask)

    def _build_matrix(
        self, observed: TransitionCounts, start: Array, exact: bool, context: Context
    ) -> Sparse:
        """Normalize the rows, and fill in those of absorbing states and dead ends."""
        counts, absorbing_mask = observed.counts, observed.absorbing_mask
        dead_end_mask = (np.diff(counts.indptr) == 0) & ~absorbing_mask
        if dead_end_mask.any() and self.dead_ends == "error":
            raise InputError(
                f"the data has no transition out of {list_states(observed.states, dead_end_mask)}",
                hint='set "ends: true" if the sequences are complete, list it under "absorbing", '
                'or set "dead_ends" to "absorb", "restart" or "drop"',
            )
        matrix = counts.with_data(as_number_array(counts.data, exact)).normalize_rows()
        if not dead_end_mask.any() and not absorbing_mask.any():
            return matrix

        is_ignored = absorbing_mask[counts.row_indices]
        if ignored_count := counts.data[is_ignored & (counts.row_indices != counts.indices)].sum():
            context.note(
                f"{float(ignored_count):g} transitions out of absorbing states were ignored"
            )
        matrix = matrix.select_entries(~is_ignored)
        restart_mask = dead_end_mask & (self.dead_ends == "restart")
        restart_states = np.flatnonzero(restart_mask)
        loop_states = np.flatnonzero((absorbing_mask | dead_end_mask) & ~restart_mask)
        initial_states = np.flatnonzero(start)
        restart_count = len(restart_states)
        require_memory(48 * restart_count * len(initial_states), "restarting from every dead end")
        sources = [matrix.row_indices, loop_states, np.repeat(restart_states, len(initial_states))]
        targets = [matrix.indices, loop_states, np.tile(initial_states, restart_count)]
        loop_probabilities = as_number_array(np.ones(len(loop_states)), exact)
        values = [matrix.data, loop_probabilities, np.tile(start[initial_states], restart_count)]
        return Sparse.from_entries(
            np.concatenate(sources), np.concatenate(targets), np.concatenate(values), matrix.shape
        )


def _parse_count_table(
    table: CountTable, states: States | None, exact: bool
) -> tuple[States, Sparse]:
    rows = table if isinstance(table, Mapping) else label_rows(table, states, "row")
    if states is None:
        labels = [*rows, *(target for row in rows.values() for target in row)]
        states = States({format_label(label): label for label in labels}.values())
    return states, build_sparse_matrix(states, rows, exact)


def _drop_dead_ends(observed: TransitionCounts, context: Context) -> TransitionCounts:
    """Keep the states from which a cycle or an absorbing state is reachable."""
    decomposition = classes(observed.counts)
    cyclic_mask = decomposition.periods[decomposition.class_indices] > 0
    roots = np.flatnonzero(observed.absorbing_mask | cyclic_mask)
    retained_mask = classes(observed.counts.to_transpose(), roots).class_indices >= 0
    if not retained_mask.any():
        raise InputError("dropping the dead ends would leave no state", "dead_ends")
    if not retained_mask.all():
        context.note(f"dropped the dead ends {list_states(observed.states, ~retained_mask)}")
    return observed.select_states(retained_mask)


def _convert_to_integers(counts: Sparse) -> Sparse:
    """Return `counts` with an integer dtype, if that loses nothing."""
    values = counts.data
    if counts.dtype.kind == "i" or (values % 1 != 0).any() or values.max(initial=0) > 2**53:
        return counts
    return counts.with_data(values.astype(np.int64))
