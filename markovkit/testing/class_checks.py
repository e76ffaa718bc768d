"""Contract checks on a component's class. A function's name is the name of its check."""

import attrs

from markovkit.component.docstrings import get_headline, parse_option_help
from markovkit.errors import listed
from markovkit.registry import ComponentEntry
from markovkit.scenario.decoders import get_record_decoder
from markovkit.scenario.dispatch import describe_input_types
from markovkit.testing.examples import ContractError


def is_described(entry: ComponentEntry) -> None:
    if not get_headline(entry.cls):
        raise ContractError(f"{entry.cls.__name__} needs a docstring, which is its help")


def is_frozen(entry: ComponentEntry) -> None:
    try:
        object.__new__(entry.cls).probe = None
    except attrs.exceptions.FrozenError:
        return
    except AttributeError:  # A mutable class with slots.
        pass
    raise ContractError(f"{entry.cls.__name__} is mutable; decorate it with @attrs.frozen")


def options_are_documented(entry: ComponentEntry) -> None:
    fields = get_record_decoder(entry.cls).fields
    help_by_name = parse_option_help(entry.cls)
    if undocumented_names := [name for name in fields if not help_by_name.get(name)]:
        raise ContractError(
            'the docstring needs a line "name: text" under "Options:" for '
            f"{listed(undocumented_names)}"
        )
    if unknown_names := [name for name in help_by_name if name not in fields]:
        raise ContractError(
            f"the docstring describes {listed(unknown_names)}, but there is no such field"
        )


def options_can_be_written(entry: ComponentEntry) -> None:
    """Check that each option's type has a YAML decoder and a JSON Schema."""
    get_record_decoder(entry.cls).build_schema()


def has_an_example(entry: ComponentEntry) -> None:
    """Always fail. This replaces the checks that need an example, if there is none."""
    if entry.verb == "view":
        step_description = "whose result it renders"
    elif inputs := describe_input_types([entry]):
        step_description = f'with "{entry}" on {inputs}'
    else:
        step_description = f'with "{entry}"'
    raise ContractError(
        f"no example uses {entry.cls.__name__}; add a scenario step {step_description}"
    )
