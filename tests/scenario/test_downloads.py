"""Remote files, from a loopback server."""

import bz2
import gzip
import hashlib
import http.server
import io
import threading

import numpy as np
import openpyxl
import pandas as pd
import pytest

from markovkit.scenario.downloads import resolve_remote_file

CSV = b"page\nhome\ncart\nhome\n"
GZIPPED_CSV = gzip.compress(CSV)
GZIP_ENCODING = {"Content-Encoding": "gzip"}


def save_to_bytes(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def build_workbook():
    workbook = openpyxl.Workbook()
    for cell in CSV.decode().split():
        workbook.active.append([cell])
    return save_to_bytes(workbook.save)


@pytest.fixture
def serve_file(tmp_path, monkeypatch):
    """A function that publishes a response at a route and returns its URL."""
    monkeypatch.setenv("MARKOVKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("MARKOVKIT_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    responses = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body, headers = responses[self.path]
            self.send_response(302 if "Location" in headers else 200)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    def serve_file(route, body, headers=()):
        responses[route] = (body, dict(headers))
        return f"http://127.0.0.1:{server.server_port}{route}"

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield serve_file
        server.shutdown()


def build_scenario(url, hashed_content):
    digest = hashlib.sha256(hashed_content).hexdigest()
    return f"""
        steps:
          log: {{read: table, state: page, path: {{url: '{url}', sha256: {digest}}}}}
          chain: {{estimate: mle}}
    """


def test_remote_file_requires_download_flag_and_matching_hash(invoke_cli, write_file, serve_file):
    url = serve_file("/log.csv", CSV)
    scenario_path = write_file(build_scenario(url, CSV))
    assert "--download" in invoke_cli("run", scenario_path).stderr
    assert invoke_cli("run", scenario_path, "--download").exit_code == 0
    assert "items: 3" in invoke_cli("run", scenario_path).output

    scenario_path = write_file(build_scenario(url, b"other"))
    assert "does not have this hash" in invoke_cli("run", scenario_path, "--download").stderr


@pytest.mark.parametrize(
    ("route", "body", "headers", "hashed_content"),
    [
        ("/files/123", CSV, {}, None),
        ("/files/123", GZIPPED_CSV, {}, None),
        ("/?id=1", save_to_bytes(pd.read_csv(io.BytesIO(CSV)).to_parquet), {}, None),
        ("/v1.2", build_workbook(), {"Content-Type": "application/octet-stream"}, None),
        ("/log.csv", GZIPPED_CSV, GZIP_ENCODING, CSV),
        ("/log.csv", GZIPPED_CSV, GZIP_ENCODING, None),
        ("/log.csv.gz", GZIPPED_CSV, GZIP_ENCODING, CSV),
        ("/log.csv.gz", GZIPPED_CSV, GZIP_ENCODING, None),
        ("/log.csv.gz", gzip.compress(GZIPPED_CSV), GZIP_ENCODING, GZIPPED_CSV),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_download_is_read_and_then_found_in_cache(
    run_scenario, serve_file, route, body, headers, hashed_content
):
    scenario = build_scenario(serve_file(route, body, headers), hashed_content or body)
    for download in (True, False):
        chain = run_scenario(scenario, download=download)["chain"]
        assert sorted(chain.states) == ["cart", "home"]
        assert chain.probability("home", "cart") == 1


@pytest.mark.parametrize(
    ("route", "body", "headers", "expected_name"),
    [
        ("/7", b"1", {"Content-Disposition": 'attachment; filename="../a b.tra"'}, "7.tra"),
        (
            "/get.php",
            b"1",
            {"Content-Disposition": "attachment; filename*=UTF-8''a.tsv"},
            "get.php.tsv",
        ),
        ("/7", GZIPPED_CSV, {"Content-Disposition": "attachment; filename=a.xes.gz"}, "7.xes.gz"),
        ("/7", b"1", {"Content-Type": "application/json; charset=utf-8"}, "7.json"),
        ("/a.tra", b"1", {"Content-Type": "text/plain"}, "a.tra"),
        ("/7", bz2.compress(CSV), {}, "7.bz2"),
        ("/7", save_to_bytes(lambda file: np.savez(file, np.eye(2))), {}, "7.npz"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_download_gets_suffix_of_its_format(serve_file, route, body, headers, expected_name):
    url = serve_file(route, body, headers)
    assert resolve_remote_file(url, hashlib.sha256(body).hexdigest(), True).name == expected_name


def test_download_gets_suffix_of_redirect_target(serve_file):
    url = serve_file("/latest", b"", {"Location": serve_file("/log.tsv", CSV)})
    assert resolve_remote_file(url, hashlib.sha256(CSV).hexdigest(), True).name == "latest.tsv"


def test_truncated_gzip_encoding_is_input_error(get_error_message, serve_file):
    url = serve_file("/log.csv", GZIPPED_CSV[:-10], GZIP_ENCODING)
    assert "cannot download" in get_error_message(build_scenario(url, CSV), download=True)
