"""A stand-in web server on loopback."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mkl_sop.databases import web


@dataclass
class Reply:
    body: bytes | dict = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_after: int | None = None


@dataclass
class Request:
    path: str
    headers: dict
    time: float


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        request = Request(self.path, dict(self.headers), time.monotonic())
        self.server.requests.append(request)
        reply = self.server.first.pop(0) if self.server.first else self.server.answer(request)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: reply.cut_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def reply():
    return Reply


@pytest.fixture
def server(monkeypatch, empty_cache):
    """Gives the replies in `first`, then what `answer` makes of each request."""
    monkeypatch.setattr(web, "BACKOFF_SECONDS", 0.001)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.first, server.answer = [], [], lambda _: Reply(status=404)
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MKL_SOP_PUBCHEM_URL", server.url)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()
