"""Run-time inspection of annotations: `type` aliases, unions and generic base classes."""

import annotationlib
from collections.abc import Mapping, Sequence
from types import NoneType, get_original_bases
from typing import Annotated, Any, TypeAliasType, TypeVar, Union, get_args, get_origin


def resolve_alias(annotation: object) -> object:
    """Expand the `type` aliases at the top level of `annotation`, also inside `Annotated`.

    The arguments of a generic alias are substituted. `None` becomes `NoneType`.

    Raises:
        NameError: The value of an alias uses a name that is undefined at run time.
    """
    origin = get_origin(annotation) or annotation
    if isinstance(origin, TypeAliasType):
        bindings = _bind_type_parameters(origin.__type_params__, get_args(annotation))
        return resolve_alias(substitute_type_parameters(origin.__value__, bindings))
    if origin is Annotated:
        inner_annotation, *metadata = get_args(annotation)
        resolved = resolve_alias(inner_annotation)
        return annotation if resolved is inner_annotation else Annotated[resolved, *metadata]
    return NoneType if annotation is None else annotation


def flatten_union(annotation: object) -> list[object]:
    """Return the members of a union, with aliases expanded. A non-union is its only member."""
    annotation = resolve_alias(annotation)
    if get_origin(annotation) is not Union:
        return [annotation]
    return [member for argument in get_args(annotation) for member in flatten_union(argument)]


def list_allowed_types(annotation: object) -> tuple[type, ...]:
    """Return the classes that `annotation` allows, without their type arguments.

    A wildcard or an unbound type parameter allows `object`. A member that is not a class, such as
    a forward reference, is returned unchanged for the caller to reject.
    """
    allowed_types: list[Any] = []
    for member in flatten_union(annotation):
        if get_origin(member) is Annotated:
            allowed_types += list_allowed_types(get_args(member)[0])
        elif member is Any or isinstance(member, TypeVar):
            allowed_types.append(object)
        else:
            allowed_types.append(get_origin(member) or member)
    return tuple(allowed_types)


def get_type_arguments(cls: type, generic_base: type) -> tuple[object, ...]:
    """Return the type arguments that `cls` passes to `generic_base`, directly or indirectly."""
    for parent in get_original_bases(cls):
        parent_class = get_origin(parent) or parent
        if parent_class is generic_base:
            return get_args(parent)
        if isinstance(parent_class, type) and generic_base in parent_class.__mro__:
            bindings = _bind_type_parameters(_get_type_parameters(parent_class), get_args(parent))
            return tuple(
                substitute_type_parameters(argument, bindings)
                for argument in get_type_arguments(parent_class, generic_base)
            )
    return ()


def specialize_field_annotation(cls: type, field_name: str, annotation: object) -> object:
    """Substitute the type arguments of `cls` in a field that it inherits from a generic base."""
    for base in cls.__mro__:
        if field_name in list_annotated_names(base):
            arguments = get_type_arguments(cls, base)
            bindings = _bind_type_parameters(_get_type_parameters(base), arguments)
            return substitute_type_parameters(annotation, bindings)
    return annotation


def list_annotated_names(cls: type) -> list[str]:
    """Return the names annotated in the body of `cls`, even if an annotation is unresolvable."""
    return list(annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF))


def substitute_type_parameters(annotation: Any, bindings: Mapping[object, object]) -> object:
    """Replace the type parameters in `annotation`, at any depth, by their `bindings`."""
    if isinstance(annotation, TypeVar):
        return bindings.get(annotation, annotation)
    if not bindings or get_origin(annotation) is None:
        return annotation
    arguments = tuple(bindings.get(each, each) for each in _get_type_parameters(annotation))
    return annotation[arguments] if arguments else annotation


def _get_type_parameters(generic: object) -> tuple[object, ...]:
    # Unlike `__type_params__`, this also covers classes declared with `Generic[T]`.
    return getattr(generic, "__parameters__", ())


def _bind_type_parameters(
    parameters: Sequence[object], arguments: Sequence[object]
) -> dict[object, object]:
    """Map each type parameter to its argument, or else to its default if it has one."""
    bindings = dict(zip(parameters, arguments, strict=False))
    for parameter in parameters[len(arguments) :]:
        if isinstance(parameter, TypeVar) and parameter.has_default():
            bindings[parameter] = substitute_type_parameters(parameter.__default__, bindings)
    return bindings
