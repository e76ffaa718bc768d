"""Monte Carlo sweeps over small chains, compared with loops over QuantEcon and NumPy.

Each state has one drawn parameter, its probability of moving to the next state. A peer samples the
parameters, builds all the matrices in one vectorized step, and solves each in a loop. markovkit
also parses and validates the scenario and every matrix, and labels the result table.
"""

import tempfile
from functools import partial
from pathlib import Path

import attrs
import numpy as np
import quantecon
from timing import Row, compare_with_peer, time_function

import markovkit as mk

DRAW_COUNT = 10_000
SINGLE_POINT_COUNT = 2_000
STEP_COUNT = 50
DISCOUNT_FACTOR = 0.95
BACKGROUND_PROBABILITY = 0.02  # of each other transition, so that the matrix is dense


def build_scenario(state_count, solver, field, absorbing_count=0, draw_count=DRAW_COUNT):
    rows = [[BACKGROUND_PROBABILITY] * state_count for _ in range(state_count)]
    for index, row in enumerate(rows):
        row[index] = "rest"
        row[(index + 1) % state_count] = f"p{index}"
    drawn_count = state_count - absorbing_count
    rows[drawn_count:] = np.eye(state_count, dtype=int)[drawn_count:].tolist()
    names = [f"p{index}" for index in range(drawn_count)]
    distribution = {"beta": {"alpha": 20, "beta": 60}}
    return f"""
params: {{{", ".join(f"{name}: 0.25" for name in names)}}}
steps:
  chain: {{estimate: given, rows: {rows}}}
  result: {{solve: {solver}}}
  draws:
    sweep: draws
    count: {draw_count}
    over: {dict.fromkeys(names, distribution)!s}
    collect: {{value: result.{field}}}
"""


def build_matrices(parameters, state_count):
    """Return a matrix for each row of `parameters`. The states without a parameter absorb."""
    draw_count, drawn_count = parameters.shape
    states, drawn_states = np.arange(state_count), np.arange(drawn_count)
    matrices = np.full((draw_count, state_count, state_count), BACKGROUND_PROBABILITY)
    matrices[:, drawn_states, (drawn_states + 1) % state_count] = parameters
    matrices[:, drawn_count:] = 0
    matrices[:, states, states] = 0
    matrices[:, states, states] = 1 - matrices.sum(axis=2)
    return matrices


def solve_stationary(matrices):
    return [quantecon.MarkovChain(matrix).stationary_distributions[0, 0] for matrix in matrices]


def solve_hitting(matrices):
    identity, ones = np.eye(9), np.ones(9)
    return [np.linalg.solve(identity - matrix[:9, :9], ones)[0] for matrix in matrices]


def solve_absorption(matrices):
    identity = np.eye(8)
    return [np.linalg.solve(identity - matrix[:8, :8], matrix[:8, 8:])[0, 0] for matrix in matrices]


def solve_distribution(matrices):
    return [np.linalg.matrix_power(matrix, STEP_COUNT)[0, 0] for matrix in matrices]


def solve_rewards(matrices):
    identity, rewards = np.eye(10), np.arange(10.0)
    return [np.linalg.solve(identity - DISCOUNT_FACTOR * matrix, rewards)[0] for matrix in matrices]


REWARDS = f"rewards, by_state: {dict(enumerate(range(10)))}, discount_factor: {DISCOUNT_FACTOR}"
DISTRIBUTION = f"distribution, start: 0, after: {STEP_COUNT}"
# (states, absorbing states, solver, collected field, peer, peer's function, target ratio)
CASES = [
    (3, 0, "stationary", "distribution.0", "a QuantEcon loop", solve_stationary, 30),
    (10, 0, "stationary", "distribution.0", "a QuantEcon loop", solve_stationary, 15),
    (10, 0, "hitting, target: 9", "steps.0", "a NumPy loop", solve_hitting, 2),
    (10, 2, "absorption", "probabilities.0.8", "a NumPy loop", solve_absorption, 2),
    (10, 0, DISTRIBUTION, "distribution.0", "a NumPy loop", solve_distribution, 2),
    (10, 0, REWARDS, "value.0", "a NumPy loop", solve_rewards, 2),
]


@attrs.frozen
class TraceResult:
    trace: float


@attrs.frozen(kw_only=True)
class MatrixTrace(mk.Solver[mk.Chain, TraceResult]):
    """A solver without `batch` whose own cost is negligible."""

    def solve(self, chain, context):
        return TraceResult(float(chain.matrix.trace()))


class TracePlugin:
    __name__ = "trace"

    @mk.hookimpl
    def markovkit_solvers(self):
        return {"matrix_trace": MatrixTrace}


def run_peer(solve_matrices, state_count, drawn_count):
    parameters = np.random.default_rng(0).beta(20, 60, (DRAW_COUNT, drawn_count))
    return solve_matrices(build_matrices(parameters, state_count))


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "draws.yaml")
        for state_count, absorbing_count, solver, field, peer_name, solve, target_ratio in CASES:
            path.write_text(build_scenario(state_count, solver, field, absorbing_count))
            _, *parameters, values = mk.run(path)["draws"].table[:100].columns.values()
            expected_values = solve(build_matrices(np.transpose(parameters), state_count))
            np.testing.assert_allclose(values, expected_values, rtol=1e-11)
            yield compare_with_peer(
                f"{DRAW_COUNT:,} draws of `{solver.partition(',')[0]}`, {state_count} states",
                partial(mk.run, path),
                peer_name,
                partial(run_peer, solve, state_count, len(parameters)),
                target_ratio,
            )

        path.write_text(build_scenario(3, "matrix_trace", "trace", draw_count=SINGLE_POINT_COUNT))
        seconds = time_function(partial(mk.run, path, plugins=[TracePlugin()]))
        description = "a sweep point whose solver has no `batch`"
        yield Row(description, seconds / SINGLE_POINT_COUNT, "a budget of", 0.15e-3, 1)
