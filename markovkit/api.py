"""The Python API. Its functions take the same component names and options as scenario steps."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, overload, runtime_checkable

import attrs

from markovkit.component.base import Estimator, Reader, Sampler, Solver, StateSpace
from markovkit.data.notebook_display import register_notebook_type
from markovkit.data.states import States
from markovkit.errors import InputError, emit_note
from markovkit.golden.check import CheckResult, check_scenarios
from markovkit.models.discrete_chain import Chain
from markovkit.registry import Registry, get_default_registry
from markovkit.runner.assertions import ExpectationError
from markovkit.runner.executor_factory import open_executor
from markovkit.runner.python_call import run_call
from markovkit.runner.run import Results, run_plan
from markovkit.scenario.loader import load_scenario, resolve_scenario_path


@runtime_checkable
class _DataFrame(Protocol):
    """A data frame of any library."""

    @property
    def columns(self) -> object: ...


def _run_step(verb: str, component: object, step_input: object, options: dict[str, object]) -> Any:
    """Run `component` as a one-step plan, emit its notes as warnings, and return its result."""
    exact = bool(options.pop("exact", False))
    if exact and verb == "solve" and _is_nested_list(step_input):
        step_input = estimate("given", rows=step_input, exact=True)
    elif exact and isinstance(step_input, Chain) and not step_input.exact:
        raise InputError(
            "this chain has float probabilities",
            hint="pass exact=True where it is created, or use Fractions",
        )
    result, notes = run_call(verb, component, step_input, options, exact)
    if attrs.has(type(result)):
        register_notebook_type(type(result))
    for note in notes:
        emit_note(note)
    return result


def _is_nested_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], list)


def space(component: str | StateSpace, /, **options: object) -> States:
    """Build a state space, as in `space("range", last=100)`."""
    states: States = _run_step("space", component, None, options)
    return states


@overload
def read[T](component: Reader[T], source: object = None, /, **options: object) -> T: ...
@overload
def read(component: str, source: object = None, /, **options: object) -> Any: ...
def read(component: object, source: object = None, /, **options: object) -> object:
    """Read data, as in `read("table", "days.csv", state="weather")`.

    `source` is a file path or a data frame.
    """
    if source is not None:
        option_name = "frame" if isinstance(source, _DataFrame) else "path"
        options = {option_name: source} | options
    return _run_step("read", component, None, options)


@overload
def estimate[T](component: Estimator[Any, T], data: object = None, /, **options: object) -> T: ...
@overload
def estimate(component: str, data: object = None, /, **options: object) -> Any: ...
def estimate(component: object, data: object = None, /, **options: object) -> object:
    """Estimate a model from `data`, as in `estimate("mle", sequences, order=2)`.

    With `exact=True`, the probabilities are fractions.
    """
    return _run_step("estimate", component, data, options)


@overload
def solve[T](component: Solver[Any, T], model: object = None, /, **options: object) -> T: ...
@overload
def solve(component: str, model: object = None, /, **options: object) -> Any: ...
def solve(component: object, model: object = None, /, **options: object) -> object:
    """Compute a result from `model`, as in `solve("stationary", chain).distribution`."""
    return _run_step("solve", component, model, options)


@overload
def sample[T](component: Sampler[Any, T], model: object = None, /, **options: object) -> T: ...
@overload
def sample(component: str, model: object = None, /, **options: object) -> Any: ...
def sample(component: object, model: object = None, /, **options: object) -> object:
    """Sample from `model`, as in `sample("paths", chain, seed=1, start=0, length=9).paths`.

    `seed` defaults to 0, so identical calls return identical results.
    """
    return _run_step("sample", component, model, options)


def run(
    scenario: str | Path,
    *,
    params: Mapping[str, object] | None = None,
    seed: int | None = None,
    steps: str | Iterable[str] = (),
    plugins: Iterable[object] = (),
    download: bool = False,
    jobs: int | None = None,
    executor: str | None = None,
    scheduler: str | None = None,
) -> Results:
    """Run a scenario and return the result of each step, by name.

    Args:
        scenario: The path of a scenario file, or the name of a bundled scenario.
        params: Values that override the scenario's parameters.
        seed: A seed that overrides the scenario's seed.
        steps: The steps to run, with their dependencies. The default is all steps.
        plugins: Python files, or modules with hooks, in addition to installed plugins.
        download: Whether to download remote files that have no local copy.
        jobs: The number of workers for sweeps, as with `--jobs`.
        executor: The name of the executor for sweeps, as with `--executor`.
        scheduler: The address of the executor's scheduler, as with `--scheduler`.

    Raises:
        InputError: The scenario or its data is invalid.
        ExpectationError: An `expect` assertion failed.
    """
    plan = load_scenario(resolve_scenario_path(scenario), _load_registry(plugins), download)
    step_names = [steps] if isinstance(steps, str) else list(steps)
    with open_executor(plan.registry, jobs, executor, scheduler) as sweep_executor:
        results = run_plan(
            plan, params=params, seed=seed, steps=step_names, executor=sweep_executor
        )
    if results.assertion_failures:
        raise ExpectationError("\n".join(results.assertion_failures))
    for name, diagnostics in results.diagnostics.items():
        for note in diagnostics.notes:
            emit_note(f"{name}: {note}")
    return results


def check(
    path: str | Path,
    *,
    update: bool = False,
    force: bool = False,
    plugins: Iterable[object] = (),
    download: bool = False,
) -> list[CheckResult]:
    """Compare the scenario at `path`, or each one in that directory, with its golden file.

    With `update`, changed results are written to the golden files. Any other file at such a path
    is replaced only with `force`. `plugins` and `download` are as in `run`.
    """
    registry = _load_registry(plugins)

    def run_scenario(scenario_file: Path) -> Results:
        return run_plan(load_scenario(scenario_file, registry, download))

    return list(check_scenarios([str(path)], run_scenario, update, force=force))


def _load_registry(plugins: Iterable[object]) -> Registry:
    plugins = [plugins] if isinstance(plugins, str | Path) else list(plugins)
    return Registry(plugins) if plugins else get_default_registry()
