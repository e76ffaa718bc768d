"""Probabilistic sensitivity analysis of a cohort model, compared with a plain NumPy loop.

Both sides sample the parameters, build each transition matrix and discount two rewards over 75
cycles. markovkit also parses and validates the scenario, and labels the result table.
"""

import tempfile
from pathlib import Path

import numpy as np
from timing import compare_with_peer

import markovkit as mk

DRAW_COUNT = 10_000
CYCLE_COUNT = 75
SCENARIO = f"""
params: {{sick: 0.15, well: 0.5, worse: 0.105, die: 0.002, care: 4000, quality: 0.75}}
steps:
  people:
    solve: cohort
    transitions:
      H: {{H: rest, S1: exp(-die) * (1 - exp(-sick)), D: 1 - exp(-die)}}
      S1:
        H: exp(-3 * die) * (1 - exp(-well))
        S1: rest
        S2: exp(-3 * die) * (1 - exp(-worse))
        D: 1 - exp(-3 * die)
      S2: {{S2: exp(-10 * die), D: rest}}
      D: {{D: 1}}
    start: H
    cycles: {CYCLE_COUNT}
    counting: half-cycle
    rewards:
      cost: {{H: 2000, S1: care, S2: 15000}}
      effect: {{H: 1, S1: quality, S2: 0.5}}
    discount_rate: 3%
  draws:
    sweep: draws
    count: {DRAW_COUNT}
    over:
      sick: {{gamma: {{shape: 30, rate: 200}}}}
      well: {{gamma: {{shape: 60, rate: 120}}}}
      worse: {{gamma: {{shape: 84, rate: 800}}}}
      die: {{gamma: {{shape: 20, rate: 10000}}}}
      care: {{gamma: {{shape: 177.8, scale: 22.5}}}}
      quality: {{beta: {{alpha: 130, beta: 45}}}}
    collect: {{cost: people.totals.cost, effect: people.totals.effect}}
"""


def sample_parameters():
    rng = np.random.default_rng(0)
    gamma_parameters = (30, 1 / 200), (60, 1 / 120), (84, 1 / 800), (20, 1e-4), (177.8, 22.5)
    gamma_draws = [rng.gamma(shape, scale, DRAW_COUNT) for shape, scale in gamma_parameters]
    return [*gamma_draws, rng.beta(130, 45, DRAW_COUNT)]


def compute_totals_with_numpy(parameter_columns):
    """Return the discounted cost and effect of each draw, with a half-cycle correction."""
    cycle_weights = 1.03 ** -np.arange(CYCLE_COUNT + 1)
    cycle_weights[[0, -1]] /= 2
    totals = np.empty((DRAW_COUNT, 2))
    trace = np.zeros((CYCLE_COUNT + 1, 4))
    trace[0, 0] = 1
    draws = zip(*parameter_columns, strict=True)
    for draw_index, (sick, well, worse, die, care, quality) in enumerate(draws):
        survive_h, survive_s1, survive_s2, no_onset, no_recovery, no_progression = np.exp(
            [-die, -3 * die, -10 * die, -sick, -well, -worse]
        )
        matrix = np.array(
            [
                [survive_h * no_onset, survive_h * (1 - no_onset), 0, 1 - survive_h],
                [
                    survive_s1 * (1 - no_recovery),
                    survive_s1 * (no_recovery + no_progression - 1),
                    survive_s1 * (1 - no_progression),
                    1 - survive_s1,
                ],
                [0, 0, survive_s2, 1 - survive_s2],
                [0, 0, 0, 1],
            ]
        )
        for cycle in range(CYCLE_COUNT):
            np.dot(trace[cycle], matrix, out=trace[cycle + 1])
        rewards = [[2000, 1], [care, quality], [15000, 0.5], [0, 0]]
        totals[draw_index] = cycle_weights @ trace @ rewards
    return totals


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "draws.yaml")
        path.write_text(SCENARIO)
        _, *parameter_columns, costs, effects = mk.run(path)["draws"].table.columns.values()
        expected_totals = compute_totals_with_numpy(parameter_columns)
        np.testing.assert_allclose(np.transpose([costs, effects]), expected_totals, rtol=1e-12)
        yield compare_with_peer(
            "10,000 draws of a 4-state, 75-cycle cohort",
            lambda: mk.run(path),
            "a NumPy loop",
            lambda: compute_totals_with_numpy(sample_parameters()),
            5,
        )
