"""`solve: structure`."""

import attrs

from markovkit.component.base import Solver
from markovkit.component.context import Context
from markovkit.models.analysis.structure import StructureResult, analyze_structure
from markovkit.models.discrete_chain import Chain


@attrs.frozen
class Structure(Solver[Chain, StructureResult]):
    """Communicating classes, periods, absorbing states, irreducibility and reversibility.

    Each class has its "states", whether it is "closed" (recurrent), and its "period", which is
    null for a state that is never revisited. These depend only on which transitions are possible.
    A chain is "reversible" if it meets Kolmogorov's criterion: every cycle has the same
    probability in both directions.
    """

    def solve(self, chain: Chain, context: Context) -> StructureResult:
        return analyze_structure(chain)
