"""The console in headless Chromium. This file sets up the servers, and node/console.mjs has the cases.

With ROWBRIDGE_SCREENSHOT_DIR set, pictures of the page are left there; docs/console.png is its search.png.
"""
import json
import random
import shutil

import pytest

from harness import Server, make_key

START_MS = 1709251200000  # 2024-03-01
MARKUP = '<img src=x onerror="document.title=1"><em>&amp;</em>'
MESSAGES = [
    (30, "info", "Heartbeat sent, all {n} sensors are reporting"),
    (10, "info", "Disk check finished with no errors in {n} seconds"),
    (8, "info", "Firmware 4.{n} downloaded and verified"),
    (9, "warn", "Disk almost full on the data volume, {n} GB left"),
    (7, "warn", "Battery low, switching to mains after {n} minutes"),
    (4, "error", "Lost the uplink, retrying in {n} seconds"),
    (3, "error", "Write to disk timed out after {n} attempts"),
]


def load(client, table, body, rows):
    client.ok("PUT", f"/{table}", body)
    lines = [line for key, row in rows for line in ({"index": {"_id": key} if key else {}}, row)]
    assert not lines or not client.ok("POST", f"/{table}/_bulk", lines)["errors"]


def events():
    """Three days of 40 gateways, which are busier by day, with an incident on the second."""
    rng = random.Random(7)
    for seq in range(12000):
        hour = rng.gauss(38, 1.5) if seq % 12 == 0 else 24 * rng.randrange(3) + rng.gauss(13, 5.5) % 24
        device = int(rng.triangular(0, 40, 10))
        _, level, message = rng.choices(MESSAGES, [weight for weight, _, _ in MESSAGES])[0]
        yield None, {"device": f"gw-{device:02}", "ts": START_MS + int(hour * 3600) * 1000, "seq": seq, "level": level,
                     "site": ["lisbon", "osaka", "denver", "nairobi"][device % 4],
                     "latency_ms": int(rng.lognormvariate(3.5, 0.8)), "message": message.format(n=rng.randint(2, 30))}


def fill(client):
    types = {"device": "keyword", "ts": "date", "seq": "long", "level": "keyword", "site": "keyword",
             "latency_ms": "integer", "message": "text"}
    load(client, "events",
         {"settings": {"rowkey": {"parts": ["device", "ts desc", "seq"], "salt": {"buckets": 16, "on": ["device"]}}},
          "mappings": {"properties": {name: {"type": kind} for name, kind in types.items()}}}, events())
    client.ok("POST", "/events/_flush")
    load(client, "odd", {}, [
        (MARKUP, {MARKUP: f"needle {MARKUP}", "big": 2**63 - 1, "user": {"tags": ["red", "green needle"]}}),
        ("..", {"big": 2**63 - 2, "constructor": "x", "nothing": None}),
        ("a/b?c#d", {"big": -2**63, "long": "hay " * 500 + "needle 明月光"}),
    ])
    load(client, "refused", {"mappings": {"dynamic": False}}, [("good", {"n": 1}), ("bad", {"n": "one"})])
    client.ok("PUT", "/refused/_mapping", {"properties": {"n": {"type": "long"}}})
    client.ok("POST", "/refused/_refresh")
    load(client, "trades",
         {"settings": {"rowkey": {"style": "text", "parts": [{"field": "ts", "order": "desc", "unit": "s"}, "id"],
                                  "salt": {"buckets": 10, "on": "id", "hash": "java"}}},
          "mappings": {"properties": {"ts": {"type": "date", "format": "epoch_second"}, "id": {"type": "keyword"}}}},
         [(None, {"ts": 1576337865, "id": "A1001", "open": True})])
    load(client, "vacant", {}, [])


def test_console(server, node, tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    fill(server.client)
    keys = {access: make_key(tmp_path / "locked", access) for access in ("read", "admin")}
    with Server(tmp_path / "locked") as locked:
        node("console.mjs", json.dumps({"chromium": chromium, "url": server.url, "lockedUrl": locked.url,
                                        "keys": keys, "markup": MARKUP}))


def test_only_the_files_of_the_page_are_served(server):
    for name in "", "/", "/main.js", "/base.css", "/icon.svg":
        assert server.client.request("GET", f"/_console{name}").status == 200
    for name in "absent.js", "..%2Ffiles.h", "console.cmake":
        assert server.client.request("GET", f"/_console/{name}").status == 404
