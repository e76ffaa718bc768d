"""Validation of the values in the `where` option of `read: table`."""

import pytest

import markovkit as mk


def test_where_rejects_value_that_matches_no_row(write_file):
    path = write_file("page\nhome\ncart\n", "visits.csv")
    with pytest.raises(mk.InputError, match=r'"crat".*did you mean "cart"'):
        mk.read("table", path, state="page", where={"page": ["home", "crat"]})
