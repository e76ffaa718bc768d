"""Arithmetic on results and parameters, such as `20000 * people.totals.effect - price`."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

import attrs

from markovkit.component.option_types import ResultPath
from markovkit.errors import InputError
from markovkit.scenario.expression_parser import make_syntax_error
from markovkit.scenario.expressions import Expression, UnknownNameError, compile_expression
from markovkit.scenario.nodes import ScalarNode
from markovkit.scenario.result_paths import get_path_root, parse_result_path
from markovkit.scenario.scope import Scope

# A hyphen without spaces belongs to a name or a label, as in `long-run.distribution.0-4`.
_LABEL_PATTERN = r"\w+(?:-\w+)*"
_PART_PATTERN = rf"""\.-?{_LABEL_PATTERN}|\[\s*(?:"[^"]*"|'[^']*'|[^\]]*)\s*\]"""
_STRING_PATTERN = r""""[^"]*"|'[^']*'"""


@attrs.frozen
class ResultExpression(ResultPath):
    """A collected expression. If `text` is also a valid path, it has `parts`, which take priority.

    Attributes:
        source: `text` with a variable in place of each result path.
        paths: The path of each such variable.
        param_names: The other variables.
    """

    source: str
    paths: Mapping[str, ResultPath]
    param_names: tuple[str, ...]

    def compute_value(self, bindings: Mapping[str, object]) -> object:
        return compile_expression(self.source).evaluate_as(self.text, bindings)


def decode_collected_value(
    node: ScalarNode,
    scope: Scope,
    step_names: Collection[str],
    record_path: Callable[[ScalarNode], ResultPath],
) -> ResultPath:
    """Return the path or the expression in `node`, and record the steps and parameters it uses.

    A label may contain operators, as "a + b" does, so some text is valid as both.

    Args:
        record_path: Validates a path, and records its step as collected.
    """
    text = node.text
    is_single_name = re.fullmatch(rf"{_LABEL_PATTERN}(?:{_PART_PATTERN})*", text)
    root = get_path_root(text)
    if is_single_name and (root in step_names or re.split(r"\W", root)[0] not in scope.params):
        return record_path(node)
    path = None
    if root in step_names:
        with suppress(InputError):
            path = record_path(node)
    try:
        expression = _parse_expression(text, step_names, scope.params)
        for operand in expression.paths.values():
            record_path(ScalarNode(node.location, operand.text))
        for name in expression.param_names:
            scope.get_param(name, step_names)
    except InputError:
        if path is None:
            raise
        return path
    return expression if path is None else attrs.evolve(expression, parts=path.parts)


def _parse_expression(
    text: str, step_names: Collection[str], param_names: Collection[str]
) -> ResultExpression:
    """Parse `text`. A name that is both a step and a parameter is the step if a field follows."""
    paths: dict[str, ResultPath] = {}
    prefix = "_" * (1 + max(map(len, re.findall("_+", text)), default=0))

    def replace_path(match: re.Match[str]) -> str:
        if not match["step"] or match[0] in param_names:
            return match[0]
        variable = f"{prefix}{len(paths)}"
        paths[variable] = parse_result_path(match[0])
        return f" {variable} "

    steps_pattern = "|".join(map(re.escape, sorted(step_names, key=len, reverse=True))) or "(?!)"
    path_pattern = rf"(?<![\w.${{])(?P<step>{steps_pattern})(?![\w(])(?:{_PART_PATTERN})*"
    source = re.sub(f"{_STRING_PATTERN}|{path_pattern}", replace_path, text)
    expression = _compile_source(source, text)
    used_params = tuple(name for name in expression.names if name not in paths)
    return ResultExpression(text, (), source, paths, used_params)


def _compile_source(source: str, text: str) -> Expression:
    try:
        return compile_expression(source)
    except UnknownNameError:
        raise
    except InputError as error:
        if source == text:
            raise
        raise make_syntax_error(text, error.hint) from None
