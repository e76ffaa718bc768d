"""Within-cycle corrections. They change totals by several percent, so there is no default."""

from fractions import Fraction
from typing import Annotated, Literal

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_cohort.time_varying_inputs import InputEvaluator

# The fraction of a cycle that is counted before its transition.
_START_FRACTIONS = {"start": Fraction(1), "end": Fraction(0), "half-cycle": Fraction(1, 2)}


@attrs.frozen
class Weights:
    """A weight for each row of the cohort trace, from row 0.

    Options:
        weights: A formula of "cycle", or a list.
    """

    weights: Annotated[mk.Formula, mk.Variables("cycle")] | list[mk.Number]


CycleCorrection = Literal["start", "end", "half-cycle"] | Weights


def describe_correction(correction: CycleCorrection) -> str:
    """Return the text of the result field `counting`."""
    if not isinstance(correction, Weights):
        return correction
    if isinstance(correction.weights, mk.Formula):
        return f"weights {correction.weights}"
    if any(isinstance(weight, np.ndarray) for weight in correction.weights):
        raise mk.Unbatchable
    return "weights " + ", ".join(f"{float(weight):.6g}" for weight in correction.weights)


def get_start_fraction(correction: CycleCorrection, evaluator: InputEvaluator) -> Array:
    """Return the fraction of a reward that is discounted from its cycle's start, not its end."""
    fraction = 0 if isinstance(correction, Weights) else _START_FRACTIONS[correction]
    return evaluator.as_array(fraction)


def compute_cycle_weights(
    correction: CycleCorrection, evaluator: InputEvaluator
) -> tuple[Array, Array]:
    """Return the weights of the cohort at the start and at the end of each current cycle."""
    if not isinstance(correction, Weights):
        start_fraction = get_start_fraction(correction, evaluator)
        return start_fraction, 1 - start_fraction
    cycles = evaluator.cycles
    trace_rows = np.concatenate([np.zeros_like(cycles[:1]), cycles])
    with mk.blame("counting", "weights"):
        if isinstance(correction.weights, mk.Formula):
            weights = evaluator.as_array(correction.weights(cycle=trace_rows))
        else:
            weights = evaluator.as_array(correction.weights)[trace_rows.astype(int)]
        if not ((weights >= 0) & (weights < np.inf)).all():
            raise mk.InputError("each weight must be finite and non-negative")
    weights = weights + np.zeros_like(trace_rows)  # Broadcast a constant formula to every row.
    # Row 0 is the start of cycle 1. Every other row t is counted as the end of cycle t.
    return weights[:1] * (cycles == 1), weights[1:]
