"""Synthetic worst-case inputs for the scaling benchmark.

Each `make_*` function builds an input of about `size` items, writes any file to the working
directory, and returns the scenario steps that load it.
"""

import json
import math
from pathlib import Path

import numpy as np
from scipy.sparse import save_npz
from synthetic_chains import build_grid_walk, build_transition_matrix, build_well_mixed_chain

import markovkit as mk

LONG_LABEL = "a rather long label, as an export from a ticket system has them " * 3


def _create_rng():
    return np.random.default_rng(0)


def _sample_log_uniform(upper_bound, count):
    """Return `count` integers below `upper_bound - 1`, skewed toward 0."""
    return (upper_bound ** _create_rng().random(count)).astype(int) - 1


def _write_dense_matrix(matrix, estimator):
    np.save("matrix.npy", matrix)
    return [{"read": "matrix", "path": "matrix.npy"}, {"estimate": estimator}]


def _write_sparse_matrix(matrix, estimator="given"):
    save_npz("matrix.npz", matrix, compressed=False)
    return [{"read": "matrix", "path": "matrix.npz"}, {"estimate": estimator}]


def _write_edge_groups(edge_groups, state_count):
    """Write a chain with random weights on `edge_groups`, a list of (sources, targets)."""
    sources, targets = map(np.concatenate, zip(*edge_groups, strict=True))
    weights = _create_rng().uniform(1, 2, len(sources))
    return _write_sparse_matrix(build_transition_matrix(sources, targets, weights, state_count))


def _write_lines(file_name, lines):
    Path(file_name).write_text("\n".join(lines) + "\n")
    return file_name


def make_no_input(_size):
    return []


def make_dense(size, self_loop_weight=0):
    state_count = math.isqrt(size)
    weights = _create_rng().random((state_count, state_count))
    if self_loop_weight:
        weights = weights**4
        weights += self_loop_weight * np.diag(weights.sum(axis=1))
    return _write_dense_matrix(weights / weights.sum(axis=1, keepdims=True), "given")


def make_diagonally_dominant(size):
    return make_dense(size, self_loop_weight=4)


def make_five_states(_size):
    return make_dense(25)


def make_inline_rows(size):
    state_count = math.isqrt(size)
    weights = _create_rng().integers(1, 1000, (state_count, state_count)) / 1000
    return [{"estimate": "given", "rows": weights.tolist(), "normalize": True}]


def make_inline_transitions(size):
    """Return a ring of states with long labels and two transitions each."""
    labels = [f"{LONG_LABEL}{state}" for state in range(size // 2)]
    transitions = {
        source: {source: 0.25, target: "rest"}
        for source, target in zip(labels, labels[1:] + labels[:1], strict=True)
    }
    return [{"estimate": "given", "transitions": transitions}]


def make_many_steps(size):
    step = {"estimate": "adjust", "set": {0: {1: "p"}}}
    return [*make_five_states(size), *(step | {"of": f"s{index}"} for index in range(1, size - 1))]


def make_well_mixed(size):
    return _write_sparse_matrix(build_well_mixed_chain(size // 10))


def make_lattice(size):
    side_length = math.isqrt(size // 4)
    return _write_sparse_matrix(build_grid_walk(side_length, side_length))


def make_skewed_degrees(size):
    states = np.arange(size // 10)
    hubs = _sample_log_uniform(len(states), size)
    edge_groups = [(states, np.roll(states, -1)), (hubs, _create_rng().permutation(hubs))]
    return _write_edge_groups(edge_groups, len(states))


def make_star(size):
    """Return a chain in which the row of state 0 has half of all transitions."""
    leaves = np.arange(1, size // 2)
    centers = np.zeros_like(leaves)
    return _write_edge_groups([(centers, leaves), (leaves, centers), ([0], [0])], size // 2)


def make_closed_classes(size, class_size=3):
    """Return a chain in which state 0 leads to many closed classes, each a ring."""
    states = np.arange(1, size // 2 // class_size * class_size + 1)
    successors = np.roll(states.reshape(-1, class_size), 1, axis=1).ravel()
    entry_states = states[::class_size]
    edge_groups = [
        (states, successors),
        (states, states),
        (np.zeros_like(entry_states), entry_states),
    ]
    return _write_edge_groups(edge_groups, len(states) + 1)


def make_closed_rings(size):
    return make_closed_classes(size, class_size=60)


def make_gamblers_ruin(size):
    """Return a line of transient states between two absorbing states."""
    transient = np.arange(1, size // 2 - 1)
    absorbing = [0, size // 2 - 1]
    edge_groups = [(transient, transient - 1), (transient, transient + 1), (absorbing, absorbing)]
    return _write_edge_groups(edge_groups, size // 2)


def make_all_pairs_ruin(size):
    """Return a gambler's ruin chain with `size` pairs of states."""
    return make_gamblers_ruin(2 * math.isqrt(size))


def make_all_pairs_classes(size):
    """Return a chain of closed classes with `size` pairs of states."""
    return make_closed_classes(2 * math.isqrt(size))


def make_sparse_rates(size):
    matrix = build_well_mixed_chain(size // 10)
    matrix.setdiag(0)
    return _write_sparse_matrix(matrix, "rates")


def make_dense_rates(size):
    state_count = math.isqrt(size)
    rates = _create_rng().random((state_count, state_count))
    np.fill_diagonal(rates, 0)
    return _write_dense_matrix(rates, "rates")


def make_long_sequence(size, state_count=10):
    labels = map("x{}".format, _sample_log_uniform(state_count + 1, size).tolist())
    return [{"read": "sequences", "path": _write_lines("states.txt", [" ".join(labels)])}]


def make_large_alphabet(size):
    return make_long_sequence(size, state_count=size // 20)


def make_short_sequences(size):
    sequences = _create_rng().integers(20, size=(size // 3, 3)).tolist()
    lines = (" ".join(f"s{state}" for state in sequence) for sequence in sequences)
    return [{"read": "sequences", "path": _write_lines("states.txt", lines)}]


def make_event_log(size, label_prefix="x", state_count=30):
    states = _sample_log_uniform(state_count + 1, size).tolist()
    rows = (f'{index // 5},"{label_prefix}{state}",{index}' for index, state in enumerate(states))
    path = _write_lines("log.csv", ["id,state,time", *rows])
    return [{"read": "table", "path": path, "state": "state", "id": "id", "time": "time"}]


def make_long_label_log(size):
    return make_event_log(size, LONG_LABEL, state_count=size // 50)


def make_xes_log(size):
    event_template = (
        '<event><string key="concept:name" value="s{}"/>'
        '<date key="time:timestamp" value="2020-01-0{}T00:00:00Z"/></event>'
    )
    traces = (
        f'<trace><string key="concept:name" value="{case_id}"/>'
        f"{''.join(map(event_template.format, activities, range(1, 6), strict=True))}</trace>"
        for case_id, activities in enumerate(_sample_log_uniform(30, size).reshape(-1, 5).tolist())
    )
    return [{"read": "xes", "path": _write_lines("log.xes", ["<log>", *traces, "</log>"])}]


def make_conversion_paths(size):
    paths = _sample_log_uniform(30, size).reshape(-1, 5).tolist()
    rows = (" > ".join(map(str, channels)) + ",1,3" for channels in paths)
    path = _write_lines("paths.csv", ["path,total_conversions,total_null", *rows])
    return [{"read": "paths", "path": path}]


def make_edge_list(size):
    sources = _sample_log_uniform(size // 5, size)
    targets = _create_rng().permutation(sources)
    rows = map("n{},n{}".format, sources.tolist(), targets.tolist(), strict=True)
    return [{"read": "edges", "path": _write_lines("links.csv", ["source,target", *rows])}]


def make_csv_matrix(size):
    state_count = math.isqrt(size)
    counts = _create_rng().integers(1, 99, (state_count, state_count)).tolist()
    header = "".join(f",s{state}" for state in range(state_count))
    rows = (f"s{state}," + ",".join(map(str, cells)) for state, cells in enumerate(counts))
    return [{"read": "matrix", "path": _write_lines("matrix.csv", [header, *rows])}]


def _generate_sentences(word_count):
    digits_to_letters = str.maketrans("0123456789", "aeioubcdfg")
    sentences = _sample_log_uniform(word_count // 10, word_count).reshape(-1, 10).tolist()
    return [f"The {' '.join(map(str, words))}.".translate(digits_to_letters) for words in sentences]


def make_prose(size, reader="text"):
    return [{"read": reader, "path": _write_lines("prose.txt", _generate_sentences(size))}]


def make_letters(size):
    return make_prose(size, "letters")


def make_messages(size):
    records = (json.dumps({"body": text}) for text in _generate_sentences(size))
    return [{"read": "messages", "path": _write_lines("messages.jsonl", records)}]


def make_saved_ngram(size):
    mk.estimate("ngram", text=_generate_sentences(size)).save("model.npz")
    return [{"read": "ngram", "path": "model.npz"}]


def make_life_table(size):
    path = _write_lines("ages.csv", ["age,q", *(f"{age},0.01" for age in range(size))])
    return [{"read": "life_table", "path": path, "value": "q"}]
