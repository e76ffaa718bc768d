"""The forum scenario, and the server-side latency of the live page after an edit."""

import itertools
from functools import partial

from timing import Row, time_function

import markovkit as mk
from markovkit.registry import get_default_registry
from markovkit.report.live_session import LiveSession
from markovkit.scenario.loader import load_scenario, resolve_scenario_path


def run_benchmarks():
    yield Row("word-bots: six models and 63 messages", time_function(lambda: mk.run("word-bots")))
    session = LiveSession(
        resolve_scenario_path("water-source"),
        partial(load_scenario, registry=get_default_registry()),
    )
    edit_numbers = itertools.count(1)  # Each call gets a new parameter value.
    seconds = time_function(lambda: session.build_response({"relapse": f"0.3{next(edit_numbers)}"}))
    yield Row("live page: water-source run and drawn again", seconds)
