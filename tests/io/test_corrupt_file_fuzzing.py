"""Fuzz tests of the readers of golden files and model files."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

import markovkit as mk
from markovkit.golden.digests import Digest
from markovkit.golden.storage import CorruptGoldenFileError, read_golden, write_golden

GOLDEN_PATH = Path("golden/s.json")
LARGE_SCENARIO = """
    steps:
      ring:
        estimate: rule
        space: {space: range, last: 6000}
        moves: {state + 1: 0.25, state: rest}
        edges: wrap
      transient: {solve: distribution, start: 7, after: 1}
"""
CORRUPT_MODEL_MESSAGE = "m.npz is damaged"


def corrupt_bytes(content, rng):
    """Return `content` truncated, or with one byte flipped, deleted or replaced."""
    offset = rng.choice([rng.randrange(len(content)), rng.randrange(200), -rng.randrange(2, 200)])
    flipped = bytes([content[offset] ^ 1 << rng.randrange(8)])
    replacement = rng.choice([flipped, flipped, flipped, b"", b"\0" * 9, b"\xff"])
    if rng.random() >= 0.9:
        return content[:offset]
    return content[:offset] + replacement + content[offset + 1 :]


def mutate_json(value, rng):
    """Return a copy of `value` with one item deleted, or replaced by a value of another type."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.15:
        return rng.choice([None, True, -1, 0, 0.5, "", "x", "../x", [], ["x"], {}, {"x": 1}])
    mutated = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    mutated[key] = mutate_json(value[key], rng)
    if rng.random() < 0.1:
        del mutated[key]
    return mutated


def test_check_prints_no_traceback_for_corrupt_golden_file(invoke_cli, write_file):
    assert invoke_cli("update", write_file(LARGE_SCENARIO)).exit_code == 0
    original = GOLDEN_PATH.read_bytes()
    rng = random.Random(0)
    for _ in range(60):
        mutated = json.dumps(mutate_json(json.loads(original), rng)).encode()
        GOLDEN_PATH.write_bytes(rng.choice([mutated, mutated, corrupt_bytes(original, rng)]))
        result = invoke_cli("check")
        assert "Traceback" not in result.output
        messages = ("is corrupt (", "is not a golden file", "upgrade")
        assert result.exit_code < 2 or any(message in result.output for message in messages)


def test_corrupt_array_file_is_reported_or_yields_original_floats(write_file):
    write_golden(GOLDEN_PATH, {"step": {"floats": Digest([9], "", np.full(9, 3.0))}})
    (array_path,) = GOLDEN_PATH.parent.glob("*.npz")
    original = array_path.read_bytes()
    rng = random.Random(0)
    for _ in range(400):
        array_path.write_bytes(corrupt_bytes(original, rng))
        try:
            assert read_golden(GOLDEN_PATH)["step"]["floats"].floats.tolist() == [3] * 9
        except CorruptGoldenFileError as error:
            assert "array file" in str(error)


@pytest.fixture
def model_path(write_file):
    """The file of a mixture model, which stores weights as well as counts."""
    cats, dogs = (mk.read("text", text=text * 400) for text in ("Cats nap. ", "Dogs nap a lot. "))
    mk.estimate("ngram", mix=[{"of": cats, "weight": 3}, {"of": dogs}]).save("m.npz")
    return Path("m.npz")


def read_model_contents(path):
    model = mk.read("ngram", path=path)
    return (
        model.transition_weights.data.tolist(),
        model.sentences.tokens.tolist(),
        model.vocabulary.tokens,
    )


def encode_header(header):
    return {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}


def test_corrupt_model_file_is_rejected_or_yields_original_model(model_path):
    original = model_path.read_bytes()
    expected = read_model_contents(model_path)
    wrong_shape = original.replace(b"(4000,)", b"(1600,)")
    assert wrong_shape != original
    rng = random.Random(0)
    for content in (wrong_shape, *(corrupt_bytes(original, rng) for _ in range(400))):
        model_path.write_bytes(content)
        try:
            assert read_model_contents(model_path) == expected
        except mk.InputError as error:
            assert CORRUPT_MODEL_MESSAGE in str(error)


def test_model_file_with_mutated_arrays_is_rejected_or_usable(model_path):
    with np.load(model_path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    rng = random.Random(0)
    mutations = [encode_header(mutate_json(header, rng)) for _ in range(100)]
    for name, array in arrays.items():
        rearranged = [array[:-1], array[:0], array[None], array[::-1]]
        converted = [array * 0, array + 1, array.astype(str), array * 1j]
        mutations += [{name: mutated} for mutated in rearranged + converted]
    for mutation in mutations:
        np.savez(model_path, **arrays | mutation)
        try:
            model = mk.read("ngram", path=model_path)
        except mk.InputError as error:
            assert CORRUPT_MODEL_MESSAGE in str(error)
        else:
            mk.solve("next_word", model, history="")
            model.as_chain()


def test_model_file_in_newer_format_is_rejected(write_file):
    np.savez("m.npz", **encode_header({"format": 2}))
    with pytest.raises(mk.InputError, match="is in format 2; upgrade"):
        mk.read("ngram", path="m.npz")
