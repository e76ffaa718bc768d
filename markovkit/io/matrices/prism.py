"""PRISM's explicit model files: transitions (.tra) and state labels (.lab)."""

import re
from pathlib import Path

import numpy as np

from markovkit.data.raw_matrix import LabeledStates, RawMatrix, RawRateMatrix
from markovkit.data.states import States
from markovkit.errors import InputError, emit_note, listed, quoted
from markovkit.io.files import COMPRESSION_SUFFIXES, open_text
from markovkit.io.matrices.cell_values import parse_cell_values
from markovkit.limits import require_state_count
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse


def read_prism_matrix(path: Path, label_path: Path | None) -> RawMatrix:
    """Read a DTMC or a CTMC. By default `label_path` is the .lab file with the same stem."""
    with open_text(path) as file:
        lines = [text for line in file if (text := line.strip())]
    is_continuous_time = bool(lines) and lines[0].startswith("#") and "CTMC" in lines[0]
    size_line, *lines = [line for line in lines if line[0] != "#"] or [""]
    sizes = size_line.split()
    if len(sizes) == 3:
        raise InputError(f"{path.name} has choices, so it is a decision process and not a chain")
    if len(sizes) != 2 or not all(map(str.isdecimal, sizes)) or not lines:
        raise InputError(
            f"{path.name} must have the numbers of states and transitions, then the transitions"
        )
    state_count, transition_count = map(int, sizes)
    require_state_count(state_count)
    if re.match(r"\d+(\s+\S+:\d|$)", lines[0]):
        lines = _expand_row_format(lines, path.name)
    if transition_count != len(lines):
        raise InputError(
            f"{path.name} declares {transition_count:,} transitions, but has {len(lines):,}"
        )
    matrix = _parse_transitions(lines, state_count, path.name)
    states = States(range(state_count))
    if label_path := label_path or _find_label_file(path):
        states = LabeledStates(state_count, _read_state_sets(label_path, state_count))
    return (RawRateMatrix if is_continuous_time else RawMatrix)(states, states, matrix)


def fix_deadlocks(matrix: RawMatrix) -> RawMatrix:
    """Add a self-loop to each state of a DTMC that has no transition, as PRISM does."""
    entries = Sparse.from_matrix(matrix.storage)
    deadlocks = np.flatnonzero(np.diff(entries.indptr) == 0)
    if isinstance(matrix, RawRateMatrix) or not len(deadlocks):
        return matrix
    emit_note(f"added a self-loop to {len(deadlocks):,} deadlock state(s): {listed(deadlocks, 5)}")
    entries = Sparse.from_entries(
        np.append(entries.row_indices, deadlocks),
        np.append(entries.indices, deadlocks),
        np.append(entries.data, np.ones(len(deadlocks), entries.dtype)),
        entries.shape,
    )
    return RawMatrix(matrix.rows, matrix.columns, entries)


def _expand_row_format(lines: list[str], file_name: str) -> list[str]:
    """Convert each "source value:target value:target..." to lines of "source target value"."""
    transition_lines = []
    for source, *entries in map(str.split, lines):
        for entry in entries:
            value, target, *_ = *entry.split(":"), ""  # A third field is the action.
            if not value or not target:
                raise InputError(f"{file_name} has the entry {quoted(entry)}, not value:target")
            transition_lines.append(f"{source} {target} {value}")
    return transition_lines


def _parse_transitions(lines: list[str], state_count: int, file_name: str) -> Sparse:
    has_fractions = any("/" in line for line in lines)
    dtype = "i8,i8,O" if has_fractions else "i8,i8,f8"
    # A fourth column is the action.
    sources, targets, values = np.loadtxt(lines, dtype, usecols=(0, 1, 2), ndmin=1, unpack=True)
    if has_fractions:
        values = parse_cell_values(values.tolist(), ".", lambda _: file_name)
    _require_valid_states(sources, state_count, file_name)
    _require_valid_states(targets, state_count, file_name)
    return Sparse.from_entries(sources, targets, values, (state_count, state_count))


def _find_label_file(path: Path) -> Path | None:
    if path.suffix.lower() in COMPRESSION_SUFFIXES:
        path = path.with_suffix("")
    candidates = (path.with_suffix(f".lab{suffix}") for suffix in ("", *COMPRESSION_SUFFIXES))
    return next(filter(Path.exists, candidates), None)


def _read_state_sets(path: Path, state_count: int) -> dict[str, Array]:
    """Return the state indices for each label of a .lab file."""
    with open_text(path) as file:
        declarations, *lines = [line for line in file if line.strip() and line[0] != "#"] or [""]
    names_by_id = dict(re.findall(r'(\d+)="([^"]*)"', declarations))
    members: dict[str, list[int]] = {name: [] for name in names_by_id.values()}
    for line in lines:
        state, _, label_ids = line.partition(":")
        if not state.strip().isdecimal() or not names_by_id.keys() >= set(label_ids.split()):
            raise InputError(
                f"{path.name} has the line {quoted(line.strip())}, "
                "expected a state, a colon and the indices of declared labels"
            )
        for label_id in label_ids.split():
            members[names_by_id[label_id]].append(int(state))
    state_sets = {name: np.array(states, np.int64) for name, states in members.items()}
    for states in state_sets.values():
        _require_valid_states(states, state_count, path.name)
    return state_sets


def _require_valid_states(states: Array, state_count: int, file_name: str) -> None:
    invalid_states = states[(states < 0) | (states >= state_count)]
    if len(invalid_states):
        raise InputError(
            f"{file_name} has the state {invalid_states[0]}, expected 0 to {state_count - 1}"
        )
