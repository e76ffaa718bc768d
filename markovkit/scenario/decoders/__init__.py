"""Construction of the decoder for each type annotation on a component's options.

Annotations are inspected once per class, here, so that decoding a value needs no introspection.
"""

import enum
import re
import sys
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, NewType, Union, get_args, get_origin, get_type_hints

import attrs
import numpy as np

from markovkit.component.base import Component
from markovkit.component.docstrings import parse_option_help
from markovkit.component.option_types import (
    Bounds,
    Formula,
    ParamName,
    ParamValue,
    ProbabilityEntry,
    ResultPath,
    Start,
    Variables,
)
from markovkit.component.protocols import has_summary
from markovkit.component.type_introspection import (
    flatten_union,
    list_annotated_names,
    resolve_alias,
    specialize_field_annotation,
)
from markovkit.data.labeled_arrays import Vector
from markovkit.data.states import Label, State, States
from markovkit.errors import InputError, quoted
from markovkit.scenario.decoders.base import Decoder
from markovkit.scenario.decoders.containers import (
    FrozenDictDecoder,
    ListDecoder,
    MappingDecoder,
    UnionDecoder,
    VectorDecoder,
)
from markovkit.scenario.decoders.records import RecordDecoder, get_init_fields
from markovkit.scenario.decoders.references import (
    InlineComponentDecoder,
    ParamNameDecoder,
    ParamValueDecoder,
    PythonInstanceDecoder,
    ResultPathDecoder,
    StepReferenceDecoder,
)
from markovkit.scenario.decoders.scalars import (
    BooleanDecoder,
    ChoiceDecoder,
    FormulaDecoder,
    NullDecoder,
    NumberDecoder,
    PathDecoder,
    StringDecoder,
)

_UNION_DESCRIPTIONS = {
    frozenset(flatten_union(Label)): "a label",
    frozenset(flatten_union(State)): "a state",
    frozenset(flatten_union(Start)): "a state or a distribution",
}
_STATELESS_DECODERS: dict[object, Decoder[object]] = {
    NoneType: NullDecoder(),
    str: StringDecoder(),
    bool: BooleanDecoder(),
    Path: PathDecoder(),
    ResultPath: ResultPathDecoder(),
    ParamName: ParamNameDecoder(),
    np.ndarray: PythonInstanceDecoder(np.ndarray),
}
_SUPPORTED_TYPES_HINT = (
    "use str, bool, int, float, Path, a Literal, an enum, an attrs class, a markovkit type, "
    "or list[X], tuple[X, ...], dict[K, V], frozendict[K, V] or a union of these"
)


def build_decoder(annotation: object, metadata: tuple[object, ...] = ()) -> Decoder[Any]:
    """Return the decoder for `annotation`, or raise an `InputError` if it is unsupported.

    Args:
        metadata: The `Bounds` or `Variables` from an enclosing `Annotated`.
    """
    annotation = resolve_alias(annotation)
    origin = get_origin(annotation) or annotation
    arguments = get_args(annotation)
    if origin is Annotated:
        if annotation == ParamValue:
            return PARAM_VALUE_DECODER
        return build_decoder(arguments[0], (*metadata, *arguments[1:]))
    if origin is Union:
        return _build_union_decoder(flatten_union(annotation), metadata)
    if origin is Literal:
        return ChoiceDecoder(arguments)
    if arguments and (origin in (list, Sequence) or (origin is tuple and arguments[-1] is ...)):
        return ListDecoder(build_decoder(arguments[0]), list if origin is list else tuple)
    if arguments and origin in (dict, frozendict, Mapping):
        key_type, value_type = arguments
        accepts_vector = any(member in (Fraction, float) for member in flatten_union(value_type))
        decoder_class = FrozenDictDecoder if origin is frozendict else MappingDecoder
        return decoder_class(build_decoder(key_type), build_decoder(value_type), accepts_vector)
    if origin in (int, float, Fraction):
        return NumberDecoder(origin, _find_metadata(metadata, Bounds))
    if origin is Formula:
        return FormulaDecoder((_find_metadata(metadata, Variables) or Variables()).names)
    if isinstance(origin, type | NewType) and origin in _STATELESS_DECODERS:
        return _STATELESS_DECODERS[origin]
    # No scenario can contain the remaining standard library types, and no step returns them.
    if not isinstance(origin, type) or _is_standard_library_type(origin):
        name = annotation.__name__ if isinstance(annotation, type) else annotation
        raise InputError(f"an option cannot have the type {name}", hint=_SUPPORTED_TYPES_HINT)
    if issubclass(origin, Component):
        return InlineComponentDecoder(annotation)
    return _build_class_decoder(origin)


def _is_standard_library_type(cls: type) -> bool:
    return cls.__module__.partition(".")[0] in sys.stdlib_module_names


def _find_metadata[T](metadata: tuple[object, ...], metadata_type: type[T]) -> T | None:
    """Return the last item of `metadata` that is a `metadata_type`."""
    for item in reversed(metadata):
        if isinstance(item, metadata_type):
            return item
    return None


def _build_union_decoder(members: list[object], metadata: tuple[object, ...]) -> Decoder[object]:
    description = _UNION_DESCRIPTIONS.get(frozenset(members) - {NoneType}, "")
    if Fraction in members:  # Its decoder covers `Number`: it returns a float only if it must.
        members = [member for member in members if member is not float]
    decoders = [build_decoder(member, metadata) for member in members]
    return UnionDecoder(decoders, description) if len(decoders) > 1 else decoders[0]


def _build_class_decoder(cls: type) -> Decoder[object]:
    if issubclass(cls, enum.Enum):
        return ChoiceDecoder(cls)
    if cls is Vector:
        return VECTOR_DECODER
    reference_decoder = StepReferenceDecoder(cls)
    if cls is States:
        return UnionDecoder([reference_decoder, ListDecoder(build_decoder(Label), States)])
    if attrs.has(cls) and not has_summary(cls):
        record_decoder = get_record_decoder(cls)
        return UnionDecoder([record_decoder, reference_decoder], record_decoder.expected)
    return reference_decoder


@cache
def get_record_decoder(cls: type) -> RecordDecoder:
    """Return the cached decoder for the attrs class `cls`."""
    _require_option_annotations(cls)
    return RecordDecoder(cls, partial(_build_field_decoders, cls))


def _require_option_annotations(cls: type) -> None:
    fields = get_init_fields(cls)
    unannotated_names = [name for name, field in fields.items() if field.type is None]
    # attrs treats `rate = 0.5` as a class attribute, so only the docstring shows it is an option.
    for name in parse_option_help(cls):
        is_class_attribute = name in vars(cls) and name not in fields
        if is_class_attribute and not any(
            name in list_annotated_names(base) for base in cls.__mro__
        ):
            unannotated_names.append(name)
    if unannotated_names:
        name = unannotated_names[0]
        message = f'an option needs a type annotation, such as "{name}: float"'
        raise _make_definition_error(cls, name, message)


def _build_field_decoders(cls: type) -> dict[str, Decoder[object]]:
    try:
        type_hints = get_type_hints(cls, include_extras=True)
    except NameError as error:
        raise _make_undefined_name_error(cls, _find_option_using(cls, error.name), error) from None
    decoders = {}
    for name, field in get_init_fields(cls).items():
        annotation = type_hints.get(field.name, field.type)
        try:
            decoders[name] = build_decoder(specialize_field_annotation(cls, field.name, annotation))
        except InputError as error:
            raise _make_definition_error(cls, name, error.message, error.hint) from None
        except NameError as error:  # The value of a `type` alias is evaluated on first use.
            raise _make_undefined_name_error(cls, name, error) from None
        except RecursionError:
            message = "an option cannot have a recursive type alias"
            raise _make_definition_error(cls, name, message, "use an attrs class") from None
    return decoders


def _find_option_using(cls: type, type_name: str | None) -> str | None:
    """Return the first option of `cls` whose unevaluated annotation contains `type_name`."""
    for name, field in get_init_fields(cls).items():
        if type_name in re.findall(r"\w+", str(field.type)):
            return name
    return None


def _make_undefined_name_error(cls: type, option_name: str | None, error: NameError) -> InputError:
    message = f"an annotation uses {quoted(error.name)}, which is not defined at run time"
    return _make_definition_error(cls, option_name, message, "import it outside TYPE_CHECKING")


def _make_definition_error(
    cls: type, option_name: str | None, message: str, hint: str | None = None
) -> InputError:
    """Return an error that blames the definition of `cls`, as opposed to the scenario."""
    qualified_name = f"{cls.__module__.removeprefix('markovkit_local_')}.{cls.__name__}"
    if option_name:
        qualified_name += f".{option_name}"
    return InputError(f"invalid definition of {qualified_name}: {message}", hint=hint)


VECTOR_DECODER = VectorDecoder(
    build_decoder(Label), build_decoder(ProbabilityEntry), accepts_vector=True
)
PARAM_VALUE_DECODER = ParamValueDecoder(VECTOR_DECODER)
