"""Compilation of expressions to closures, and their evaluation. Nothing is passed to `eval`."""

import ast
import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Protocol, runtime_checkable

import attrs
import numpy as np

from markovkit.component.vectorization import Unbatchable, Vectors
from markovkit.data.labeled_arrays import Vector
from markovkit.errors import InputError, find_close_match, quoted, suggest_choice
from markovkit.numerics.arrays import Array
from markovkit.scenario.expression_parser import SyntaxTree, make_syntax_error, parse_expression
from markovkit.scenario.operators import FUNCTIONS, OPERATORS, as_number

MAX_EXPRESSION_DEPTH = 100
CONSTANTS = {"inf": math.inf, "true": True, "false": False}

type Bindings = Mapping[str, object]
type Evaluator = Callable[[Bindings], object]


class UnknownNameError(InputError):
    """An undefined parameter or function."""

    has_close_match = False


def make_unknown_name_error(
    kind: str, name: str, choices: Iterable[str], fallback_hint: str | None = None
) -> UnknownNameError:
    """Return the error for an undefined `name`, where `kind` is "parameter" or "function"."""
    choices = list(choices)
    hint = suggest_choice(name, choices, fallback=fallback_hint)
    error = UnknownNameError(f"there is no {kind} {quoted(name)}", hint=hint)
    error.has_close_match = find_close_match(name, choices) is not None
    return error


@runtime_checkable
class SupportsArrayLookup(Protocol):
    """A plugin's vector that looks up an array of labels in one call."""

    def get_entries(self, labels: Array, /) -> Array: ...


@attrs.frozen
class Expression:
    """A compiled expression, with the `names` of its free variables. It pickles as its text."""

    text: str
    names: tuple[str, ...]
    _evaluate: Evaluator

    def __call__(self, bindings: Bindings) -> object:
        """Evaluate with a value for each of `names`. Array values produce an array."""
        return self.evaluate_as(self.text, bindings)

    def evaluate_as(self, text: str, bindings: Bindings) -> object:
        """Evaluate with `bindings`, and quote `text` in error messages."""
        try:
            return self._evaluate(bindings)
        except InputError:
            raise
        except OverflowError:
            reason = "is too large: the limit is 1e308"
        except ZeroDivisionError:
            reason = "divides by zero"
        except ArithmeticError, ValueError:
            reason = "is undefined, like inf - inf, 0 * inf, or the root or logarithm of -1"
        raise InputError(f"{quoted(text)} {reason}")

    def __reduce__(self) -> tuple[Callable[[str], Expression], tuple[str]]:
        return compile_expression, (self.text,)


@lru_cache(maxsize=1 << 16)
def compile_expression(text: str) -> Expression:
    """Parse and compile `text`, or raise an `InputError`."""
    parsed = parse_expression(text)
    if isinstance(parsed, Fraction):
        return Expression(text, (), lambda _: parsed)
    compiler = _Compiler(text, parsed)
    evaluator = compiler.compile_node(parsed.root, depth=0)
    return Expression(text, tuple(compiler.variable_names), evaluator)


class _Compiler:
    """Turns each node of a syntax tree into an `Evaluator`."""

    def __init__(self, text: str, tree: SyntaxTree) -> None:
        self.variable_names: dict[str, None] = {}  # an ordered set
        self._text = text
        self._names = tree.names
        self._literals = tree.literals

    def compile_node(self, node: ast.expr, depth: int) -> Evaluator:
        if depth > MAX_EXPRESSION_DEPTH:
            raise InputError(
                f"an expression may be nested at most {MAX_EXPRESSION_DEPTH} levels deep"
            )

        def compile_children(*children: ast.expr) -> list[Evaluator]:
            return [self.compile_node(child, depth + 1) for child in children]

        def compile_operator(operator: ast.AST, *operands: ast.expr) -> Evaluator:
            return _compile_call(OPERATORS[type(operator)], compile_children(*operands))

        match node:
            case ast.Name(id=placeholder):
                return self._compile_name(placeholder)
            case ast.UnaryOp(op=operator, operand=operand):
                return compile_operator(operator, operand)
            case ast.BinOp(left=left, op=operator, right=right):
                return compile_operator(operator, left, right)
            case ast.Compare(left=left, ops=operators, comparators=right_operands):
                middle_operands = right_operands[:-1]
                self._reject_chained_comparisons(middle_operands)
                left_operands = [left, *middle_operands]
                tests = map(compile_operator, operators, left_operands, right_operands, strict=True)
                return self._compile_logical(list(tests), is_conjunction=True)
            case ast.BoolOp(op=operator, values=operands):
                is_conjunction = isinstance(operator, ast.And)
                return self._compile_logical(compile_children(*operands), is_conjunction)
            case ast.IfExp(test=condition, body=if_true, orelse=if_false):
                return self._compile_conditional(*compile_children(condition, if_true, if_false))
            case ast.Subscript(value=vector, slice=label):
                return _compile_call(_get_vector_entry, compile_children(vector, label))
            case ast.Attribute(value=vector, attr=placeholder) if placeholder in self._names:
                name = self._names[placeholder]
                return _compile_call(_get_vector_entry, [*compile_children(vector), lambda _: name])
            case ast.Call(func=ast.Name(id=placeholder), args=arguments, keywords=[]):
                function = self._resolve_function(placeholder, len(arguments))
                return _compile_call(function, compile_children(*arguments))
        raise make_syntax_error(self._text)

    def _reject_chained_comparisons(self, middle_operands: list[ast.expr]) -> None:
        """Reject nesting that takes exponential time: `b` in `a < b < c` is evaluated twice."""
        for operand in middle_operands:
            for node in ast.walk(operand):
                if isinstance(node, ast.Compare) and len(node.ops) > 1:
                    raise make_syntax_error(self._text, 'write the inner a < b < c with "and"')

    def _compile_name(self, placeholder: str) -> Evaluator:
        name = self._names.get(placeholder)
        if name is None or name in CONSTANTS:
            value = self._literals[placeholder] if name is None else CONSTANTS[name]
            return lambda _: value
        self.variable_names[name] = None
        return lambda bindings: bindings[name]

    def _resolve_function(self, placeholder: str, argument_count: int) -> Callable[..., object]:
        if placeholder not in self._names:
            raise make_syntax_error(self._text, "write * to multiply")
        name = self._names[placeholder]
        if name not in FUNCTIONS:
            raise make_unknown_name_error("function", name, FUNCTIONS)
        function, expected_count = FUNCTIONS[name]
        if expected_count is None and argument_count < 2:
            raise InputError(f"{name} takes 2 or more arguments, not {argument_count}")
        if expected_count is not None and argument_count != expected_count:
            raise InputError(f"{name} takes {expected_count} argument(s), not {argument_count}")
        return function

    def _compile_logical(self, operands: list[Evaluator], is_conjunction: bool) -> Evaluator:
        """Compile a short-circuit `and` of `operands`, or an `or` if not `is_conjunction`."""
        first, *others = operands
        if not others:
            return _compile_call(_as_indicator, [first])
        remainder = self._compile_logical(others, is_conjunction)
        if is_conjunction:
            return self._compile_conditional(first, remainder, lambda _: False)
        return self._compile_conditional(first, lambda _: True, remainder)

    def _compile_conditional(
        self, condition: Evaluator, if_true: Evaluator, if_false: Evaluator
    ) -> Evaluator:
        def evaluate_conditional(bindings: Bindings) -> object:
            is_true = _as_boolean(condition(bindings))
            if isinstance(is_true, np.ndarray):
                variables = {name: bindings[name] for name in self.variable_names}
                return _evaluate_masked_branches(is_true, if_true, if_false, variables)
            return if_true(bindings) if is_true else if_false(bindings)

        return evaluate_conditional


def _evaluate_masked_branches(
    condition_mask: Array, if_true: Evaluator, if_false: Evaluator, bindings: Bindings
) -> Array:
    """Evaluate each branch only on the elements that select it, so `1/x if x else 0` is safe."""
    arrays = {name: value for name, value in bindings.items() if isinstance(value, np.ndarray)}
    vectors = {name: value for name, value in bindings.items() if isinstance(value, Vectors)}
    # A batched vector is masked through the indices of its points.
    arrays |= {name: np.arange(vector.array.shape[1]) for name, vector in vectors.items()}
    condition_mask, *broadcast_arrays = np.broadcast_arrays(condition_mask, *arrays.values())
    dtype_kinds = {array.dtype.kind for array in broadcast_arrays}
    dtype_kinds |= {vector.array.dtype.kind for vector in vectors.values()}
    is_exact = "O" in dtype_kinds and "f" not in dtype_kinds
    result = np.zeros(condition_mask.shape, object if is_exact else float)
    for branch, mask in ((if_true, condition_mask), (if_false, ~condition_mask)):
        if not mask.any():
            continue
        branch_bindings = dict(bindings)
        for name, array in zip(arrays, broadcast_arrays, strict=True):
            selection = array[mask]
            is_vector = name in vectors
            branch_bindings[name] = (
                vectors[name].select_points(selection) if is_vector else selection
            )
        result[mask] = as_number(branch(branch_bindings))
    return result


def _compile_call(function: Callable[..., object], arguments: list[Evaluator]) -> Evaluator:
    return lambda bindings: function(*[argument(bindings) for argument in arguments])


def _as_boolean(value: object) -> bool | Array:
    return value.astype(bool) if isinstance(value, np.ndarray) else bool(as_number(value))


def _as_indicator(value: object) -> bool | Array:
    """Return the truth value for use as 1 or 0. An object array stays one, and so stays exact."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.astype(bool).astype(object)
    return _as_boolean(value)


def _get_vector_entry(vector: object, label: object) -> object:
    if not isinstance(vector, Vector):
        raise InputError("only a vector has entries")
    if isinstance(label, np.ndarray):
        return _get_vector_entries(vector, label)
    if isinstance(label, str):
        return vector[label]
    number = as_number(label)
    return vector[label if number % 1 else int(number)]


def _get_vector_entries(vector: Vector, labels: Array) -> Array:
    if isinstance(vector, Vectors):
        raise Unbatchable
    if isinstance(vector, SupportsArrayLookup):
        return vector.get_entries(labels)
    unique_labels, inverse_indices = np.unique(labels, return_inverse=True)
    values = [_get_vector_entry(vector, label) for label in unique_labels.tolist()]
    entries: Array = np.array(values, object if labels.dtype == object else np.float64)
    return entries[inverse_indices]
