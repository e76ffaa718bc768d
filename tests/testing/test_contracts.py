"""Every installed component passes the contract checks, and each check detects its violation."""

import re
from pathlib import Path

import pytest

import markovkit as mk
from markovkit import testing
from markovkit.registry import get_default_registry
from markovkit.scenario.loader import list_bundled_scenarios

# Examples for the components that the bundled scenarios do not use, or use only in slow steps.
EXAMPLE_DIRECTORY = Path(__file__).parent / "contracts"


def select_checks():
    """Yield the checks on each component's first example, and the batch checks on every example."""
    sources = (EXAMPLE_DIRECTORY, *list_bundled_scenarios().values())
    first_examples = {}
    for plugin in dict.fromkeys(entry.plugin for entry in get_default_registry().entries):
        for check in testing.checks(*sources, plugin=plugin):
            if check.example is None:
                yield check
                continue
            key = (check.component, check.example.step.entry.cls)
            is_first_example = first_examples.setdefault(key, check.example) is check.example
            if is_first_example or check.name == "batch_matches_single_runs":
                yield check


@pytest.mark.parametrize("check", list(select_checks()), ids=str)
def test_installed_component_passes_contract_check(check):
    check()


def test_every_installed_plugin_loads():
    assert get_default_registry().load_errors == {}


VALID_PLUGIN = '''
import html, os, random
import attrs
import numpy as np
import markovkit as mk

@attrs.frozen
class Sample:
    values: np.ndarray

@attrs.frozen
class Total:
    total: float
    name: str = "all"

@attrs.frozen
class ConstantReader(mk.Reader[Sample]):
    """Three fixed values."""
    def read(self, context):
        return Sample(np.array([3.0, 1.0, 2.0]))

@attrs.frozen
class Sum(mk.Solver[Sample, Total]):
    """The scaled sum.

    Options:
        scale: A factor.
    """
    scale: float = 1

    def solve(self, sample, context):
        return Total(self.scale * sum(sample.values))

    def batch(self, sample, context, size):
        return {"total": 6 * self.scale}

class LineView(mk.View[Total]):
    """A horizontal line."""
    def text(self, result, width):
        return "-" * width

    def html(self, result):
        return html.escape(str(result.name))

class InlineExecutor(mk.Executor):
    """Runs items serially."""
    def map(self, function, items):
        return map(function, items)

markovkit_readers = mk.hookimpl(lambda: {"constant": ConstantReader})
markovkit_solvers = mk.hookimpl(lambda: {"sum": Sum})
markovkit_views = mk.hookimpl(lambda: {"line": LineView})
markovkit_executors = mk.hookimpl(lambda: {"inline": InlineExecutor})
'''
SCENARIO = "params: {k: 2}\nsteps: {data: {read: constant}, total: {solve: sum, scale: k}}"
# Without its closing parenthesis, so that a replacement can append an argument.
RETURN = "return Total(self.scale * sum(sample.values)"


def verify_plugin(write_file, source):
    testing.verify(write_file(SCENARIO), plugin="sums", plugins=[write_file(source, "sums.py")])


def test_valid_plugin_passes_all_checks(write_file):
    verify_plugin(write_file, VALID_PLUGIN)


@pytest.mark.parametrize(
    ("old", "new", "expected_failures"),
    [
        ('"""Three fixed values."""', "", "is_described"),
        ("@attrs.frozen\nclass Sum", "@attrs.define\nclass Sum", "is_frozen"),
        ("scale: A factor.", "", "options_are_documented"),
        ("A factor.", "A factor.\n        removed: No such field.", "options_are_documented"),
        (RETURN, f"{RETURN}, str(random.random())", "same_seed_same_result survives_a_worker"),
        (RETURN, f"sample.values.sort(); {RETURN}", "leaves_input_alone"),
        (RETURN, f"{RETURN}, [0] * 20 + [1j]", "result_fits_value_types"),
        (RETURN, f"{RETURN}, str(os.getpid())", "survives_a_worker"),
        ("6 * self.scale", "12 + 0 * self.scale", "batch_matches_single_runs"),
        ('"-" * width', '"-" * 70', "text_fits_the_width"),
        ("html.escape(str(result.name))", "result.name", "html_escapes_text"),
        ('return "-" * width', 'object.__setattr__(result, "total", 0)', "leaves_result_alone"),
        ("map(function, items)", "reversed([*map(function, items)])", "keeps_the_order"),
        ("map(function, items)", "iter(items)", "passes_errors_on"),
        ("View[Total]", "View[mk.Chain]", "has_an_example"),
        ('"sum": Sum', '"sum": Sum, "other": mk.Power', "has_an_example"),
    ],
)
def test_violation_fails_only_its_own_checks(write_file, old, new, expected_failures):
    assert old in VALID_PLUGIN
    with pytest.raises(testing.ContractError) as exception_info:
        verify_plugin(write_file, VALID_PLUGIN.replace(old, new))
    failed_checks = re.findall(r"^\w+: \w+, (\w+)", str(exception_info.value), re.MULTILINE)
    assert set(failed_checks) == set(expected_failures.split())


def test_example_from_python_call_passes_checks():
    example = testing.example(mk.Power(after=2), [[0.5, 0.5], [1, 0]])
    assert example.compute_result().matrix[0][0] == 0.75
    assert "survives_a_worker" in [check.name for check in testing.checks(example)]
    testing.verify(example)


@pytest.mark.parametrize(
    ("plugin", "expected_message"), [("txet", 'did you mean "text"'), (None, "nothing")]
)
def test_checks_raises_when_no_component_is_selected(plugin, expected_message):
    with pytest.raises(testing.ContractError, match=expected_message):
        testing.checks(plugin=plugin)
