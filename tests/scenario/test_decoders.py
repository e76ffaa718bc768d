"""Tests of option decoding: `type` aliases, `frozendict`, unions and generic base classes."""

from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Literal

import attrs
import pytest

import markovkit as mk
from markovkit.errors import ErrorCollector
from markovkit.scenario.decoders import build_decoder, get_record_decoder
from markovkit.scenario.scope import FileAccess, Scope
from markovkit.scenario.yaml_parser import parse_yaml

if TYPE_CHECKING:
    from decimal import Decimal

type Probability = Annotated[float, mk.Bounds(0, 1)]
type Rate = float
type NestedRate = Rate
type ExactNumber = Fraction
type Nothing = None
type Mode = Literal["fast", "exact"]
type Items[T] = list[T]
type OptionalValue[T] = T | None
type Identity[T] = T
type NonNegative[T] = Annotated[T, mk.Bounds(min=0)]
type ReversedMapping[V, K = str] = dict[K, V]
type Rows[T] = Items[Items[T]]
type Tree = int | list[Tree]
type Price = Decimal
type ChainAlias = mk.Chain
type ChainSolver[Result] = mk.Solver[ChainAlias, Result]

WEIGHTS = mk.Vector(["a", "b"], [0.25, 0.75])


def decode_yaml(annotation, text):
    node = parse_yaml(text, "s.yaml", ErrorCollector())
    return build_decoder(annotation).decode_node(node, Scope({"weights": WEIGHTS}, FileAccess()))


@pytest.mark.parametrize(
    ("annotation", "equivalent", "text", "expected"),
    [
        (Rate, float, "1/4", 0.25),
        (NestedRate, float, "1/4", 0.25),
        (Mode, Literal["fast", "exact"], "fast", "fast"),
        (Probability | None, Annotated[float, mk.Bounds(0, 1)] | None, "null", None),
        (Rate | Nothing, float | None, "null", None),
        (Rate | ExactNumber, mk.Number, "1/3", Fraction(1, 3)),
        (Annotated[Rate, mk.Bounds(max=2)], Annotated[float, mk.Bounds(max=2)], "2", 2.0),
        (NonNegative[Rate], Annotated[float, mk.Bounds(min=0)], "2", 2.0),
        (Identity[int], int, "2", 2),
        (Items[Rate], list[float], "[1, 2]", [1.0, 2.0]),
        (Items[Items[int]], list[list[int]], "[[1], [2]]", [[1], [2]]),
        (Rows[int], list[list[int]], "[[1], [2]]", [[1], [2]]),
        (OptionalValue[int] | Mode, int | None | Literal["fast", "exact"], "exact", "exact"),
        (ReversedMapping[str, int], dict[int, str], "{1: 2}", {1: "2"}),
        (ReversedMapping[int], dict[str, int], "{1: 2}", {"1": 2}),
        (dict[str, NestedRate], dict[str, float], "weights", WEIGHTS),
        (Identity[mk.State], mk.State, "[a, b]", ("a", "b")),
    ],
    ids=str,
)
def test_type_alias_decodes_like_its_value(annotation, equivalent, text, expected):
    assert repr(decode_yaml(annotation, text)) == repr(expected)
    assert build_decoder(annotation).expected == build_decoder(equivalent).expected
    assert build_decoder(annotation).build_schema() == build_decoder(equivalent).build_schema()


def test_outer_bounds_override_bounds_of_alias():
    with pytest.raises(mk.InputError, match="expected at most 1, not 2"):
        decode_yaml(Items[Probability], "[2]")
    assert decode_yaml(Annotated[Probability, mk.Bounds(max=5)], "2") == 2


@pytest.mark.parametrize(
    ("annotation", "text", "expected"),
    [
        (frozendict[str, int], "{a: 1 + 1}", frozendict(a=2)),
        (frozendict[str, Rate], "weights", frozendict(a=0.25, b=0.75)),
        (frozendict[str, frozendict[str, int]] | None, "{a: {}}", frozendict(a=frozendict())),
    ],
    ids=str,
)
def test_frozendict_option_decodes_to_frozendict(annotation, text, expected):
    assert repr(decode_yaml(annotation, text)) == repr(expected)


def test_union_reports_unknown_key_of_closest_record():
    @attrs.frozen
    class Uniform:
        name: str
        low: float

    @attrs.frozen
    class Normal:
        name: str
        mean: float
        deviation: float

    with pytest.raises(mk.InputError, match='did you mean "deviation"'):
        decode_yaml(Uniform | Normal, "{name: x, mean: 0, deviaton: 1}")


@attrs.frozen
class EchoSolver[Value](mk.Solver[ChainAlias, Value]):
    value: Value

    def solve(self, chain, context):
        return self.value


@attrs.frozen
class MappingEchoSolver[Value](EchoSolver[frozendict[str, Value]]):
    pass


@attrs.frozen
class ProbabilityEchoSolver(MappingEchoSolver[Probability]):
    pass


def test_inherited_option_uses_type_arguments_of_subclass():
    result = mk.solve(ProbabilityEchoSolver(frozendict(a="1/4")), [[1]])
    assert repr(result) == repr(frozendict(a=0.25))
    with pytest.raises(mk.InputError, match=r"value\.a: expected at most 1"):
        mk.solve(ProbabilityEchoSolver({"a": 2}), [[1]])


def test_alias_of_solver_accepts_inline_step():
    @attrs.frozen
    class DelegatingSolver(mk.Solver[mk.Chain, object]):
        delegate: ChainSolver[object]

        def solve(self, chain, context):
            return self.delegate.solve(chain, context)

    result = mk.solve(DelegatingSolver({"solve": "power", "after": 2}), [[0, 1], [1, 0]])
    assert result.matrix[0][0] == 1


@attrs.frozen
class DirectOptions:
    count: int
    price: Decimal | None


@attrs.frozen
class NestedOptions:
    price: Annotated[list[Decimal], "prices"]


@attrs.frozen
class AliasedOptions:
    price: Items[Price]


@attrs.frozen
class InheritedOptions(DirectOptions):
    pass


@pytest.mark.parametrize("cls", [DirectOptions, NestedOptions, AliasedOptions, InheritedOptions])
def test_type_checking_import_error_names_option_and_type(cls):
    with pytest.raises(mk.InputError) as exception_info:
        get_record_decoder(cls).build_schema()
    assert str(exception_info.value).endswith(
        f'{cls.__name__}.price: an annotation uses "Decimal", which is not defined at run time; '
        "import it outside TYPE_CHECKING"
    )


def test_recursive_type_alias_is_rejected():
    @attrs.frozen
    class TreeOptions:
        tree: Tree

    with pytest.raises(mk.InputError, match=r"TreeOptions\.tree: .* recursive type alias"):
        get_record_decoder(TreeOptions).build_schema()
