"""Memoized evaluation of a plan's steps for one set of parameter values."""

import time
from collections.abc import Mapping
from typing import Any

import attrs

from markovkit.component.base import Executor, Sweep
from markovkit.component.option_types import ResultPath
from markovkit.component.protocols import has_batch_form, takes_batched_input
from markovkit.component.result_access import describe_type, resolve_result_path
from markovkit.component.vectorization import Unbatchable, is_batched_value
from markovkit.errors import InputError, UnknownStateError, capture_notes
from markovkit.executors.serial import Serial
from markovkit.models.conversions import convert_value, is_convertible
from markovkit.numerics.random.splitmix64 import Stream
from markovkit.registry import CORE_PLUGIN
from markovkit.runner.batch_result import BatchResult
from markovkit.runner.component_errors import attribute_exception, validate_result_types
from markovkit.runner.step_context import Diagnostics, ProgressCallback, StepContext
from markovkit.scenario import dispatch
from markovkit.scenario.decode_cache import DecodeCache
from markovkit.scenario.decoders import build_decoder
from markovkit.scenario.nodes import Node, ScalarNode, find_location
from markovkit.scenario.plan import ConstantInput, Plan, ResultReference, Step
from markovkit.scenario.plan_builder import Seed
from markovkit.scenario.scope import Scope
lazy from markovkit.models.model_batch import ModelBatch
lazy from markovkit.runner.sweep_execution import run_sweep

_VERBS_WITHOUT_INPUT = ("space", "read")


@attrs.define(eq=False)
class PlanEvaluator:
    """Runs the steps of `plan` on demand, each at most once.

    Attributes:
        overrides: Parameter values that replace the plan's. In a batch, some are arrays.
        results: The result of each step that has run, by name.
        batch_size: The number of sweep points, if some of `overrides` are arrays.
        validate_results: Whether to check plugins' result types. It is false for results that
            only a sweep collects.
        decode_cache: The options that the points of a sweep share, or None outside a sweep.
        params: The value of every parameter, after `overrides`.
    """

    plan: Plan
    overrides: Mapping[str, object] = attrs.Factory(dict)
    executor: Executor = attrs.Factory(Serial)
    progress: ProgressCallback | None = None
    results: dict[str, object] = attrs.Factory(dict)
    diagnostics: dict[str, Diagnostics] = attrs.Factory(dict)
    batch_size: int = 1
    validate_results: bool = True
    decode_cache: DecodeCache | None = None
    params: Mapping[str, Any] = attrs.field(init=False)
    _batched_params: frozenset[str] = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.params = self.plan.params.apply_overrides(self.overrides)
        self._batched_params = frozenset(
            name for name, value in self.overrides.items() if is_batched_value(value)
        )

    def copy_with_results(self, results: dict[str, object]) -> PlanEvaluator:
        """Return a picklable copy that has only `results`, and no executor or progress callback."""
        return PlanEvaluator(
            self.plan,
            self.overrides,
            results=results,
            batch_size=self.batch_size,
            validate_results=False,
            decode_cache=DecodeCache(),
        )

    def copy_with_params(
        self, params: Mapping[str, object], batch_size: int | None = None
    ) -> PlanEvaluator:
        """Return a copy with new values for `params`, on which no cached result may depend."""
        return PlanEvaluator(
            self.plan,
            {**self.overrides, **params},
            results=dict(self.results),
            batch_size=batch_size or self.batch_size,
            validate_results=False,
            decode_cache=self.decode_cache,
        )

    def evaluate_step(self, step_name: str) -> Any:
        """Return the result of a step, first running it and its dependencies if necessary."""
        if step_name not in self.results:
            for step in self._list_pending_steps(step_name):
                self._run_step(step)
        return self.results[step_name]

    def resolve_link(self, link: ResultReference) -> object:
        """Return the result, or the part of a result, that `link` refers to."""
        return resolve_result_path(self.evaluate_step(link.step), link.parts)

    def resolve_input(self, link: ResultReference, expected_type: type) -> object:
        """Return the value of `link`, converted to `expected_type`."""
        result = self.evaluate_step(link.step)
        if type(result) is expected_type and not link.parts:
            return result
        if isinstance(result, BatchResult):
            batch = result.value
            if link.parts or not isinstance(batch, ModelBatch):
                raise Unbatchable
            if not isinstance(batch.template, expected_type):
                raise Unbatchable
            return batch
        value = self.resolve_link(link)
        if not is_convertible(type(value), expected_type):
            raise InputError(
                f"expected {describe_type(expected_type)}, not {describe_type(type(value))}"
            )
        return convert_value(value, expected_type)

    def _list_pending_steps(self, step_name: str) -> list[Step]:
        """Return the step and its dependencies that have not run, in topological order."""
        steps = self.plan.steps
        pending_steps: dict[str, Step] = {}
        stack = [(step_name, False)]
        while stack:
            name, is_expanded = stack.pop()
            if is_expanded:
                pending_steps[name] = steps[name]
            elif name not in pending_steps and name not in self.results:
                stack.append((name, True))
                stack.extend(
                    (dependency, False) for dependency in reversed(steps[name].dependencies)
                )
        return list(pending_steps.values())

    def _run_step(self, step: Step) -> None:
        start_time = time.perf_counter()
        seed = self.plan.seed
        if step.seed is not None:
            seed = build_decoder(Seed).decode_node(step.seed, _RuntimeScope(self, step))
        stream = Stream.from_seed(seed, step.stream_name)
        context = StepContext(step.name, stream, self.plan.exact, self.executor, self.progress)
        context.progress(0, 0)
        try:
            with capture_notes(context.note):
                self.results[step.name] = self._call_component(step, context)
            if (
                self.validate_results
                and self.plan.path
                and not step.is_inline
                and step.entry.plugin != CORE_PLUGIN
            ):
                validate_result_types(self.results[step.name], step)
        except InputError as error:
            self._annotate_errors(error, step)
            raise
        except Unbatchable:
            raise
        except MemoryError:
            raise step.options.make_error("this step ran out of memory") from None
        except Exception as error:
            attribute_exception(error, step, self.plan.registry)
            raise
        # An inline step is not reported, so the step that contains it takes over its notes.
        for name in step.dependencies:
            if self.plan.steps[name].is_inline and name in self.diagnostics:
                context.diagnostics.add_notes(self.diagnostics[name].notes)
        context.diagnostics.seconds = time.perf_counter() - start_time
        self.diagnostics[step.name] = context.diagnostics

    def _call_component(self, step: Step, context: StepContext) -> object:
        is_batched = self._is_batched(step)
        if is_batched and not self._can_batch(step):
            raise Unbatchable
        component = step.component
        if component is None or not step.direct_params.isdisjoint(self.overrides):
            component = dispatch.build_component(
                step.entry, step.options, _RuntimeScope(self, step)
            )
        if isinstance(component, Sweep):
            outer_batch_size = self.batch_size if is_batched else None
            return run_sweep(self, component, step, context, outer_batch_size)
        inputs = self._resolve_inputs(step)
        if is_batched:
            return BatchResult(component.batch(*inputs, context, self.batch_size), self.batch_size)
        return getattr(component, component.method)(*inputs, context)

    def _resolve_inputs(self, step: Step) -> list[object]:
        """Return the arguments that precede the context in the call of the step's component."""
        if isinstance(step.input, ResultReference):
            return [self.resolve_input(step.input, step.input_type)]
        if step.entry.verb in _VERBS_WITHOUT_INPUT:
            return []
        return [step.input.value if isinstance(step.input, ConstantInput) else None]

    def _is_batched(self, step: Step) -> bool:
        return not self._batched_params.isdisjoint(step.transitive_params)

    def _can_batch(self, step: Step) -> bool:
        steps = self.plan.steps
        component_class = step.entry.cls
        if any(self._is_batched(steps[link.step]) for link in step.references.values()):
            return False
        if any(self._is_batched(steps[name]) for name in step.dependencies):
            return takes_batched_input(component_class) and has_batch_form(component_class)
        if issubclass(component_class, Sweep):
            return component_class.takes_arrays or self._batched_params.isdisjoint(
                step.direct_params
            )
        return has_batch_form(component_class)

    def _annotate_errors(self, error_group: InputError, step: Step) -> None:
        """Set each error's source location, and add a hint if an unknown state is a parameter."""
        for error in error_group.errors:
            if error.location is None and self.plan.path is not None:
                error.location = find_location(step.options, error.option_path)
            if isinstance(error, UnknownStateError) and error.label in self.params:
                error.hint = f'to use the parameter "{error.label}", write ${error.label}'


class _RuntimeScope(Scope):
    """The scope for decoding a step's options at run time, when references can be resolved."""

    def __init__(self, evaluator: PlanEvaluator, step: Step) -> None:
        super().__init__(evaluator.params, evaluator.plan.files)
        self._evaluator = evaluator
        self._links = step.references
        self._result_paths = step.result_paths
        # Decoding a sweep's options has the side effect of selecting the swept parameter.
        if evaluator.decode_cache is not None and step.entry.verb != "sweep":
            overridden_names = frozenset(evaluator.overrides)
            self.constant_values = evaluator.decode_cache.setdefault(overridden_names, {})
            self.varying_params = evaluator.plan.params.find_dependents(overridden_names)

    def is_step_reference(self, node: Node) -> bool:
        return isinstance(node, ScalarNode) and node.location in self._links

    def resolve_reference(self, node: Node, expected_type: type) -> object:
        self.varying_count += 1
        return self._evaluator.resolve_input(self._links[node.location], expected_type)

    def decode_result_path(self, node: ScalarNode) -> ResultPath:
        return self._result_paths[node.text]

    def decode_component(self, node: Node, annotation: object) -> object:
        return dispatch.build_inline_component(
            node, annotation, self._evaluator.plan.registry, self
        )
