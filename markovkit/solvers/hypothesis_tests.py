"""`solve: diagnose`: G-tests of a fitted chain's assumptions, and order selection."""

from itertools import islice
from typing import Annotated

import attrs
import numpy as np

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.component.option_types import Bounds, Order
from markovkit.data.labeled_arrays import Table
from markovkit.data.states import Histories
from markovkit.errors import InputError, blame, listed
from markovkit.inference.count_fit import get_count_fit
from markovkit.inference.two_sample_test import run_two_sample_test
from markovkit.models.discrete_chain import Chain
from markovkit.numerics.arrays import Array, as_number_array
from markovkit.numerics.csr_matrix import Sparse
from markovkit.numerics.random.splitmix64 import Stream
from markovkit.numerics.statistics.g_test import (
    MIN_EXPECTED_COUNT,
    GTest,
    run_goodness_of_fit_test,
    run_independence_test,
)
from markovkit.numerics.statistics.order_selection import (
    ObservedTransitions,
    score_orders,
    select_best_order,
)
from markovkit.solvers._hypothesis_conclusions import (
    NEEDS_SEQUENCES,
    NO_DEGREES_OF_FREEDOM,
    format_order_conclusion,
    format_test_conclusion,
    has_small_expected_counts,
)

# Test name: its result, or the reason why it was not run. The names also seed random streams.
type _TestOutcomes = dict[str, GTest | str]


@attrs.frozen
class DiagnoseResult:
    verdicts: list[str]
    tests: Table
    order: int | None
    orders: Table | None


@attrs.frozen(kw_only=True)
class Diagnose(Solver[Chain, DiagnoseResult]):
    """Hypothesis tests of a fitted chain: Markov property, order, homogeneity, goodness of fit.

    "tests" has a G-test (likelihood-ratio test) for each of the cases "independent", "markov" (the
    chain's order against the next higher), "same_over_time" (time homogeneity),
    "same_across_sequences" if there are several sequences, and "fits" if "against" is set. "holds"
    means that the null hypothesis is not rejected, which does not prove it. "thin" marks small
    expected counts. "order" is the best of "orders" by BIC. A chain fitted to counts alone supports
    only "independent" and "fits".

    Options:
        against: The reference chain of "fits": a step name or an inline step. If it was fitted to
            other data, "fits" is a two-sample test. Otherwise it is a goodness-of-fit test.
        fixed_reference: Take the probabilities of a fitted "against" as exact, ignoring their
            sampling error.
        periods: The number of equal time periods, and of groups of sequences, to compare.
        max_order: The highest order to compare. By default 5, or less for short sequences.
        significance: The significance level: a p-value at or below it rejects a hypothesis.
    """

    against: Chain | None = None
    fixed_reference: bool = False
    periods: Annotated[int, Bounds(2, 1_000_000)] = 4
    max_order: Order | None = None
    significance: Annotated[float, Bounds(0.001, 0.5)] = 0.05

    def solve(self, chain: Chain, context: Context) -> DiagnoseResult:
        fit = get_count_fit(chain)
        counts = fit.get_estimated_counts(context)
        transitions = None
        if fit.source is not None:
            transitions = fit.source.extract_transitions(chain.order)
        outcomes = self._run_tests(chain, counts, transitions, context)
        context.method("G-tests, with simulated p-values for small expected counts")
        _note_unreliable_tests(outcomes, self.significance, context)

        rows = {}
        conclusions = []
        for name, outcome in outcomes.items():
            if isinstance(outcome, GTest) and not outcome.df and outcome.p_value:
                outcome = NO_DEGREES_OF_FREEDOM
            rows[name] = self._build_test_row(name, outcome)
            conclusions.append(
                format_test_conclusion(name, outcome, self.significance, chain.order)
            )

        scores = [] if transitions is None else score_orders(transitions, self.max_order)
        best_order = select_best_order(scores) if scores else None
        score_table = Table.from_python(score._asdict() for score in scores) if scores else None
        is_markov_rejected = rows["markov"]["holds"] is False
        conclusions.append(format_order_conclusion(best_order, chain.order, is_markov_rejected))
        return DiagnoseResult(
            conclusions, Table.from_python(rows.values()), best_order, score_table
        )

    def _run_tests(
        self,
        chain: Chain,
        counts: Sparse,
        transitions: ObservedTransitions | None,
        context: Context,
    ) -> _TestOutcomes:
        """Run every applicable test. `transitions` is None if the chain was fitted to counts."""
        weights = counts.data if transitions is None else transitions.weights
        _require_integer_counts(weights)
        outcomes: _TestOutcomes
        if transitions is None:
            outcomes = {
                "independent": _run_count_independence_test(chain, counts, context.stream),
                "markov": NEEDS_SEQUENCES,
                "same_over_time": NEEDS_SEQUENCES,
            }
        else:
            outcomes = self._run_sequence_tests(transitions, chain.order, context)
        if self.against is not None:
            with blame("against"):
                outcomes["fits"] = self._run_reference_test(chain, counts, self.against, context)
        return outcomes

    def _run_reference_test(
        self, chain: Chain, counts: Sparse, reference: Chain, context: Context
    ) -> GTest:
        stream = context.stream.child("fits")
        if reference.counts is None or reference is chain or self.fixed_reference:
            observed_counts, probabilities = _align_with_reference(chain, counts, reference)
            return run_goodness_of_fit_test(observed_counts, probabilities, stream)
        if reference.order != chain.order:
            raise InputError(
                f"the reference chain was fitted at order {reference.order}, and a two-sample test "
                f"needs order {chain.order}",
                hint='fit both chains with the same "order"',
            )
        reference_counts = get_count_fit(reference).get_estimated_counts(context)
        _require_integer_counts(reference_counts.data)
        if reference.counts == chain.counts and reference.transitions != chain.transitions:
            raise InputError(
                "both chains were fitted to the same counts, so there is no second sample",
                hint='set "fixed_reference: true" for a conservative goodness-of-fit test',
            )
        return run_two_sample_test((chain, reference), (counts, reference_counts), stream)

    def _run_sequence_tests(
        self, transitions: ObservedTransitions, order: int, context: Context
    ) -> _TestOutcomes:
        """Test whether the next state is independent of a grouping, conditional on the history."""
        at_order = transitions.select_with_history(order)
        at_next_order = transitions.select_with_history(order + 1)
        sequence_starts = at_order.sequence_starts
        sequence_indices = np.cumsum(np.diff(sequence_starts, prepend=sequence_starts[:1]) > 0)
        # Time is the step number: a fraction of the sequence's length would predict its end.
        steps = at_order.positions - sequence_starts
        # Test name: (transitions, length of the conditioning history, group of each transition).
        test_inputs = {
            "independent": (transitions, 0, transitions.get_lagged_states(1)),
            "markov": (at_next_order, order, at_next_order.get_lagged_states(order + 1)),
            "same_over_time": (at_order, order, self._assign_periods(steps, at_order.weights)),
        }
        if sequence_indices.any():
            sequence_groups = sequence_indices * self.periods // (sequence_indices[-1] + 1)
            test_inputs["same_across_sequences"] = (at_order, order, sequence_groups)

        outcomes: _TestOutcomes = {}
        for name, (sample, history_length, groups) in test_inputs.items():
            context.progress(len(outcomes), len(test_inputs))
            history_codes = next(islice(sample.iterate_histories(), history_length, None))
            next_states = sample.get_lagged_states(0)
            outcomes[name] = run_independence_test(
                history_codes, groups, next_states, sample.weights, context.stream.child(name)
            )
        return outcomes

    def _assign_periods(self, steps: Array, weights: Array) -> Array:
        """Return the period index of each transition, so that periods have about equal weight."""
        step_weights = np.bincount(steps, weights)
        midpoints = np.cumsum(step_weights) - step_weights / 2
        period_indices: Array = midpoints * self.periods // max(step_weights.sum(), 1)
        return period_indices.astype(np.int64)[steps]

    def _build_test_row(self, name: str, outcome: GTest | str) -> dict[str, object]:
        if isinstance(outcome, str):
            return {"case": name} | dict.fromkeys(("g", "df", "p_value", "holds", "thin"))
        return {
            "case": name,
            "g": outcome.statistic,
            "df": outcome.df,
            "p_value": outcome.p_value,
            "holds": outcome.p_value > self.significance,
            "thin": has_small_expected_counts(outcome),
        }


def _require_integer_counts(counts: Array) -> None:
    if (counts % 1).any():
        raise InputError("G-tests require integer counts, but some counts are fractional")


def _run_count_independence_test(chain: Chain, counts: Sparse, stream: Stream) -> GTest:
    """Test whether the next base state is independent of the current one."""
    _, base_indices = chain.base_mapping
    source_indices = counts.row_indices
    strata = np.zeros_like(source_indices)  # The test is unconditional: one contingency table.
    return run_independence_test(
        strata,
        base_indices[source_indices],
        base_indices[counts.indices],
        counts.data,
        stream.child("independent"),
    )


def _align_with_reference(chain: Chain, counts: Sparse, reference: Chain) -> tuple[Sparse, Sparse]:
    """Return `counts` and the probabilities of `reference`, with the same rows and columns.

    The rows are the observed histories, and the columns are the base states of `reference`.
    """
    if reference.order > chain.order:
        raise InputError(
            f"the reference chain has order {reference.order}, expected at most {chain.order}",
            hint="fit the data with the same order",
        )
    base_states, base_indices = chain.base_mapping
    reference_states, reference_base_indices = reference.base_mapping
    observed_rows = np.flatnonzero(np.diff(counts.indptr))
    observed_targets = np.unique(base_indices[counts.indices])
    reference_columns = np.full(len(base_states), -1)
    reference_columns[observed_targets] = reference_states.get_indices(
        base_states.select_states(observed_targets)
    )
    if isinstance(chain.states, Histories) and reference.order > 1:
        reference_rows = reference.states.get_indices(
            [base_states[code] for code in history] for history in chain.states.codes[observed_rows]
        )
    else:
        reference_rows = reference.states.get_indices(
            base_states[code] for code in base_indices[observed_rows].tolist()
        )
    column_count = len(reference_states)
    observed_counts = counts.select_rows(observed_rows)
    observed_counts = observed_counts.merge_columns(reference_columns[base_indices], column_count)
    probabilities = reference.sparse_matrix.select_rows(reference_rows)
    probabilities = probabilities.merge_columns(reference_base_indices, column_count)
    return observed_counts, probabilities.with_data(as_number_array(probabilities.data, False))


def _note_unreliable_tests(outcomes: _TestOutcomes, significance: float, context: Context) -> None:
    tests = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, GTest)}
    # A rejection is valid even with small counts, because its p-value was simulated.
    low_power_names = [
        name
        for name, test in tests.items()
        if has_small_expected_counts(test) and test.p_value > significance
    ]
    if low_power_names:
        context.note(
            f"low statistical power for {listed(low_power_names)}: over 20% of the cells have an "
            f"expected count below {MIN_EXPECTED_COUNT}, so a real difference may not be detected"
        )
    if approximate_names := [name for name, test in tests.items() if test.is_approximate]:
        context.note(
            f"{listed(approximate_names)} had too many transitions to simulate, "
            "so rare transitions may bias the p-value"
        )
