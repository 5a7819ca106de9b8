"""Runs the optimised program: one command, or a server with one connection to it."""
import contextlib
import json
import os
import pathlib
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

from sources import BUILD

PROGRAM = os.environ.get("ROWBRIDGE_PROGRAM", BUILD / "rowbridge")
REQUESTS_MOST = 200
SECONDS_A_KIND = 0.25

# A method, a target and a body: None, bytes as they are, or anything else as JSON.
Request = tuple[str, str, object]


def command(*arguments: object, output: pathlib.Path | str = os.devnull) -> tuple[float, float]:
    """Its seconds, and its greatest resident size in MiB."""
    with open(output, "wb") as out:
        began = time.monotonic()
        process = subprocess.Popen([PROGRAM, *map(str, arguments)], stdout=out)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"rowbridge {arguments[0]} failed")
    return time.monotonic() - began, usage.ru_maxrss / 1024


def json_lines(values: Iterable[object]) -> bytes:
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


class Connection:
    """Lighter than http.client, whose own work would be most of a get."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.replies = self.socket.makefile("rb")
        self.reply = b""

    def seconds(self, method: str, target: str, body: object = None) -> float:
        """Times one request, and keeps its reply. Any failure, even of one item, ends the benchmark."""
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        message = f"{method} {target} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n".encode()
        message += content
        began = time.perf_counter()
        self.socket.sendall(message)
        head = b""
        while (line := self.replies.readline()).strip():
            head += line
        length = re.search(rb"Content-Length: (\d+)", head)
        self.reply = self.replies.read(int(length[1])) if length else self.read_chunks()
        seconds = time.perf_counter() - began
        if head[9:10] != b"2" or b'"errors":true' in self.reply or b'"error":{' in self.reply:
            sys.exit(f"{method} {target[:200]}: {head[:12].decode()} {self.reply[:500].decode(errors='replace')}")
        return seconds

    def read_chunks(self) -> bytes:
        chunks = []
        while size := int(self.replies.readline(), 16):
            chunks.append(self.replies.read(size + 2)[:-2])
        self.replies.readline()
        return b"".join(chunks)

    def json(self) -> Any:
        return json.loads(self.reply)

    def median(self, requests: Iterable[Request]) -> float:
        """Of as many of the requests as fit the time for one kind, and at least three."""
        times: list[float] = []
        for request in requests:
            times.append(self.seconds(*request))
            if len(times) == REQUESTS_MOST or (len(times) >= 3 and sum(times) > SECONDS_A_KIND):
                break
        return statistics.median(times)


@contextlib.contextmanager
def served(data: pathlib.Path, memory: str) -> Iterator[Connection]:
    serve = [PROGRAM, "serve", "--data", data, "--memory", memory, "--listen", "127.0.0.1:0", "--log-level", "error"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Connection(int(re.findall(r":(\d+)$", server.stdout.readline())[0]))
        finally:
            server.terminate()
