"""The sentences in the field `verdicts` of `solve: diagnose`. Golden files store this text."""

import math
from typing import NamedTuple

from markovkit.numerics.statistics.g_test import GTest

# The reasons why a test was not run.
NEEDS_SEQUENCES = "that takes sequences, not just counts"
NO_DEGREES_OF_FREEDOM = "the data offers nothing to compare"


class _Wording(NamedTuple):
    question: str
    not_rejected: str
    rejected: str


_WORDING_BY_TEST = {
    "independent": _Wording(
        "Independent?",
        "No sign that the next state depends on the current one",
        "No: the next state depends on the current one",
    ),
    "markov": _Wording(
        "Markov of order {order}?",
        "No sign that an earlier state matters",
        "No: an earlier state also bears on the next one",
    ),
    "same_over_time": _Wording(
        "The same over time?",
        "No sign that the probabilities change",
        "No: the probabilities differ between periods",
    ),
    "same_across_sequences": _Wording(
        "The same across sequences?",
        "No sign that earlier and later sequences differ",
        "No: earlier and later sequences differ",
    ),
    "fits": _Wording(
        "Fits the given matrix?",
        "No sign that the counts depart from it",
        "No: the counts depart from it",
    ),
}


def has_small_expected_counts(test: GTest) -> bool:
    """Return whether over 20% of the cells have an expected count below 5 (Cochran's rule)."""
    return test.small_cell_proportion > 0.2


def format_test_conclusion(
    test_name: str, outcome: GTest | str, significance: float, chain_order: int
) -> str:
    """Return a test's question and answer. `outcome` is its result, or why it was not run."""
    wording = _WORDING_BY_TEST[test_name]
    if isinstance(outcome, str):
        answer = f"Cannot tell: {outcome}"
    elif outcome.statistic == math.inf:
        answer = "No: the data has a move that the matrix rules out"
    else:
        decision = wording.not_rejected if outcome.p_value > significance else wording.rejected
        p_value_text = "p <= 0.001" if outcome.p_value <= 0.001 else f"p = {outcome.p_value:.3g}"
        answer = f"{decision} ({p_value_text})"
        if has_small_expected_counts(outcome):
            answer += ", though counts are thin"
    return f"{wording.question.format(order=chain_order)} {answer}."


def format_order_conclusion(
    best_order: int | None, chain_order: int, is_markov_rejected: bool
) -> str:
    """Return the sentence on order selection. `best_order` is None if no order was scored."""
    if best_order is None:
        answer = f"Cannot tell: {NEEDS_SEQUENCES}"
    else:
        answer = f"BIC prefers {best_order}"
        if is_markov_rejected and best_order <= chain_order:
            answer += ": a longer memory explains too little for its extra parameters"
    return f"Which order? {answer}."
