"""Seeded mutations of the bundled scenarios, and formulas generated from a grammar.

MARKOVKIT_FUZZ=50 multiplies the number of iterations by 50.
"""

import math
import os
import random
import re
from fractions import Fraction

import numpy as np
import pytest

import markovkit as mk
from markovkit.errors import SourceLocation
from markovkit.registry import Registry
from markovkit.scenario.expressions import compile_expression
from markovkit.scenario.loader import list_bundled_scenarios, load_scenario

ITERATION_MULTIPLIER = int(os.environ.get("MARKOVKIT_FUZZ", "1"))
REPLACEMENT_VALUES = [
    *"0 -1 1 2 0.5 1e308 -1e308 1e-320 1e400 inf -inf nan 1/0 10^400 2^63 10^30 1e-400".split(),
    *"null ~ true no rest [] {} [[]] [{}] [1,2] [null] *a &a $x ${ $$ . a.b a[ a[0] ² ٣".split(),
    *["", '""', "' '", "{a: 1}", "{a: {}}", "{[a]: 1}", "{{a: 1}: 1}", "{value: 1}", "{min: a}"],
    *["{solve: stationary}", "{space: range}", "{<<: 1}", '"\\0"', '"\\ud800"', "9" * 5000],
    *["x" * 300, "1 < 2", "inf - inf", "'\"a\"'", "{value: [1], within: inf}", "{max: [1]}"],
]
SPECIAL_CHARACTERS = [
    *":-,[]{}#&*!|>'\"%@`?\t\n\r\0 ",
    "\x85",
    "\u2028",
    "\ufeff",
    "\u00a0",
    "---\n",
    "<<: ",
]
WORD_REGEX = re.compile(r"[\w.$/%]+")
VALUE_REGEX = re.compile(r"(?<=: )(?:\[[^][]*\]|\{[^{}]*\}|[^,}\n]+)")
PROSE_REGEX = re.compile(r"(?m)^about: \|\n(?:(?: .*)?\n)+|^ *#.*\n")
MUTATIONS = [  # Repetition sets the weights.
    "replace_word",
    "replace_value",
    "replace_value",
    "replace_value",
    "copy_word",
    "copy_value",
    "copy_word_to_value",
    "insert_character",
    "replace_line",
    "insert_line",
]


def choose_edit(text, rng):
    """Return a random (start, stop) span of `text`, and its replacement."""
    lines = text.splitlines(keepends=True)
    line = rng.choice(lines)
    line_start = text.index(line)
    offset = rng.randrange(len(text))
    words = list(WORD_REGEX.finditer(text))
    values = list(VALUE_REGEX.finditer(text))
    match rng.choice(MUTATIONS):
        case "replace_word":
            return rng.choice(words).span(), rng.choice(REPLACEMENT_VALUES)
        case "replace_value":
            return rng.choice(values).span(), rng.choice(REPLACEMENT_VALUES)
        case "copy_word":
            return rng.choice(words).span(), rng.choice(words)[0]
        case "copy_value":
            return rng.choice(values).span(), rng.choice(values)[0]
        case "copy_word_to_value":
            return rng.choice(values).span(), rng.choice(words)[0]
        case "insert_character":
            return (offset, offset + rng.randrange(2)), rng.choice(SPECIAL_CHARACTERS)
        case "replace_line":
            return (line_start, line_start + len(line)), rng.choice(["", rng.choice(lines)])
        case "insert_line":
            return (line_start, line_start), rng.choice(["", rng.choice(lines)])


def mutate_scenario(text, rng):
    text = PROSE_REGEX.sub("", text)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        (start, stop), replacement = choose_edit(text, rng)
        text = text[:start] + replacement + text[stop:]
    return text


def assert_has_location(error_group):
    assert error_group.errors
    for error in error_group.errors:
        assert isinstance(error.location, SourceLocation), error
        assert len(error.full_message) < 1500


@pytest.mark.parametrize("name", list_bundled_scenarios())
def test_mutated_scenario_loads_or_raises_error_with_location(name, write_file):
    rng = random.Random(name)
    registry = Registry()
    text = list_bundled_scenarios()[name].read_text("utf-8")
    for _ in range(30 * ITERATION_MULTIPLIER):
        try:
            load_scenario(write_file(mutate_scenario(text, rng)), registry)
        except mk.InputError as error:
            assert_has_location(error)


REPLACEMENT_WORDS = [
    *["", "[]", "{}", "[[1]]", "{a: {}}", "-1", "0", "rest", "inf", "null", "x", "$x", "'1'"],
    *["1e400", "long_run", "long_run.classes", "{solve: structure}", "true", "[a, [b]]", "0.5"],
]


@pytest.mark.filterwarnings("ignore::markovkit.Note")
@pytest.mark.parametrize("seed", range(300))
def test_mutated_scenario_runs_or_raises_error_with_location(run_scenario, seed):
    rng = random.Random(seed)
    name = rng.choice(["mood", "water-source", "clear-or-cloudy"])
    lines = list_bundled_scenarios()[name].read_text().splitlines()
    for _ in range(rng.randint(1, 2)):
        line_index = rng.randrange(8, len(lines))
        words = lines[line_index].split(" ")
        word_index = rng.choice([index for index, word in enumerate(words) if word] or [0])
        word = words[word_index]
        punctuation = word.removeprefix(word.rstrip(",:}]"))
        words[word_index] = rng.choice(REPLACEMENT_WORDS) + punctuation
        lines[line_index] = " ".join(words)
    try:
        assert run_scenario("\n".join(lines))
    except (mk.InputError, mk.ExpectationError) as error:
        assert str(error).startswith("s.yaml:")


# In a production, "#" is a subformula. "truth" is `bool` in Python, and is removed for markovkit.
ATOMS = ["x", "x", "y", "0", "1", "2", "3", "0.5", "1e2", "010", "25%"]
PRODUCTIONS = [
    *(f"# {operator} #" for operator in "+ - * / + - * / < <= == != >".split()),
    *["(#)", "(#)", "-#", "(#)^2", "x^-2", "(# if # else #)", "(not #)", "abs(#)", "floor(#)"],
    *["(truth(#) and truth(#))", "(truth(#) or truth(#))", "min(#, #)", "max(#, #, #)"],
    "mod(#, #)",
]
EDGE_CASE_ATOMS = (
    "x s v v.a v['a'] inf true 'a' 0 -1 1e308 1e-400 10^400 0.5 2 exp(1) ٣ ² _ $x".split()
)
EDGE_CASE_PRODUCTIONS = [
    *PRODUCTIONS,
    *"#^# #[#] #.a exp(#) log(#) sqrt(#) #(#) ## *# #,# () #% #//#".split(),
]


def generate_formula(rng, depth, atoms=ATOMS, productions=PRODUCTIONS):
    if not depth or rng.random() < 0.15:
        return rng.choice(atoms)
    production = rng.choice(productions)
    return re.sub("#", lambda _: generate_formula(rng, depth - 1, atoms, productions), production)


def evaluate_in_python(text, x, y):
    """Return Python's exact value of the formula `text`, or None if it divides by zero."""
    text = text.replace("25%", "0.25").replace("^", "**")
    text = re.sub(r"\d[\d.e]*", r"Fraction('\g<0>')", text)
    functions = {
        "Fraction": Fraction,
        "truth": bool,
        "mod": lambda a, b: a % b,
        "floor": lambda a: Fraction(math.floor(a)),
    }
    try:
        return eval(text, functions | {"x": x, "y": y})
    except ZeroDivisionError:
        return None


def test_random_formula_matches_python():
    rng = random.Random(0)
    points = [Fraction(-2), Fraction(0), Fraction(1, 2), Fraction(3)]
    y = Fraction(-3, 2)
    for _ in range(500 * ITERATION_MULTIPLIER):
        text = generate_formula(rng, 3)
        expression = compile_expression(text.replace("truth", ""))
        expected_values = [evaluate_in_python(text, x, y) for x in points]
        scalar_cases = zip(points, expected_values, strict=True)
        for x, expected in [*scalar_cases, (np.array(points), expected_values)]:
            if None in np.ravel(expected):
                with pytest.raises(mk.InputError, match="divides by zero"):
                    expression({"x": x, "y": y})
            else:
                actual = np.array(expression({"x": x, "y": y}), float)
                assert np.allclose(actual, np.array(expected, float), 1e-12, 1e-12), (text, x)


def test_edge_case_formula_returns_non_nan_value_or_raises_input_error():
    rng = random.Random(0)
    bindings = {"s": "a", "v": mk.Vector(["a", 2], [0.25, 0.75]), "_": True}
    exact_array = np.array([Fraction(0), Fraction(2)])
    x_values = [Fraction(2), 0.0, exact_array, np.array([-1.0, 2.0]), np.arange(2)]
    for _ in range(1500 * ITERATION_MULTIPLIER):
        text = generate_formula(rng, 3, EDGE_CASE_ATOMS, EDGE_CASE_PRODUCTIONS).replace("truth", "")
        x = rng.choice(x_values)
        try:
            expression = compile_expression(text)
            value = expression({name: bindings.get(name, x) for name in expression.names})
        except mk.InputError:
            continue
        assert isinstance(value, str | mk.Vector) or not np.any(value != value), text
