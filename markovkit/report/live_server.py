"""The HTTP server of the live page. It binds to loopback, and every request needs a token."""

import json
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import override
from urllib.parse import parse_qs

from markovkit.report.live_session import LiveSession
from markovkit.report.templating import render_template

_MAX_REQUEST_BYTES = 100_000
_FORBIDDEN_EXPLANATION = 'Open the address that "markovkit serve" printed, including its token'
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'"
)


class LiveServer(ThreadingHTTPServer):
    def __init__(self, session: LiveSession, port: int) -> None:
        super().__init__(("127.0.0.1", port), _RequestHandler)
        self.session = session
        self.allowed_hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]
        self.token = secrets.token_hex(24)  # Other users of the machine can reach loopback too.
        self.url = f"http://{self.allowed_hosts[0]}/?token={self.token}"

    @override
    def handle_error(self, request: object, client_address: object) -> None:
        """Print no traceback, since browsers routinely disconnect during a response."""


class _RequestHandler(BaseHTTPRequestHandler):
    server: LiveServer
    timeout = 30

    def do_GET(self) -> None:
        session = self.server.session
        route = self.path.partition("?")[0]
        if not self._is_authorized():
            self.send_error(HTTPStatus.FORBIDDEN, explain=_FORBIDDEN_EXPLANATION)
        elif route == "/":
            self._send_text(render_template("live.html", title=session.path.name), "text/html")
        elif route == "/version":
            self._send_text(session.get_version(), "text/plain")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if not self._is_authorized():
            self.send_error(HTTPStatus.FORBIDDEN, explain=_FORBIDDEN_EXPLANATION)
        elif self.path.partition("?")[0] != "/run":
            self.send_error(HTTPStatus.NOT_FOUND)
        elif (params := self._read_params()) is None:
            message = f"Expected a JSON object of at most {_MAX_REQUEST_BYTES} bytes"
            self.send_error(HTTPStatus.BAD_REQUEST, message)
        else:
            self._send_text(
                json.dumps(self.server.session.build_response(params)), "application/json"
            )

    def _is_authorized(self) -> bool:
        token = parse_qs(self.path.partition("?")[2]).get("token", [""])[0]
        has_token = secrets.compare_digest(token.encode(), self.server.token.encode())
        return has_token and self._is_same_origin()

    def _is_same_origin(self) -> bool:
        """Check `Host` against DNS rebinding, and `Origin` against cross-site requests."""
        allowed_hosts = self.server.allowed_hosts
        allowed_origins = [None, *(f"http://{host}" for host in allowed_hosts)]
        return self.headers["Host"] in allowed_hosts and self.headers["Origin"] in allowed_origins

    def _read_params(self) -> dict[str, object] | None:
        """Return the request body, or None if it is too large or is not a JSON object."""
        try:
            content_length = int(self.headers.get("Content-Length", ""))
            if not 0 <= content_length <= _MAX_REQUEST_BYTES:
                return None
            params = json.loads(self.rfile.read(content_length))
        except ValueError, RecursionError:
            return None
        return params if isinstance(params, dict) else None

    def _send_text(self, text: str, content_type: str) -> None:
        body = text.encode(errors="backslashreplace")
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", _CONTENT_SECURITY_POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Referrer-Policy", "same-origin")  # The address contains the token.
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    @override
    def log_message(self, format: str, *args: object) -> None:
        """Disable the access log, which the page's polling of `/version` would flood."""
