"""`solve: pattern`: the probability that a case contains a sequence of activities."""

import functools
from collections.abc import Iterable

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import START, Array, Histories, Reaching, as_number_array, solving
from markovkit_process.case_transitions import CaseTransitions, LogOptions
from markovkit_process.chain_states import has_boundary_states

# A state of the chain, and the number of the pattern's activities that are matched.
type ProductState = tuple[int, int]

_WILDCARD = "..."
_INITIAL_STATE: ProductState = (-1, 0)
_ACCEPTING_STATE: ProductState = (-1, -1)


@attrs.frozen
class PatternResult:
    probability: mk.Number
    observed: float | None


@attrs.frozen(kw_only=True)
class Pattern(LogOptions, mk.Solver[mk.Chain, PatternResult]):
    """The probability that a case matches a pattern at least once, and the proportion in the log.

    [cart, checkout] matches consecutive activities. In [search, ..., checkout], the wildcard "..."
    matches zero or more activities. "(start)" and "(end)" anchor the pattern to either end of the
    case.

    Options:
        pattern: The activities, in order.
        start: An initial state or distribution, instead of a new case. "observed" is then null.
    """

    pattern: tuple[mk.State, ...]
    start: mk.Start | None = None

    def check(self) -> None:
        if all(label == _WILDCARD for label in self.pattern):
            raise mk.InputError("expected at least one activity", "pattern")

    def solve(self, chain: mk.Chain, context: mk.Context) -> PatternResult:
        segments = self._split_segments(chain.base_mapping[0])
        log = self.find_log(chain)
        observed = None
        if log is not None and self.start is None and has_boundary_states(chain):
            observed = _compute_observed_proportion(CaseTransitions(chain, log), segments, context)
        probability = _compute_match_probability(chain, segments, self.start, context)
        return PatternResult(probability, observed)

    def _split_segments(self, base_states: mk.States) -> list[list[int]]:
        """Return the runs of activities between wildcards, as indices in `base_states`."""
        segments: list[list[int]] = [[]]
        for position, label in enumerate(self.pattern):
            if label == _WILDCARD:
                segments.append([])
            else:
                with mk.blame("pattern", position):
                    segments[-1].append(base_states.index(label))
        return [segment for segment in segments if segment]


def _compute_match_probability(
    chain: mk.Chain, segments: list[list[int]], start: mk.Start | None, context: mk.Context
) -> mk.Number:
    """Return the probability of acceptance in the product of `chain` and the pattern automaton."""
    pattern_codes: list[int] = []
    segment_starts: list[int] = []  # For each position in the pattern, where its segment begins.
    for segment in segments:
        segment_starts += [len(pattern_codes)] * len(segment)
        pattern_codes += segment
    base_indices = chain.base_mapping[1].tolist()
    initial = chain.initial(start, context.note)

    @functools.cache
    def advance_match(match_length: int, code: int) -> int:
        """Return the match length after activity `code`. Completed segments stay matched."""
        if match_length == len(pattern_codes):
            return match_length
        segment_start = segment_starts[match_length]
        suffix = [*pattern_codes[segment_start:match_length], code]
        while suffix != pattern_codes[segment_start : segment_start + len(suffix)]:
            del suffix[0]
        return segment_start + len(suffix)

    def build_product_state(state: int, match_length: int) -> ProductState:
        return _ACCEPTING_STATE if match_length == len(pattern_codes) else (state, match_length)

    def match_history(state: int) -> ProductState:
        states = chain.states
        history = states.codes[state].tolist() if isinstance(states, Histories) else [state]
        return build_product_state(state, functools.reduce(advance_match, history, 0))

    def list_successors(product_state: ProductState) -> Iterable[tuple[ProductState, mk.Number]]:
        if product_state == _ACCEPTING_STATE:
            return ()
        if product_state == _INITIAL_STATE:
            initial_states = np.flatnonzero(initial).tolist()
            return [(match_history(state), initial[state]) for state in initial_states]
        state, match_length = product_state
        targets, probabilities = chain.sparse_matrix.get_row(state)
        successors = [
            build_product_state(target, advance_match(match_length, base_indices[target]))
            for target in targets.tolist()
        ]
        return zip(successors, probabilities.tolist(), strict=True)

    max_states = chain.size * len(pattern_codes) + 2
    product = mk.explore(_INITIAL_STATE, list_successors, max_states=max_states, exact=chain.exact)
    if _ACCEPTING_STATE not in product.states:
        zero: mk.Number = as_number_array(0, chain.exact).item()
        return zero
    # Solve for the probability alone: the hitting time of a rare pattern may overflow.
    with solving(context) as monitor:
        target_mask = np.arange(product.size) == product.states.index(_ACCEPTING_STATE)
        reachability = Reaching(product.storage, target_mask, monitor)
        probability: mk.Number = reachability.compute_probabilities().item(0)
    return probability


def _compute_observed_proportion(
    cases: CaseTransitions, segments: list[list[int]], context: mk.Context
) -> float:
    """Return the weighted proportion of the complete cases that match.

    Each segment is matched at its first occurrence after the previous segment.
    """
    case_indices = cases.select_complete_cases(context)
    codes = np.insert(cases.target_codes, cases.offsets[:-1], cases.states.index(START))
    offsets = cases.offsets + np.arange(len(cases) + 1)
    cursors: Array = offsets[case_indices]
    for segment in segments:
        match_starts = np.arange(len(codes) - len(segment) + 1)
        for position, code in enumerate(segment):
            match_starts = match_starts[codes[match_starts + position] == code]
        match_stops = np.append(match_starts + len(segment), len(codes) + 1)
        cursors = match_stops[match_starts.searchsorted(cursors)]
    matched_mask = cursors <= offsets[case_indices + 1]
    weights = cases.case_weights[case_indices]
    return float(weights[matched_mask].sum() / weights.sum())
