"""Communicating classes, periods and reversibility."""

from collections.abc import Iterable

import attrs
import numpy as np

from markovkit.data.labeled_arrays import Table
from markovkit.data.states import States
from markovkit.models.finite_model import FiniteModel
from markovkit.numerics.graph import classes, is_reversible


@attrs.frozen
class StructureResult:
    classes: Table
    absorbing: States
    irreducible: bool
    reversible: bool


def analyze_structure(model: FiniteModel) -> StructureResult:
    """Return the class decomposition of `model`. In continuous time it has no periods."""
    decomposition = classes(model.storage)
    class_members = decomposition.list_members(np.arange(len(decomposition.closed_mask)))
    is_singleton = np.array([len(members) == 1 for members in class_members])
    absorbing_mask = (decomposition.closed_mask & is_singleton)[decomposition.class_indices]
    columns: dict[str, Iterable[object]] = {
        "states": [model.states.select_states(members) for members in class_members],
        "closed": decomposition.closed_mask.tolist(),
    }
    if not model.is_continuous_time:
        columns["period"] = [period or None for period in decomposition.periods.tolist()]
    return StructureResult(
        classes=Table(columns),
        absorbing=model.states.select_states(np.flatnonzero(absorbing_mask)),
        irreducible=len(class_members) == 1,
        reversible=is_reversible(model.sparse_matrix),
    )
