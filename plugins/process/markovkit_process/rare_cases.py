"""`solve: rare_cases`: anomaly detection by the log probability of each case."""

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import START
from markovkit_process.case_transitions import CaseTransitions, LogOptions
from markovkit_process.result_rows import format_path, rank_ascending


@attrs.frozen
class RareCasesResult:
    table: mk.Table


@attrs.frozen(kw_only=True)
class RareCases(LogOptions, mk.Solver[mk.Chain, RareCasesResult]):
    """Anomaly detection: the least probable cases, each with its least probable transition.

    The result contains the ids of these cases, and so does its golden file, unless the step sets
    "golden: false". A case with a transition that the chain lacks has a log probability of -inf.

    Options:
        top: The number of cases to return.
        per_move: Rank by the mean log probability per transition, so that length alone does not
            make a case rare.
    """

    top: mk.Positive = 10
    per_move: bool = False

    def solve(self, chain: mk.Chain, context: mk.Context) -> RareCasesResult:
        cases = self.replay_log(chain)
        complete_cases = cases.select_complete_cases(context)
        log_probabilities = cases.compute_case_log_probabilities()
        scores = log_probabilities[complete_cases]
        if self.per_move:
            scores = scores / np.diff(cases.offsets)[complete_cases]
        rarest_cases = complete_cases[rank_ascending(scores, self.top)]
        log_indices = cases.log_indices[rarest_cases]
        case_ids = log_indices + 1 if cases.log.ids is None else cases.log.ids[log_indices]
        columns = {
            "case": map(str, case_ids.tolist()),
            "events": np.diff(cases.log.offsets)[log_indices],
            "log_probability": log_probabilities[rarest_cases],
            "rarest_move": [_format_rarest_transition(cases, index) for index in rarest_cases],
        }
        return RareCasesResult(mk.Table(columns))


def _format_rarest_transition(cases: CaseTransitions, case_index: int) -> str:
    transitions = slice(cases.offsets[case_index], cases.offsets[case_index + 1])
    codes = [cases.states.index(START), *cases.target_codes[transitions].tolist()]
    position = rank_ascending(cases.transition_log_probabilities[transitions], 1)[0]
    return format_path(cases.states, codes[position : position + 2])
