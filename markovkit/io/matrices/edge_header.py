"""Detection of the header and the columns of an edge list, which may have no header."""

import re
from itertools import takewhile
from typing import NamedTuple

from markovkit.errors import InputError, quoted
from markovkit.io.tables.source import Header, Row, TableSource

_DEFAULT_COLUMN_PAIRS = (
    ("source", "target"),
    ("from", "to"),
    ("origin", "destination"),
    ("src", "dst"),
    ("FromNodeId", "ToNodeId"),
)
_COMMENT_PREFIXES = ("#", "%", '"#', "```")


class EdgeHeader(NamedTuple):
    """The `header`, and the names of the columns that hold the endpoints."""

    header: Header
    source: str
    target: str


def find_edge_header(
    table: TableSource,
    endpoint_names: tuple[str, str] | None,
    weight_name: str | None,
    has_header: bool | None,
) -> EdgeHeader:
    """Return the header in the file, or a generated one with the names 1, 2, 3...

    The arguments after `table` are the user's options, or None for those that are not set.
    """
    weight_names = [] if weight_name is None else [weight_name]
    names = [*(endpoint_names or ("1", "2")), *weight_names]
    first_row, separator = _find_first_row(table)
    if has_header is None and _is_pandas_header(table, first_row, separator):
        header = Header(first_row.line_number, first_row.cells, separator)
        return EdgeHeader(header, *(endpoint_names or ("0", "1")))
    may_lack_header = bool(first_row.cells) and not (table.has_schema or has_header)
    is_numeric = may_lack_header and _has_integer_endpoints(first_row.cells)
    is_selected_by_number = may_lack_header and all(map(str.isdecimal, names))
    if has_header is not False or table.has_schema:
        if endpoint_names and not is_selected_by_number:
            return EdgeHeader(table.find_header(names), *endpoint_names)
        # A comment above the numbers may name the columns, which matters only for the weight.
        needs_no_names = len(first_row.cells) == 2 or (weight_names and is_selected_by_number)
        if not endpoint_names and not (is_numeric and needs_no_names):
            for pair in _DEFAULT_COLUMN_PAIRS:
                header = table.find_header([*pair, *weight_names])
                if all(map(header.has_column, pair)):
                    return EdgeHeader(header, *pair)
    if may_lack_header and (is_numeric or endpoint_names or has_header is False):
        return EdgeHeader(_generate_header(table, first_row, separator), names[0], names[1])
    lines = [line.strip() for line in table.read_head_lines() if not _is_comment(line)]
    if not lines:
        raise InputError(f"{table.name} has only comments")
    hint = 'name its columns with "source" and "target"'
    if may_lack_header:
        hint += ', or set "header: false" if that line is an edge'
    raise InputError(f"{table.name} begins with {quoted(lines[0])}", hint=hint)


def read_declared_graph_type(table: TableSource) -> str | None:
    """Return "undirected" or "bipartite" if a SNAP or KONECT comment declares it."""
    for line in takewhile(_is_comment, table.read_head_lines()):
        if re.match(r"(?i)#\s*undirected graph|%\s*sym\b", line):
            return "undirected"
        if re.match(r"%\s*bip\b", line):
            return "bipartite"
    return None


def _is_comment(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith(_COMMENT_PREFIXES)


def _has_integer_endpoints(cells: list[str]) -> bool:
    return all(cell.isdecimal() for cell in cells[:2])


def _find_first_row(table: TableSource) -> tuple[Row, str]:
    """Return the first row after the comments, and the separator that splits it.

    The row has no cells if there is no such separator.
    """
    lines = table.read_head_lines()
    for separator in sorted(table.separators, key="\t;,| ".find):
        rows = table.read_rows(separator, head_only=True)
        is_text = table.separators != "\t" or len(rows) != len(lines)
        for index, (line_number, cells) in enumerate(rows):
            if not _is_comment(lines[line_number - 1 if is_text else index]):
                while not cells[-1]:
                    cells.pop()
                if len(cells) > 1:
                    return Row(line_number, cells), separator
                break
    return Row(0, []), ""


def _is_pandas_header(table: TableSource, first_row: Row, separator: str) -> bool:
    """Return whether `first_row` is 0, 1... and cannot be an edge, as no other node is a number."""
    if not first_row.cells or first_row.cells != list(map(str, range(len(first_row.cells)))):
        return False
    rows = table.read_rows(separator, head_only=True)
    nodes = [cell for row in rows if row > first_row for cell in row.cells[:2]]
    return table.has_schema or (bool(nodes) and not any(map(str.isdecimal, nodes)))


def _generate_header(table: TableSource, first_row: Row, separator: str) -> Header:
    line_number, width = first_row.line_number, len(first_row.cells)
    comment_pattern = "[#%]"
    if not _has_integer_endpoints(first_row.cells):
        # A label such as #python is a node, even in the lines before `first_row`.
        comment_pattern = r"#(?![^\s#])|%"
        rows = table.read_rows(separator, head_only=True)
        cells_by_line = {row.line_number: row.cells for row in rows}
        while _is_hashtag_edge(cells_by_line.get(line_number - 1, []), width):
            line_number -= 1
    names = [str(number) for number in range(1, width + 1)]
    return Header(line_number - 1, names, separator, True, comment_pattern)


def _is_hashtag_edge(cells: list[str], width: int) -> bool:
    if len(cells) != width or not re.match(r"#\w", cells[0]):
        return False
    return (cells[0][1:].lower(), cells[1].lower()) not in _DEFAULT_COLUMN_PAIRS
