"""State diagrams as text: DOT for Graphviz, or Mermaid."""

import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from markovkit.data.states import States
from markovkit.numerics.arrays import Array
from markovkit.numerics.csr_matrix import Sparse

_MAX_LABEL_LENGTH = 40


class _Edge(NamedTuple):
    source: int
    target: int
    label: str
    probability: float


class StateDiagram:
    """The transitions of `matrix`, or the `max_transitions` of them with the largest weights.

    A transition's weight is its probability, times its row's entry in `row_weights` if given.
    """

    def __init__(
        self, states: States, matrix: Sparse, row_weights: Array | None, max_transitions: int | None
    ) -> None:
        sources = matrix.row_indices
        entries = np.arange(len(matrix.data))
        self._caption = ""
        if max_transitions is not None and len(entries) > max_transitions:
            weights = matrix.data.astype(np.float64)
            if row_weights is not None:
                weights *= row_weights.astype(np.float64)[sources]
            ranking = np.argsort(-np.round(weights, 12), kind="stable")
            entries = np.sort(ranking[:max_transitions])
            self._caption = f"the top {max_transitions} of {len(matrix.data):,} transitions"
        self._edges = [
            _Edge(int(source), int(target), _format_probability(probability), float(probability))
            for source, target, probability in zip(
                sources[entries], matrix.indices[entries], matrix.data[entries], strict=True
            )
        ]
        node_indices = sorted({index for edge in self._edges for index in edge[:2]})
        self._nodes = {index: str(states[index]) for index in node_indices}
        self._truncates_labels = max_transitions is not None

    def to_dot(self) -> str:
        font = "fontname=Helvetica, fontsize"
        lines = [
            f'graph [rankdir=LR, bgcolor=transparent, {font}=10, label="{self._caption}"]',
            f'node [shape=box, style=rounded, {font}=12, margin="0.15,0.05", height=0.4]',
            f"edge [{font}=10, arrowsize=0.7]",
        ]
        for index, label in self._nodes.items():
            if self._truncates_labels and len(label) >= _MAX_LABEL_LENGTH:
                label = label[: _MAX_LABEL_LENGTH - 3] + "..."
            lines.append(f's{index} [label="{_escape_dot(label)}"]')
        for source, target, label, probability in self._edges:
            pen_width = 0.6 + 1.8 * probability
            lines.append(f's{source} -> s{target} [label="{label}", penwidth={pen_width:.2f}]')
        return "digraph chain {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"

    def to_mermaid(self) -> str:
        lines = [f's{index}("{_escape_mermaid(label)}")' for index, label in self._nodes.items()]
        lines += [f's{edge.source} -->|"{edge.label}"| s{edge.target}' for edge in self._edges]
        return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _format_probability(probability: Fraction | float) -> str:
    text = str(probability)
    is_short_fraction = "/" in text and len(text) < 8
    return text if is_short_fraction else f"{float(probability):.3g}"


def _escape_dot(text: str) -> str:
    # Graphviz interprets backslashes and HTML entities inside quotes.
    text = re.sub(r"[\x00-\x1f]", " ", text)
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _escape_mermaid(text: str) -> str:
    return re.sub(r"[^\w .,-]", lambda match: f"#{ord(match[0])};", text)
