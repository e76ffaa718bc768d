"""The encoding of labels in exported CSV files, which `read: matrix` reverses."""

import re

import numpy as np

from markovkit.data.states import END, START, Histories, States
from markovkit.errors import InputError, quoted
from markovkit.numerics.csr_matrix import Sparse

# The columns after the source state, in a matrix that is exported as a list of its entries.
ENTRY_HEADINGS = ["to", "weight"]

_FORMULA_PATTERN = re.compile(r"'*(\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")
_NEGATIVE_NUMBER_PATTERN = re.compile(r"-\d+(\.\d+)?")


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    return f"'{text}" if _is_formula(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _is_formula(text[1:]) else text


def _is_formula(text: str) -> bool:
    return bool(_FORMULA_PATTERN.match(text)) and not _NEGATIVE_NUMBER_PATTERN.fullmatch(text)


def format_source_heading(rows: States, columns: States) -> str:
    """Return the heading of the row labels, which records the order of a higher-order chain."""
    if isinstance(rows, Histories) and rows.order > 1 and rows == columns:
        return f"from (order {rows.order})"
    return "from"


def parse_source_heading(heading: str) -> int | None:
    """Return the order that a result of `format_source_heading` records, or None for other text."""
    match = re.fullmatch(r"from(?: \(order ([1-9]\d{0,5})\))?", heading)
    return int(match[1] or 1) if match else None


def parse_histories(states: States, order: int, transitions: Sparse) -> Histories:
    """Return `states`, whose labels are such as "sun > rain", as histories of length `order`."""
    histories = [name.split(Histories.separator) for name in states.names]
    for name, history in zip(states.names, histories, strict=True):
        if len(history) != order:
            raise InputError(
                f"the header declares order {order}, but the label {quoted(name)} is not "
                f'{order} states joined by "{Histories.separator}"',
                hint='to read the labels as plain states, change the first heading to "from"',
            )
    names = dict.fromkeys(name for history in histories for name in history)
    base = States(sorted(names, key=lambda name: (name == END) - (name == START)))
    codes = np.array([base.get_indices(history) for history in histories])
    # An absorbing state has one history, which repeats that state and has only a self-loop.
    last_codes = codes[:, -1]
    is_absorbing = (np.bincount(last_codes)[last_codes] == 1) & (last_codes == codes.T).all(axis=0)
    is_absorbing[transitions.row_indices[transitions.row_indices != transitions.indices]] = False
    return Histories(base, codes, last_codes[is_absorbing].tolist())
