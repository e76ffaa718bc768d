"""Process mining, attribution and games, on synthetic data."""

import itertools
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from timing import Row, compare_with_peer, time_function
lazy import pm4py
lazy import r4pm

import markovkit as mk

RNG = np.random.default_rng(0)
EVENT_TEMPLATE = (
    '<event><string key="concept:name" value="step {}"/><string key="org:resource" value="desk"/>'
    '<date key="time:timestamp" value="{}Z"/></event>\n'
)


def build_log(event_count, activity_count=20, case_length=10):
    """Return a log in which each activity leads to one of the next five, in a day on average."""
    shape = event_count // case_length, case_length
    codes = RNG.integers(1, 6, shape).cumsum(axis=1) % activity_count
    seconds = RNG.exponential(86_400, shape).astype(np.int64).cumsum(axis=1) + 1_700_000_000
    times = seconds.ravel().astype("M8[s]")
    offsets = np.arange(0, event_count + 1, case_length)
    return mk.Sequences(mk.States(range(activity_count)), codes.ravel(), offsets, times=times)


def write_xes(path, log, extra_attributes=""):
    template = EVENT_TEMPLATE.replace("</event>", f"{extra_attributes}</event>")
    with path.open("w") as file:
        file.write("<log>\n")
        for start, stop in itertools.pairwise(log.offsets):
            events = map(template.format, log.codes[start:stop], log.times[start:stop], strict=True)
            file.write(f"<trace>{''.join(events)}</trace>\n")
        file.write("</log>\n")


def time_solver(name, source, **options):
    return time_function(partial(mk.solve, name, source, **options), repeats=2)


def read_with_r4pm(path):
    return r4pm.df.import_xes(str(path))


def read_with_pm4py(path):
    options = {"return_legacy_log_object": True, "show_progress_bar": False}
    return pm4py.read_xes(str(path), variant="iterparse", **options)


def benchmark_xes_reader(path, event_count, extra_attribute_count):
    """Yield a row for each peer that is installed, or else one without a peer."""
    extra_attributes = "".join(
        f'\n\t<string key="field {index}" value="value {index}"/>'
        for index in range(extra_attribute_count)
    )
    write_xes(path, build_log(event_count), extra_attributes)
    description = f"read XES, {event_count:,} events with {3 + extra_attribute_count} attributes"
    read_log = partial(mk.read, "xes", path=path)
    peers = [("r4pm", read_with_r4pm, 1), ("pm4py", read_with_pm4py, 5)]
    installed_peers = [peer for peer in peers if find_spec(peer[0])]
    for name, read_with_peer, target_ratio in installed_peers:
        peer_function = partial(read_with_peer, path)
        yield compare_with_peer(description, read_log, name, peer_function, target_ratio)
    if not installed_peers:
        yield Row(description, time_function(read_log))


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory:
        yield from benchmark_xes_reader(Path(directory, "log.xes"), 100_000, 0)
        yield from benchmark_xes_reader(Path(directory, "log.xes"), 20_000, 9)
    log = build_log(10**6)
    chain = mk.estimate("mle", log, ends=True)
    yield Row("process map, 1e6 events", time_solver("process_map", log))
    seconds = time_solver("remaining_time", chain, deadline=10)
    yield Row("remaining time with quantiles and a deadline, same log", seconds)
    yield Row("rarest cases, same log", time_solver("rare_cases", chain))
    items = {" > ".join(map(str, case)): RNG.integers(1, 9, 3).tolist() for case in log[:10_000]}
    journeys = mk.read("paths", items=items)
    for order in (1, 3):
        seconds = time_solver("attribution", journeys, order=order)
        yield Row(f"attribution, 10,000 paths, 20 channels, order {order}", seconds)
    yield Row("Monopoly, built and solved", time_function(lambda: mk.estimate("monopoly")))
