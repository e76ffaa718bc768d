"""Tests of the input and result types that the registry reads from generic base classes."""

from types import NoneType
from typing import Annotated

import attrs
import pytest

import markovkit as mk
from markovkit.registry import ComponentEntry

type Model = mk.Chain
type NestedModel = Model
type OptionalValue[T] = T | None
type Counts = frozendict[str, int]


class OptionalInputSolver[Result, Input = mk.Table](mk.Solver[OptionalValue[Input], Result]):
    pass


class ListSolver[Item](OptionalInputSolver[list[Item], Model]):
    pass


@pytest.mark.parametrize(
    ("base", "input_types", "result_type"),
    [
        (mk.Solver[NestedModel, Counts], (mk.Chain,), frozendict),
        (mk.Solver[Model | mk.Table, float], (mk.Chain, mk.Table), float),
        (mk.Solver[OptionalValue[Model], float], (mk.Chain, NoneType), float),
        (mk.Solver[Annotated[Model, "model"], OptionalValue[float]], (mk.Chain,), object),
        (OptionalInputSolver[float, Model], (mk.Chain, NoneType), float),
        (OptionalInputSolver[float], (mk.Table, NoneType), float),
        (OptionalInputSolver, (mk.Table, NoneType), object),
        (ListSolver[int], (mk.Chain, NoneType), list),
    ],
    ids=str,
)
def test_entry_resolves_aliases_and_type_parameters(base, input_types, result_type):
    @attrs.frozen
    class ExampleSolver(base):
        def solve(self, model, context):
            raise NotImplementedError

    entry = ComponentEntry.from_class("solve", "example", ExampleSolver, "tests")
    assert entry.input_types == input_types
    assert entry.result_type is result_type


def test_undecorated_class_with_unresolvable_annotation_is_asked_for_decorator():
    class UndecoratedSolver(mk.Stationary):
        option: Undefined  # noqa: F821

    with pytest.raises(TypeError, match=r"needs the decorator @attrs\.frozen"):
        ComponentEntry.from_class("solve", "example", UndecoratedSolver, "tests")
