"""Selects the contract checks for each component, and runs them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import attrs

from markovkit.component.base import COMPONENT_KINDS
from markovkit.component.protocols import SupportsBatch
from markovkit.errors import InputError, quoted, suggestion
from markovkit.registry import ComponentEntry, Registry
from markovkit.testing.class_checks import (
    has_an_example,
    is_described,
    is_frozen,
    options_are_documented,
    options_can_be_written,
)
from markovkit.testing.examples import ContractError, Example, load_examples
from markovkit.testing.executor_checks import keeps_the_order, passes_errors_on
from markovkit.testing.step_checks import (
    batch_matches_single_runs,
    leaves_input_alone,
    result_fits_value_types,
    same_seed_same_result,
    survives_a_worker,
)
from markovkit.testing.view_checks import (
    html_escapes_text,
    leaves_result_alone,
    text_fits_the_width,
)

_OPTION_CHECKS = (is_frozen, options_are_documented, options_can_be_written)
_STEP_CHECKS = (
    same_seed_same_result,
    leaves_input_alone,
    result_fits_value_types,
    survives_a_worker,
)
_VIEW_CHECKS = (text_fits_the_width, html_escapes_text, leaves_result_alone)
_EXECUTOR_CHECKS = (keeps_the_order, passes_errors_on)


@attrs.frozen(eq=False, repr=False)
class Check:
    """One contract check for one component. Calling it raises a `ContractError` if it fails."""

    _function: Callable[..., None]
    _arguments: tuple[object, ...]
    component: str  # For example, "solve: stationary".
    example: Example | None = None

    @property
    def name(self) -> str:
        return self._function.__name__

    def __call__(self) -> None:
        __tracebackhide__ = True
        try:
            self._function(*self._arguments)
        except (ContractError, InputError) as error:
            raise ContractError(f"{self}: {error}") from error.__cause__
        except Exception as error:
            raise ContractError(f"{self}: {type(error).__name__}: {error}") from error

    def __repr__(self) -> str:
        example_suffix = f" ({self.example})" if self.example else ""
        return f"{self.component}, {self.name}{example_suffix}"


def checks(
    *sources: str | Path | Example, plugin: str | None = None, plugins: Iterable[object] = ()
) -> list[Check]:
    """Return the contract checks, without running them.

    Args:
        sources: Scenarios, directories of scenarios, and examples.
        plugin: The plugin whose components are checked. A component without an example fails.
            By default, the components that `sources` use are checked.
        plugins: Local files or modules to load, as for `markovkit.run`.
    """
    __tracebackhide__ = True
    registry = Registry(plugins)
    if plugin in registry.load_errors:
        raise ContractError(
            f"the plugin {quoted(plugin)} failed to load: {registry.load_errors[plugin]}"
        )
    examples: list[Example] = []
    for source in sources:
        examples += [source] if isinstance(source, Example) else load_examples(source, registry)
    if plugin is None:
        entries_by_class = {example.step.entry.cls: example.step.entry for example in examples}
        entries = list(entries_by_class.values())
        if not entries:
            raise ContractError(
                "there is nothing to check; pass a scenario, an example or a plugin"
            )
    else:
        entries = [entry for entry in registry.entries if entry.plugin == plugin]
        if not entries:
            hint = suggestion(plugin, dict.fromkeys(entry.plugin for entry in registry.entries))
            raise ContractError(f"the plugin {quoted(plugin)} is not installed{hint}")
    return [check for entry in entries for check in _generate_checks(entry, examples, registry)]


def _generate_checks(
    entry: ComponentEntry, examples: Sequence[Example], registry: Registry
) -> Iterator[Check]:
    component = str(entry)
    yield Check(is_described, (entry,), component)
    if entry.verb in COMPONENT_KINDS:
        yield from (Check(function, (entry,), component) for function in _OPTION_CHECKS)
    if entry.verb == "executor":
        yield from (Check(function, (entry, registry), component) for function in _EXECUTOR_CHECKS)
        return
    if entry.verb == "view":
        example_checks = list(_generate_view_checks(entry, examples))
    else:
        example_checks = list(_generate_step_checks(entry, examples))
    yield from example_checks or [Check(has_an_example, (entry,), component)]


def _generate_view_checks(entry: ComponentEntry, examples: Sequence[Example]) -> Iterator[Check]:
    for example in examples:
        if issubclass(example.step.entry.result_type, entry.input_types):
            for function in _VIEW_CHECKS:
                yield Check(function, (entry, example), str(entry), example)


def _generate_step_checks(entry: ComponentEntry, examples: Sequence[Example]) -> Iterator[Check]:
    functions = list(_STEP_CHECKS)
    if issubclass(entry.cls, SupportsBatch):
        functions.append(batch_matches_single_runs)
    for example in examples:
        if example.step.entry.cls is entry.cls:
            for function in functions:
                yield Check(function, (example,), str(entry), example)


def verify(
    *sources: str | Path | Example, plugin: str | None = None, plugins: Iterable[object] = ()
) -> None:
    """Run all `checks`, and raise one `ContractError` with a line for each failure."""
    failures = []
    for check in checks(*sources, plugin=plugin, plugins=plugins):
        try:
            check()
        except ContractError as error:
            failures.append(str(error))
    if failures:
        raise ContractError("\n".join(failures))
