"""A loopback proxy before a test's API server, which records every request and spoils chosen ones."""

import http.client
import json
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    body: bytes

    @property
    def writes(self):
        return self.method != "GET" and "dryRun" not in self.path and b'"dryRun"' not in self.body


@dataclass
class Fault:
    """Acts on the first `times` requests for which `when` holds.

    It runs `before`, if given. Then it answers with `status`; or, by `hang_up`, closes the connection
    `unsent`, or once the server has acted (`answered`), or holds it open in silence (`stalled`); or passes it on.
    The answer is Kubernetes' own `Status`, unless there is a `body`. With `lands`, the server acts all the same.
    """

    when: Callable[[Request], bool]
    status: int | None = None
    body: bytes | None = None
    lands: bool = False
    hang_up: str | None = None
    before: Callable[[], object] | None = None
    headers: dict[str, str] = field(default_factory=dict)
    times: float = float("inf")


def writing(name):
    return lambda request: request.writes and request.path.partition("?")[0].endswith(f"/{name}")


class FaultProxy:
    def __init__(self, apiserver):
        self.requests = []
        self.faults = []
        self._apiserver = apiserver
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._server = _QuietServer(("127.0.0.1", 0), _handler(self))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._apiserver.ca_file, self._apiserver.key_file)
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def writes(self):
        return [request for request in self.requests if request.writes]

    def kubeconfig(self, user="admin", **options):
        return self._apiserver.kubeconfig(user, server=f"https://127.0.0.1:{self._server.server_port}", **options)

    def inject(self, fault):
        self.faults.append(fault)

    def answer(self, request, headers):
        """Status, headers and body, or None to hang up."""
        with self._lock:
            self.requests.append(request)
            fault = next((fault for fault in self.faults if fault.times > 0 and fault.when(request)), Fault(bool))
            fault.times -= 1
        if fault.before:
            fault.before()
        if fault.lands:
            self._forward(request, headers)
        if fault.body is not None:
            return fault.status, fault.headers, fault.body
        if fault.status:
            status = {"kind": "Status", "status": "Failure", "code": fault.status, "message": "injected fault"}
            return fault.status, {"Content-Type": "application/json"} | fault.headers, json.dumps(status).encode()
        if fault.hang_up == "stalled":
            self._closing.wait()
        reply = self._forward(request, headers) if fault.hang_up in (None, "answered") else None
        return None if fault.hang_up else reply

    def _forward(self, request, headers):
        tls = ssl.create_default_context(cafile=self._apiserver.ca_file)
        upstream = http.client.HTTPSConnection("127.0.0.1", self._apiserver.port, timeout=60, context=tls)
        try:
            upstream.request(request.method, request.path, request.body or None, headers)
            response = upstream.getresponse()
            kept = {name: value for name, value in response.getheaders() if name in ("Content-Type", "Warning")}
            return response.status, kept, response.read()
        finally:
            upstream.close()


class _QuietServer(ThreadingHTTPServer):
    request_queue_size = 64

    def server_bind(self):
        # The base class would look the host's name up.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, *_):
        """Clients that give up are what these tests are about."""


def _handler(proxy):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = proxy.answer(Request(self.command, self.path, body), dict(self.headers))
            if answer is None:
                self.close_connection = True
                return
            status, headers, content = answer
            self.send_response_only(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    return Handler
