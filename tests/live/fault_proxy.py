"""A loopback server in front of a real peer. It passes requests on, unless a test's `fault` steps in."""
import http.client
import http.server
import json
import pathlib
import ssl
import subprocess
import threading
import urllib.parse
from typing import Any, Callable, NamedTuple, Optional

CUT = object()  # A fault's answer: hang up without a reply.


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def is_bulk(self) -> bool:
        return "/_bulk" in self.path

    @property
    def items(self) -> list:
        """A bulk's (action, document) pairs."""
        lines = [json.loads(line) for line in self.body.splitlines()]
        return [(action["index"], document) for action, document in zip(lines[::2], lines[1::2])]

    def with_items(self, items: list) -> "Request":
        lines = [line for action, document in items for line in ({"index": action}, document)]
        return self._replace(body="".join(json.dumps(line) + "\n" for line in lines).encode())


def certificate(folder: pathlib.Path, name: str, alternative_name: str) -> tuple:
    """A self-signed certificate, which is its own authority, and a server's context for it."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", f"/CN={name}",
                    "-addext", f"subjectAltName={alternative_name}", "-keyout", key, "-out", cert],
                   check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    return str(cert), context


class Raw(NamedTuple):
    """An answer that need not be JSON."""
    status: int
    headers: dict
    body: bytes


def forward_raw(url: str, request: Request) -> Raw:
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc, timeout=300)
    try:
        headers = {name: value for name, value in request.headers.items() if name in ("Accept", "Content-Type")}
        connection.request(request.method, request.path, request.body or None, headers)
        response = connection.getresponse()
        kept = {name: value for name, value in response.getheaders() if name in ("Content-Type", "Location")}
        return Raw(response.status, kept, response.read())
    finally:
        connection.close()


def forward(url: str, request: Request) -> tuple:
    """The server's (status, JSON)."""
    answer = forward_raw(url, request)
    return answer.status, json.loads(answer.body or "null")


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self) -> None:
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, dict(self.headers), body)
        proxy.requests.append(request)
        fault = proxy.fault
        answer = (fault(request) if fault else None) or proxy.forward(request)
        if answer is CUT:
            self.close_connection = True
            return
        if not isinstance(answer, Raw):
            text = b"" if answer[1] is None else json.dumps(answer[1]).encode()
            answer = Raw(answer[0], {"Content-Type": "application/json"}, text)
        self.send_response(answer.status)
        for name, value in {**answer.headers, "Content-Length": str(len(answer.body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    do_GET = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_: object) -> None:
        pass


class FaultProxy(http.server.ThreadingHTTPServer):
    """`fault(request)` gives (status, JSON), a Raw, or CUT, or None to pass the request on."""

    def __init__(self, upstream: str, tls: Optional[ssl.SSLContext] = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.upstream = upstream
        self.fault: Optional[Callable[[Request], Any]] = None
        self.requests: list[Request] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def forward(self, request: Request) -> tuple:
        return forward(self.upstream, request)

    def fail_items(self, request: Request, error_of: Callable[[int, dict, dict], Optional[tuple]]) -> tuple:
        """Answers a bulk. Items for which `error_of(position, action, document)` gives (status, type) are held
        back and get that error; the rest go to the cluster."""
        errors = [error_of(position, *item) for position, item in enumerate(request.items)]
        passed = [item for item, error in zip(request.items, errors) if not error]
        results = iter(self.forward(request.with_items(passed))[1]["items"] if passed else [])
        return 200, {"items": [
            {"index": {"status": error[0], "error": {"type": error[1], "reason": "injected"}}} if error
            else next(results) for error in errors]}

    def bulks(self) -> list:
        return [request for request in self.requests if request.is_bulk]

    def handle_error(self, *_: object) -> None:
        """Clients that are killed or that distrust the certificate hang up, as the tests intend."""

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class GatewayProxy(FaultProxy):
    """The same in front of HBase's gateway."""

    def forward(self, request: Request) -> Raw:
        return forward_raw(self.upstream, request)
