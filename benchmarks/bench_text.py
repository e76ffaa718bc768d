"""Word n-gram models compared with markovify, on Debian's bible-kjv and dict-gcide."""

import gzip
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import markovify
from timing import Row, compare_with_peer, measure_process_memory, time_interleaved, time_process

import markovkit as mk

GCIDE_PATH = Path("/usr/share/dictd/gcide.dict.dz")


def read_bible():
    """Return the verses of the King James Bible, one per line, without their references."""
    output = subprocess.check_output(["bible", "-f", "gen1:1-rev22:21"], text=True)
    return "\n".join(line.partition(" ")[2] for line in output.splitlines())


def benchmark_bible(directory):
    text = read_bible()

    def train_model():
        model = mk.estimate("ngram", text=text)
        mk.sample("sentences", model)  # The first sentence builds the overlap filter's tables.
        return model

    description = "train order 2 on 790,000 words, with the overlap filter"
    yield compare_with_peer(description, train_model, "markovify", lambda: markovify.Text(text), 6)

    peer_model = markovify.Text(text)
    model_path = directory / "m.npz"
    peer_model_path = directory / "m.json"
    train_model().save(model_path)
    peer_model_path.write_text(peer_model.to_json())

    def load_model():
        return mk.read("ngram", path=model_path)

    def load_peer_model():
        return markovify.Text.from_json(peer_model_path.read_text())

    yield compare_with_peer("load a saved text model", load_model, "markovify", load_peer_model, 20)

    # markovkit loads its model in every call. markovify's is compiled beforehand.
    peer_model = peer_model.compile()
    seconds, peer_seconds = time_interleaved(
        lambda: mk.sample("sentences", load_model(), count=100_000),
        lambda: [peer_model.make_sentence() for _ in range(100)],
    )
    description = "100,000 sentences, overlap filter on (peer: 100, scaled)"
    yield Row(description, seconds, "markovify", 1000 * peer_seconds, 500)
    yield compare_with_peer(
        "100,000 sentences, overlap filter off",
        lambda: mk.sample("sentences", load_model(), count=100_000, max_copy=None),
        "markovify",
        lambda: [peer_model.make_sentence(test_output=False) for _ in range(100_000)],
        5,
    )


def benchmark_dictionary(directory):
    corpus_path = directory / "gcide.txt"
    corpus_path.write_text(
        gzip.decompress(GCIDE_PATH.read_bytes()).decode("latin-1"), encoding="utf-8"
    )
    read_script = f"text = open({str(corpus_path)!r}, encoding='utf-8').read(); "
    train_script = read_script + "import markovkit as mk; model = mk.estimate('ngram', text)"
    sample_script = train_script + "; mk.sample('sentences', model)"
    peer_script = read_script + "import markovify; model = markovify.Text(text, well_formed=False)"

    peak_mib = measure_process_memory(sys.executable, "-c", train_script)
    peer_mib = measure_process_memory(sys.executable, "-c", peer_script)
    description = "peak memory, training on 5.4 million words"
    yield Row(description, peak_mib, "markovify", peer_mib, 3, unit="MiB")
    peak_mib = measure_process_memory(sys.executable, "-c", sample_script)
    yield Row("the same, and a filtered sentence", peak_mib, "markovify", peer_mib, unit="MiB")
    seconds = time_process(sys.executable, "-c", sample_script)
    peer_seconds = time_process(sys.executable, "-c", peer_script)
    yield Row("the same, time of the whole process", seconds, "markovify", peer_seconds)


def run_benchmarks():
    if not (shutil.which("bible") and GCIDE_PATH.exists()):
        yield "| text rows skipped: install Debian's bible-kjv and dict-gcide | | | | | |"
        return
    with tempfile.TemporaryDirectory() as directory:
        yield from benchmark_bible(Path(directory))
        yield from benchmark_dictionary(Path(directory))
