"""`SweepTableBuilder`, for single points and for batches."""

from fractions import Fraction

import numpy as np
import pytest

import markovkit as mk
from markovkit.runner.sweep_table import SweepTableBuilder


def test_batch_and_single_points_build_equal_tables():
    fractions = [Fraction(1, 2), Fraction(2)]
    point_builder = SweepTableBuilder()
    for fraction, cost in zip(fractions, [1.0, 3.0], strict=True):
        trace = mk.Table({"cycle": [0, 1], "cost": [cost, cost + 1]})
        point_builder.add_point({"p": fraction}, {"label": "a", "trace": trace})
    batch_builder = SweepTableBuilder()
    traces = mk.Tables(2, {"cycle": np.array([[0, 1]]), "cost": np.array([[1.0, 2.0], [3.0, 4.0]])})
    batch_builder.add_batch({"p": np.array(fractions)}, {"label": "a", "trace": traces}, 2)
    for table in (point_builder.build_table(), batch_builder.build_table()):
        assert [(name, table[name]) for name in table.columns] == [
            ("p", [0.5, 0.5, 2, 2]),
            ("cycle", [0, 1, 0, 1]),
            ("cost", [1, 2, 3, 4]),
            ("label", ["a"] * 4),
        ]
        assert list(map(type, table["p"])) == [float, float, int, int]


def test_missing_cells_are_none_and_empty_table_adds_no_rows():
    builder = SweepTableBuilder()
    builder.add_batch({"p": np.array([1, 2])}, {"x": np.array([0.1, 0.2])}, 2)
    builder.add_point({"p": 3}, {"rows": mk.Table({"unused": []})})
    builder.add_point({"p": 4}, {"y": 0.4})
    assert builder.build_table().columns == {
        "p": [1, 2, 4],
        "x": [0.1, 0.2, None],
        "y": [None, None, 0.4],
    }


def test_exact_builder_keeps_fractions():
    builder = SweepTableBuilder(exact=True)
    builder.add_point({"p": Fraction(1, 3)}, {})
    assert builder.build_table()["p"] == [Fraction(1, 3)]


@pytest.mark.parametrize(
    ("collected_cells", "expected_message"),
    [
        ({"a": mk.Table({"x": [1]}), "b": mk.Table({"y": [1]})}, "only one table"),
        ({"a": mk.Table({"p": [1]})}, 'two columns would be named "p"'),
        ({"a": mk.Table({"x": [1]}), "x": 1}, 'two columns would be named "x"'),
    ],
)
def test_invalid_columns_are_error_for_point_and_unbatchable_for_batch(
    collected_cells, expected_message
):
    with pytest.raises(mk.InputError, match=expected_message):
        SweepTableBuilder().add_point({"p": 1}, collected_cells)
    with pytest.raises(mk.Unbatchable):
        SweepTableBuilder().add_batch({"p": np.array([1, 2])}, collected_cells, 2)
