"""`estimate: reversible`."""

from fractions import Fraction

import attrs
import numpy as np

from markovkit.component.context import Context
from markovkit.data.states import START
from markovkit.errors import InputError, quoted
from markovkit.estimators.dirichlet import Dirichlet
from markovkit.estimators.maximum_likelihood import CountTable, CountValue, RowWeights
from markovkit.inference.reversible_fit import fit_reversible_counts
from markovkit.inference.transition_counts import TransitionCounts
from markovkit.numerics.arrays import as_number_array
from markovkit.numerics.graph import classes


@attrs.frozen(kw_only=True)
class Reversible(Dirichlet):
    """The maximum likelihood estimate of a time-reversible chain (detailed balance).

    Unlike symmetrizing the counts, this is also correct for data that began far from the
    stationary distribution. Transitions out of "(start)", and into absorbing states or dead ends,
    have no reverse: they are fitted as by "mle", and detailed balance holds among the other states.

    Options:
        order: Only 1, since a chain of histories cannot be reversible.
    """

    _is_reversible = True

    prior: CountValue | CountTable = Fraction(0)

    def check(self) -> None:
        if self.order != 1:
            raise InputError("a reversible chain has order 1", "order", hint='use "mle" for others')
        super().check()

    def _compute_weights(self, observed: TransitionCounts, context: Context) -> RowWeights:
        if context.exact:
            context.note("a reversible fit is not rational, so this chain uses floats")
        observed, weights, prior = super()._compute_weights(observed, context)
        weights = weights.with_data(as_number_array(weights.data, False))
        graph = weights.select_entries(~observed.absorbing_mask[weights.row_indices])
        class_indices = classes(graph).class_indices
        sources, targets = graph.row_indices, graph.indices
        is_irreversible = (
            (class_indices[sources] != class_indices[targets])
            & (np.diff(graph.indptr)[targets] > 0)
            & (sources != observed.states.find_index(START))
        )
        if is_irreversible.any():
            entry = is_irreversible.argmax()
            source, target = (
                observed.states[int(sources[entry])],
                observed.states[int(targets[entry])],
            )
            raise InputError(
                f"the data goes from {quoted(source)} to {quoted(target)} and has no path back, so "
                "no reversible chain maximizes the likelihood",
                hint='set a "prior" such as 0.1, list the "absorbing" states, or use "mle"',
            )
        context.method("Newton's method on the likelihood")
        return RowWeights(observed, fit_reversible_counts(weights, class_indices), prior)
