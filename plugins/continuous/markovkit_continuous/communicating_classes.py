"""`solve: structure` in continuous time."""

import attrs

import markovkit as mk
from markovkit.toolkit import StructureResult, analyze_structure
from markovkit_continuous.continuous_chain import ContinuousChain


@attrs.frozen
class Structure(mk.Solver[ContinuousChain, StructureResult]):
    """Communicating classes, absorbing states and reversibility. Continuous time has no periods."""

    def solve(self, chain: ContinuousChain, context: mk.Context) -> StructureResult:
        return analyze_structure(chain)
