"""Which steps of a sweep run as a batch, and what the other steps receive."""

import math
from fractions import Fraction

import attrs
import pytest
from pytest import approx

import markovkit as mk
from markovkit.scenario.decoders import scalars

TWO_STATES = """
    params: {p: 0.5}
    steps:
      chain: {estimate: given, transitions: {a: {a: rest, b: p}, b: {a: 0.25, b: rest}}}
      result: {solve: SOLVER}
      points:
        sweep: grid
        over: {p: {first: 0, last: 1, step: 1/40}}
        collect: {value: result.FIELD}
"""
P_VALUES = [Fraction(index, 40) for index in range(41)]


def test_batch_matches_closed_form_at_zero_and_one(run_scenario):
    scenario = TWO_STATES.replace("SOLVER", "hitting, target: b").replace("FIELD", "steps.a")
    results = run_scenario(scenario)
    assert results.diagnostics["points"].method == "batch"
    assert results["points"].table["value"] == approx([1 / p if p else math.inf for p in P_VALUES])


@pytest.mark.parametrize(
    ("solver", "field"), [("stationary", "distribution.b"), ("power, after: 2", "matrix.a.b")]
)
def test_workers_give_identical_table(run_scenario, solver, field):
    scenario = TWO_STATES.replace("SOLVER", solver).replace("FIELD", field)
    assert run_scenario(scenario, jobs=2)["points"].table == run_scenario(scenario)["points"].table


def test_solver_without_batch_takes_chains_from_one_batch(run_scenario, monkeypatch):
    monkeypatch.delattr(mk.Stationary, "batch")
    scenario = TWO_STATES.replace("SOLVER", "stationary").replace("FIELD", "distribution.b")
    build_counts = []
    estimate = mk.Given.estimate
    monkeypatch.setattr(
        mk.Given, "estimate", lambda *args: build_counts.append(1) or estimate(*args)
    )
    table = run_scenario(scenario, steps="points")["points"].table
    assert table["value"] == approx([p / (p + 0.25) for p in P_VALUES])
    assert len(build_counts) == 2  # p = 0 and p = 1 have their own sparsity patterns.


def test_constant_entries_are_decoded_once(run_scenario, monkeypatch):
    texts = []
    evaluate_node = scalars.evaluate_node
    monkeypatch.setattr(
        scalars,
        "evaluate_node",
        lambda node, scope: texts.append(node.text) or evaluate_node(node, scope),
    )
    scenario = TWO_STATES.replace("SOLVER", "stationary").replace("FIELD", "distribution.b")
    run_scenario("    exact: true" + scenario, steps="points")
    assert texts.count("0.25") == 2  # for validation, and at the first point
    assert texts.count("p") == 1 + len(P_VALUES)


def test_exact_sweep_keeps_fractions(run_scenario):
    scenario = TWO_STATES.replace("SOLVER", "stationary").replace("FIELD", "distribution.b")
    table = run_scenario("    exact: true" + scenario)["points"].table
    assert table["value"] == [p / (p + Fraction(1, 4)) for p in P_VALUES]


@attrs.frozen
class Leaving:
    probability: float


@attrs.frozen(kw_only=True)
class ReleasedProtocol(mk.Solver[mk.Chain, Leaving]):
    """A solver whose `batch` expects one chain."""

    def solve(self, chain, context):
        assert type(chain) is mk.Chain
        return Leaving(chain.probability("a", "b"))

    def batch(self, chain, context, size):
        return {"probability": self.solve(chain, context).probability}


@attrs.frozen(kw_only=True)
class StationarySubclass(mk.Stationary):
    """A subclass that inherits `batch`, but not the results that go with it."""

    def solve(self, chain, context):
        return attrs.evolve(super().solve(chain, context), distribution=chain.transitions["a"])


@pytest.mark.parametrize(
    ("solver_class", "field"),
    [(ReleasedProtocol, "probability"), (StationarySubclass, "distribution.b")],
)
def test_plugin_receives_single_chains_unless_it_opts_in(run_scenario, solver_class, field):
    class Plugin:
        __name__ = "custom"

        @mk.hookimpl
        def markovkit_solvers(self):
            return {"custom": solver_class}

    scenario = TWO_STATES.replace("SOLVER", "custom").replace("FIELD", field)
    table = run_scenario(scenario, plugins=[Plugin()])["points"].table
    assert table["value"] == [float(p) for p in P_VALUES]
