"""`sample: paths` for a hidden Markov model."""

import attrs

import markovkit as mk
from markovkit.toolkit import Array
from markovkit_hidden.hidden_markov_model import HiddenModel


@attrs.frozen
class PathsResult:
    paths: mk.Paths | Array
    hidden: mk.Paths

    def as_sequences(self) -> mk.Sequences:
        if isinstance(self.paths, mk.Paths):
            return self.paths
        return mk.Sequences.from_python(self.paths.tolist())


@attrs.frozen(kw_only=True)
class RandomPaths(mk.Sampler[HiddenModel, PathsResult]):
    """Simulate a hidden Markov model: observations as "paths", and their states as "hidden".

    Increasing "count" does not change the earlier paths.

    Options:
        length: The number of observations in each path.
        count: The number of paths.
        start: The initial hidden state or distribution, which overrides the model's.
    """

    length: mk.Positive
    count: mk.Positive = 1
    start: mk.Start | None = None

    def sample(self, model: HiddenModel, context: mk.Context) -> PathsResult:
        observation_count = self.count * self.length
        mk.require_memory(64 * observation_count, f"{observation_count:,} observations")
        state_sampler = mk.RandomPaths(start=self.start, length=self.length, count=self.count)
        hidden_paths = state_sampler.sample(model.chain, context).paths
        stream = context.stream.child("emissions")
        return PathsResult(model.emissions.sample_observations(hidden_paths, stream), hidden_paths)
