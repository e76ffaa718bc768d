"""Viterbi decoding."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

import markovkit as mk


def test_viterbi_matches_log_space_reference(reference):
    sequences = reference.sample_sequences()
    result = mk.solve("viterbi", reference.build_model(), sequence=sequences)
    log_probabilities, paths = zip(*map(reference.decode_sequence, sequences), strict=True)
    assert result.log_probability == pytest.approx(sum(log_probabilities), rel=1e-12)
    assert result.paths == list(paths)


@pytest.mark.parametrize("seed", range(12))
def test_viterbi_matches_enumeration_with_ties_and_zero_transitions(seed, monkeypatch):
    monkeypatch.setattr("markovkit_hidden.viterbi._MAX_UNSPLIT_LENGTH", seed % 3 * 3)
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 3, (7, 3)) + np.eye(3)[rng.integers(3, size=7)]
    rows = weights / weights.sum(axis=1, keepdims=True)
    start, transitions, emissions = rows[0], rows[1:4], rows[4:]
    model = mk.estimate("hidden", transitions=transitions, start=start, emissions=emissions)
    sequences = [
        np.asarray(mk.sample("paths", model, length=length).paths)[0] for length in range(1, 7)
    ]

    def compute_joint_probability(path, sequence):
        path = np.array(path)
        prior = start[path[0]] * transitions[path[:-1], path[1:]].prod()
        return prior * emissions[path, sequence].prod()

    def compute_max_probability(sequence):
        paths = product(range(3), repeat=len(sequence))
        return max(compute_joint_probability(path, sequence) for path in paths)

    expected = list(map(compute_max_probability, sequences))
    result = mk.solve("viterbi", model, sequence=sequences)
    actual = list(map(compute_joint_probability, result.paths, sequences, strict=True))
    assert actual == pytest.approx(expected, rel=1e-9)
    assert result.log_probability == pytest.approx(np.log(expected).sum(), abs=1e-9)


def test_viterbi_breaks_ties_toward_first_state_from_end_of_short_sequence():
    model = mk.estimate("hidden", transitions=[[0.2, 0.8], [0.8, 0.2]], emissions=[[1], [1]])
    assert mk.solve("viterbi", model, sequence=[0, 0, 0]).paths == [[0, 1, 0]]


def test_viterbi_keeps_precision_after_extreme_outlier():
    model = mk.estimate("hidden", transitions=[[0.9, 0.1], [0.1, 0.9]], means=[0, 5], sds=1)
    result = mk.solve("viterbi", model, sequence=[0, 1e9, 0, 0, 5, 5])
    assert result.paths == [[0, 1, 0, 0, 1, 1]]


def test_viterbi_paths_keep_sequence_ids(write_file, invoke_cli):
    write_file("user,x\nzed,0\namy,5\n", "log.csv")
    scenario_path = write_file("""
        steps:
          log: {read: table, path: log.csv, id: user, state: x}
          model: {estimate: hidden, transitions: [[0.5, 0.5], [0.5, 0.5]], means: [0, 5], sds: 1}
          decoded: {solve: viterbi, sequence: log}
    """)
    assert "amy: 1" in invoke_cli("run", scenario_path, "--out", "out").output
    assert Path("out/decoded.paths.csv").read_text().split()[1:] == ["zed,0,0", "amy,0,1"]
