"""Tests of plugin loading, dispatch and error attribution."""

import json
from pathlib import Path

import attrs
import jsonschema
import pytest
import yaml

import markovkit as mk
from markovkit.scenario.loader import list_bundled_scenarios

PLUGIN_SOURCE = '''
import attrs
import markovkit as mk

@attrs.frozen
class SojournTime:
    days: float

@attrs.frozen
class Sojourn(mk.Solver[mk.Chain, SojournTime]):
    """Mean sojourn time in one state."""
    state: str

    def solve(self, chain: mk.Chain, context: mk.Context) -> SojournTime:
        return SojournTime(days=1 / (1 - chain.probability(self.state, self.state)))

@mk.hookimpl
def markovkit_solvers() -> dict[str, type]:
    return {"sojourn": Sojourn}
'''
SCENARIO = """\
steps:
  sky: {estimate: given, states: [sun, rain], rows: [[.75, .25], [.5, .5]]}
  stay: {solve: sojourn, state: sun}
"""


@pytest.fixture
def plugin_arguments(write_file):
    write_file(SCENARIO)
    return "--plugin", write_file(PLUGIN_SOURCE, "stays.py")


def test_local_plugin_supports_run_list_and_update(invoke_cli, plugin_arguments):
    assert "days: 4" in invoke_cli("run", "s.yaml", *plugin_arguments).output
    assert "Mean sojourn time in one state. [stays]" in invoke_cli(*plugin_arguments, "list").output
    assert "state (text; required)" in invoke_cli("list", "sojourn", *plugin_arguments).output
    invoke_cli("update", *plugin_arguments)
    assert json.loads(Path("golden/s.json").read_text())["results"]["stay"] == {"days": 4}


def test_schema_validates_core_and_plugin_options(invoke_cli, plugin_arguments):
    validator = jsonschema.Draft202012Validator(
        json.loads(invoke_cli("schema", *plugin_arguments).output)
    )
    validator.check_schema(validator.schema)
    for text in (SCENARIO, *(path.read_text() for path in list_bundled_scenarios().values())):
        validator.validate(json.loads(json.dumps(yaml.safe_load(text))))
    for old, new in (("state:", "stat:"), ("sojourn", "sojurn"), ("rows: [", "rows: [{a: 1}, ")):
        assert not validator.is_valid(yaml.safe_load(SCENARIO.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("import attrs", "import absent", "absent"),
        ("def markovkit_solvers", "def markovkit_solver", "markovkit_solver"),
        ("def solve", "def solv", 'does not implement the method "solve"'),
        ("@mk.hookimpl", "", "markovkit_solvers needs the decorator @markovkit.hookimpl"),
        ("[mk.Chain, SojournTime]", "", "as in class Sojourn(Solver[Chain, MyResult])"),
        (
            "[mk.Chain, SojournTime]",
            "[mk.Chain, 'SojournTime']",
            "a type argument of Sojourn must be a class",
        ),
        ("@attrs.frozen\nclass Sojourn", "class Sojourn", "attrs.frozen"),
    ],
)
def test_load_error_affects_only_scenarios_that_use_the_plugin(
    invoke_cli, write_file, plugin_arguments, old, new, expected_message
):
    write_file(PLUGIN_SOURCE.replace(old, new), "stays.py")
    assert invoke_cli("run", "mood", *plugin_arguments).exit_code == 0
    assert expected_message in " ".join(invoke_cli("list", *plugin_arguments).output.split())
    result = invoke_cli("run", "s.yaml", *plugin_arguments)
    assert result.exit_code == 2
    assert expected_message in result.output


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("state: str", "state: set[str]", "Sojourn.state: an option cannot have the type set[str]"),
        ("state: str", "state: bytes", "the type bytes; use str, bool"),
        ("state: str", "state: 'Absent'", 'stays.Sojourn.state: an annotation uses "Absent"'),
        ("state: str", "state = attrs.field()", "Sojourn.state: an option needs a type annotation"),
        (
            '."""\n    state: str',
            '.\n\n    Options:\n        state: Which.\n    """\n    state = "sun"',
            "Sojourn.state: an option needs a type annotation",
        ),
        ("days=1 /", "days=[{1}] or 1 /", 'from the plugin stays: "days[0]" has the type set'),
        (
            "return SojournTime(",
            "SojournTime(",
            "it returned None, but its class declares SojournTime",
        ),
        (
            "@attrs.frozen\nclass SojournTime:",
            "import dataclasses\n@dataclasses.dataclass\nclass SojournTime:",
            "its result has the type SojournTime; a result holds",
        ),
    ],
)
def test_invalid_component_definition_is_reported_at_the_step(
    invoke_cli, write_file, plugin_arguments, old, new, expected_message
):
    write_file(PLUGIN_SOURCE.replace(old, new), "stays.py")
    result = invoke_cli("run", "s.yaml", *plugin_arguments)
    assert result.exit_code == 2
    assert result.output.startswith("s.yaml:3:")
    assert expected_message in result.output


def test_exception_at_sweep_point_is_attributed_to_plugin(invoke_cli, write_file, plugin_arguments):
    sweep = "  all: {sweep: grid, over: {p: [0.5, 1]}, collect: {d: stay.days}}\nparams: {p: 0.5}"
    write_file(SCENARIO.replace(".75, .25", "p, rest") + sweep)
    assert invoke_cli("run", "s.yaml", *plugin_arguments).output.splitlines()[-3:] == [
        's.yaml:3:17: the step "stay" failed in "solve: sojourn", from the plugin stays',
        "at p = 1",
        's.yaml:4:16: while the step "all" was repeating it',
    ]


def test_exception_inside_core_component_is_attributed_to_plugin(
    invoke_cli, write_file, plugin_arguments
):
    write_file(PLUGIN_SOURCE.replace("1 / (", "1 / 0 / ("), "stays.py")
    write_file("""\
        steps:
          days: {read: sequences, items: [[sun, sun, rain, sun]]}
          sky: {estimate: mle}
          sure: {solve: intervals, result: {solve: sojourn, state: sun}}
        """)
    output = invoke_cli("run", "s.yaml", *plugin_arguments).output
    assert 'the step "sure" failed in "solve: sojourn", from the plugin stays' in output


def test_name_conflict_is_resolved_by_plugin_prefix(invoke_cli, write_file, plugin_arguments):
    arguments = (
        *plugin_arguments,
        "--plugin",
        write_file(PLUGIN_SOURCE.replace("1 / (", "2 / ("), "other.py"),
    )
    assert '"stays:sojourn", "other:sojourn"' in invoke_cli("run", "s.yaml", *arguments).output
    scenario_file = write_file(SCENARIO.replace("sojourn", "other:sojourn"))
    assert "days: 8" in invoke_cli("run", scenario_file, *arguments).output


def test_plugin_exception_exits_with_error_status(invoke_cli, write_file, plugin_arguments):
    write_file(SCENARIO.replace(".75, .25", "1, 0"))
    for command in ("run", "check"):
        result = invoke_cli(command, "s.yaml", *plugin_arguments)
        assert result.exit_code == 2
        assert "from the plugin stays" in result.output


@attrs.frozen
class Coin:
    heads: float

    def as_chain(self):
        return mk.Chain([[self.heads, 1 - self.heads]] * 2)


@attrs.frozen
class CoinEstimator(mk.Estimator[None, Coin]):
    heads: float

    def estimate(self, _, context):
        return Coin(self.heads)


@attrs.frozen
class CoinStationary(mk.Solver[Coin, float]):
    def solve(self, coin, context):
        return coin.heads


@attrs.frozen
class RepeatedSolver(mk.Solver[mk.Chain, list]):
    inner: mk.Solver[mk.Chain, object]

    def solve(self, chain, context):
        return context.map(lambda _: self.inner.solve(chain, context), range(2))


class CoinPlugin:
    @mk.hookimpl
    def markovkit_estimators(self):
        return {"coin": CoinEstimator}

    @mk.hookimpl
    def markovkit_solvers(self):
        return {"stationary": CoinStationary, "twice": RepeatedSolver}


def test_plugin_model_dispatches_to_plugin_solver_and_converts_for_core(run_scenario):
    results = run_scenario(
        """
        steps:
          coin: {estimate: coin, heads: 1/4}
          plugin: {solve: stationary}
          core: {solve: "markovkit:stationary"}
          both: {solve: twice, inner: {solve: power, after: 3}}
        """,
        plugins=[CoinPlugin()],
    )
    assert results["plugin"] == results["core"].distribution[0] == 0.25
    assert [power.matrix[0][0] for power in results["both"]] == [0.25, 0.25]


def test_api_accepts_and_validates_component_instances():
    chain = mk.estimate(CoinEstimator(heads=0.25))
    assert mk.solve(mk.Stationary(), chain).distribution[0] == 0.25
    assert mk.solve(RepeatedSolver(mk.Power(after=1)), chain)[1].matrix[0][1] == 0.75
    with pytest.raises(mk.InputError, match="after: expected at least 0"):
        mk.solve(mk.Power(after=-1), chain)
