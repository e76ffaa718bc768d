"""Validation of each step, and resolution of its dependencies on earlier steps."""

from collections.abc import Iterable
from types import NoneType
from typing import Annotated, NamedTuple

import attrs

from markovkit.component.option_types import Bounds, ResultPath
from markovkit.component.result_access import describe_type
from markovkit.errors import (
    ErrorCollector,
    InputError,
    InputErrorGroup,
    attach_location,
    listed,
    quoted,
    suggest_choice,
)
from markovkit.models.conversions import is_convertible
from markovkit.registry import RESERVED_STEP_KEYS, ComponentEntry, Registry, select_entry
from markovkit.scenario.assertion_parser import parse_assertions, parse_golden_tolerance
from markovkit.scenario.decoders import build_decoder
from markovkit.scenario.decoders.references import convert_python_value, is_inline_step
from markovkit.scenario.dispatch import (
    accepts_input,
    build_component,
    build_inline_component,
    describe_input_types,
    match_input,
    parse_call,
)
from markovkit.scenario.nodes import Node, NodeLocation, PythonValueNode, ScalarNode
from markovkit.scenario.params import Params
from markovkit.scenario.plan import Assertion, ConstantInput, ResultReference, Step, Tolerance
from markovkit.scenario.result_paths import get_path_root, infer_path_type, parse_result_path
from markovkit.scenario.scope import FileAccess, Scope, Unresolved
lazy from markovkit.scenario.result_expressions import decode_collected_value

MAX_STEPS = 10_000
Seed = Annotated[int, Bounds(-(2**64), 2**64)]
SEED_DECODER = build_decoder(Seed)


class PlanBuilder:
    """Accumulates the steps of a plan.

    Args:
        declared_names: All step names in the scenario, to report a forward reference as such.
    """

    def __init__(
        self,
        registry: Registry,
        params: Params,
        files: FileAccess,
        declared_names: Iterable[str] = (),
    ) -> None:
        self.registry = registry
        self.params = params
        self.files = files
        self.declared_names = set(declared_names)
        self.steps: dict[str, Step] = {}
        # For named steps only. The type is `Unresolved` if an error left the component unknown.
        self.result_types: dict[str, type] = {}

    def add_step(self, name: str, node: Node) -> None:
        """Validate the step `node`, and add it after any inline steps that it contains."""
        scope = _StepScope(self, name, seed=None, stream_name=name)
        try:
            scope.add_step(node, is_inline=False)
        finally:
            self.result_types[name] = scope.result_type


class _ResolvedInput(NamedTuple):
    """The entry selected for a step, with the source and declared type of its input."""

    entry: ComponentEntry
    source: ResultReference | ConstantInput | None = None
    input_type: type = NoneType


class _StepScope(Scope):
    """The scope of one step during validation. It records references without resolving them."""

    def __init__(
        self, builder: PlanBuilder, name: str, seed: Node | None, stream_name: str
    ) -> None:
        super().__init__(builder.params.values, builder.files)
        self.result_type: type = Unresolved
        self._builder = builder
        self._name = name
        self._seed = seed
        self._stream_name = stream_name
        self._references: dict[NodeLocation, ResultReference] = {}
        self._dependencies: dict[str, None] = {}  # an ordered set, as is the next
        self._collected_steps: dict[str, None] = {}
        self._inline_step_count = 0
        self._result_paths: dict[str, ResultPath] = {}
        self._is_sweep = False

    def add_step(self, node: Node, is_inline: bool) -> None:
        """Validate `node` and add it to the plan, or raise all its errors together."""
        if len(self._builder.steps) >= MAX_STEPS:
            raise node.make_error(f"a scenario has at most {MAX_STEPS:,} steps")
        call = parse_call(node, self._builder.registry)
        arguments = call.arguments.to_dict()
        errors = ErrorCollector()
        if "seed" in arguments:
            self._seed = arguments["seed"]
            self._stream_name = ""
        if self._seed is not None:
            with errors.collect_errors():  # Decoding validates it and records its parameters.
                SEED_DECODER.decode_node(self._seed, self)

        resolved_input = _ResolvedInput(call.candidates[0])
        with errors.collect_errors(), attach_location(call.location):
            resolved_input = self._resolve_input(call.candidates, arguments)
        entry = resolved_input.entry
        self.result_type = entry.result_type
        self._is_sweep = entry.verb == "sweep"
        options = call.arguments.exclude_keys(RESERVED_STEP_KEYS)
        component = None
        with errors.collect_errors():
            component = build_component(entry, options, self)

        # Read these before parsing `expect`, whose references do not affect the step's result.
        direct_params = self._builder.params.find_dependencies(self.used_params)
        transitive_params = self._find_transitive_params()
        collected_steps = tuple(self._collected_steps)

        if is_inline:
            _reject_assertion_keys(arguments, errors)
        assertions: tuple[Assertion, ...] = ()
        assertion_params: frozenset[str] = frozenset()
        if "expect" in arguments:
            with errors.collect_errors():
                assertions = parse_assertions(arguments["expect"], entry.result_type, self)
                assertion_params = self._find_transitive_params()
        golden_tolerance: Tolerance | None = Tolerance()
        if "golden" in arguments:
            with errors.collect_errors():
                golden_tolerance = parse_golden_tolerance(arguments["golden"], self)
        errors.raise_errors()

        self._builder.steps[self._name] = Step(
            name=self._name,
            entry=entry,
            options=attrs.evolve(options, location=call.location),
            component=None if isinstance(component, Unresolved) else component,
            input=resolved_input.source,
            input_type=resolved_input.input_type,
            references=self._references,
            result_paths=self._result_paths,
            dependencies=tuple(self._dependencies),
            collected_steps=collected_steps,
            direct_params=direct_params,
            transitive_params=transitive_params,
            fixed_params=frozenset(
                param.name for param in self.swept_params if not param.is_relative
            ),
            seed=self._seed,
            stream_name=self._stream_name,
            is_inline=is_inline,
            reads_files=self.uses_files or entry.verb == "read",
            assertions=assertions,
            assertion_params=assertion_params,
            golden_tolerance=golden_tolerance,
        )

    def _find_transitive_params(self) -> frozenset[str]:
        """Return the parameters used so far, including those of the referenced steps."""
        steps = self._builder.steps
        upstream_names = self._dependencies | self._collected_steps
        upstream_params = (
            steps[name].transitive_params for name in upstream_names if name in steps
        )
        return self._builder.params.find_dependencies(self.used_params).union(*upstream_params)

    def _resolve_input(
        self, candidates: list[ComponentEntry], arguments: dict[str, Node]
    ) -> _ResolvedInput:
        input_node = arguments.get("of")
        replacements = [
            (entry, option)
            for entry in candidates
            for option in entry.instead_of_input
            if option in arguments and not arguments[option].is_null
        ]
        if replacements:
            if input_node is not None:
                _, option = replacements[0]
                raise input_node.make_error(f'with "{option}" "{candidates[0]}" takes no input')
            return _ResolvedInput(select_entry(list(dict(replacements))))
        if input_node is None:
            return self._infer_input(candidates)
        if not any(entry.takes_input for entry in candidates):
            raise input_node.make_error(f'"{candidates[0]}" takes no input')
        return self._resolve_explicit_input(candidates, input_node)

    def _resolve_explicit_input(
        self, candidates: list[ComponentEntry], node: Node
    ) -> _ResolvedInput:
        if isinstance(node, PythonValueNode) and not is_inline_step(node):
            match = match_input(candidates, type(node.value)) or match_input(candidates, object)
            assert match
            value = convert_python_value(node.value, match.input_type)
            return _ResolvedInput(match.entry, ConstantInput(value), match.input_type)
        reference, actual_type = self._record_reference(node)
        match = match_input(candidates, actual_type)
        if match is None:
            raise node.make_error(
                f'"{candidates[0]}" takes {describe_input_types(candidates)}, '
                f"but {_describe_reference(node, actual_type)}"
            )
        return _ResolvedInput(match.entry, reference, match.input_type)

    def _infer_input(self, candidates: list[ComponentEntry]) -> _ResolvedInput:
        """Resolve the input of a step without `of`: the only earlier step of a matching type."""
        result_types = self._builder.result_types
        matching_steps = [
            name
            for name, result_type in result_types.items()
            if any(accepts_input(entry, result_type) for entry in candidates)
        ]
        optional_input_entries = [
            entry for entry in candidates if entry.is_input_optional and not entry.instead_of_input
        ]
        if optional_input_entries and not (matching_steps and candidates[0].takes_input):
            return _ResolvedInput(select_entry(optional_input_entries))
        if len(matching_steps) == 1:
            [step_name] = matching_steps
            match = match_input(candidates, result_types[step_name])
            assert match
            self._dependencies[step_name] = None
            return _ResolvedInput(match.entry, ResultReference(step_name), match.input_type)

        message = f'"{candidates[0]}" takes {describe_input_types(candidates)}'
        if matching_steps:
            raise InputError(message, hint=f'select one with "of": {listed(matching_steps)}')
        if Unresolved in result_types.values():
            raise InputErrorGroup([])  # The input may be a step whose error is already reported.
        if replacement_options := candidates[0].cls.instead_of_input:
            message += f", or else one of {listed(replacement_options)}"
        raise InputError(f"{message}; no earlier step returns one")

    def _record_reference(
        self, node: Node, is_collected: bool = False
    ) -> tuple[ResultReference, type]:
        """Record a dependency on the step that `node` refers to. Return it and the value's type.

        Args:
            is_collected: The runner resolves the path later, so the step need not run first.
        """
        if is_inline_step(node):
            return self._add_inline_step(node)
        if not isinstance(node, ScalarNode):
            raise node.make_error(f"expected a step name or an inline step, not {node}")
        with attach_location(node.location):
            name, *parts = parse_result_path(node.text).parts
            result_types = self._builder.result_types
            if name not in result_types:
                if name in self._builder.declared_names:
                    raise InputError(f"{quoted(name)} must come before the step that uses it")
                hint = suggest_choice(name, result_types)
                raise InputError(f"there is no step {quoted(name)}", hint=hint)
            if result_types[name] is Unresolved:
                raise InputErrorGroup([])  # The error in that step is already reported.
            if is_collected:
                self._collected_steps[name] = None
            else:
                self._dependencies[name] = None
            value_type = infer_path_type(result_types[name], tuple(parts), quoted(name))
            return ResultReference(name, tuple(parts)), value_type

    def _add_inline_step(self, node: Node) -> tuple[ResultReference, type]:
        self._inline_step_count += 1
        suffix = f".{self._inline_step_count}"
        name = self._name + suffix
        scope = _StepScope(self._builder, name, self._seed, self._stream_name + suffix)
        scope.add_step(node, is_inline=True)
        self._dependencies[name] = None
        return ResultReference(name), scope.result_type

    def is_step_reference(self, node: Node, /) -> bool:
        return (
            isinstance(node, ScalarNode) and get_path_root(node.text) in self._builder.result_types
        )

    def resolve_reference(self, node: Node, expected_type: type, /) -> Unresolved:
        self._references[node.location], actual_type = self._record_reference(node)
        if actual_type is not object and not is_convertible(actual_type, expected_type):
            entries = self._builder.registry.entries
            producers = (entry for entry in entries if issubclass(entry.result_type, expected_type))
            raise node.make_error(
                f"expected {describe_type(expected_type)} "
                f"(from {listed(producers, 3) or 'a plugin'}), "
                f"but {_describe_reference(node, actual_type)}"
            )
        self.unresolved_count += 1
        return Unresolved()

    def decode_result_path(self, node: ScalarNode, /) -> ResultPath:
        if self._is_sweep:
            step_names = self._builder.declared_names.union(self._builder.result_types)
            path = decode_collected_value(node, self, step_names, self._collect_path)
        else:
            path = self._collect_path(node)
        self._result_paths[node.text] = path
        return path

    def _collect_path(self, node: ScalarNode) -> ResultPath:
        self._record_reference(node, is_collected=True)
        return parse_result_path(node.text)

    def decode_component(self, node: Node, annotation: object, /) -> object:
        return build_inline_component(node, annotation, self._builder.registry, self)


def _reject_assertion_keys(arguments: dict[str, Node], errors: ErrorCollector) -> None:
    for key in ("expect", "golden"):
        if key in arguments:
            message = f'an inline step cannot have "{key}"'
            errors.add_error(arguments[key].make_error(message, hint="name the step"))


def _describe_reference(node: Node, value_type: type) -> str:
    subject = node if isinstance(node, ScalarNode) else "this step"
    return f"{subject} returns {describe_type(value_type)}"
