"""The result of a component's `batch` method, and result paths into it."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from markovkit.component.result_access import get_entry, get_result_fields, resolve_result_path
from markovkit.component.vectorization import Matrices, Tables, Unbatchable, Vectors
from markovkit.data.labeled_arrays import Table
from markovkit.errors import InputError, quoted
from markovkit.numerics.arrays import Array
lazy from markovkit.models.model_batch import ModelBatch
lazy from markovkit.runner.sweep_table import make_object_array


@attrs.frozen
class BatchResult:
    """A step's result at `size` points: a mapping of fields, a record, or a `ModelBatch`."""

    value: object
    size: int

    @property
    def fields(self) -> Mapping[str, object]:
        """The value of each field at every point."""
        if isinstance(self.value, Mapping):
            return self.value
        points = [get_result_fields(self.select_point(index)) for index in range(self.size)]
        return {name: make_object_array([point[name] for point in points]) for name in points[0]}

    def select_point(self, index: int) -> object:
        """Return the record or the model at the point `index`."""
        return _select_point(self.value, index)

    def resolve_path(self, path: Sequence[str]) -> object:
        """Return the value at `path` for every point.

        Raises:
            InputError: If `path` is invalid.
            Unbatchable: If only a single point can tell the value, as for a table's column.
        """
        if isinstance(self.value, Mapping):
            if not path or path[0] not in self.value:
                raise Unbatchable
            value = _follow_path(self.value, path)
            if isinstance(value, dict):
                raise Unbatchable
            return value
        if not isinstance(self.value, ModelBatch):
            value = _follow_path(self.value, path)
            if isinstance(value, np.ndarray | Vectors | Tables | None):
                return value
        cells = [resolve_result_path(self.select_point(index), path) for index in range(self.size)]
        return make_object_array(cells)


def _follow_path(value: object, path: Sequence[str]) -> object:
    for key in path:
        if isinstance(value, np.ndarray):
            raise InputError(f"a number has no {quoted(key)}")
        value = _select_row(value, key) if isinstance(value, Tables) else get_entry(value, key, "")
        if callable(value):
            value = value()
    return value


def _select_point(value: object, index: int) -> object:
    if isinstance(value, ModelBatch | Vectors | Matrices):
        return value.select_point(index)
    if isinstance(value, np.ndarray):
        return value.item(index)
    if isinstance(value, list):
        return [_select_point(item, index) for item in value]
    if isinstance(value, Tables):
        raise Unbatchable
    if attrs.has(record_class := type(value)):
        fields = attrs.fields(record_class)
        return record_class(
            **{field.alias: _select_point(getattr(value, field.name), index) for field in fields}
        )
    return value


def _select_row(tables: Tables, key: str) -> dict[str, Array]:
    """Return the row whose case or index is `key`. Every point must have the same cases."""
    cases = tables.columns.get("case", np.full((1, tables.rows), None))
    if key in tables.columns or (cases != cases[0]).any():
        raise Unbatchable
    # A table of row indices resolves `key` as scalar evaluation does.
    case_names = np.broadcast_to(cases[0], tables.rows).tolist()
    index_row = get_entry(Table({"case": case_names, "": range(tables.rows)}), key, "")
    if not isinstance(index_row, dict):
        raise Unbatchable
    row_index = index_row[""]
    return {
        name: np.broadcast_to(column, (len(column), tables.rows))[:, row_index]
        for name, column in tables.columns.items()
    }
