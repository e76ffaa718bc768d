"""Log reading compared with Polars and pandas, and PageRank with igraph, on synthetic data."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
import polars as pl
from process_timing import compare_processes
from timing import Row, compare_with_peer, measure_process_memory

import markovkit as mk

RNG = np.random.default_rng(0)
ISO_FORMAT = "%Y-%m-%d %H:%M:%S"
DAY_FIRST_FORMAT = "%d/%m/%Y %H:%M:%S"
SCENARIO = """
steps:
  log: {{read: table, path: "{path}", id: id, time: time, state: state}}
  chain: {{estimate: mle}}
"""
POLARS_SCRIPT = """
import polars as pl
log = {read_expression}.sort("id", "time", maintain_order=True)
print(log.group_by("state", next=pl.col("state").shift(-1).over("id")).len())
"""


def write_log(path, row_count, time_format=ISO_FORMAT, has_text_ids=True):
    """Write shuffled events with 20 states and about 20 events per id, as CSV or Parquet."""
    log = pl.DataFrame(
        {
            "id": RNG.integers(row_count // 20, size=row_count),
            "time": np.datetime64("2024", "ms") + 1000 * RNG.integers(30_000_000, size=row_count),
            "state": RNG.integers(20, size=row_count),
        }
    ).with_columns(
        id=pl.format("user-{}", "id") if has_text_ids else "id", state=pl.format("page{}", "state")
    )
    if path.suffix == ".parquet":
        log.write_parquet(path)
    else:
        log.write_csv(path, datetime_format=time_format)


def compare_with_polars(path, description, row_count, target_ratio, time_format=ISO_FORMAT):
    """Yield the whole-process row for a log, and write its scenario beside `path`."""
    write_log(path, row_count, time_format)
    scenario_path = path.with_suffix(".yaml")
    scenario_path.write_text(SCENARIO.format(path=path.name))
    read_expression = f"pl.read_parquet({str(path)!r})"
    if path.suffix == ".csv":
        parsed_time = f"pl.col('time').str.to_datetime({time_format!r})"
        read_expression = f"pl.read_csv({str(path)!r}).with_columns({parsed_time})"
    script = POLARS_SCRIPT.format(read_expression=read_expression)
    arguments = ["run", str(scenario_path)]
    yield from compare_processes(
        description, arguments, "Polars", script, target_ratio, first_run_target_ratio=target_ratio
    )


def benchmark_processes(directory):
    path = directory / "log.csv"
    yield from compare_with_polars(path, "CSV log of 1e5 rows to a chain", 10**5, 1)
    yield from compare_with_polars(path, "CSV log of 2e6 rows", 2 * 10**6, 2.5)
    description = "CSV log of 2e6 rows, day-first dates"
    yield from compare_with_polars(path, description, 2 * 10**6, 1.5, DAY_FIRST_FORMAT)
    parquet_path = path.with_suffix(".parquet")
    yield from compare_with_polars(parquet_path, "Parquet log of 2e6 rows", 2 * 10**6, 1.5)
    yield from compare_with_polars(path, "CSV log of 1e7 rows", 10**7, 3)
    command = (sys.executable, "-m", "markovkit", "run", str(path.with_suffix(".yaml")))
    yield Row("the same, peak memory", measure_process_memory(*command), unit="MiB")


def fit_chain(path):
    return mk.estimate("mle", mk.read("table", path=path, state="state", id="id", time="time"))


def count_with_pandas(path):
    log = pd.read_csv(path, parse_dates=["time"]).sort_values(["id", "time"], kind="stable")
    log["next"] = log.groupby("id", sort=False)["state"].shift(-1)
    return log.groupby(["state", "next"]).size()


def benchmark_logs(path):
    fit_log = partial(fit_chain, path)
    count_log = partial(count_with_pandas, path)
    for id_type in ("numbers", "text"):
        write_log(path, 10**7, has_text_ids=id_type == "text")
        counts = fit_log().counts
        for (source, target), expected_count in count_log().items():
            assert counts[source][target] == expected_count
        description = f"CSV log of 1e7 rows to a chain, ids as {id_type}"
        yield compare_with_peer(description, fit_log, "pandas", count_log, 4)


def compare_pagerank(description, sources, targets, node_count, target_ratio=None):
    graph = igraph.Graph(node_count, np.column_stack([sources, targets]), directed=True)

    def compute_ranks():
        return np.asarray(mk.solve("pagerank", mk.Edges(range(node_count), sources, targets)).rank)

    assert np.abs(compute_ranks() - graph.pagerank()).sum() < 1e-9
    return compare_with_peer(description, compute_ranks, "igraph", graph.pagerank, target_ratio)


def benchmark_pagerank(node_count=10**6, edge_count=10**7):
    sources, targets = RNG.integers(node_count, size=(2, edge_count), dtype=np.int32)
    description = "PageRank, 1e6 nodes, 1e7 links, L1 error 1e-9"
    yield compare_pagerank(description, sources, targets, node_count, 2.5)
    # As on the web, most links stay within a site, so power iteration converges slowly.
    is_local_edge = RNG.random(edge_count) < 0.95
    targets = np.where(is_local_edge, sources // 100 * 100 + targets % 100, targets)
    yield compare_pagerank("the same, in clusters of 100", sources, targets, node_count)


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory:
        yield from benchmark_processes(Path(directory))
        yield from benchmark_logs(Path(directory, "log.csv"))
    yield from benchmark_pagerank()
