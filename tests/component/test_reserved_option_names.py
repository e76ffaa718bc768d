"""A component's options must not shadow the keys that every step has."""

import attrs
import pytest

import markovkit as mk


def test_option_named_seed_raises_type_error():
    @attrs.frozen
    class SeededSolver(mk.Solver[mk.Chain, int]):
        seed: int = 3

        def solve(self, chain, context):
            return self.seed

    with pytest.raises(TypeError, match='must rename its option "seed"'):
        mk.solve(SeededSolver, mk.Chain([[0, 1], [1, 0]]))
