"""Everyday jobs as whole processes, each beside the shortest script that does the job."""

import os
import tempfile
from pathlib import Path

import numpy as np
from bench_text import read_bible
from process_timing import compare_processes
from scipy.sparse import save_npz
from synthetic_chains import build_grid_walk, build_well_mixed_chain

IMPORT_SCRIPT = "import numpy, yaml, attrs, click, pluggy, rich"
STATIONARY_SCENARIO = """
steps:
  matrix: {read: matrix, path: chain.npz}
  chain: {estimate: given, of: matrix}
  long_run: {solve: stationary}
"""
EIGS_SCRIPT = """
import scipy.sparse, scipy.sparse.linalg
vector = scipy.sparse.linalg.eigs(scipy.sparse.load_npz("chain.npz").T, k=1)[1][:, 0].real
print(vector / vector.sum())
"""
SPSOLVE_SCRIPT = """
import numpy as np, scipy.sparse, scipy.sparse.linalg
P = scipy.sparse.load_npz("chain.npz")
A = (scipy.sparse.eye_array(P.shape[0]) - P.T).tocsc()
vector = np.append(1, scipy.sparse.linalg.spsolve(A[1:, 1:], -A[1:, [0]].toarray()))
print(vector / vector.sum())
"""
SENTENCE_SCENARIO = """
steps:
  novel: {read: text, path: novel.txt}
  model: {estimate: ngram}
  output: {sample: sentences, count: 20}
"""
MARKOVIFY_SCRIPT = """
import markovify
model = markovify.Text(open("novel.txt", encoding="utf-8").read())
for _ in range(20):
    print(model.make_sentence(tries=100))
"""
PAGERANK_SCENARIO = """
steps:
  links: {read: edges, path: links.csv}
  ranks: {solve: pagerank, top: 10}
"""
IGRAPH_SCRIPT = """
import igraph, numpy as np, polars
ranks = igraph.Graph(edges=polars.read_csv("links.csv").to_numpy(), directed=True).pagerank()
print(np.argsort(ranks)[-10:])
"""


def compare_scenario(directory, description, scenario, peer_name, peer_script, target_ratio):
    """Yield the rows of `scenario`."""
    (directory / "s.yaml").write_text(scenario)
    yield from compare_processes(
        description,
        ["run", "s.yaml"],
        peer_name,
        peer_script,
        target_ratio,
        directory=directory,
        first_run_target_ratio=target_ratio,
    )


def benchmark_mood():
    yield from compare_processes(
        "run mood",
        ["run", "mood"],
        "importing its libraries",
        IMPORT_SCRIPT,
        0.7,
        first_run_target_ratio=0.7,
    )


def benchmark_stationary(directory):
    save_npz(directory / "chain.npz", build_well_mixed_chain(20_000))
    description = "stationary, 20,000 well-mixed sparse states from .npz"
    yield from compare_scenario(
        directory, description, STATIONARY_SCENARIO, "SciPy eigs", EIGS_SCRIPT, 0.8
    )
    save_npz(directory / "chain.npz", build_grid_walk(150, 150))
    description = "stationary, 150 x 150 grid"
    yield from compare_scenario(
        directory,
        description,
        STATIONARY_SCENARIO,
        "SciPy spsolve",
        SPSOLVE_SCRIPT,
        0.5,
    )


def benchmark_sentences(directory):
    novel_path = Path(os.environ.get("MARKOVKIT_DATA", ""), "books", "austen.txt")
    if novel_path.is_file():
        description, text = "a novel to 20 sentences", novel_path.read_text(encoding="utf-8")
    else:
        description, text = "700 kB of the Bible to 20 sentences", read_bible()[:700_000]
    (directory / "novel.txt").write_text(text, encoding="utf-8")
    yield from compare_scenario(
        directory, description, SENTENCE_SCENARIO, "markovify", MARKOVIFY_SCRIPT, 0.8
    )


def benchmark_pagerank(directory):
    links = np.random.default_rng(0).integers(100_000, size=(1_000_000, 2))
    np.savetxt(directory / "links.csv", links, "%d", ",", header="source,target", comments="")
    description = "PageRank of 1e6 links from CSV"
    yield from compare_scenario(
        directory, description, PAGERANK_SCENARIO, "Polars and igraph", IGRAPH_SCRIPT, 1.3
    )


def run_benchmarks():
    yield from benchmark_mood()
    with tempfile.TemporaryDirectory() as directory_name:
        for benchmark in (benchmark_stationary, benchmark_sentences, benchmark_pagerank):
            yield from benchmark(Path(directory_name))
