"""The token of the live page."""

import http.client
import threading
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import click
import pytest

from markovkit.registry import get_default_registry
from markovkit.report.live_server import LiveServer
from markovkit.report.live_session import LiveSession
from markovkit.scenario.loader import load_scenario, resolve_scenario_path


def create_server():
    registry = get_default_registry()
    session = LiveSession(resolve_scenario_path("mood"), lambda path: load_scenario(path, registry))
    return LiveServer(session, 0)


@pytest.fixture(scope="module")
def server_url():
    with create_server() as server:
        threading.Thread(target=server.serve_forever).start()
        yield urlsplit(server.url)
        server.shutdown()


@pytest.mark.parametrize(("method", "route"), [("GET", "/"), ("GET", "/version"), ("POST", "/run")])
def test_every_route_requires_token(server_url, method, route):
    def get_status(query):
        with closing(http.client.HTTPConnection(server_url.netloc)) as connection:
            connection.request(method, route + query, b"{}" if method == "POST" else None)
            return connection.getresponse().status

    assert get_status(f"?{server_url.query}") == 200
    for query in ("", "?token=", "?token=%C3%A9", f"?{server_url.query[:-1]}"):
        assert get_status(query) == 403


def test_each_server_has_its_own_token(server_url):
    with create_server() as server:
        assert urlsplit(server.url).query != server_url.query


def test_open_passes_token_in_private_file(invoke_cli, monkeypatch):
    launches = []

    def record_launch(uri):
        path = Path.from_uri(uri)
        launches.append((uri, path.read_text(), path.parent.stat().st_mode & 0o077))

    monkeypatch.setattr(click, "launch", record_launch)
    monkeypatch.setattr(LiveServer, "serve_forever", lambda _: None)
    url = invoke_cli("serve", "mood", "--open").output.split()[1]
    ((uri, redirect_page, other_permissions),) = launches
    assert url in redirect_page
    assert "token=" not in uri
    assert other_permissions == 0
    assert not Path.from_uri(uri).exists()
