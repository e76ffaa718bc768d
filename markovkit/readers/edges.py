"""`read: edges`: a weighted edge list from a table, a matrix file or a graph."""

import re
from pathlib import Path

import attrs
import numpy as np

from markovkit.component.base import Reader
from markovkit.component.context import Context
from markovkit.data.edge_list import Edges
from markovkit.data.interop import Frame
from markovkit.data.states import States
from markovkit.errors import InputError, blame, emit_note, listed, quoted
from markovkit.io.files import get_format_suffix
from markovkit.io.matrices.edge_header import find_edge_header, read_declared_graph_type
from markovkit.io.matrices.integer_edges import read_integer_edges
from markovkit.io.matrices.matrix_formats import MATRIX_SUFFIXES, read_matrix_file
from markovkit.io.matrices.totals import find_total_edges
from markovkit.io.tables.data_table import DataTable, open_source
from markovkit.io.tables.labels import LabelColumn, LabelOptions, LetterCaseOptions, list_used_codes
from markovkit.io.tables.source import Delimited, TableSource
from markovkit.numerics.arrays import Array

_DEFAULT_MISSING_LABELS = ("NA", "NaN", "NULL", "#N/A")
# Headings that suggest weights. A column without a name has its number as heading.
_WEIGHT_HEADING_PATTERN = (
    r"(?i)\d+|[npw]|weights|counts?|freq(uency)?|prob(ability)?|rate|value|flow|total"
)


@attrs.frozen(kw_only=True)
class EdgeReader(LetterCaseOptions, Delimited, Reader[Edges]):
    """An edge list, with one edge in each row. The weights of parallel edges are summed.

    A SNAP or KONECT list has no header: its columns are named 1, 2, 3..., and lines that begin
    with "# " or "%" are comments.

    Options:
        path: A CSV, TSV, Parquet, xlsx, SNAP or KONECT file, or a matrix as .mtx, .npz or .tra.
            It may be compressed.
        items: Inline edges instead of a file: [source, target] or [source, target, weight].
        frame: In Python, a pandas or Polars data frame instead of "path".
        graph: In Python, a NetworkX graph instead of "path".
        source: The column of source nodes. By default "source", "from", "origin" or "src".
        target: The column of target nodes. By default "target", "to", "destination" or "dst".
        weight: The column of edge weights, or "none". By default "weight".
        header: Whether the file has a header, if that cannot be detected.
        missing: Labels of unknown nodes, whose edges are skipped. By default NA, NaN, NULL and
            a spreadsheet's errors, such as #N/A, are rejected.
        undirected: Count each edge in both directions. By default, only if a comment says
            "Undirected graph" or "% sym", or a column "Type" says "Undirected".
    """

    path: Path | None = None
    items: list[list[str]] | None = None
    frame: Frame | None = None
    graph: Edges | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    header: bool | None = None
    missing: tuple[str, ...] | None = None
    undirected: bool | None = None

    def check(self) -> None:
        if sum(value is not None for value in (self.path, self.items, self.frame, self.graph)) != 1:
            raise InputError('set one of "path" and "items", or in Python "frame" or "graph"')
        if (self.source is None) != (self.target is None):
            option = "source" if self.source else "target"
            raise InputError('set both "source" and "target"', option)
        if self._table_input is None and (self.source or self._weight_name):
            raise InputError("only a table has columns", "source" if self.source else "weight")

    @property
    def _table_input(self) -> Path | Frame | None:
        if self.path and get_format_suffix(self.path) not in MATRIX_SUFFIXES:
            return self.path
        return self.frame

    @property
    def _weight_name(self) -> str | None:
        return None if self.weight == "none" else self.weight

    def read(self, context: Context) -> Edges:
        try:
            edges, is_declared_undirected = self._read_edges()
        except InputError as error:
            error.option_path = error.option_path or ("path" if self.path else "frame",)
            raise
        if self.weight == "none":
            edges = Edges(edges.states, edges.sources, edges.targets)
        if self.undirected is None and is_declared_undirected:
            context.note("the file declares an undirected graph, so edges count in both directions")
            return edges.make_undirected()
        return edges.make_undirected() if self.undirected else edges

    def _read_edges(self) -> tuple[Edges, bool]:
        """Return the edges, and whether the file declares them undirected."""
        if self._table_input is not None:
            names = [name for name in (self.source, self.target, self._weight_name) if name]
            names = [] if all(map(str.isdecimal, names)) else names
            source = open_source(self._table_input, self, names)
            graph_type = read_declared_graph_type(source)
            table = self._select_columns(source)
            edges = self._read_table(table, graph_type == "bipartite")
            if self.undirected is None and table.header.has_column("type"):
                return edges, self._has_undirected_type(DataTable(source, table.header, self))
            return edges, graph_type is not None
        if self.path is not None:
            return Edges.from_matrix(read_matrix_file(self.path)), False
        if self.graph is not None:
            return self.graph, False
        with blame("items"):
            return Edges.from_python(list(map(tuple, self.items or ()))), False

    def _has_undirected_type(self, table: DataTable) -> bool:
        """Return whether Gephi's column "Type" declares every edge undirected."""
        table.select_column("undirected", "type")
        edge_types = {text.lower() for text in table.read_columns().labels["undirected"].texts}
        if edge_types >= {"directed", "undirected"}:
            raise InputError(
                f"{table.name} has both directed and undirected edges",
                hint='list each undirected edge in both directions, and set "undirected: false"',
            )
        return "undirected" in edge_types

    def _select_columns(self, source: TableSource) -> DataTable:
        endpoint_names = (self.source, self.target) if self.source and self.target else None
        header, source_name, target_name = find_edge_header(
            source, endpoint_names, self._weight_name, self.header
        )
        table = DataTable(source, header, self)
        table.select_column("source", source_name)
        table.select_column("target", target_name)
        if self._weight_name or (self.weight is None and header.has_column("weight")):
            table.select_column("weight", self._weight_name or "weight")
        elif self.weight is None:
            indices = [header.find_column(name, table.name) for name in (source_name, target_name)]
            other_names = [name for i, name in enumerate(header.names) if name and i not in indices]
            _report_unused_columns(other_names, table.name)
        return table

    def _read_table(self, table: DataTable, is_bipartite: bool) -> Edges:
        if not (is_bipartite or self.missing) and (integer_edges := read_integer_edges(table)):
            labels, endpoints, weights = integer_edges
            states = States(labels)
        else:
            states, endpoints, weights = self._read_labeled_edges(table, is_bipartite)
        return Edges(states, endpoints[:, 0], endpoints[:, 1], weights)

    def _read_labeled_edges(
        self, table: DataTable, is_bipartite: bool
    ) -> tuple[States, Array, Array | None]:
        """Return the nodes, the source and target index of each edge, and the weights."""
        columns = table.read_columns(["weight"])
        sources, targets = columns.labels["source"], columns.labels["target"]
        weights = columns.values.get("weight")
        if is_bipartite:
            emit_note('the file declares a bipartite graph, so nodes are named "L1", "R1"...')
            sources = LabelColumn([f"L{text}" for text in sources.texts], sources.codes)
            targets = LabelColumn([f"R{text}" for text in targets.texts], targets.codes)
        labels, endpoints = _merge_label_columns(sources, targets)
        is_skipped = find_total_edges(labels, endpoints, weights)
        if is_skipped.any():
            emit_note(f"{np.count_nonzero(is_skipped):,} row(s) of totals were skipped")
        is_skipped |= self._find_missing_edges(labels, endpoints)
        for role, column in columns.labels.items():
            if "" in column.texts:
                is_empty = column.match_rows({""}) & ~is_skipped
                hint = 'to skip such rows, set "missing" to [""]'
                table.reject_rows(role, is_empty, "but an edge needs two endpoints", hint)
        if is_skipped.all():
            raise InputError("every edge has a missing endpoint", "missing")
        if is_skipped.any():
            endpoints = endpoints[~is_skipped]
            weights = None if weights is None else weights[~is_skipped]
        used_codes = list_used_codes(endpoints.ravel(), len(labels))
        state_indices = np.zeros(len(labels), np.int32)
        used_labels = list(map(labels.__getitem__, used_codes.tolist()))
        states, state_indices[used_codes] = self.encode_states(used_labels)
        return states, state_indices[endpoints], weights

    def _find_missing_edges(self, labels: list[str], endpoints: Array) -> Array:
        """Return the mask of the edges that have an endpoint in `missing`."""
        candidates = _DEFAULT_MISSING_LABELS if self.missing is None else self.missing
        missing_labels = LabelOptions(missing=candidates).missing_texts.intersection(labels)
        if "" not in candidates:  # An empty cell has an error of its own, which names the row.
            missing_labels.discard("")
        if not missing_labels:
            return np.zeros(len(endpoints), bool)
        if self.missing is None:
            raise InputError(
                f"some edges have the endpoint {quoted(min(missing_labels))}",
                hint='list it under "missing" to skip them, or set "missing: []" if it is a node',
            )
        mask: Array = LabelColumn(labels, endpoints).match_rows(missing_labels).any(axis=1)
        emit_note(f"{np.count_nonzero(mask):,} edge(s) with a missing endpoint were skipped")
        return mask


def _report_unused_columns(names: list[str], table_name: str) -> None:
    """Raise if one of the columns `names` probably holds weights, and otherwise emit a note."""
    for name in names:
        if re.fullmatch(_WEIGHT_HEADING_PATTERN, name):
            raise InputError(
                f"the column {quoted(name)} of {table_name} may hold edge weights",
                hint=f'set "weight: {name}" if it does, or else "weight: none"',
            )
    if names:
        emit_note(f'each edge has weight 1; "weight" could name a column: {listed(names)}')


def _merge_label_columns(sources: LabelColumn, targets: LabelColumn) -> tuple[list[str], Array]:
    """Return the labels of both columns, and the source and target index of each row."""
    code_by_label = dict(zip(sources.texts, range(len(sources.texts)), strict=True))
    target_codes = [code_by_label.setdefault(text, len(code_by_label)) for text in targets.texts]
    endpoints = np.column_stack([sources.codes, np.array(target_codes, np.int32)[targets.codes]])
    return list(code_by_label), endpoints
