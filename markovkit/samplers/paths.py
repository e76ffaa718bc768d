"""`sample: paths`: simulation of random sample paths."""

import attrs

from markovkit.component.base import Sampler
from markovkit.component.context import Context
from markovkit.component.option_types import Positive
from markovkit.data.sequences import Paths
from markovkit.models.discrete_chain import Chain
from markovkit.samplers._path_simulator import PathOptions, PathSimulator


@attrs.frozen
class PathsResult:
    paths: Paths

    def as_sequences(self) -> Paths:
        return self.paths


@attrs.frozen(kw_only=True)
class RandomPaths(PathOptions, Sampler[Chain, PathsResult]):
    """Simulate random sample paths (trajectories) of the chain.

    Increasing "count" or "length" does not change the states that were already sampled.

    Options:
        count: The number of paths.
    """

    count: Positive = 1

    def sample(self, chain: Chain, context: Context) -> PathsResult:
        initial_distribution = chain.initial(self.start, context.note)
        simulator = PathSimulator(chain, self, chain.sparse_matrix, initial_distribution, context)
        return PathsResult(simulator.sample_paths(self.count))
