"""What the live tests share: a small HTTP client, and rowbridge as a child process."""
import http.client
import json
import os
import re
import select
import socket
import subprocess
import urllib.parse
from typing import IO, Any, NamedTuple

START_SECONDS = 120
REQUEST_SECONDS = 300


class Reply(NamedTuple):
    status: int
    body: Any


class Client:
    """JSON over one kept-alive connection."""

    def __init__(self, url: str, api_key: str = "") -> None:
        self.url = url
        self._headers = {"Authorization": f"ApiKey {api_key}"} if api_key else {}
        self._connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc, timeout=REQUEST_SECONDS)

    def request(self, method: str, path: str, body: Any = None) -> Reply:
        """Sends `body` as JSON, or as JSON Lines if it is a list."""
        headers, data = dict(self._headers), None
        if isinstance(body, list):
            headers["Content-Type"] = "application/x-ndjson"
            data = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in body).encode()
        elif body is not None:
            headers["Content-Type"] = "application/json"
            data = json.dumps(body, ensure_ascii=False).encode()
        idle = self._connection.sock
        if idle is not None and select.select([idle], [], [], 0)[0]:
            self._connection.close()  # The server hung up while we were idle; `request` connects anew.
        self._connection.request(method, path, data, headers)
        response = self._connection.getresponse()
        text = response.read()
        is_json = text and "json" in response.getheader("Content-Type", "")
        return Reply(response.status, json.loads(text) if is_json else text.decode())

    def ok(self, method: str, path: str, body: Any = None) -> Any:
        """The body of a reply that must be a success."""
        reply = self.request(method, path, body)
        assert reply.status < 300, f"{method} {self.url}{path}: {reply}"
        return reply.body

    def close(self) -> None:
        self._connection.close()


def free_port() -> int:
    """For a program that cannot be told to take port 0."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def make_key(data: "os.PathLike[str]", access: str) -> str:
    """A new API key of the data folder, which is named after its access."""
    command = [os.environ["ROWBRIDGE_PROGRAM"], "keys", "create", access, "--access", access, "--data", str(data)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


class Server:
    """`rowbridge serve` on a free loopback port. Leaving its `with` block demands a clean shutdown,
    so a crash, or a leak that a sanitizer finds, fails the test."""

    def __init__(self, data: "os.PathLike[str]", *flags: str, log: "IO[str] | None" = None) -> None:
        command = [os.environ["ROWBRIDGE_PROGRAM"], "serve", "--data", str(data), "--listen", "127.0.0.1:0", *flags]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        assert self.process.stdout is not None
        ready = select.select([self.process.stdout], [], [], START_SECONDS)[0]
        found = re.search(r"https?://127\.0\.0\.1:\d+", self.process.stdout.readline() if ready else "")
        if not found:
            self.kill()
            raise RuntimeError(f"{' '.join(command)} printed no URL")
        self.url = found.group()
        self.client = Client(self.url)

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def stop(self) -> None:
        self.client.close()
        self.process.terminate()
        try:
            self.process.communicate(timeout=START_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
            raise
        assert self.process.returncode == 0, f"rowbridge exited with status {self.process.returncode}"

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.returncode is None:
            self.stop()
