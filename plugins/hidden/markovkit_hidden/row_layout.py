"""The meaning of a row of an array or a nested list: a sequence, or one observation."""

import math
from typing import Literal

import attrs
import numpy as np

import markovkit as mk
from markovkit_hidden.observations import Observations

# Many rows of at most this many numbers are more often feature vectors than sequences.
_MAX_SHORT_ROW_LENGTH = 4
_Z_SCORE_THRESHOLD = 4


@attrs.frozen(kw_only=True)
class RowLayoutOptions:
    """
    Options:
        rows: Whether the rows of an array or a nested list are "sequences", or the "observations"
            of one sequence. They are sequences by default, but the option is required for a
            column vector, and for Gaussian rows that look like feature vectors.
    """

    rows: Literal["sequences", "observations"] | None = None

    def resolve_rows(self, data: Observations, is_gaussian: bool) -> Observations:
        """Return `data` as `rows` says, or raise an `InputError` if the default is doubtful."""
        lengths = np.diff(data.offsets)
        if self.rows == "sequences" or len(lengths) < 2:
            return data
        if self.rows == "observations":
            if (lengths != 1).any():
                raise mk.InputError(
                    f"a row has {lengths[lengths != 1][0]:,} values, but an observation is one "
                    "symbol or number, not a vector",
                    hint="pass one column",
                )
            offsets = data.offsets[[0, -1]]
            return attrs.evolve(data, offsets=offsets, weights=np.ones(1), ids=None)
        if not data.has_bare_rows or (lengths != lengths[0]).any():
            return data
        row_count, row_length = len(lengths), int(lengths[0])
        if row_length == 1:
            raise mk.InputError(
                f"the data is a column vector: {row_count:,} rows of 1 value",
                hint='set "rows" to "observations" if it is one sequence, or to "sequences"',
            )
        if is_gaussian and row_count > row_length > 1 and _looks_like_vectors(data, row_length):
            raise mk.InputError(
                f"the {row_count:,} rows of {row_length:,} numbers look like feature vectors, but "
                "an observation is one number",
                hint='pass one column, or set "rows: sequences" if each row is a sequence',
            )
        return data


def _looks_like_vectors(data: Observations, row_length: int) -> bool:
    """Return whether the rows are short, or autocorrelated as independent sequences are not."""
    if row_length <= _MAX_SHORT_ROW_LENGTH:
        return True
    deviations = np.append(data.values, np.nan)[data.codes].reshape(-1, row_length)
    is_observed = ~np.isnan(deviations)
    deviations -= np.nansum(deviations, axis=0) / is_observed.sum(axis=0).clip(1)
    deviations[~is_observed] = 0
    autocovariances = (deviations[1:] * deviations[:-1]).sum(axis=0)
    standard_errors = np.square(deviations).sum(axis=0) / math.sqrt(len(deviations))
    threshold = math.sqrt(_Z_SCORE_THRESHOLD**2 + 2 * math.log(row_length))  # For all columns.
    return bool((autocovariances > threshold * standard_errors).any())
