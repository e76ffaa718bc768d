"""The errors that explain why no sentence can be generated."""

import markovkit as mk
from markovkit.toolkit import Array, quoted
from markovkit_text.constraints import Constraints, Violation

_VIOLATION_DESCRIPTIONS = {
    Violation.OVERLAP: "is a copy of the training text, according to the overlap filter",
    Violation.PRIVATE_NUMBER: "has a phone or card number",
    Violation.DELIMITER: "has an unmatched quote or bracket",
}


def check_shortest_sentence(constraints: Constraints, min_word_count: int | None) -> None:
    """Raise unless the shortest sentence with the phrases, of `min_word_count` words, is valid."""
    condition = _format_condition(_list_phrase_options(constraints))
    if min_word_count is None:
        raise mk.InputError(
            f"the model has no sentence{condition}", hint='relax the constraints, or lower "order"'
        )
    if min_word_count > constraints.max_words:
        raise mk.InputError(
            f"the shortest sentence{condition} has {min_word_count} words",
            hint="allow longer sentences",
        )


def build_infeasibility_error(constraints: Constraints, violation_counts: Array) -> mk.InputError:
    """Return the error for a model whose every sentence is counted in `violation_counts`."""
    condition = _format_all_conditions(constraints)
    for violation, description in _VIOLATION_DESCRIPTIONS.items():
        if violation_counts[violation]:
            return mk.InputError(
                f"every possible sentence{condition} {description}",
                hint=_build_hint(constraints, violation),
            )
    return build_length_error(constraints)


def build_length_error(constraints: Constraints) -> mk.InputError:
    """Return the error for length limits that no sentence of positive probability satisfies."""
    message = f"the model has no sentence{_format_all_conditions(constraints)}"
    if constraints.options.temperature < 1:
        message += " with a probability above 1e-300"
    return mk.InputError(message, hint=_build_hint(constraints, Violation.LENGTH))


def build_rejection_error(constraints: Constraints, violation_counts: Array) -> mk.InputError:
    """Return the error for rejection sampling that ended with `violation_counts`."""
    violation = Violation(int(violation_counts[1:].argmax()) + 1)
    description = _VIOLATION_DESCRIPTIONS.get(violation, "is outside the length limits")
    return mk.InputError(
        f"a valid sentence{_format_all_conditions(constraints)} is too rare to sample exactly: "
        f"{violation_counts[Violation.NONE]:,} of {violation_counts.sum():,} candidates were "
        f"valid, and the typical candidate {description}",
        hint=_build_hint(constraints, violation),
    )


def build_backward_pass_error(constraints: Constraints, cause: mk.InputError) -> mk.InputError:
    return mk.InputError(
        f"a sentence{_format_all_conditions(constraints)} is too rare for rejection sampling, and "
        f"{cause.message}",
        hint=cause.hint,
    )


def _build_hint(constraints: Constraints, violation: Violation) -> str:
    options = constraints.options
    if violation == Violation.OVERLAP:
        remedies = ["add more text"]
        if constraints.model.order > 1:
            remedies.append('lower "order"')
        if options.max_words is not None or options.max_chars is not None:
            remedies.append("allow longer sentences")
        remedies += ['raise "max_copy_share"', 'or disable the filter with "max_copy: null"']
        return ", ".join(remedies)
    is_length = violation == Violation.LENGTH
    hint = "relax the length limits" if is_length else "relax the constraints"
    return f'{hint}, or raise "temperature"' if options.temperature < 1 else hint


def _list_phrase_options(constraints: Constraints) -> list[str]:
    option_names: list[str] = [phrase.option for phrase in constraints.phrases]
    return [*option_names, "avoid"] if constraints.options.avoid else option_names


def _format_all_conditions(constraints: Constraints) -> str:
    return _format_condition(_list_phrase_options(constraints) + constraints.length_options)


def _format_condition(option_names: list[str]) -> str:
    if not option_names:
        return ""
    return " that satisfies " + " and ".join(map(quoted, dict.fromkeys(option_names)))
