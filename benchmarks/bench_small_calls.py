"""The fixed cost of a Python call on a 3-state chain, compared with QuantEcon."""

import numpy as np
import quantecon
from timing import Row, time_interleaved

import markovkit as mk

CALL_COUNT = 2_000
MATRIX = np.array([[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6]])


def compare_calls(description, function, peer_function, target_ratio):
    def repeat_calls(function):
        return lambda: [function() for _ in range(CALL_COUNT)]

    seconds, peer_seconds = time_interleaved(repeat_calls(function), repeat_calls(peer_function))
    return Row(
        description, seconds / CALL_COUNT, "QuantEcon", peer_seconds / CALL_COUNT, target_ratio
    )


def run_benchmarks():
    yield compare_calls(
        "one call: build a 3-state chain and solve stationary",
        lambda: mk.solve("stationary", mk.Chain(MATRIX)),
        lambda: quantecon.MarkovChain(MATRIX).stationary_distributions,
        1,
    )
    chain, peer_chain = mk.Chain(MATRIX), quantecon.MarkovChain(MATRIX)
    yield compare_calls(
        "one call: sample 100 steps of it",
        lambda: mk.sample("paths", chain, start=0, length=100),
        lambda: peer_chain.simulate_indices(100, init=0),
        0.2,
    )
