"""`solve: likelihood` in continuous time."""

import attrs

import markovkit as mk
from markovkit_continuous.continuous_chain import ContinuousChain
from markovkit_continuous.exposure import ExposureOptions, compute_log_likelihood


@attrs.frozen
class LikelihoodResult:
    log_probability: float


@attrs.frozen(kw_only=True)
class Likelihood(ExposureOptions, mk.Solver[ContinuousChain, LikelihoodResult]):
    """The log-likelihood of a timed log, conditional on each sequence's first state.

    Options:
        sequence: A step that gives sequences with the times of their state changes.
    """

    sequence: mk.Sequences

    def solve(self, chain: ContinuousChain, context: mk.Context) -> LikelihoodResult:
        with mk.blame("sequence"):
            log = self.close_sequences(self.sequence).reindex_states(chain.states)
        statistics = self.measure_exposure(log, is_sampled=isinstance(self.sequence, mk.Paths))
        statistics.check_censoring(chain.states, has_exit=chain.exit_rates > 0)
        counts, exposure, _ = statistics
        return LikelihoodResult(compute_log_likelihood(chain.sparse_matrix, counts, exposure))
